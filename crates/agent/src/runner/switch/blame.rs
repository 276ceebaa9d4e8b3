//! What a NixOS switch has done to the host's units, and how much of it is the new system's fault.

use std::time::{Duration, Instant};

use nixfleet_core::{
    command::job::{Activation, Phase},
    diagnosis::failure::Cause,
    model::time::spoken,
};
use serde::{Deserialize, Serialize};

use super::{Before, Switch};
use crate::{
    clock,
    parse::nixos::Transcript,
    runner::{
        Halt, Runner,
        units::{Crashes, Survey, manager_of},
    },
};

/// A service that crashed twice in this time was failing already, even if it runs at the moment.
const CRASH_LOOP: Duration = Duration::from_secs(60);
const BETWEEN_LOOKS: Duration = Duration::from_secs(1);

/// The survey before the activation, apart from the units that it found failing.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Baseline {
    /// By [`clock::awake`].
    taken_at: Duration,
    in_emergency: bool,
}

#[derive(Debug, Default)]
pub(super) struct Failing {
    pub all: Vec<String>,
    pub for_boot: Vec<String>,
}

impl Runner {
    pub(super) fn take_baseline(&mut self) -> Result<(Baseline, Failing), Halt> {
        let since = clock::awake().saturating_sub(CRASH_LOOP);
        let survey = self.survey(Crashes { at_least: 2, since })?;
        let mut all = survey.failing(Duration::MAX);
        all.extend(survey.silent_users.iter().map(manager_of));
        let for_boot = all.iter().filter(|name| survey.is_needed_for_boot(name)).cloned().collect();
        let baseline =
            Baseline { taken_at: clock::awake(), in_emergency: survey.is_in_emergency() };
        Ok((baseline, Failing { all, for_boot }))
    }

    /// Puts the units that newly fail in the result. It is an error if the host cannot do without them.
    pub(super) fn judge_units(
        &mut self,
        switch: &mut Switch,
        said: &Transcript,
    ) -> Result<(), Halt> {
        let (survey, seen) = self.survey_since(&switch.before)?;
        let managers =
            said.failed_users.iter().filter_map(|name| survey.user(name)).map(manager_of);
        let reported = said.failed_units.iter().filter(|name| !survey.is_symptom(name)).cloned();
        let mut failing: Vec<_> = reported.chain(managers).chain(seen).collect();
        failing.sort();
        failing.dedup();

        // Nothing excuses a unit that would newly stop the next boot.
        let mut fatal = failing.clone();
        fatal.retain(|name| survey.is_needed_for_boot(name) && !stopped_boot(name, &switch.before));
        let (new, excused): (Vec<_>, Vec<_>) = failing
            .iter()
            .cloned()
            .partition(|name| fatal.contains(name) || self.is_to_blame(name, &switch.before));
        if !excused.is_empty() {
            let units = excused.join(", ");
            self.out.notice(&format!("these units were failing before, or are ignored: {units}"));
        }
        if let Some(Baseline { taken_at, .. }) = switch.before.baseline {
            let named = Vec::from_iter(said.units.start.iter().chain(&said.units.restart));
            switch.watched = survey.started(taken_at, &named);
        }
        let unbootable = essential(&survey, &fatal);
        self.result.failed_units = self.with_logs(&survey, new);

        if has_fallen(&survey, &switch.before) {
            Err(emergency(essential(&survey, &failing)))
        } else if let Some(units) = unbootable {
            let message = format!("{units} failed, and the host could not boot without it");
            Err(Halt::new(Cause::NeededForBoot, message, MEND_IT))
        } else {
            Ok(())
        }
    }

