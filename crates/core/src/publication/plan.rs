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
                Some((old, new)) => self.group(host, between((before, old), (after, new))),
                None => self.unknown.push(host),
            },
        }
    }

    fn group(&mut self, host: String, diff: SystemDiff) {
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

/// A system's own path is no package here. NixOS names it after both host and release, so no two
/// hosts would share the change that an update of nixpkgs brings.
fn between(before: (&StorePath, Contents), after: (&StorePath, Contents)) -> SystemDiff {
    let split = |(system, mut contents): (&StorePath, Contents)| {
        let own_size = contents.closure.remove(system).unwrap_or(0);
        (own_size, contents)
    };
    let ((own_before, before), (own_after, after)) = (split(before), split(after));
    let packages = SystemDiff::between(&before.closure, &after.closure);
    SystemDiff {
        size_before: packages.size_before.saturating_add(own_before),
        size_after: packages.size_after.saturating_add(own_after),
        reboot_needed: before.boot_parts != after.boot_parts,
        ..packages
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_share_a_change_though_their_systems_bear_their_names() {
        let path = |name: &str| -> StorePath {
            format!("/nix/store/{}-{name}", "a".repeat(32)).parse().unwrap()
        };
        let contents = |system: &StorePath| {
            let curl = if system.name().ends_with("25.05") { "curl-8.1" } else { "curl-8.2" };
            let closure = [(system.clone(), 1), (path(curl), 10)].into();
            Some(Contents { closure, boot_parts: Vec::new() })
        };
        let mut plan = FleetPlan::new("a".repeat(40).parse().unwrap(), None);
        for host in ["db", "web"] {
            let [before, after] =
                ["25.05", "25.11"].map(|it| path(&format!("nixos-system-{host}-{it}")));
            plan.add(host.to_owned(), Some(&before), Some(&after), contents);
        }
        let [ChangeGroup { hosts, diff }] = &plan.groups[..] else { panic!("{plan:?}") };
        assert_eq!(*hosts, ["db", "web"]);
        assert_eq!((diff.changed.len(), diff.size_before, diff.size_after), (1, 11, 11));
    }
}
