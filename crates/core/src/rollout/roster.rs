//! A rollout's members, indexed so that no question about them needs a walk over all.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Member, MemberState};
use crate::model::names::HostName;

/// What a member is waiting on. It is worked out again after a restart, and so is not stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Queue {
    /// Its wave.
    Later,
    /// Room to start.
    Ready,
    /// Another command on the host, or its return after a dashboard restart.
    Parked,
    /// Its return. Nothing else waits for it.
    Away,
    /// The rollout's own command.
    Running,
    /// A reboot.
    Held,
    Done,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Roster {
    members: Vec<Member>,
    by_name: HashMap<HostName, usize>,
    queues: [BTreeSet<usize>; Queue::Done as usize + 1],
    /// By wave.
    passed: BTreeSet<(u32, usize)>,
    counts: BTreeMap<MemberState, u32>,
    touched: u32,
    changed: BTreeSet<usize>,
}

impl Roster {
    /// Members start out in no queue.
    pub fn new(mut members: Vec<Member>) -> Self {
        members.sort_by_key(|it| it.position);
        let by_name = members.iter().map(|it| it.host.clone()).zip(0..).collect();
        let mut roster = Self { members, by_name, ..Self::default() };
        roster.all().for_each(|at| roster.tally(at));
        roster
    }

    pub fn members(&self) -> &[Member] {
        &self.members
    }

    pub fn all(&self) -> std::ops::Range<usize> {
        0..self.members.len()
    }

    pub fn find(&self, host: &HostName) -> Option<usize> {
        self.by_name.get(host).copied()
    }

    pub fn first(&self, queue: Queue) -> Option<usize> {
        self.queues[queue as usize].first().copied()
    }

    pub fn len(&self, queue: Queue) -> usize {
        self.queues[queue as usize].len()
    }

    /// How many members the current wave is waiting for.
    pub fn holding(&self) -> usize {
        [Queue::Ready, Queue::Parked, Queue::Running, Queue::Held]
            .map(|it| self.len(it))
            .iter()
            .sum()
    }

    pub fn passed_in(&self, wave: u32) -> impl Iterator<Item = usize> {
        self.passed.range((wave, 0)..=(wave, usize::MAX)).map(|&(_, at)| at)
    }

    pub fn counts(&self) -> &BTreeMap<MemberState, u32> {
        &self.counts
    }

    pub fn touched(&self) -> u32 {
        self.touched
    }

    pub fn enqueue(&mut self, at: usize, queue: Queue) {
        for queue in &mut self.queues {
            queue.remove(&at);
        }
        self.queues[queue as usize].insert(at);
    }

    /// The only way to change a member, which keeps the tallies right.
    pub fn edit(&mut self, at: usize, change: impl FnOnce(&mut Member)) {
        let mut member = self.members[at].clone();
        change(&mut member);
        if member != self.members[at] {
            self.untally(at);
            self.members[at] = member;
            self.tally(at);
            self.changed.insert(at);
        }
    }

    pub fn mark_all_changed(&mut self) {
        self.changed.extend(self.all());
    }

    pub fn take_changed(&mut self) -> Vec<Member> {
        std::mem::take(&mut self.changed).into_iter().map(|at| self.members[at].clone()).collect()
    }

    fn tally(&mut self, at: usize) {
        let member = &self.members[at];
        *self.counts.entry(member.state).or_default() += 1;
        self.touched += u32::from(member.way_back.is_some());
        if member.state == MemberState::Passed {
            self.passed.insert((member.wave, at));
        }
    }

    fn untally(&mut self, at: usize) {
        let member = &self.members[at];
        self.counts.entry(member.state).and_modify(|count| *count -= 1);
        self.counts.retain(|_, count| *count > 0);
        self.touched -= u32::from(member.way_back.is_some());
        self.passed.remove(&(member.wave, at));
    }
}

impl std::ops::Index<usize> for Roster {
    type Output = Member;

    fn index(&self, at: usize) -> &Member {
        &self.members[at]
    }
}
