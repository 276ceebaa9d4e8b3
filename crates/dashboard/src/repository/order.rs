//! Joining several histories into one.

use std::collections::{BTreeMap, HashMap};

use nixfleet_core::model::{branches::Commit, names::CommitId};

#[derive(Default)]
pub struct Union {
    /// Each with its rank: when it was last added.
    commits: HashMap<CommitId, (usize, Commit)>,
    added: usize,
}

impl Union {
    /// Where there is a choice, the history that was added last keeps its order.
    pub fn add(&mut self, history: impl Iterator<Item = Commit>) {
        for commit in history {
            self.added += 1;
            self.commits.insert(commit.id.clone(), (self.added, commit));
        }
    }

    pub fn children_first(self) -> Vec<Commit> {
        let mut waiting = self.commits;
        let mut children = HashMap::<CommitId, usize>::new();
        for parent in waiting.values().flat_map(|(_, commit)| &commit.parents) {
            *children.entry(parent.clone()).or_default() += 1;
        }
        let childless = waiting.extract_if(|id, _| !children.contains_key(id));
        let mut ready: BTreeMap<_, _> = childless.map(|(_, ranked)| ranked).collect();
        let mut ordered = Vec::new();
        while let Some((_, commit)) = ready.pop_first() {
            for parent in &commit.parents {
                if *children.entry(parent.clone()).and_modify(|it| *it -= 1).or_default() == 0 {
                    ready.extend(waiting.remove(parent));
                }
            }
            ordered.push(commit);
        }
        ordered
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chain(numbers: &[(u8, u8)]) -> impl Iterator<Item = Commit> {
        let id = |number: u8| format!("{number:040}").parse().unwrap();
        numbers.iter().map(move |&(number, parent)| Commit {
            id: id(number),
            parents: vec![id(parent)],
            subject: number.to_string(),
            author: String::new(),
            committed_at: Default::default(),
        })
    }

    #[test]
    fn histories_that_were_cut_at_different_depths_join_up() {
        let mut union = Union::default();
        union.add(chain(&[(2, 1), (1, 0)]));
        union.add(chain(&[(9, 3), (3, 2)]));
        union.add(chain(&[(5, 4), (4, 3), (3, 2)]));
        let subjects: Vec<_> = union.children_first().into_iter().map(|it| it.subject).collect();
        assert_eq!(subjects, ["9", "5", "4", "3", "2", "1"]);
    }
}
