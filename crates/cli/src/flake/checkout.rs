//! The git checkout that holds the flake.

use std::path::Path;

use nixfleet_core::{
    model::names::{Branch, CommitId},
    publication::manifest::MOST_ANCESTORS,
    text::one_line,
};

use super::git::Git;
use crate::error::{Error, Result};

const SUBJECT_CHARS: usize = 200;

pub struct Checkout {
    git: Git,
    /// The flake's, below the top. It is empty for the top itself.
    pub directory: String,
}

pub struct Commit {
    pub id: CommitId,
    /// The committer's date, in seconds since 1970.
    pub committed_at: i64,
    pub subject: String,
    /// The nearest, newest first.
    pub ancestors: Vec<CommitId>,
    /// The length of its history, which a flake sees as `revCount`.
    pub count: u64,
}

impl Checkout {
    pub async fn containing(flake: &Path) -> Result<Self> {
        let git = Git::at(flake);
        let top = git.ask(&["rev-parse", "--show-toplevel"], "").await?.map_err(|complaint| {
            Error::usage(format!(
                "{} is not in a git checkout; run this in the fleet's repository, or name that \
                 with --flake ({complaint})",
                flake.display()
            ))
        })?;
        let prefix = git.run(&["rev-parse", "--show-prefix"]).await?;
        let directory = prefix.trim_end_matches('/').to_owned();
        Ok(Self { git: Git::at(Path::new(&top)), directory })
    }

    pub fn top(&self) -> &Path {
        &self.git.directory
    }

    /// `option` is the one that named it.
    pub async fn commit(&self, option: &str, revision: &str) -> Result<Commit> {
        let name = format!("{revision}^{{commit}}");
        let id = self.git.find(&["rev-parse", "--verify", "--end-of-options", &name]).await?;
        let id: CommitId = id.and_then(|it| it.parse().ok()).ok_or_else(|| {
            Error::usage(format!(
                "{option}: this checkout has no commit `{revision}`; fetch it first, and name a \
                 remote's branch as in `origin/main`"
            ))
        })?;
        let about = ["log", "-1", "--no-show-signature", "--format=%ct %s", id.as_str(), "--"];
        let about = self.git.run(&about).await?;
        let (date, subject) = about.split_once(' ').unwrap_or((about.as_str(), ""));
        let history = self.git.run(&["rev-list", id.as_str(), "--"]).await?;
        let ancestors = history.lines().skip(1).take(MOST_ANCESTORS);
        Ok(Commit {
            committed_at: date.parse().unwrap_or_default(),
            subject: one_line(subject, SUBJECT_CHARS),
            ancestors: ancestors.filter_map(|it| it.parse().ok()).collect(),
            count: history.lines().count() as u64,
            id,
        })
    }

    /// The branch that is checked out, which must hold the commit.
    pub async fn branch_of(&self, commit: &CommitId) -> Result<Branch> {
        let head = self.git.find(&["symbolic-ref", "--quiet", "HEAD"]).await?;
        let name = head.as_deref().and_then(|it| it.strip_prefix("refs/heads/"));
        let name = name.ok_or_else(|| {
            Error::usage("no branch is checked out; name the commit's branch with --branch")
        })?;
        match self.git.find(&["merge-base", "--is-ancestor", commit.as_str(), "HEAD"]).await? {
            Some(_) => name.parse().map_err(Error::usage),
            None => Err(Error::usage(format!(
                "{} is not on {name}; name its branch with --branch",
                commit.short()
            ))),
        }
    }

    /// The files that differ from the commit that is checked out. As for Nix, those that git does
    /// not track do not count.
    pub async fn changed_files(&self) -> Result<Vec<String>> {
        let status = ["--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "-uno"];
        let status = self.git.run(&status).await?;
        Ok(status.split('\0').filter_map(|it| it.get("XY ".len()..)).map(str::to_owned).collect())
    }
}
