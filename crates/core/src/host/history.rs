//! What a host remembers of its systems: where each came from, and how the last switch went.

use serde::{Deserialize, Serialize};

use crate::model::{names::CommitId, release::Release, store_path::StorePath};

const KEPT_RELEASES: usize = 50;
const OTHER_RELEASES: usize = 20;

/// This is stored on the host, and earlier and later agents read it, so it may only grow.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// What ran before the last activation that was kept.
    pub previous: Option<StorePath>,
    /// The last system whose activation failed, until one succeeds.
    pub failed_activation: Option<StorePath>,
    /// The system that was last installed without being activated.
    pub staged: Option<StorePath>,
    /// The releases that were kept, newest first.
    #[serde(rename = "origins")]
    pub kept: Vec<Release>,
    /// Those that were only evaluated, built or tried, and are newer than any of `kept` with the same
    /// system. A person may make one of them run.
    pub others: Vec<Release>,
    /// What runs, for a platform that has no link to say so. Absent until the first switch.
    pub activated: Option<Activated>,
    /// The last trial. It is over once another system runs, as after a reboot.
    pub trial: Option<Tried>,
}

/// A release that `try` has made run. It is never among the kept ones, so it bars no later commit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tried {
    pub release: Release,
    /// What ran before it, or before the first of several trials in a row.
    pub returns_to: StorePath,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Activated {
    pub system: Option<StorePath>,
}

/// Something to remember.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Note {
    /// A commit was found to give this system, and no newer one is known to.
    Found(Release),
    /// A switch begins, so a move of the profile no longer means that something was activated.
    Beginning {
        running: Option<StorePath>,
    },
    Activated {
        system: StorePath,
        succeeded: bool,
    },
    /// `release` is absent after a `rollback`, and `replaced` if the running system stayed.
    Kept {
        release: Option<Release>,
        replaced: Option<StorePath>,
        staged: Option<StorePath>,
    },
    /// The running system is that of this release from now on.
    Adopted(Release),
    Tried(Tried),
}

impl History {
    /// The trial under way, on a host that runs `system`.
    pub fn trial_of(&self, system: &StorePath) -> Option<&Tried> {
        self.trial.as_ref().filter(|it| it.release.system == *system)
    }

    /// Where a plain rollback goes.
    pub fn previous_to(&self, running: Option<&StorePath>) -> Option<&StorePath> {
        let trial = running.and_then(|it| self.trial_of(it));
        trial.map(|it| &it.returns_to).or(self.previous.as_ref())
    }

    /// The newest release that gives `system`.
    pub fn release_of(&self, system: &StorePath) -> Option<&Release> {
        self.others.iter().chain(&self.kept).find(|release| release.system == *system)
    }

    /// The release as which `system` was last switched to. A mere pull does not change it.
    pub fn deployed_as(&self, system: &StorePath) -> Option<&Release> {
        self.kept.iter().find(|release| release.system == *system)
    }

    /// A system that does not run goes by the commit that deployed it, so that its label stays.
    pub fn commit_of(&self, system: &StorePath, runs: bool) -> Option<CommitId> {
        let deployed = self.deployed_as(system).filter(|_| !runs);
        let tried = self.trial_of(system).filter(|_| runs).map(|it| &it.release);
        tried.or(deployed).or(self.release_of(system)).map(|release| release.commit.clone())
    }

    pub fn note(&mut self, note: Note) {
        match note {
            Note::Found(release) => put_first(&mut self.others, release, OTHER_RELEASES),
            Note::Beginning { running } => {
                self.activated.get_or_insert(Activated { system: running });
            }
            Note::Activated { system, succeeded: false } => self.failed_activation = Some(system),
            Note::Activated { system, succeeded: true } => {
                self.failed_activation = None;
                self.activated = Some(Activated { system: Some(system) });
            }
            Note::Kept { release, replaced, staged } => {
                self.trial.take_if(|_| staged.is_none());
                self.staged = staged;
                self.previous = replaced.or(self.previous.take());
                release.into_iter().for_each(|release| self.keep(release));
            }
            Note::Adopted(release) => {
                self.trial = None;
                self.keep(release);
            }
            Note::Tried(tried) => self.trial = Some(tried),
        }
    }

    fn keep(&mut self, release: Release) {
        self.others.retain(|other| other.system != release.system);
        put_first(&mut self.kept, release, KEPT_RELEASES);
    }
}

fn put_first(releases: &mut Vec<Release>, release: Release, most: usize) {
    releases.retain(|known| known.system != release.system);
    releases.insert(0, release);
    releases.truncate(most);
}
