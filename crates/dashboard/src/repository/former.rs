//! Tips that were forced off their branch, or deleted with it. Hosts may still run them, and only
//! their history shows that a branch's new tip would be a step back.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap},
};

use nixfleet_core::model::names::CommitId;

const PREFIX: &str = "refs/former/";
const KEPT: usize = 32;

#[derive(Debug, PartialEq, Eq)]
pub struct Former {
    /// The mirror's name for the branch.
    pub head: String,
    /// When it was replaced, in milliseconds since 1970.
    pub since: i64,
    pub tip: CommitId,
}

impl Former {
    pub fn read(name: &str, tip: &CommitId) -> Option<Self> {
        let (head, since) = name.strip_prefix(PREFIX)?.rsplit_once('-')?;
        Some(Self { head: head.to_owned(), since: since.parse().ok()?, tip: tip.clone() })
    }

    pub fn name(&self) -> String {
        format!("{PREFIX}{}-{}", self.head, self.since)
    }
}

/// Those to keep, and those to drop. Only the `independent` tell anything that the branches do not.
/// Branches take turns, so that one which is rebased all day does not push out the others' tips.
pub fn choose(
    mut formers: Vec<Former>,
    independent: &BTreeSet<CommitId>,
) -> (Vec<Former>, Vec<Former>) {
    formers.sort_by_key(|it| Reverse(it.since));
    let mut unclaimed = independent.clone();
    let (useful, mut dropped): (Vec<_>, _) =
        formers.into_iter().partition(|it| unclaimed.remove(&it.tip));
    let mut turns = HashMap::new();
    let with_turn =
        |it: Former| (*turns.entry(it.head.clone()).and_modify(|n| *n += 1).or_insert(0), it);
    let mut ranked: Vec<_> = useful.into_iter().map(with_turn).collect();
    ranked.sort_by_key(|&(turn, _)| turn);
    let mut ranked = ranked.into_iter().map(|(_, former)| former);
    let kept = ranked.by_ref().take(KEPT).collect();
    dropped.extend(ranked);
    (kept, dropped)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn former(head: &str, since: i64) -> Former {
        Former { head: head.to_owned(), since, tip: format!("{since:040}").parse().unwrap() }
    }

    #[test]
    fn a_busy_branch_pushes_out_only_its_own_oldest_tips() {
        let busy = (2..50).map(|since| former("busy", since));
        let formers: Vec<_> = busy.chain([former("target", 1), former("merged", 99)]).collect();
        let independent = formers.iter().filter(|it| it.since != 99).map(|it| it.tip.clone());
        let independent = independent.collect();
        let (kept, dropped) = choose(formers, &independent);
        let kept: BTreeSet<_> = kept.iter().map(|it| it.since).collect();
        assert_eq!(kept, (19..50).chain([1]).collect());
        assert_eq!(dropped.len(), 50 - KEPT);
    }
}
