//! Which of two manifests is the older, on a host that has no history from git to look at.

use nixfleet_core::{
    host::history::History,
    model::{names::CommitId, release::Release, store_path::StorePath, time::Moment},
    publication::manifest::Manifest,
};
use serde::{Deserialize, Serialize};

/// A manifest's place in time, and the system that it gives this host.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lineage {
    commit: CommitId,
    committed_at: i64,
    ancestors: Vec<CommitId>,
    published_at: Moment,
    system: Option<StorePath>,
}

/// Those of the releases that the host remembers. This is stored, so it may only grow.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Lineages(Vec<Lineage>);

impl Lineage {
    pub fn new(manifest: &Manifest, attribute: &str) -> Self {
        Self {
            commit: manifest.commit.clone(),
            committed_at: manifest.committed_at,
            ancestors: manifest.ancestors.clone(),
            published_at: manifest.published_at,
            system: manifest.systems.get(attribute).cloned(),
        }
    }

    pub fn precedes(&self, other: &Self) -> bool {
        if self.commit == other.commit {
            return self.published_at < other.published_at && self.system != other.system;
        }
        // After a force-push neither may descend from the other, and only their dates can tell.
        other.ancestors.contains(&self.commit)
            || (self.committed_at < other.committed_at && !self.ancestors.contains(&other.commit))
    }

    fn is_of(&self, release: &Release) -> bool {
        self.commit == release.commit && self.system.as_ref() == Some(&release.system)
    }
}

impl Lineages {
    /// Of a release that came from git, only the date is known.
    pub fn of(&self, release: &Release) -> Lineage {
        self.0.iter().find(|it| it.is_of(release)).cloned().unwrap_or_else(|| Lineage {
            commit: release.commit.clone(),
            committed_at: release.committed_at,
            ancestors: Vec::new(),
            published_at: Moment::default(),
            system: Some(release.system.clone()),
        })
    }

    /// What stays goes by `history`, so that no number of pulls can push the deployed one out.
    pub fn note(&mut self, new: Lineage, history: &History) {
        let releases = || history.kept.iter().chain(&history.others);
        self.0.retain(|known| releases().any(|release| known.is_of(release)));
        match self.0.iter_mut().find(|it| it.commit == new.commit && it.system == new.system) {
            Some(known) if known.published_at < new.published_at => *known = new,
            Some(_) => {}
            None => self.0.push(new),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commit(number: u8) -> CommitId {
        format!("{number:040x}").parse().unwrap()
    }

    fn system(name: &str) -> Option<StorePath> {
        Some(format!("/nix/store/{}-{name}", "0".repeat(32)).parse().unwrap())
    }

    fn lineage(number: u8, committed_at: i64, ancestors: &[u8]) -> Lineage {
        Lineage {
            commit: commit(number),
            committed_at,
            ancestors: ancestors.iter().copied().map(commit).collect(),
            published_at: Moment::from_seconds(100),
            system: system("web"),
        }
    }

    fn published(seconds: i64, lineage: &Lineage) -> Lineage {
        Lineage { published_at: Moment::from_seconds(seconds), ..lineage.clone() }
    }

    #[test]
    fn ancestry_orders_commits_and_dates_do_where_it_cannot() {
        let deployed = lineage(2, 50, &[1]);
        for (other, is_older, what) in [
            (lineage(1, 50, &[]), true, "a parent of the same second"),
            (lineage(1, 60, &[]), true, "a parent from a fast clock"),
            (published(900, &lineage(1, 40, &[])), true, "a parent that was published again"),
            (lineage(9, 40, &[]), true, "one too far back to be listed"),
            (lineage(3, 40, &[2, 1]), false, "a child from a slow clock"),
            (lineage(4, 60, &[1]), false, "what a force-push put in its place"),
        ] {
            assert_eq!(other.precedes(&deployed), is_older, "{what}");
        }
    }

    #[test]
    fn an_earlier_run_for_the_same_commit_is_older_only_if_it_differs() {
        let deployed = lineage(2, 50, &[1]);
        let other = Lineage { system: system("flawed"), ..deployed.clone() };
        assert!(!published(99, &deployed).precedes(&deployed));
        assert!(published(99, &other).precedes(&deployed));
        assert!(!published(101, &other).precedes(&deployed));
    }

    #[test]
    fn neither_pulls_nor_an_earlier_run_displace_what_was_deployed() {
        let deployed = lineage(2, 50, &[1]);
        let release =
            Release { system: system("web").unwrap(), commit: commit(2), committed_at: 50 };
        let mut lineages = Lineages::default();
        assert!(lineage(1, 49, &[]).precedes(&lineages.of(&release)));
        lineages.note(deployed.clone(), &History::default());

        let history = History { kept: vec![release.clone()], ..History::default() };
        lineages.note(published(99, &deployed), &history);
        (3..200).for_each(|number| lineages.note(lineage(number, 60, &[2]), &history));

        assert_eq!((lineages.of(&release), lineages.0.len()), (deployed, 2));
    }
}
