//! Going back to the system that ran before.

use super::{
    Action, Context, Effect, Machine, Next, Purpose, Run, Step, Task, last_resort::boot_previous,
};
use crate::{
    command::job::{GuardRollback, JobEvent, Phase, RollbackReason},
    diagnosis::{failure::Cause, halt::Halt},
    host::history::Note,
    model::store_path::StorePath,
};

impl Machine {
    pub(super) fn go_back(&mut self, reason: RollbackReason, cx: &mut Context) -> Next {
        let Some(previous) = self.switch.before.running.clone() else { return self.finish() };
        cx.effects.extend([Effect::Activated(1), Effect::Emit(JobEvent::RollingBack { reason })]);
        cx.phase(Phase::RollingBack, previous.short());
        let result = self.result();
        result.exit_code = result.exit_code.max(1);
        result.rollback = Some(GuardRollback { reason, system: Some(previous.clone()) });

        if self.has_booted_previous(cx.seen) {
            cx.say("the host has booted its previous system");
            // The power went while the new one was being installed, perhaps in the boot loader.
            return match self
                .switch
                .before
                .profile
                .clone()
                .filter(|_| self.has_moved_the_profile(cx))
            {
                Some(system) => boot_previous(self.switch.profile_back(), system),
                None => self.finish(),
            };
        }
        let run = Run { purpose: Purpose::WayBack, system: previous.clone(), action: Action::Test };
        let to = self.switch.profile_back();
        (Step::Installing(run), Task::MoveProfile { to, unless_done_by: Some(previous) })
    }

    /// `outcome` says whether the system that is back is sound.
    pub(super) fn went_back(
        &mut self,
        previous: StorePath,
        outcome: Result<bool, Halt>,
        cx: &mut Context,
    ) -> Next {
        let would_boot_new = self.has_moved_the_profile(cx) && previous != self.switch.target;
        let succeeded = outcome == Ok(true);
        cx.effects.push(Effect::Remember(Note::Activated { system: previous, succeeded }));
        let failure = outcome.err().or_else(|| would_boot_new.then(profile_is_stuck));
        let is_back = failure.is_none();
        if let Some(halt) = failure {
            cx.notice(format!("going back failed too: {}", halt.why()));
            let result = self.result();
            result.rollback.iter_mut().for_each(|rollback| rollback.system = None);
            // An earlier failure is the one that explains the job.
            if result.failure.is_none() {
                result.record(halt);
            }
        }
        cx.effects.push(Effect::Activated(2));
        self.consider_reboot(is_back, cx)
    }
}

fn profile_is_stuck() -> Halt {
    let message = "the profile could not be put back, and still names the new system";
    Halt::new(Cause::Unknown, message, "Roll back to the previous system before the host reboots.")
}
