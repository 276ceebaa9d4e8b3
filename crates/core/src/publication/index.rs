//! What the dashboard knows to be published: for recent commits, each attribute's system or error.
//!
//! No signature has been checked. It steers rollouts, and each host decides what to believe.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use super::manifest::{Manifest, SourceKind};
use crate::{
    host::report::HostReport,
    model::{
        branches::Branches,
        names::{Attribute, Branch, CommitId},
        store_path::StorePath,
        time::Moment,
    },
    text,
};

/// How many publications are kept, beside those that are still needed.
pub const MOST_KEPT: usize = 100;
/// A large fleet keeps fewer, since they are all in memory.
const MOST_ENTRIES: usize = 100_000;
const FEWEST_KEPT: usize = 5;
const SUBJECT_CHARS: usize = 200;
const ERROR_CHARS: usize = 2000;
const SENTENCE_CHARS: usize = 1000;

/// Where the caller keeps a manifest. One that came later has a higher number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ManifestId(pub i64);

/// What a commit gives one attribute.
#[derive(Debug, Clone)]
pub struct Entry {
    /// Or why there is none.
    pub system: Result<StorePath, String>,
    pub manifest: ManifestId,
    published_at: Moment,
}

impl Entry {
    /// A run that fails takes nothing from one that has succeeded.
    fn rank(&self) -> (bool, Moment, ManifestId) {
        (self.system.is_ok(), self.published_at, self.manifest)
    }
}

/// All the runs for one commit and branch, added up.
#[derive(Debug, Clone)]
pub struct Publication {
    pub commit: CommitId,
    pub branch: Branch,
    pub subject: String,
    pub committed_at: Moment,
    pub ancestors: Vec<CommitId>,
    /// When the latest run arrived.
    pub published_at: Moment,
    pub published_by: String,
    pub entries: BTreeMap<Attribute, Entry>,
    latest: ManifestId,
}

impl Publication {
    pub fn entry(&self, host: &HostReport) -> Option<&Entry> {
        self.entries.get(host.attribute.as_ref()?)
    }

    pub fn is_on_branch_of(&self, host: &HostReport) -> bool {
        host.branch.as_ref().is_none_or(|it| *it == self.branch)
    }
}

/// Cheap to clone.
#[derive(Debug, Clone, Default)]
pub struct Publications(Arc<BTreeMap<CommitId, Vec<Arc<Publication>>>>);

impl Publications {
    /// `by` has uploaded it `now`. Add manifests in the order of their ids.
    pub fn add(&mut self, id: ManifestId, manifest: Manifest, by: &str, now: Moment) {
        let Manifest { commit, branch, published_at, systems, errors, .. } = manifest;
        let of_commit = Arc::make_mut(&mut self.0).entry(commit.clone()).or_default();
        let earlier = of_commit.iter().position(|it| it.branch == branch);
        let earlier = earlier.map(|at| Arc::unwrap_or_clone(of_commit.remove(at)));
        let mut entries = earlier.map(|it| it.entries).unwrap_or_default();

        let cleaned = |why: &str| text::plain(why).chars().take(ERROR_CHARS).collect::<String>();
        let systems = systems.into_iter().map(|(attribute, system)| (attribute, Ok(system)));
        let errors = errors.into_iter().map(|(attribute, why)| (attribute, Err(cleaned(&why))));
        for (attribute, system) in systems.chain(errors) {
            let attribute = attribute.plain();
            let entry = Entry { system, manifest: id, published_at };
            if entries.get(&attribute).is_none_or(|it| it.rank() < entry.rank()) {
                entries.insert(attribute, entry);
            }
        }
        of_commit.push(Arc::new(Publication {
            commit,
            branch,
            subject: text::one_line(&manifest.subject, SUBJECT_CHARS),
            committed_at: Moment::from_seconds(manifest.committed_at),
            ancestors: manifest.ancestors,
            published_at: now,
            published_by: by.to_owned(),
            entries,
            latest: id,
        }));
    }

    /// Forgets the oldest ones, other than those of commits that are still needed.
    pub fn expire(&mut self, is_needed: impl Fn(&CommitId) -> bool) {
        let mut entries = 0;
        let first_to_go = self.newest_first().into_iter().enumerate().find_map(|(at, it)| {
            entries += it.entries.len();
            let is_over = at >= MOST_KEPT || (at >= FEWEST_KEPT && entries > MOST_ENTRIES);
            is_over.then_some(it.latest)
        });
        let Some(first_to_go) = first_to_go else { return };
        Arc::make_mut(&mut self.0).retain(|commit, of_commit| {
            of_commit.retain(|it| it.latest > first_to_go || is_needed(commit));
            !of_commit.is_empty()
        });
    }

