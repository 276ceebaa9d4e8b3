//! Going back to the system that ran before, by a reboot if nothing else will do.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use nixfleet_core::{
    command::job::{GuardRollback, JobEvent, Phase, RollbackReason},
    model::{store_path::StorePath, time::spoken},
};

use super::{
    Switch,
    stages::{Next, Turn},
};
use crate::{
    host::Action,
    job::Mark,
    parse::nixos::Outcome,
    runner::{
        Halt, Runner,
        activation::{Ended, Urgency},
    },
};

/// A shutdown that has begun ends the runner well within this time.
const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(180);

impl Runner {
    pub(super) fn rolling_back(&mut self, switch: &mut Switch, reason: RollbackReason) -> Next {
        let Some(previous) = switch.before.running.clone() else { return Ok(None) };
        self.out.activated(1);
        self.out.emit(JobEvent::RollingBack { reason });
        self.out.phase(Phase::RollingBack, &previous.short());
        self.result.exit_code = self.result.exit_code.max(1);
        self.result.rollback = Some(GuardRollback { reason, system: Some(previous.clone()) });

        if self.has_booted_previous(switch) {
            self.out.say("the host has booted its previous system");
            return Ok(None);
        }
        let is_back = match self.go_back(switch, &previous) {
            Ok(Turn::Taken) => true,
            Ok(Turn::Missed) => {
                self.result.rollback = None;
                return Ok(Some(switch.stage));
            }
            Err(halt) => {
                self.result.rollback = Some(GuardRollback { reason, system: None });
                let why = halt.failure().map_or("it was killed", |failure| &failure.message);
                self.out.notice(&format!("going back failed too: {why}"));
                // An earlier failure is the one that explains the job.
                if self.result.failure.is_none() {
                    self.record(halt);
                }
                false
            }
        };
        self.out.activated(2);
        if self.host.driver.is_nixos() && self.is_stranded(switch, is_back) {
            self.reboot_into(switch, &previous);
        }
        Ok(None)
    }

    /// Ends a job whose last resort has taken place. The dashboard checks what runs now.
    pub(super) fn end_after_last_resort(&mut self, system: StorePath) {
        self.out.say("the host has rebooted");
        self.note_activation(&system, true);
        if let Some(rollback) = &mut self.result.rollback {
            rollback.system = Some(system);
        }
    }

    fn go_back(&mut self, switch: &Switch, previous: &StorePath) -> Result<Turn, Halt> {
        let sets_own_profile = self.host.driver.sets_its_own_profile(previous);
        // A profile that will not move is no reason to leave the bad system running.
        let profile = if sets_own_profile { Ok(()) } else { self.put_profile_back(switch) };
        let turn = if self.host.driver.is_nixos() {
            let turn = self.return_to_nixos(previous);
            self.allow_emergency();
            turn
        } else if self.host.driver.moves_its_link_last() {
            self.undo(switch, previous)
        } else {
            self.return_to(previous)
        }?;
        if turn == Turn::Taken { profile.map(|()| turn) } else { Ok(turn) }
    }

    fn return_to(&mut self, previous: &StorePath) -> Result<Turn, Halt> {
        let command = self.host.driver.activation(previous, Action::Test);
        let Some(ended) = self.activate_for_sure("rollback", &command, Urgency::MustFinish)? else {
            return Ok(Turn::Missed);
        };
        let is_back = ended.outcome == Some(Outcome::Done);
        self.note_activation(previous, is_back);
        if is_back { Ok(Turn::Taken) } else { Err(ended.halt()) }
    }

    fn return_to_nixos(&mut self, previous: &StorePath) -> Result<Turn, Halt> {
        let mut was_down = !self.survey_system().is_ok_and(|it| it.is_in_service());
        let Some(mut ended) = self.reactivate("rollback", previous, was_down)? else {
            return Ok(Turn::Missed);
        };
        // It breaks off when it loses D-Bus, or when an emergency begins under it.
        if ended.outcome.is_some() && !self.came_through(&ended) {
            was_down = true;
            let Some(again) = self.reactivate("rollback-again", previous, was_down)? else {
                return Ok(Turn::Missed);
            };
            ended = again;
        }
        let is_back = self.is_back_on(previous, &ended);
        if was_down && has_units_of(previous) {
            self.start_as_at_boot();
        }
        self.note_activation(previous, is_back && !ended.transcript.script_failed);
        if !is_back {
            return Err(ended.halt());
        }
        if let (true, Some(failure)) = (ended.transcript.script_failed, ended.halt().failure()) {
            self.out
                .notice(&format!("the previous system runs, but there too {}", failure.message));
        }
        Ok(Turn::Taken)
    }

