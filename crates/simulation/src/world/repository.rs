//! The fleet's repository: a main branch, and one that is there to be tried.

use std::collections::{BTreeMap, BTreeSet};

use nixfleet_core::model::{
    branches::{Branches, Commit},
    names::{Branch, CommitId},
    time::Moment,
};

use crate::{host::Recipe, names::valid};

#[derive(Default)]
pub struct Repository {
    /// Oldest first. A commit's time is that of its push.
    commits: Vec<(Commit, Recipe)>,
    main: Option<CommitId>,
    /// Absent once it has been deleted.
    pub trial: Option<CommitId>,
}

pub fn trial_branch() -> Branch {
    valid("try/it")
}

impl Repository {
    pub fn last_recipe(&self) -> Option<Recipe> {
        self.commits.last().map(|&(_, recipe)| recipe)
    }

    pub fn recipe(&self, id: &CommitId) -> Recipe {
        self.find(id).1
    }

    pub fn pushed_at(&self, id: &CommitId) -> Moment {
        self.find(id).0.committed_at
    }

    /// The newest few on the main branch.
    pub fn recent(&self) -> Vec<CommitId> {
        let parent = |id: &CommitId| self.find(id).0.parents.first().cloned();
        std::iter::successors(self.main.clone(), parent).take(3).collect()
    }

    pub fn push(&mut self, id: CommitId, recipe: Recipe, merges: bool, now: Moment) {
        let merged = self.trial.clone().filter(|_| merges);
        let parents = self.main.replace(id.clone()).into_iter().chain(merged).collect();
        self.add(id, parents, recipe, now);
    }

    pub fn push_for_trial(&mut self, id: CommitId, recipe: Recipe, now: Moment) {
        self.trial = Some(id.clone());
        self.add(id, Vec::from_iter(self.main.clone()), recipe, now);
    }

    /// Worked out the slow way, so that it can check what the dashboard makes of the same commits.
    pub fn descends(&self, newer: &CommitId, older: &CommitId) -> bool {
        let mut reached = BTreeSet::from_iter(&self.find(newer).0.parents);
        for (commit, _) in self.commits.iter().rev() {
            if reached.contains(&commit.id) {
                reached.extend(&commit.parents);
            }
        }
        reached.contains(older)
    }

    pub fn branches(&self) -> Branches {
        let main: Branch = valid("main");
        let tips = [(main.clone(), self.main.clone()), (trial_branch(), self.trial.clone())];
        let tips: BTreeMap<_, _> =
            tips.into_iter().filter_map(|(name, tip)| Some((name, tip?))).collect();
        let commits = self.commits.iter().rev().map(|(commit, _)| commit.clone()).collect();
        Branches::new(main, tips, commits)
            .without(self.trial.is_none().then(trial_branch).into_iter().collect())
    }

    fn add(&mut self, id: CommitId, parents: Vec<CommitId>, recipe: Recipe, now: Moment) {
        let (subject, author) = Default::default();
        self.commits.push((Commit { id, parents, subject, author, committed_at: now }, recipe));
    }

    fn find(&self, id: &CommitId) -> &(Commit, Recipe) {
        let found = self.commits.iter().rfind(|(it, _)| it.id == *id);
        found.expect("only commits that were pushed are asked for")
    }
}
