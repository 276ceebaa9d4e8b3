//! How fetching and building differ for `try`: another branch, in a clone of its own.

use std::path::PathBuf;

use nixfleet_core::{
    diagnosis::{failure::Cause, halt::Halt},
    model::names::Branch,
};

use super::{GitFlake, clone::Repo};
use crate::state::Facts;

impl GitFlake<'_> {
    pub(super) fn branch(&self) -> &Branch {
        self.wanted.trial.as_ref().unwrap_or(&self.config.repo.branch)
    }

    /// Every trial has the same one, since git cannot hold both `a` and `a/b`.
    pub(super) fn local_branch(&self) -> &str {
        if self.is_trial() { "trial" } else { self.config.repo.branch.as_str() }
    }

    pub(super) fn repo(&self) -> Repo {
        let state = &self.work.state;
        Repo(if self.is_trial() { state.trial_repo() } else { state.repo() })
    }

    /// Where what is built stays rooted. A trial does not displace what a preview has built.
    pub(super) fn roots(&self) -> PathBuf {
        if self.is_trial() { self.work.job.roots() } else { self.work.state.roots() }
    }

    /// The host's status is about its own branch.
    pub(super) fn learn(&mut self, change: impl FnOnce(&mut Facts)) -> Result<(), Halt> {
        if self.is_trial() { Ok(()) } else { self.work.learn(change) }
    }

    /// Copies the host's own history, which spares its download and shows which commits are older
    /// than the deployed one. A host may have none yet.
    pub(super) fn seed(&mut self, repo: &Repo) -> Result<(), Halt> {
        let own = self.work.state.repo().join(".git");
        if self.is_trial() && own.is_dir() {
            let refspec = format!("+refs/remotes/origin/{}:refs/own", self.config.repo.branch);
            self.ask_git(repo, &["fetch", "--no-tags", "--", &own.to_string_lossy(), &refspec])?;
        }
        Ok(())
    }

    /// The usual hints would send a person to the host's own branch.
    pub(super) fn with_trials_hint(&self, mut halt: Halt) -> Halt {
        if let (Some(branch), Halt::Failed { failure, .. }) = (&self.wanted.trial, &mut halt) {
            let own = &self.config.repo.branch;
            match failure.cause {
                Cause::MissingBranch => failure.hint = Some(format!("Push {branch} first.")),
                Cause::OlderCommit => failure.hint = Some(format!("Rebase {branch} on {own}.")),
                _ => {}
            }
        }
        halt
    }

    fn is_trial(&self) -> bool {
        self.wanted.trial.is_some()
    }
}