    pub fn all(&self) -> impl Iterator<Item = &Publication> {
        self.0.values().flatten().map(Arc::as_ref)
    }

    /// By the arrival of their latest runs.
    pub fn newest_first(&self) -> Vec<&Publication> {
        let mut all = Vec::from_iter(self.all());
        all.sort_by_key(|it| Reverse(it.latest));
        all
    }

    pub fn has(&self, commit: &CommitId) -> bool {
        self.0.contains_key(commit)
    }

    pub fn get(&self, commit: &CommitId, branch: &Branch) -> Option<&Publication> {
        self.of_commit(commit).find(|it| it.branch == *branch)
    }

    /// What is published for a host. One that evaluates by itself may come to another result.
    pub fn entry(&self, host: &HostReport, commit: &CommitId) -> Option<&Entry> {
        let counts = |it: &&Publication| !takes_manifests(host) || it.is_on_branch_of(host);
        self.of_commit(commit).filter(counts).find_map(|it| it.entry(host))
    }

    /// What a host that takes manifests is sent. `trial` is the branch of a `try`.
    pub fn relayed(
        &self,
        host: &HostReport,
        commit: &CommitId,
        trial: Option<&Branch>,
    ) -> Option<&Entry> {
        match trial {
            _ if !takes_manifests(host) => None,
            Some(branch) => self.get(commit, branch)?.entry(host),
            None => self.entry(host, commit),
        }
    }

    /// The commits that have something for a host, on its own branch.
    pub fn naming<'a>(&'a self, host: &'a HostReport) -> impl Iterator<Item = &'a Publication> {
        self.all().filter(move |it| it.is_on_branch_of(host) && it.entry(host).is_some())
    }

    /// Why a host that takes manifests cannot have this commit.
    pub fn lack(
        &self,
        host: &HostReport,
        commit: &CommitId,
        trial: Option<&Branch>,
    ) -> Option<Lack<'_>> {
        match self.relayed(host, commit, trial) {
            Some(entry) => entry.system.as_ref().err().map(|why| Lack::Failed(why.as_str())),
            None => takes_manifests(host).then_some(Lack::Manifest),
        }
    }

    /// Whether the host lacks the commit's manifest, and publishing has moved on without it. A
    /// publisher takes the tip of its branch, so none is likely to come.
    pub fn has_skipped(&self, host: &HostReport, commit: &CommitId, branches: &Branches) -> bool {
        if self.lack(host, commit, None) != Some(Lack::Manifest) {
            return false;
        }
        let branch = host.branch.as_ref();
        let behind = branches.behind(branch, commit);
        let is_off_branch =
            behind.is_none() && branches.tip(branch).is_some() && branches.commit(commit).is_some();
        let is_later = |it: &Publication| {
            let both = branches.behind(branch, &it.commit).zip(behind);
            both.is_some_and(|(other, own)| other < own) || it.ancestors.contains(commit)
        };
        is_off_branch || self.naming(host).any(is_later)
    }

    fn of_commit(&self, commit: &CommitId) -> impl Iterator<Item = &Publication> + use<'_> {
        self.0.get(commit).into_iter().flatten().map(Arc::as_ref)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lack<'a> {
    /// None names the host.
    Manifest,
    /// The publisher's error.
    Failed(&'a str),
}

impl Lack<'_> {
    /// The cause and the fix.
    pub fn in_words(self, host: &HostReport, commit: &CommitId, trial: Option<&Branch>) -> String {
        let commit = commit.short();
        let words = match self {
            Self::Failed(why) => format!("publishing {commit} failed for this host: {why}"),
            Self::Manifest => {
                let attribute = host.attribute.as_ref().map_or("this host", Attribute::as_str);
                let of = trial.or(host.branch.as_ref()).map(|it| format!(" of {it}"));
                format!(
                    "no manifest{} names {attribute} at {commit}; run `nixfleet publish` at that \
                     commit, or choose one that is published",
                    of.unwrap_or_default()
                )
            }
        };
        text::one_line(&words, SENTENCE_CHARS)
    }
}

pub fn takes_manifests(host: &HostReport) -> bool {
    host.source == SourceKind::Manifest
}
