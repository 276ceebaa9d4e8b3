//! The guard's decision: keep a system that has just been activated, or go back.
//!
//! The runner on the host asks until the answer is [`Decision::Keep`] or [`Decision::RollBack`],
//! records that on disk and never asks again. So a confirmation that comes late changes nothing.

use std::time::Duration;

use crate::command::job::{Activation, RollbackReason};

/// A hung activation gets this many deadlines, because a slow one that is working must never be cut.
const HANG_DEADLINES: u32 = 3;
/// Several heartbeats, so that a short deadline does not mistake the gap between two for an outage.
const SHORTEST_HANG: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Guard {
    /// How long after the activation a restarted agent must have reached the dashboard.
    pub deadline: Duration,
    pub on_failed_units: bool,
    pub on_failed_tests: bool,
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

    /// Whether to end an activation that is still running. One that has cut the network and then
    /// waits for it would otherwise strand the host, since nobody could reach it to kill the job.
    pub fn abandons(&self, quiet: Duration, without_contact: Duration) -> bool {
        quiet.min(without_contact)
            >= self.deadline.saturating_mul(HANG_DEADLINES).max(SHORTEST_HANG)
    }
}

#[cfg(test)]
mod tests {
    use super::{Decision::*, RollbackReason::*, *};

    const MINUTE: Duration = Duration::from_secs(60);
    const PLAIN: Guard = Guard { deadline: MINUTE, on_failed_units: false, on_failed_tests: false };
    const STRICT: Guard = Guard { deadline: MINUTE, on_failed_units: true, on_failed_tests: true };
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
    fn only_an_activation_that_is_both_quiet_and_cut_off_is_abandoned() {
        assert!(PLAIN.abandons(3 * MINUTE, 3 * MINUTE));
        assert!(!PLAIN.abandons(60 * MINUTE, MINUTE));
        assert!(!PLAIN.abandons(MINUTE, 60 * MINUTE));
        let hasty = Guard { deadline: Duration::from_secs(1), ..PLAIN };
        assert!(!hasty.abandons(MINUTE / 4, MINUTE / 4));
    }
}