    fn reactivate(
        &mut self,
        name: &str,
        previous: &StorePath,
        is_down: bool,
    ) -> Result<Option<Ended>, Halt> {
        // An attempt that an earlier runner began must not have its jobs cancelled under it.
        if is_down && !self.is_activating() {
            self.out.say("starting D-Bus and logind, which the previous system needs to come back");
            self.make_switchable();
        }
        let mut command = self.host.driver.activation(previous, Action::Test);
        // This system was running minutes ago. No check or inhibitor may veto its return.
        command.env("NIXOS_NO_CHECK", "1");
        let guard = self.config.guard.rules();
        let urgency = if self.may_reboot() { Urgency::WayBack(guard) } else { Urgency::MustFinish };
        self.activate_for_sure(name, &command, urgency)
    }

    /// By what runs, and not by the exit code: the old system may have had a failing part all along.
    fn is_back_on(&mut self, previous: &StorePath, ended: &Ended) -> bool {
        self.came_through(ended)
            && self.host.running(&self.host.state.facts()).as_ref() == Some(previous)
            && (!ended.transcript.script_failed || has_units_of(previous))
    }

    fn came_through(&mut self, ended: &Ended) -> bool {
        ended.transcript.ran_to_its_end(ended.ran.exit)
            && matches!(self.is_in_emergency(), Ok(false))
    }

    /// Only once, and never into a loop.
    fn may_reboot(&self) -> bool {
        self.config.guard.reboot_as_last_resort && !self.has_rebooted()
    }

    /// A host that is as it was before stays up: it may well be the dashboard that is away.
    fn is_stranded(&mut self, switch: &Switch, is_back: bool) -> bool {
        if !self.may_reboot() || (is_back && self.is_as_before(&switch.before).unwrap_or(false)) {
            return false;
        }
        let deadline = self.config.guard.deadline.0;
        let detail = format!("the host reboots unless its agent connects in {}", spoken(deadline));
        self.out.phase(Phase::RollingBack, &detail);
        // Any agent that is connected sets it again at once.
        self.job.take(Mark::Confirmed);
        let began = Instant::now();
        while began.elapsed() < deadline {
            if self.job.has(Mark::Confirmed) || self.is_killed() {
                return false;
            }
            self.pause();
        }
        // Someone may have come to the console meanwhile.
        self.await_other_switch().is_ok()
            && self.standing(switch).allows_rollback()
            && !self.job.has(Mark::Confirmed)
    }

    /// Returns only if the host would not reboot.
    fn reboot_into(&mut self, switch: &mut Switch, previous: &StorePath) {
        self.out.notice("the previous system is not back and the host is cut off, so it reboots");
        let system = self.host.whole_system(previous, &self.host.state.facts());
        // What was installed for the next boot has never run here.
        if switch.before.profile.as_ref() != Some(&system) {
            let installed = self.make_default(&system);
            self.mention(installed);
        }
        self.out.phase(Phase::Rebooting, &system.short());
        switch.reboots_into = Some(system);
        let saved = self.save(switch);
        self.mention(saved);

        if self.systemctl(&["reboot", "--check-inhibitors=no"]) {
            let began = Instant::now();
            while began.elapsed() < SHUTDOWN_PATIENCE {
                self.pause();
            }
        }
        // This asks the kernel, after a sync, and needs nothing of systemd.
        self.systemctl(&["reboot", "--force", "--force"]);
        self.out.notice("the host would not reboot");
    }

    fn make_default(&mut self, system: &StorePath) -> Result<(), Halt> {
        self.reinstall(system, None)?;
        let mut command = self.host.driver.activation(system, Action::Boot);
        command.env("NIXOS_NO_CHECK", "1");
        let urgency = Urgency::WayBack(self.config.guard.rules());
        match self.activate_for_sure("last-resort", &command, urgency)? {
            Some(ended) if !ended.ran.succeeded() => Err(ended.halt()),
            _ => Ok(()),
        }
    }
}

/// Whether the part of `system`'s activation script that sets up /etc has done its work.
fn has_units_of(system: &StorePath) -> bool {
    let units = |root: &Path| root.join("etc/systemd/system").canonicalize().ok();
    units(Path::new("/")) == units(system.as_path())
}
