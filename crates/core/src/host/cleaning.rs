//! Which generations a host may delete, and what a cleaning has done.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::model::store_path::StorePath;

/// How long a switch's verdict waits for a collection. One that is cut short loses nothing.
pub const AFTER_A_SWITCH: Duration = Duration::from_mins(10);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Cleaned {
    pub generations: usize,
    pub store_paths: u64,
    /// By Nix's own count.
    pub freed_bytes: u64,
}

impl fmt::Display for Cleaned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ending = |is_one: bool| if is_one { "" } else { "s" };
        write!(
            f,
            "deleted {} generation{} and {} store path{}, which freed {:.1} MiB",
            self.generations,
            ending(self.generations == 1),
            self.store_paths,
            ending(self.store_paths == 1),
            self.freed_bytes as f64 / f64::from(1 << 20),
        )
    }
}

/// The generations beyond the newest `keep`, other than the profile's `current` one and the newest
/// of each `needed` system. `generations` are newest first.
pub fn surplus(
    generations: &[(u32, StorePath)],
    current: u32,
    keep: usize,
    needed: &[StorePath],
) -> Vec<u32> {
    let newest_of = |system| generations.iter().find(|(_, it)| it == system).map(|it| it.0);
    let spared = Vec::from_iter(needed.iter().filter_map(newest_of).chain([current]));
    generations.iter().skip(keep).map(|it| it.0).filter(|it| !spared.contains(it)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn system(name: char) -> StorePath {
        format!("/nix/store/{}-{name}", "a".repeat(32)).parse().unwrap()
    }

    /// A letter for each generation's system, from generation 1 on.
    fn deleted(systems: &str, current: u32, keep: usize, needed: &str) -> Vec<u32> {
        let mut generations = Vec::from_iter((1..).zip(systems.chars().map(system)));
        generations.reverse();
        surplus(&generations, current, keep, &Vec::from_iter(needed.chars().map(system)))
    }

    #[test]
    fn only_old_generations_that_nothing_needs_are_surplus() {
        assert_eq!(deleted("abcde", 5, 2, ""), [3, 2, 1]);
        assert_eq!(deleted("abcde", 5, 9, ""), [0; 0]);
        assert_eq!(deleted("abcde", 5, 2, "ax"), [3, 2]);
        // After a rollback, the current one is not the newest.
        assert_eq!(deleted("abcde", 2, 1, ""), [4, 3, 1]);
        assert_eq!(deleted("ababe", 5, 0, "a"), [4, 2, 1]);
    }
}