    /// Watches the services that the switch started, until `guard.settle` after `activated`.
    pub(super) fn settle(&mut self, switch: &Switch, activated: Instant) -> Result<(), Halt> {
        let mut watched = switch.watched.clone();
        watched.retain(|name| self.is_to_blame(name, &switch.before));
        let time = self.config.guard.settle.0;
        if watched.is_empty() || time.is_zero() {
            return Ok(());
        }
        let detail = format!("watching {} for {}", watched.join(", "), spoken(time));
        self.out.phase(Phase::Confirming, &detail);
        loop {
            let is_last_look = activated.elapsed() >= time;
            let (survey, mut failing) = self.survey_since(&switch.before)?;
            if has_fallen(&survey, &switch.before) {
                return Err(self.blame_emergency(&survey, failing, &switch.before));
            }
            failing.retain(|name| watched.contains(name));
            if !failing.is_empty() {
                self.result.activation = Activation::UnitsFailed;
                self.result.failed_units = self.with_logs(&survey, failing);
                return Ok(());
            } else if is_last_look {
                return Ok(());
            }
            let looked = Instant::now();
            while looked.elapsed() < BETWEEN_LOOKS && activated.elapsed() < time {
                self.is_killed();
                self.pause();
            }
        }
    }

    /// An emergency may begin after the activation has ended, and then looks like a lost agent.
    pub(super) fn check_for_emergency(&mut self, before: &Before) -> Result<(), Halt> {
        if !matches!(self.is_in_emergency(), Ok(true)) {
            return Ok(());
        }
        match self.survey_since(before) {
            Ok((survey, failing)) if has_fallen(&survey, before) => {
                Err(self.blame_emergency(&survey, failing, before))
            }
            _ => Ok(()),
        }
    }

    fn blame_emergency(
        &mut self,
        survey: &Survey,
        mut failing: Vec<String>,
        before: &Before,
    ) -> Halt {
        let halt = emergency(essential(survey, &failing));
        failing.retain(|name| self.is_to_blame(name, before));
        self.result.failed_units = self.with_logs(survey, failing);
        halt
    }

    /// Whether the system's units are no worse than before the switch. Users' come and go.
    pub(super) fn is_as_before(&mut self, before: &Before) -> Result<bool, Halt> {
        let survey = self.survey_system()?;
        let failing = survey.failing(before.baseline.unwrap_or_default().taken_at);
        let is_new = |name: &String| !name.starts_with("user@") && self.is_to_blame(name, before);
        Ok(!survey.is_still_starting() && !failing.iter().any(is_new))
    }

    /// Also gives the units that are failing, if there is a baseline to compare them with.
    fn survey_since(&mut self, before: &Before) -> Result<(Survey, Vec<String>), Halt> {
        let since = before.baseline.unwrap_or_default().taken_at;
        let survey = self.survey(Crashes { at_least: 1, since })?;
        let failing = before.baseline.map(|_| survey.failing(since)).unwrap_or_default();
        Ok((survey, failing))
    }

    fn is_to_blame(&self, unit: &String, before: &Before) -> bool {
        !before.failing_units.contains(unit) && !self.is_ignored(unit)
    }
}

const MEND_IT: &str = "Its log says why. If the host can do without a file system, add `nofail` to \
                       that one's options.";

fn stopped_boot(unit: &String, before: &Before) -> bool {
    match before.baseline {
        Some(_) => before.failing_for_boot.contains(unit),
        None => before.failing_units.contains(unit),
    }
}

fn has_fallen(survey: &Survey, before: &Before) -> bool {
    survey.is_in_emergency() && !before.baseline.unwrap_or_default().in_emergency
}

/// Those of `failing` that a boot requires, in words.
fn essential(survey: &Survey, failing: &[String]) -> Option<String> {
    let needed = failing.iter().filter(|name| survey.is_needed_for_boot(name));
    let described: Vec<_> = needed.map(|name| survey.describe(name)).collect();
    (!described.is_empty()).then(|| described.join(" and "))
}

fn emergency(culprits: Option<String>) -> Halt {
    let (message, hint) = match culprits {
        Some(units) => (format!("{units} failed, which put the host in emergency mode"), MEND_IT),
        None => (
            "the activation put the host in emergency mode".to_owned(),
            "Look for what called for emergency.target or rescue.target in `journalctl _PID=1`.",
        ),
    };
    Halt::new(Cause::EmergencyMode, message, hint)
}
