//! Where a release comes from.

mod caches;
mod git;
mod manifest;
mod retries;

use std::path::PathBuf;

use nixfleet_core::{
    diagnosis::halt::Halt,
    model::{
        names::{Branch, CommitId},
        release::Release,
        store_path::StorePath,
    },
};

use crate::{
    config::{Config, Origin},
    job::Work,
};
pub use git::checked_out;

/// A commit that this host has checked and accepts.
#[derive(Debug, Clone)]
pub struct Revision {
    pub commit: CommitId,
    /// The committer's date, in seconds since 1970.
    pub committed_at: i64,
}

impl Revision {
    pub fn giving(self, system: StorePath) -> Release {
        Release { system, commit: self.commit, committed_at: self.committed_at }
    }
}

/// Nothing of a commit is used before the source has accepted it. The dashboard has no say in that.
pub trait Source {
    /// Fetches the pinned commit, or else the newest.
    fn fetch(&mut self, pinned: Option<&CommitId>) -> Result<Revision, Halt>;

    /// The commit that was fetched last, if that is the one to use. It needs no network then.
    fn fetch_if_needed(&mut self, pinned: Option<&CommitId>) -> Result<Revision, Halt>;

    /// The commit that was fetched last, if there is one.
    fn at_hand(&mut self) -> Result<Option<Revision>, Halt>;

    /// Which system the commit gives, for the host's status. A fault of the commit's goes into that
    /// status, and is no error here.
    fn look_up(&mut self, revision: &Revision) -> Result<Option<StorePath>, Halt>;

    /// Brings the commit's system into the store, where it stays until the next is built.
    fn build(&mut self, revision: &Revision) -> Result<StorePath, Halt>;

    /// A directory with the commit's test scripts where the repository has them, and no others.
    fn files(&mut self, commit: &CommitId) -> Result<PathBuf, Halt>;

    fn is_older(&mut self, revision: &Revision, than: &Release) -> Result<bool, Halt>;
}

/// What a source is told of its host.
pub struct Wanted {
    /// The flake attribute of the host's system. For a manifest it is in its plain spelling.
    pub attribute: String,
    /// The release that runs, or else the one that was kept last.
    pub deployed: Option<Release>,
    /// For `try`: the branch to use in place of the host's own, leaving no trace in its status.
    pub trial: Option<Branch>,
}

pub fn open<'a>(config: &'a Config, wanted: Wanted, work: &'a mut Work) -> Box<dyn Source + 'a> {
    match config.origin() {
        Origin::Git(access) => Box::new(git::GitFlake { config, access: *access, wanted, work }),
        Origin::Manifests { publishers } => {
            Box::new(manifest::Manifests { config, publishers, wanted, work })
        }
    }
}
