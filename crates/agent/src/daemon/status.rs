//! What the dashboard has been told of the host, so that a heartbeat carries only what changed.

use std::time::Instant;

use nixfleet_core::{
    host::report::{HostReport, Vitals},
    model::store_path::StorePath,
};
use nixfleet_protocol::agent::Heartbeat;

use crate::{
    deferring::Deferrer,
    health::Monitor,
    host::Host,
    link::pace::{VITALS_EVERY, vitals_differ},
    os::vitals,
};

pub struct Status {
    pub health: Monitor,
    pub deferrer: Option<Deferrer>,
    report: HostReport,
    vitals: Vitals,
    vitals_at: Instant,
    /// The first running system that this process saw. At boot it may appear after the agent.
    first_system: Option<StorePath>,
    /// Whether the last two reports named the same running system.
    is_settled: bool,
}

impl Status {
    pub fn new(host: &Host, health: Monitor) -> Self {
        let report = host.report();
        Self {
            health,
            deferrer: None,
            first_system: report.running_system.clone(),
            report,
            vitals: Vitals::default(),
            vitals_at: Instant::now(),
            is_settled: true,
        }
    }

    pub fn in_full(&mut self, host: &Host) -> (HostReport, Vitals) {
        (self.vitals, self.vitals_at) = (vitals::read(), Instant::now());
        (self.fresh_report(host), self.vitals)
    }

    /// A report that the caller is about to send.
    pub fn fresh_report(&mut self, host: &Host) -> HostReport {
        self.update(host.report());
        self.report.clone()
    }

    pub fn report(&self) -> &HostReport {
        &self.report
    }

    pub fn changes(&mut self, host: &Host) -> Heartbeat {
        let report = self.update(host.report()).then(|| Box::new(self.report.clone()));
        let due = (self.vitals_at.elapsed() >= VITALS_EVERY).then(vitals::read);
        let vitals = due.filter(|new| vitals_differ(&self.vitals, new));
        if let Some(new) = vitals {
            (self.vitals, self.vitals_at) = (new, Instant::now());
        }
        Heartbeat { report, vitals }
    }

    /// An activation moves the link before it has loaded the new units. An agent that left at once
    /// could be started from the old one.
    pub fn was_switched_by_hand(&self, host: &Host) -> bool {
        let running = &self.report.running_system;
        running.is_some()
            && *running != self.first_system
            && self.is_settled
            && !host.platform.is_being_switched()
    }

    fn update(&mut self, report: HostReport) -> bool {
        let deferral = self.deferrer.as_ref().map(|it| Box::new(it.deferral()));
        let report = HostReport { health: Some(self.health.report()), deferral, ..report };
        self.is_settled = report.running_system == self.report.running_system;
        if self.first_system.is_none() {
            self.first_system.clone_from(&report.running_system);
        }
        let changed = report != self.report;
        self.report = report;
        changed
    }
}
