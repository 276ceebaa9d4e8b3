//! What a commit would change across a fleet, with hosts grouped by identical change.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::closures::Contents;
use crate::{
    host::diff::SystemDiff,
    model::{names::CommitId, store_path::StorePath},
};

/// Hosts go by name here: the dashboard's, or else that of their configuration in the flake.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FleetPlan {
    pub commit: CommitId,
    /// Absent where each host is compared with what it runs.
    pub base: Option<CommitId>,
    /// The largest first.
    pub groups: Vec<ChangeGroup>,
    pub unchanged: u32,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    /// Their system changes, and what one side is made of is not known.
    pub unknown: Vec<String>,
    pub broken: Vec<BrokenHost>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ChangeGroup {
    pub hosts: Vec<String>,
    /// They share its packages and its need of a reboot. Its sizes are those of the first.
    pub diff: SystemDiff,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct BrokenHost {
    pub host: String,
    pub error: String,
}

impl FleetPlan {
    pub fn new(commit: CommitId, base: Option<CommitId>) -> Self {
        let (groups, broken) = (Vec::new(), Vec::new());
        let [added, removed, unknown] = Default::default();
        Self { commit, base, groups, unchanged: 0, added, removed, unknown, broken }
    }

    /// `contents` is asked only about systems that differ.
    pub fn add(
        &mut self,
        host: String,
        before: Option<&StorePath>,
        after: Option<&StorePath>,
        mut contents: impl FnMut(&StorePath) -> Option<Contents>,
    ) {
        match (before, after) {
            (None, None) => {}
            (None, Some(_)) => self.added.push(host),
            (Some(_), None) => self.removed.push(host),
            (Some(before), Some(after)) if before == after => self.unchanged += 1,
            (Some(before), Some(after)) => match contents(before).zip(contents(after)) {
                Some((before, after)) => self.group(host, &before, &after),
                None => self.unknown.push(host),
            },
        }
    }

    fn group(&mut self, host: String, before: &Contents, after: &Contents) {
        let diff = SystemDiff {
            reboot_needed: before.boot_parts != after.boot_parts,
            ..SystemDiff::between(&before.closure, &after.closure)
        };
        let is_alike = |it: &SystemDiff| {
            (&it.added, &it.removed, &it.changed, it.reboot_needed)
                == (&diff.added, &diff.removed, &diff.changed, diff.reboot_needed)
        };
        match self.groups.iter_mut().find(|it| is_alike(&it.diff)) {
            Some(group) => group.hosts.push(host),
            None => self.groups.push(ChangeGroup { hosts: vec![host], diff }),
        }
        self.groups.sort_by_key(|it| std::cmp::Reverse(it.hosts.len()));
    }
}
