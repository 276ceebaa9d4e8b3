//! The guard's decision: keep a system that has just been activated, or go back.
//!
//! The machine asks until the answer is [`Decision::Keep`] or [`Decision::RollBack`], records that
//! on disk and never asks again. So a confirmation that comes late changes nothing.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    command::job::{Activation, RollbackReason},
    model::time::spoken,
};

/// Out of contact, an activation that shows no sign of life gets this many deadlines.
const HANG_DEADLINES: u32 = 3;
/// One that works or prints gets this many, unless the host's settings say otherwise.
const OUT_OF_CONTACT_DEADLINES: u32 = 10;
/// Several pings, so that a short deadline does not mistake the gap between two for an outage.
const SHORTEST_OUTAGE: Duration = Duration::from_secs(30);
const USUAL_TIME_TO_COME_UP: Duration = Duration::from_secs(60);

/// This is stored with a switch, so it may only grow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Guard {
    pub enable: bool,
    /// How long after the activation a restarted agent must have reached the dashboard.
    pub deadline: Duration,
    /// How long an activation may go on without contact, whatever it prints.
    pub max_out_of_contact: Option<Duration>,
    pub on_failed_units: bool,
    /// How long the services that a switch started are watched, with `on_failed_units`.
    pub settle: Duration,
    pub on_failed_tests: bool,
    /// Read it through [`Self::time_to_come_up`].
    pub checks_deadline: Option<Duration>,
    pub reboot_as_last_resort: bool,
}

impl Guard {
    pub const DEFAULT: Self = Self {
        enable: true,
        deadline: Duration::from_secs(120),
        max_out_of_contact: None,
        on_failed_units: false,
        settle: Duration::from_secs(10),
        on_failed_tests: false,
        checks_deadline: None,
        reboot_as_last_resort: true,
    };

    /// How long the services of a system that has just started get to pass their checks.
    pub fn time_to_come_up(&self) -> Duration {
        self.checks_deadline.unwrap_or(self.deadline.min(USUAL_TIME_TO_COME_UP))
    }
}

impl Default for Guard {
    fn default() -> Self {
        Self::DEFAULT
    }
}

/// What is known so far about an activation that has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SoFar {
    /// `None` if it was cut off, so that nobody saw how it ended.
    pub activation: Option<Activation>,
    /// Whether the dashboard has accepted an agent that started after it.
    pub contact: bool,
    /// How long the host has been awake since.
    pub waited: Duration,
    /// `None` until the tests have run.
    pub tests_passed: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decision {
    Wait,
    RunTests,
    Keep,
    RollBack(RollbackReason),
}

/// Which system the host is on when the decision is about to be carried out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Position {
    OnNew,
    OnPrevious,
    /// Someone else has switched it meanwhile, most likely to repair it.
    Elsewhere,
}

impl Position {
    /// Keeping installs the system for the next boot, which only a system that runs has earned.
    pub fn allows_keeping(self) -> bool {
        self == Self::OnNew
    }

    /// An activation may have done harm without moving the system link.
    pub fn allows_rollback(self) -> bool {
        self != Self::Elsewhere
    }
}

impl Guard {
    pub fn decide(&self, so_far: SoFar) -> Decision {
        use Decision::{Keep, RollBack, RunTests, Wait};

        match so_far.activation {
            None => return RollBack(RollbackReason::Interrupted),
            Some(Activation::Activated) => {}
            Some(Activation::UnitsFailed) if !self.on_failed_units => {}
            Some(Activation::UnitsFailed) => return RollBack(RollbackReason::UnitsFailed),
            Some(_) => return RollBack(RollbackReason::ActivationFailed),
        }
        match (so_far.contact, so_far.tests_passed) {
            (false, _) if so_far.waited < self.deadline => Wait,
            (false, _) => RollBack(RollbackReason::NoContact),
            (true, None) if self.on_failed_tests => RunTests,
            (true, Some(false)) if self.on_failed_tests => RollBack(RollbackReason::TestsFailed),
            (true, _) => Keep,
        }
    }

