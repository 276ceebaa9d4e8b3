//! Keeping watch over the host: running its checks when they are due, and noticing units that fail.

mod before;
mod memory;
pub mod probe;

use std::{future, time::Duration};

use nixfleet_core::{
    command::job::JobResult,
    host::{
        health::{CheckReport, CheckState, Fitness, HealthReport},
        tally::{Sample, Tally},
    },
    model::names::CommandId,
    switch::Switch,
};
use nixfleet_support::clock::now as date;
use tokio::{task::JoinSet, time};

use crate::{
    config::Config,
    host::Host,
    os::{clock, files::write_json},
    platform::{Sighting, UnitWatch},
    state::StateDir,
};
pub use before::failing_checks;
use memory::{Memory, Setting};
use probe::Probe;

pub struct Monitor {
    state: StateDir,
    checks: Vec<Watched>,
    /// Only where the platform has units.
    units: Option<UnitWatch>,
    running: JoinSet<Done>,
    setting: Option<Setting>,
    saved: Memory,
}

struct Watched {
    probe: Probe,
    tally: Tally,
    is_running: bool,
}

enum Done {
    Check(usize, Sample),
    Units(Sighting),
}

/// How far a job has come with its switch.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Upheaval {
    #[default]
    None,
    /// Services stop and start, so a check that fails proves nothing.
    Activating,
    /// The units that fail are the runner's to judge, until the job has ended.
    Deciding,
}

impl Monitor {
    /// `has_switched` says that this agent starts in the course of a switch.
    pub fn new(config: &Config, host: &Host, has_switched: bool) -> Self {
        let saved = Memory::read(&host.state);
        let setting = (!config.checks.is_empty()).then(|| Setting {
            boot_id: clock::boot_id().map(str::to_owned),
            system: host.running().map(|it| it.system),
        });
        let is_coming_up = has_switched || (saved.setting.is_some() && saved.setting != setting);
        let time =
            if is_coming_up { config.guard.rules().time_to_come_up() } else { Duration::ZERO };
        let checks = config.checks.iter().map(|(name, check)| {
            let remembered = saved.checks.iter().find(|it| it.name == name.as_str()).cloned();
            let now = (clock::awake(), date());
            let tally = Tally::new(name.as_str(), check.pace, remembered, time, now);
            Watched { probe: Probe::new(check, config), tally, is_running: false }
        });
        Self {
            state: host.state.clone(),
            checks: checks.collect(),
            units: host.platform.watch_units(saved.units.clone()),
            running: JoinSet::new(),
            setting,
            saved,
        }
    }

    pub fn report(&self) -> HealthReport {
        HealthReport {
            checks: self.checks.iter().map(|it| it.tally.report().clone()).collect(),
            failed_units: self.units.iter().flat_map(UnitWatch::failed).collect(),
            watches_units: self.units.as_ref().is_some_and(UnitWatch::can_see),
        }
    }

    /// The last run of each check. One that has not passed is kept being tried.
    pub fn for_the_guard(&mut self) -> Vec<CheckReport> {
        let latest = |Watched { tally, .. }: &mut Watched| {
            let latest = tally.latest();
            if latest.state != CheckState::Passing && tally.has_answered() {
                tally.ask(clock::awake());
            }
            latest
        };
        self.checks.iter_mut().map(latest).collect()
    }

    /// Has everything measured afresh, for a job's verdict. An adoption has no `switch`.
    pub fn after_job(&mut self, id: &CommandId, switch: Option<&Switch>, result: &JobResult) {
        self.checks.iter_mut().for_each(|it| it.tally.ask(clock::awake()));
        if let Some(units) = &mut self.units {
            switch.into_iter().for_each(|switch| units.note_switch(id, switch, result));
            units.ask();
        }
        self.save();
    }

    /// Whether the report rests on what was measured since [`Self::after_job`].
    pub fn has_answered(&self) -> bool {
        self.checks.iter().all(|it| it.tally.has_answered())
            && self.units.as_ref().is_none_or(UnitWatch::has_answered)
    }

    /// Starts what is due, and returns once a run has ended. It says whether the report has changed.
    ///
    /// It may be cancelled. The units are looked at only when it is called anew, as at each heartbeat.
    pub async fn watch(&mut self, upheaval: Upheaval) -> bool {
        let units = self.units.as_mut().filter(|_| upheaval == Upheaval::None);
        if let Some(look) = units.and_then(UnitWatch::look_if_due) {
            self.running.spawn(async { Done::Units(look.take().await) });
        }
        let done = loop {
            let next = self.start_checks();
            let pause = async {
                match next {
                    Some(due) => time::sleep(due.saturating_sub(clock::awake())).await,
                    None => future::pending().await,
                }
            };
            tokio::select! {
                Some(Ok(done)) = self.running.join_next() => break done,
                () = pause => {}
            }
        };
        let before = self.report();
        self.take(done, upheaval);
        self.save();
        let after = self.report();
        log_change(before.fitness(), after.fitness());
        before != after
    }

    /// Ends the commands that are running.
    pub async fn stop(&mut self) {
        self.running.shutdown().await;
    }

    /// Gives the time at which the next one is due.
    fn start_checks(&mut self) -> Option<Duration> {
        let began = clock::awake();
        for (index, check) in self.checks.iter_mut().enumerate() {
            if !check.is_running && check.tally.due() <= began {
                check.is_running = true;
                let probe = check.probe.clone();
                self.running.spawn(async move {
                    let outcome = probe.run().await;
                    let (passed, Ok(message) | Err(message)) = (outcome.is_ok(), outcome);
                    let (ended, date) = (clock::awake(), date());
                    Done::Check(index, Sample { passed, message, began, ended, date })
                });
            }
        }
        self.checks.iter().filter(|it| !it.is_running).map(|it| it.tally.due()).min()
    }

    fn take(&mut self, done: Done, upheaval: Upheaval) {
        match done {
            Done::Check(index, run) => {
                let Watched { tally, is_running, .. } = &mut self.checks[index];
                *is_running = false;
                if upheaval == Upheaval::Activating && !run.passed {
                    tally.pass_over(run.ended);
                } else {
                    tally.record(run);
                }
            }
            Done::Units(seen) => {
                let Some(units) = &mut self.units else { return };
                units.take(seen, upheaval == Upheaval::None);
            }
        }
    }

    fn save(&mut self) {
        let memory = Memory {
            checks: self.checks.iter().filter_map(|it| it.tally.memory().cloned()).collect(),
            setting: self.setting.clone(),
            units: self.units.as_ref().and_then(UnitWatch::ledger).cloned(),
        };
        // On a full disk the next run tries again.
        if memory != self.saved && write_json(&self.state.health_file(), &memory).is_ok() {
            self.saved = memory;
        }
    }
}

fn log_change(before: Fitness, after: Fitness) {
    match (&before, &after) {
        (_, Fitness::Sick(why)) if before != after => {
            tracing::warn!("the host is unhealthy: {why}")
        }
        (Fitness::Sick(_), Fitness::Well | Fitness::Unproven) => {
            tracing::info!("the host has recovered");
        }
        _ => {}
    }
}
