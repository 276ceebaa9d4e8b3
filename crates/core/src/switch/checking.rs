//! The new system's checks, which must pass before it is kept.
//!
//! They are the ones that it declares itself, since it may bring a service or drop one. How long they
//! get, and which were failing already, was fixed before it had any say.

use std::time::Duration;

use super::{Answer, Context, Machine};
use crate::{
    command::job::Phase,
    diagnosis::{failure::Cause, halt::Halt},
    host::health::{CheckReport, CheckState, complaint, listed},
    model::time::spoken,
};

pub(super) const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Checks {
    Unasked,
    Awaited {
        until: Duration,
    },
    /// They pass, or they do not count.
    Cleared,
    Failed,
}

impl Machine {
    /// One that was failing before is awaited too, as the new system may be what mends it.
    pub(super) fn weigh_checks(
        &mut self,
        step: Checks,
        answer: Answer,
        cx: &mut Context,
    ) -> Checks {
        let time = self.guard.time_to_come_up();
        let until = match step {
            Checks::Awaited { until } => until,
            _ => cx.now.saturating_add(time),
        };
        let has_time = cx.now < until && !self.is_killed();
        let mut checks = match answer {
            Answer::Measured(checks) => checks,
            _ if has_time => return Checks::Awaited { until },
            failure => {
                self.result().record(failure.into_halt());
                return Checks::Failed;
            }
        };
        checks.retain(|check| check.state != CheckState::Passing);
        if checks.is_empty() {
            return Checks::Cleared;
        } else if !has_time {
            return self.blame(&checks, cx);
        } else if step == Checks::Unasked {
            let names = listed(checks.iter().map(|check| check.name.as_str()));
            cx.phase(Phase::Confirming, format!("waiting up to {} for {names}", spoken(time)));
        }
        Checks::Awaited { until }
    }

    fn blame(&mut self, failing: &[CheckReport], cx: &mut Context) -> Checks {
        let excused = &self.switch.before.failing_checks;
        let (old, new): (Vec<_>, Vec<_>) =
            failing.iter().partition(|check| excused.contains(&check.name));
        if let Some(complaint) = complaint(&old) {
            cx.notice(format!("{complaint}, as before the switch"));
        }
        let Some(complaint) = complaint(&new) else { return Checks::Cleared };
        let hint = "Push a fix. If the service only needs longer to come up, first raise \
                    `guard.checks_deadline` in a commit of its own.";
        self.result().record(Halt::new(Cause::CheckFailed, complaint, hint));
        Checks::Failed
    }
}