    /// Why an activation that is still running is to be ended. One that has cut the network and then
    /// waits for it would otherwise strand the host, since nobody could reach it to kill the job.
    pub fn abandons(&self, quiet: Duration, without_contact: Duration) -> Option<String> {
        let deadlines = |count| self.deadline.saturating_mul(count).max(SHORTEST_OUTAGE);
        let limit = self.max_out_of_contact.unwrap_or(deadlines(OUT_OF_CONTACT_DEADLINES));
        if quiet.min(without_contact) >= deadlines(HANG_DEADLINES) {
            Some("hangs and the dashboard is out of reach".to_owned())
        } else if without_contact >= limit {
            Some(format!("has gone on for {} with the dashboard out of reach", spoken(limit)))
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Decision::*, RollbackReason::*, *};

    const MINUTE: Duration = Duration::from_secs(60);
    const PLAIN: Guard = Guard { deadline: MINUTE, ..Guard::DEFAULT };
    const STRICT: Guard = Guard { on_failed_units: true, on_failed_tests: true, ..PLAIN };
    const CONFIRMED: SoFar = SoFar {
        activation: Some(Activation::Activated),
        contact: true,
        waited: Duration::ZERO,
        tests_passed: None,
    };

    #[test]
    fn contact_keeps_and_the_deadline_rolls_back() {
        let silent = |waited| SoFar { contact: false, waited, ..CONFIRMED };
        assert_eq!(PLAIN.decide(CONFIRMED), Keep);
        assert_eq!(PLAIN.decide(silent(MINUTE - Duration::from_millis(1))), Wait);
        assert_eq!(PLAIN.decide(silent(MINUTE)), RollBack(NoContact));
    }

    #[test]
    fn contact_does_not_excuse_a_bad_activation() {
        let after = |activation| PLAIN.decide(SoFar { activation, ..CONFIRMED });
        assert_eq!(after(Some(Activation::Failed)), RollBack(ActivationFailed));
        assert_eq!(after(Some(Activation::Unknown)), RollBack(ActivationFailed));
        assert_eq!(after(None), RollBack(Interrupted));
    }

    #[test]
    fn failed_units_and_tests_count_only_on_request() {
        let units = SoFar { activation: Some(Activation::UnitsFailed), ..CONFIRMED };
        assert_eq!((PLAIN.decide(units), STRICT.decide(units)), (Keep, RollBack(UnitsFailed)));

        let tested = |passed| SoFar { tests_passed: Some(passed), ..CONFIRMED };
        assert_eq!(STRICT.decide(CONFIRMED), RunTests);
        assert_eq!(STRICT.decide(tested(true)), Keep);
        assert_eq!(STRICT.decide(tested(false)), RollBack(TestsFailed));
        assert_eq!(PLAIN.decide(tested(false)), Keep);
    }

    #[test]
    fn a_quiet_activation_is_abandoned_only_out_of_contact() {
        assert!(PLAIN.abandons(3 * MINUTE, 3 * MINUTE).unwrap().starts_with("hangs"));
        assert_eq!(PLAIN.abandons(60 * MINUTE, MINUTE), None);
        let hasty = Guard { deadline: Duration::from_secs(1), ..PLAIN };
        assert_eq!(hasty.abandons(MINUTE / 4, MINUTE / 4), None);
    }

    #[test]
    fn a_talkative_activation_gets_ten_deadlines_out_of_contact_or_what_is_set() {
        assert_eq!(PLAIN.abandons(Duration::ZERO, 9 * MINUTE), None);
        assert!(PLAIN.abandons(Duration::ZERO, 10 * MINUTE).is_some());
        let patient = Guard { max_out_of_contact: Some(60 * MINUTE), ..PLAIN };
        assert_eq!(patient.abandons(Duration::ZERO, 59 * MINUTE), None);
        assert!(patient.abandons(Duration::ZERO, 60 * MINUTE).is_some());
    }
}
