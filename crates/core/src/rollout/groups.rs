//! Groups: how many hosts of a tag may be out of service at once, and which tags go before it.

use std::collections::{BTreeMap, BTreeSet};

use super::HostState;
use crate::model::{
    names::{HostName, Tag},
    selection::some_of,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Group {
    pub tag: Tag,
    pub max_unavailable: Option<u32>,
    /// Within a rollout, the hosts of these tags go first.
    pub after: Vec<Tag>,
}

impl Group {
    /// Tags that wait for each other, the first being repeated at the end.
    pub fn cycle(groups: &[Self]) -> Option<Vec<&Tag>> {
        fn walk<'a>(
            groups: &'a [Group],
            path: &mut Vec<&'a Tag>,
            cleared: &mut BTreeSet<&'a Tag>,
        ) -> bool {
            let Some((&last, earlier)) = path.split_last() else { return false };
            if let Some(first) = earlier.iter().position(|&it| it == last) {
                path.drain(..first);
                return true;
            }
            if cleared.insert(last) {
                for next in groups.iter().filter(|it| it.tag == *last).flat_map(|it| &it.after) {
                    path.push(next);
                    if walk(groups, path, cleared) {
                        return true;
                    }
                    path.pop();
                }
            }
            false
        }
        let mut cleared = BTreeSet::new();
        groups.iter().find_map(|group| {
            let mut path = vec![&group.tag];
            walk(groups, &mut path, &mut cleared).then_some(path)
        })
    }
}

/// A host waits only for hosts of a lower rank, so hosts with several tags cannot wait for each other.
pub(super) type Rank = (usize, usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Absence {
    Switching,
    Offline,
    Unhealthy,
    Unproven,
}

#[derive(Debug, Clone)]
struct Budget {
    most: usize,
    absent: BTreeMap<HostName, Absence>,
    switching: usize,
}

/// What keeps a host from starting.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Shortage {
    pub tag: Tag,
    /// The host is counted already, so it takes nothing more from the group.
    is_absent: bool,
}

/// The groups, with their hosts that are unavailable now, across all rollouts.
#[derive(Debug, Clone, Default)]
pub(super) struct Groups {
    budgets: BTreeMap<Tag, Budget>,
    /// For each tag that has a place in the order, all that go before it.
    before: BTreeMap<Tag, BTreeSet<Tag>>,
    /// The length of the longest chain before each of those.
    depths: BTreeMap<Tag, usize>,
}

impl Groups {
    /// There must be no cycle.
    pub fn new(groups: &[Group]) -> Self {
        let mut new = Self::default();
        for group in groups {
            if let Some(most) = group.max_unavailable {
                let budget = Budget { most: most as usize, absent: BTreeMap::new(), switching: 0 };
                new.budgets.insert(group.tag.clone(), budget);
            }
        }
        // No chain is longer than the list, so as many passes carry each to its end.
        for group in groups.iter().cycle().take(groups.len().pow(2)) {
            for first in &group.after {
                let depth = *new.depths.entry(first.clone()).or_default() + 1;
                let own = new.depths.entry(group.tag.clone()).or_default();
                *own = depth.max(*own);
                let earlier = new.before.get(first).cloned().unwrap_or_default();
                let before = new.before.entry(group.tag.clone()).or_default();
                before.extend(earlier.into_iter().chain([first.clone()]));
            }
        }
        new
    }

    pub fn rank(&self, tags: &[Tag]) -> Rank {
        let depths = || tags.iter().filter_map(|it| self.depths.get(it).copied());
        (depths().max().unwrap_or(0), depths().min().unwrap_or(0))
    }

    pub fn is_ordered(&self, tag: &Tag) -> bool {
        self.depths.contains_key(tag)
    }

    pub fn before<'a>(&'a self, tags: &'a [Tag]) -> impl Iterator<Item = &'a Tag> {
        tags.iter().filter_map(|it| self.before.get(it)).flatten()
    }

    /// `host` is absent once it has been removed.
    pub fn observe(&mut self, name: &HostName, host: Option<&HostState>) {
        for (tag, budget) in &mut self.budgets {
            budget.set(name, host.filter(|it| it.tags.contains(tag)).and_then(absence));
        }
    }

    /// It counts from the moment that it is asked, before its command exists.
    pub fn take(&mut self, host: &HostState) {
        self.observe(host.name, Some(&HostState { switching: true, ..*host }));
    }

    /// The first of its groups that cannot spare this host now.
    pub fn shortage(&self, host: &HostState) -> Option<Shortage> {
        host.tags.iter().find_map(|tag| {
            let is_absent = self.budgets.get(tag)?.absent.contains_key(host.name);
            Some(Shortage { tag: tag.clone(), is_absent }).filter(|it| self.lasts(it))
        })
    }

    pub fn lasts(&self, shortage: &Shortage) -> bool {
        self.budgets.get(&shortage.tag).is_some_and(|budget| {
            budget.most <= if shortage.is_absent { budget.switching } else { budget.absent.len() }
        })
    }

    /// Its unhealthy hosts. The rollout may be what mends them.
    pub fn unhealthy(&self, tag: &Tag) -> impl Iterator<Item = &HostName> {
        let absent = self.budgets.get(tag).into_iter().flat_map(|it| &it.absent);
        absent.filter(|(_, why)| **why == Absence::Unhealthy).map(|(name, _)| name)
    }

    pub fn limit_in_words(&self, tag: &Tag) -> String {
        let most = self.budgets.get(tag).map_or(0, |it| it.most);
        format!("the group {tag} may have only {most} unavailable")
    }

    /// The limit, and who has used it up.
    pub fn shortage_in_words(&self, tag: &Tag) -> String {
        let absent = self.budgets.get(tag).into_iter().flat_map(|it| &it.absent);
        let absent: Vec<_> =
            absent.map(|(name, why)| format!("{name} {}", why.in_words())).collect();
        format!("{}, and {}", self.limit_in_words(tag), some_of(&absent))
    }
}

impl Budget {
    fn set(&mut self, name: &HostName, absence: Option<Absence>) {
        let before = match absence {
            Some(absence) => self.absent.insert(name.clone(), absence),
            None => self.absent.remove(name),
        };
        self.switching += usize::from(absence == Some(Absence::Switching));
        self.switching -= usize::from(before == Some(Absence::Switching));
    }
}

fn absence(host: &HostState) -> Option<Absence> {
    if host.switching {
        Some(Absence::Switching)
    } else if !host.online {
        Some(Absence::Offline)
    } else if host.trouble().is_some() {
        Some(Absence::Unhealthy)
    } else {
        host.is_unproven().then_some(Absence::Unproven)
    }
}

impl Absence {
    fn in_words(self) -> &'static str {
        match self {
            Self::Switching => "is switching or rebooting",
            Self::Offline => "is offline",
            Self::Unhealthy => "is unhealthy",
            Self::Unproven => "has yet to pass its checks",
        }
    }
}
