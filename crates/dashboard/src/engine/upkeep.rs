//! What the engine does because time has passed.

use std::{collections::BTreeSet, time::Duration};

use nixfleet_core::{
    command::lifecycle::Event,
    model::{names::HostName, time::Moment},
};
use nixfleet_support::clock;

use super::Engine;
use crate::store::Result;

/// The engine wakes at least this often.
const PULSE: Duration = Duration::from_secs(1);
/// A longer gap between two batches means that the process or its machine was suspended.
const SUSPENDED: Duration = Duration::from_secs(5);
/// How often an idle dashboard stores that it is alive. With deadlines pending, it is every pulse.
const IDLE_MARK: Duration = Duration::from_secs(60);
const LONGEST_EXPIRY_PAUSE: Duration = Duration::from_secs(60 * 60);

pub(super) struct Upkeep {
    pub started: Moment,
    pub storage_failing: bool,
    /// Hosts whose agents have stopped reading.
    pub deaf_hosts: BTreeSet<HostName>,
    marked_alive: Moment,
    next_pulse: Moment,
    next_expiry: Moment,
    resting_until: Moment,
}

impl Upkeep {
    pub fn new(now: Moment) -> Self {
        Self {
            started: now,
            storage_failing: false,
            deaf_hosts: BTreeSet::new(),
            marked_alive: Moment::default(),
            next_pulse: now,
            next_expiry: now,
            resting_until: now,
        }
    }

    /// Deadlines that cannot be stored would otherwise fire in a tight loop.
    pub fn rest(&mut self, now: Moment) {
        self.resting_until = now + PULSE;
    }
}

impl Engine {
    /// Loads what is stored, and allows for the time that the dashboard was down.
    pub(super) fn take_up(&mut self) -> Result<()> {
        let last_alive = self.store.last_alive()?.unwrap_or(self.now).min(self.now);
        for stored in self.store.hosts()? {
            let (name, was_online) = (stored.host.name.clone(), stored.offline_since.is_none());
            self.load_host(stored, None, last_alive)?;
            if was_online {
                self.save_host(&name)?;
            }
        }
        self.load_rollouts()?;
        if self.store.take_restored()? {
            self.rollouts.pause_all(&self.hosts, self.now);
            self.tell_busy_hosts(&Event::Restored)?;
        }
        self.allow_for(self.now.since(last_alive))?;
        let cut_off = self.hosts.names(|it| it.host.active().is_some());
        cut_off.iter().try_for_each(|name| self.handle(name, Event::Disconnected))?;
        self.drive_rollouts()?;
        self.mark_alive()
    }

    pub(super) fn advance_clock(&mut self, now: Moment) -> Result<()> {
        let before = std::mem::replace(&mut self.now, now);
        if before.since(now) > SUSPENDED {
            // The clock was set back, and the engine's own chores must not wait for it to catch up.
            self.upkeep = Upkeep::new(now);
        }
        if now.since(before) > SUSPENDED { self.allow_for(now.since(before)) } else { Ok(()) }
    }

    pub(super) fn idle_time(&self) -> Duration {
        let alarms = [self.hosts.next_alarm().map(|&(at, _)| at), self.rollouts.deadline()];
        let next = alarms.into_iter().flatten().fold(self.upkeep.next_pulse, Moment::min);
        let idle =
            next.min(self.upkeep.next_expiry).max(self.upkeep.resting_until).since(clock::now());
        idle.min(self.feed.due_in().unwrap_or(PULSE)).min(PULSE)
    }

    pub(super) fn keep_up(&mut self) -> Result<()> {
        if self.now >= self.upkeep.resting_until {
            self.ring_alarms()?;
            self.do_chores()?;
        }
        self.drive_rollouts()
    }

    fn ring_alarms(&mut self) -> Result<()> {
        for name in std::mem::take(&mut self.upkeep.deaf_hosts) {
            self.disconnect(&name, "its agent has stopped reading")?;
        }
        while let Some((_, name)) =
            self.hosts.next_alarm().filter(|(at, _)| *at <= self.now).cloned()
        {
            self.handle(&name, Event::Tick)?;
        }
        if self.rollouts.deadline().is_some_and(|at| at <= self.now) {
            self.rollouts.tick(&self.hosts, self.now);
        }
        Ok(())
    }

    fn do_chores(&mut self) -> Result<()> {
        let has_deadlines = self.hosts.next_alarm().is_some() || self.rollouts.deadline().is_some();
        if self.now.since(self.upkeep.marked_alive) >= if has_deadlines { PULSE } else { IDLE_MARK }
        {
            self.mark_alive()?;
        }
        if self.now >= self.upkeep.next_pulse {
            self.upkeep.next_pulse = self.now + PULSE;
            self.alert_about_absences()?;
            self.publish_vitals();
        }
        if self.now >= self.upkeep.next_expiry {
            let (history, output) =
                (self.config.retention.history.0, self.config.retention.output.0);
            self.upkeep.next_expiry = self.now + LONGEST_EXPIRY_PAUSE.min(history).min(output);
            if self.store.expire(self.now.minus(history), self.now.minus(output), self.now)? {
                self.upkeep.next_expiry = self.now + PULSE / 20;
            }
        }
        Ok(())
    }

    fn mark_alive(&mut self) -> Result<()> {
        self.upkeep.marked_alive = self.now;
        self.store.set_last_alive(self.now)
    }

    fn allow_for(&mut self, downtime: Duration) -> Result<()> {
        self.rollouts.shift(downtime);
        self.tell_busy_hosts(&Event::Resumed { downtime })?;
        self.mark_alive()
    }

    fn tell_busy_hosts(&mut self, event: &Event) -> Result<()> {
        let busy = self.hosts.names(|entry| entry.host.active().is_some());
        busy.iter().try_for_each(|name| self.handle(name, event.clone()))
    }
}
