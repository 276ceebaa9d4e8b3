//! The repository and its branches, as the API shows them.

use nixfleet_core::model::{
    branches::{Branches, Commit, Target},
    names::Branch,
};
use nixfleet_protocol::api::{BranchView, CommitView, FleetView};

use crate::config::RepoConfig;

/// The lists that other parts keep are left empty.
pub fn fleet(repo: Option<&RepoConfig>, branches: Vec<BranchView>) -> FleetView {
    let main = branches.first();
    FleetView {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        repo_url: repo.map(|repo| repo.url.to_string()),
        branch: repo.map(|repo| &repo.branch).or(main.map(|it| &it.name)).cloned(),
        target: main.and_then(|it| it.target.clone()),
        target_error: main.and_then(|it| it.target_error.clone()),
        branches,
        ..FleetView::default()
    }
}

pub fn branch(branches: &Branches, name: &Branch) -> BranchView {
    BranchView {
        name: name.clone(),
        target: branches.tip(Some(name)).map(commit),
        target_error: match branches.target(Some(name)) {
            Target::Unreachable(why) => Some(why),
            Target::Unknown | Target::At(_) => None,
        },
    }
}

pub fn commit(commit: &Commit) -> CommitView {
    let Commit { id, subject, author, committed_at, .. } = commit.clone();
    CommitView { id, subject, author, committed_at }
}
