//! How groups hold a rollout's hosts back, and let them go again.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    HostState, Rollout,
    context::Context,
    groups::{Rank, Shortage},
    roster::Queue,
};
use crate::{
    host::waiting::{Wait, Waiting},
    model::names::Tag,
};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Obstacle {
    /// Hosts of this tag, of a lower rank, have yet to finish.
    Order(Tag, Rank),
    Budget(Shortage),
}

/// Both maps may still name members that have moved on, which are dropped when they come first.
#[derive(Debug, Clone, Default)]
pub(super) struct Turns {
    /// By each tag that has a place in the order.
    unfinished: BTreeMap<Tag, BTreeSet<(Rank, usize)>>,
    held_back: BTreeMap<Obstacle, BTreeSet<usize>>,
}

impl Rollout {
    /// The dashboard's own host goes last whatever its tags, so nobody waits for it.
    pub(super) fn note_unfinished(&mut self, at: usize, host: &HostState, cx: &Context) {
        let groups = &cx.around.groups;
        for tag in host.tags.iter().filter(|it| groups.is_ordered(it) && !self.roster[at].own) {
            let unfinished = self.turns.unfinished.entry(tag.clone()).or_default();
            unfinished.insert((groups.rank(host.tags), at));
        }
    }

    /// Whether a group keeps this host from starting now. If so, it waits for that group.
    pub(super) fn hold_back(&mut self, at: usize, host: &HostState, cx: &mut Context) -> bool {
        let groups = &cx.around.groups;
        let rank = groups.rank(host.tags);
        let is_ordered = !self.header.is_undone();
        let first = groups
            .before(host.tags)
            .find(|tag| is_ordered && self.first_of(tag, rank, at).is_some());
        let (obstacle, why) = match (first, groups.shortage(host)) {
            (Some(tag), _) => {
                (Obstacle::Order(tag.clone(), rank), format!("the tag {tag} goes first"))
            }
            (None, Some(it)) => (Obstacle::Budget(it.clone()), groups.limit_in_words(&it.tag)),
            (None, None) => return false,
        };
        self.turns.held_back.entry(obstacle).or_default().insert(at);
        self.wait(at, Queue::Grouped, Wait::Group, &why, cx);
        true
    }

    /// Gives one host its turn again, or calls up the host that it waits for. Otherwise it says what
    /// holds them all, if any is held.
    pub(super) fn let_one_go(&mut self, cx: &mut Context) -> Result<(), Option<Waiting>> {
        let mut waiting = None;
        for obstacle in Vec::from_iter(self.turns.held_back.keys().cloned()) {
            let Some(at) = self.first_held_by(&obstacle) else { continue };
            let groups = &cx.around.groups;
            let cause = match &obstacle {
                Obstacle::Order(tag, rank) => self.first_of(tag, *rank, at).map(|first| {
                    (
                        Some(first),
                        format!("{} of the tag {tag} goes first", self.roster[first].host),
                    )
                }),
                Obstacle::Budget(shortage) => groups.lasts(shortage).then(|| {
                    let mut sick =
                        groups.unhealthy(&shortage.tag).filter_map(|it| self.roster.find(it));
                    let later = sick.find(|&it| self.roster.is_in(Queue::Later, it));
                    (later, groups.shortage_in_words(&shortage.tag))
                }),
            };
            let Some((culprit, why)) = cause else {
                self.turns.held_back.entry(obstacle).or_default().remove(&at);
                self.place(at, cx);
                return Ok(());
            };
            // Its own wave would never come, as this one waits for it.
            let is_stuck =
                |&it: &usize| self.roster.is_in(Queue::Later, it) && !self.roster[it].own;
            if let Some(culprit) = culprit.filter(is_stuck) {
                self.call_up(culprit, "its group waits for it, so it goes in this wave", cx);
                return Ok(());
            }
            waiting = waiting.or(Some(Wait::Group.because(why)));
        }
        Err(waiting)
    }

    fn first_held_by(&mut self, obstacle: &Obstacle) -> Option<usize> {
        let held = self.turns.held_back.get_mut(obstacle)?;
        while held.first().is_some_and(|&at| !self.roster.is_in(Queue::Grouped, at)) {
            held.pop_first();
        }
        held.first().copied()
    }

    /// A member of `tag` that the member `at`, of this rank, has to wait for.
    fn first_of(&mut self, tag: &Tag, rank: Rank, at: usize) -> Option<usize> {
        let unfinished = self.turns.unfinished.get_mut(tag)?;
        while unfinished.first().is_some_and(|&(_, it)| !self.roster[it].is_open()) {
            unfinished.pop_first();
        }
        let mut earlier = unfinished.range(..(rank, 0)).map(|&(_, it)| it);
        earlier.find(|&it| it != at && self.roster[it].is_open())
    }
}
