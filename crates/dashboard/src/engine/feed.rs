//! The live feed. Changes are gathered and serialised once, however many clients there are.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use nixfleet_core::{
    command::log::LogEntry,
    model::names::{CommandId, HostName, RolloutId},
};
use nixfleet_protocol::{
    api::{CommandView, RolloutSummary},
    encode,
    limits::LIVE_KEEPALIVE,
    live::{Delta, LiveMessage, Snapshot},
};
use tokio::sync::broadcast;
use tokio_tungstenite::tungstenite::Utf8Bytes;

use super::{Engine, rollout_summary};
use crate::store::Result;

const DELTA_INTERVAL: Duration = Duration::from_millis(100);
/// A client that falls this many deltas behind is dropped, and starts again from a snapshot.
const BACKLOG: usize = 128;
/// Vitals are the only steady change, so this bounds steady traffic whatever the fleet's size.
const VITALS_PER_PULSE: usize = 100;

#[derive(Default)]
pub(super) struct Changes {
    pub fleet: bool,
    pub commands: BTreeMap<CommandId, CommandView>,
    pub rollouts: BTreeMap<RolloutId, RolloutSummary>,
    pub log: Vec<LogEntry>,
}

pub(super) struct Feed {
    clients: broadcast::Sender<Utf8Bytes>,
    seq: u64,
    published: Instant,
    hosts: BTreeSet<HostName>,
    changes: Changes,
    /// Hosts with new vitals. `vitals_round` is served first, so that each gets its turn.
    vitals_waiting: BTreeSet<HostName>,
    vitals_round: BTreeSet<HostName>,
}

impl Feed {
    pub fn new() -> Self {
        Self {
            clients: broadcast::Sender::new(BACKLOG),
            seq: 0,
            published: Instant::now(),
            hosts: BTreeSet::new(),
            changes: Changes::default(),
            vitals_waiting: BTreeSet::new(),
            vitals_round: BTreeSet::new(),
        }
    }

    pub fn has_clients(&self) -> bool {
        self.clients.receiver_count() > 0
    }

    pub fn add(&mut self, hosts: BTreeSet<HostName>, changes: Changes) {
        if self.has_clients() {
            self.hosts.extend(hosts);
            self.changes.fleet |= changes.fleet;
            self.changes.commands.extend(changes.commands);
            self.changes.rollouts.extend(changes.rollouts);
            self.changes.log.extend(changes.log);
        }
    }

    pub fn add_everything(&mut self, hosts: Vec<HostName>) {
        self.add(hosts.into_iter().collect(), Changes { fleet: true, ..Changes::default() });
    }

    pub fn add_vitals(&mut self, host: &HostName) {
        if self.has_clients() {
            self.vitals_waiting.insert(host.clone());
        }
    }

    /// How long until the next delta, if there is anything to put in it.
    pub fn due_in(&self) -> Option<Duration> {
        let Changes { fleet, commands, rollouts, log } = &self.changes;
        let idle = !fleet
            && self.hosts.is_empty()
            && commands.is_empty()
            && rollouts.is_empty()
            && log.is_empty();
        (!idle).then(|| DELTA_INTERVAL.saturating_sub(self.published.elapsed()))
    }

    fn publish(&mut self, delta: Delta) {
        self.seq += 1;
        self.published = Instant::now();
        let message = LiveMessage::Delta(Box::new(Delta { seq: self.seq, ..delta }));
        // Having no client is not an error.
        let _ = self.clients.send(encode(&message).into());
    }
}

impl Engine {
    pub fn subscribe(&self) -> Result<(Snapshot, broadcast::Receiver<Utf8Bytes>)> {
        let snapshot = Snapshot {
            seq: self.feed.seq,
            now: self.now,
            fleet: self.fleet_view(),
            hosts: self.host_views(),
            rollouts: self.store.live_rollouts()?.iter().rev().map(rollout_summary).collect(),
        };
        Ok((snapshot, self.feed.clients.subscribe()))
    }

    pub(super) fn publish_if_due(&mut self) {
        if self.feed.due_in() != Some(Duration::ZERO)
            && self.feed.published.elapsed() < LIVE_KEEPALIVE
        {
            return;
        }
        let changes = std::mem::take(&mut self.feed.changes);
        let mut delta = Delta {
            fleet: changes.fleet.then(|| self.fleet_view()),
            commands: changes.commands.into_values().collect(),
            rollouts: changes.rollouts.into_values().collect(),
            state_machine_log: changes.log,
            ..Delta::default()
        };
        for name in std::mem::take(&mut self.feed.hosts) {
            match self.hosts.get(&name) {
                Some(entry) => delta.hosts.push(self.host_view(entry)),
                None => delta.removed_hosts.push(name),
            }
        }
        self.feed.publish(delta);
    }

    pub(super) fn publish_vitals(&mut self) {
        let feed = &mut self.feed;
        if feed.vitals_round.is_empty() {
            std::mem::swap(&mut feed.vitals_round, &mut feed.vitals_waiting);
        }
        let vitals: Vec<_> = std::iter::from_fn(|| feed.vitals_round.pop_first())
            .take(VITALS_PER_PULSE)
            .filter_map(|name| self.hosts.get(&name).map(|entry| (name, entry.vitals)))
            .collect();
        if !vitals.is_empty() {
            feed.publish(Delta { vitals, ..Delta::default() });
        }
    }
}
