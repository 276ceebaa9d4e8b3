//! The branches as manifests tell of them, for a dashboard that has no repository.

use std::collections::{BTreeMap, BTreeSet};

use super::index::{Publication, Publications};
use crate::model::{
    branches::{Branches, Commit},
    names::CommitId,
};

impl Publications {
    /// A branch's tip is its newest published commit: by ancestry, and where that says nothing, by
    /// date. The order of publishing does not count, as runs overtake each other.
    pub fn branches(&self) -> Branches {
        let commits = self.children_first();
        let mut tips = BTreeMap::new();
        for commit in &commits {
            for publication in self.all().filter(|it| it.commit == commit.id) {
                tips.entry(publication.branch.clone()).or_insert_with(|| commit.id.clone());
            }
        }
        Branches::without_main(tips, commits)
    }

    /// Commits that claim to descend from each other are left out.
    fn children_first(&self) -> Vec<Commit> {
        let commit_of = |it: &Publication| Commit {
            id: it.commit.clone(),
            parents: it.ancestors.iter().filter(|&it| self.has(it)).cloned().collect(),
            subject: it.subject.clone(),
            author: String::new(),
            committed_at: it.committed_at,
        };
        let mut left: BTreeMap<CommitId, Commit> =
            self.all().map(|it| (it.commit.clone(), commit_of(it))).collect();
        let take_newest = || {
            let parents: BTreeSet<_> = left.values().flat_map(|it| &it.parents).collect();
            let childless = left.values().filter(|it| !parents.contains(&it.id));
            let newest = childless.max_by_key(|it| it.committed_at)?.id.clone();
            left.remove(&newest)
        };
        std::iter::from_fn(take_newest).collect()
    }
}
