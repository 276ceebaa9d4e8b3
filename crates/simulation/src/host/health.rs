//! A simulated agent's watch over its host: one check, and on NixOS one unit.
//!
//! The check is run only when that would be news, so a host at rest has nothing due. One failure is
//! enough, so sickness is reported at once, unless services may still be coming up.

use std::time::Duration;

use nixfleet_core::{
    command::job::Activation,
    host::{
        health::{CheckState, HealthReport},
        report::Platform,
        tally::{Pace, Sample, Tally},
    },
};

use super::{Disk, Flaw, Host};

const PACE: Pace = Pace { interval: Duration::from_secs(30), failures: 1 };

impl Host {
    /// Its check fails from now on, whatever system it runs, or passes again.
    pub fn set_sick(&mut self, is_sick: bool) {
        if std::mem::replace(&mut self.os.is_ailing, is_sick) != is_sick {
            self.nudge_agent();
        }
    }

    pub(super) fn new_tally(&self) -> Tally {
        let (memory, setting) = (&self.os.health, (self.os.boot, self.os.link.clone()));
        let is_coming_up = self.job.as_ref().is_some_and(|job| job.switch.is_some())
            || memory.setting.as_ref().is_some_and(|it| *it != setting);
        let time =
            if is_coming_up { self.settings.guard.time_to_come_up() } else { Duration::ZERO };
        Tally::new("web", PACE, memory.check.clone(), time, (self.awake, self.now))
    }

    pub(super) fn health(&self) -> HealthReport {
        let has_failed = self.os.health.has_failed_unit;
        HealthReport {
            checks: self.agent.iter().map(|it| it.tally.report().clone()).collect(),
            failed_units: Vec::from_iter(has_failed.then(|| "nginx.service".to_owned())),
            watches_units: self.os.is(Platform::Nixos),
        }
    }

    pub(super) fn measure(&mut self) {
        let Some(agent) = &mut self.agent else { return };
        let (os, job, now) = (&mut self.os, self.job.as_ref(), self.awake);
        let is_judged = job.and_then(|job| job.result.as_ref()).is_some_and(|result| {
            !matches!(result.activation, Activation::NotAttempted | Activation::Staged)
        });
        if is_judged && !agent.has_asked_for_health {
            agent.has_asked_for_health = true;
            agent.tally.ask(now);
        }
        let switching = job.filter(|job| job.result.is_none() && job.switch.is_some());
        let is_activating =
            switching.is_some_and(|it| it.activations.is_empty() || it.is_activating());
        let (tally, passed) = (&mut agent.tally, os.passes_check());
        let is_news = passed != (tally.report().state == CheckState::Passing);
        if is_activating && !passed {
            tally.pass_over(now);
        } else if is_news || (!tally.has_answered() && tally.due() <= now) {
            let message = if passed { "HTTP 200" } else { "HTTP 502" }.to_owned();
            tally.record(Sample { passed, message, began: now, ended: now, date: self.now });
        }
        if switching.is_none() {
            os.health.has_failed_unit = os.applied.flaw == Flaw::UnitsFail;
        }
        if os.disk != Disk::Hogged {
            os.health.check = tally.memory().cloned();
            os.health.setting = Some((os.boot, os.link.clone()));
        }
    }
}
