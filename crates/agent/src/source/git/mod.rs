//! A flake in a git repository, which the host clones and evaluates itself.

mod clone;
mod contents;
mod evaluate;
mod filters;
mod nix_config;
mod snapshot;
mod trial;
mod trust;

use std::{
    fs,
    path::{Path, PathBuf},
};

use nixfleet_core::{
    diagnosis::{failure::Cause, halt::Halt},
    model::{names::CommitId, release::Release, store_path::StorePath},
};
use nixfleet_support::git::GitAccess;

use super::{Revision, Source, Wanted, retries::Retrying};
use crate::{config::Config, job::Work, parse};

pub struct GitFlake<'a> {
    pub config: &'a Config,
    pub access: GitAccess,
    pub wanted: Wanted,
    pub work: &'a mut Work,
}

impl Source for GitFlake<'_> {
    fn fetch(&mut self, pinned: Option<&CommitId>) -> Result<Revision, Halt> {
        self.pull(pinned)
    }

    fn fetch_if_needed(&mut self, pinned: Option<&CommitId>) -> Result<Revision, Halt> {
        if let Some(commit) = self.work.state.facts().commit_by_manifest() {
            return self.pull(Some(pinned.unwrap_or(&commit)));
        }
        let current = checked_out(&self.work.state.repo()).ok().flatten();
        match current.filter(|it| pinned.is_none_or(|pinned| pinned == it)) {
            // The clone may be damaged, or behind on the branch. A pull settles both.
            Some(commit) => {
                self.accept(&self.repo(), &commit).or_else(|_| self.pull(Some(&commit)))
            }
            None => self.pull(pinned),
        }
    }

    fn at_hand(&mut self) -> Result<Option<Revision>, Halt> {
        // The host has only just come to git, and its clone is missing or old.
        if let Some(commit) = self.work.state.facts().commit_by_manifest() {
            return self.pull(Some(&commit)).map(Some);
        }
        let commit = checked_out(&self.work.state.repo())
            .map_err(|damage| Halt::new(Cause::Unknown, damage, "Pull, then test again."))?;
        // The clone may date from before the host began to ask for signatures.
        commit.map(|commit| self.accept(&self.repo(), &commit)).transpose()
    }

    fn look_up(&mut self, revision: &Revision) -> Result<Option<StorePath>, Halt> {
        self.evaluate_for_status(revision)
    }

    fn build(&mut self, revision: &Revision) -> Result<StorePath, Halt> {
        self.realise(revision)
    }

    fn files(&mut self, commit: &CommitId) -> Result<PathBuf, Halt> {
        self.restore(&self.repo(), commit).map(|()| self.repo().0)
    }

    fn is_older(&mut self, revision: &Revision, than: &Release) -> Result<bool, Halt> {
        self.comes_before(&self.repo(), revision, than)
    }
}

impl Retrying for GitFlake<'_> {
    fn work(&mut self) -> &mut Work {
        self.work
    }
}

/// The commit that the clone is at; `None` if there is no clone yet.
pub fn checked_out(repo: &Path) -> Result<Option<CommitId>, String> {
    if !repo.exists() {
        return Ok(None);
    }
    let read = |name: &str| fs::read_to_string(repo.join(".git").join(name)).ok();
    let commit = read("HEAD").and_then(|head| match head.trim().strip_prefix("ref: ") {
        None => head.trim().parse().ok(),
        Some(reference) => match read(reference) {
            Some(loose) => loose.trim().parse().ok(),
            None => parse::git::packed_ref(&read("packed-refs")?, reference),
        },
    });
    commit.map(Some).ok_or_else(|| "the clone is damaged; a pull will repair it".to_owned())
}
