//! A switch from the point of no return. Every stage may be entered again by a later runner.
//!
//! ```text
//! Activating ─┬─> Deciding ─┬─> Keeping
//!             │             └─> RollingBack
//!             └─> Staging
//! ```

use std::time::{Duration, Instant};

use nixfleet_core::{
    command::job::{Activation, Ending, JobEvent, Phase, RollbackReason},
    diagnosis::failure::Cause,
    model::time::spoken,
    switch::guard::{Decision, Position, SoFar},
};

use super::{Stage, Switch};
use crate::{
    host::Action,
    job::Mark,
    keeper::Kept,
    parse::nixos::Outcome,
    runner::{
        Halt, Runner,
        activation::{Ended, Urgency},
    },
    state::read_json,
};

const ACTIVATION: &str = "activation";

/// The next stage, or `None` at the end.
pub(super) type Next = Result<Option<Stage>, Halt>;

/// Whether a step got NixOS's activation lock. A stage that has missed its turn starts over.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Turn {
    Taken,
    Missed,
}

impl Runner {
    pub(super) fn begin(&mut self, mut switch: Switch) -> Result<(), Halt> {
        self.save(&mut switch)?;
        self.spared = true;
        self.see_through(switch)
    }

    pub(in crate::runner) fn resume_switch(&mut self) -> Result<(), Halt> {
        self.out.notice("the job's runner was lost during the switch; another has taken it up");
        let file = self.job.switch_file();
        let mut switch: Switch = read_json(&file).map_err(|error| {
            self.result.ending = Ending::Interrupted;
            Halt::io("read", &file, &error)
        })?;
        self.result = switch.result.clone();
        if let Some(system) = switch.reboots_into.take().filter(|_| self.has_rebooted()) {
            self.end_after_last_resort(system);
            return Ok(());
        }
        match switch.stage {
            // The power cut has done all that the guard could do.
            Stage::Activating | Stage::Deciding { .. } if self.has_booted_previous(&switch) => {
                (self.result.ending, self.result.exit_code) = (Ending::Interrupted, 1);
                return Ok(());
            }
            // The dashboard's go-ahead may be hours old.
            Stage::Activating if Kept::new(&self.job, ACTIVATION).session().is_none() => {
                (self.result.ending, self.result.exit_code) = (Ending::Interrupted, 1);
                return self.put_profile_back(&switch);
            }
            Stage::Deciding { .. }
                if self.has_rebooted() && self.standing(&switch) == Position::OnPrevious =>
            {
                switch.stage = Stage::Deciding { cut_off: true };
            }
            _ => {}
        }
        self.see_through(switch)
    }

    fn see_through(&mut self, mut switch: Switch) -> Result<(), Halt> {
        loop {
            if !matches!(switch.stage, Stage::Activating | Stage::Deciding { .. }) {
                self.await_other_switch()?;
            }
            let next = match switch.stage {
                Stage::Activating => self.activating(&mut switch),
                Stage::Deciding { cut_off } => self.deciding(&switch, cut_off),
                Stage::Staging => self.staging(&switch),
                Stage::Keeping if !switch.guarded || self.standing(&switch).allows_keeping() => {
                    self.keeping(&switch)
                }
                Stage::RollingBack { reason } if self.standing(&switch).allows_rollback() => {
                    self.rolling_back(&mut switch, reason)
                }
                Stage::Keeping | Stage::RollingBack { .. } => self.standing_down(),
            };
            let Some(stage) = next? else { return Ok(()) };
            switch.stage = stage;
            // A full disk must not keep the guard from acting.
            let saved = self.save(&mut switch);
            self.mention(saved);
        }
    }

    fn activating(&mut self, switch: &mut Switch) -> Next {
        self.out.phase(Phase::Activating, &switch.target.short());
        let action = if self.boots_only_if_kept(switch) { Action::Test } else { Action::Switch };
        let command = self.prepared_activation(&switch.target, action);
        let driver = &self.host.driver;
        let is_new = Kept::new(&self.job, ACTIVATION).session().is_none();
        if is_new && action == Action::Switch && !driver.sets_its_own_profile(&switch.target) {
            self.set_profile(switch)?;
        }
        let guard = switch.guarded.then(|| self.config.guard.rules());
        let mut ended = match self.activate(ACTIVATION, &command, Urgency::Trial(guard)) {
            Ok(ended) => ended,
            Err(halt) => return self.put_profile_back(switch).and(Err(halt)),
        };
        ended.outcome = self.take_stock(switch, ended.outcome);
        let mut verdict = match ended.outcome {
            Some(Outcome::NeedsReboot) => return Ok(Some(Stage::Staging)),
            Some(Outcome::LockHeld | Outcome::Untouched | Outcome::UnknownAction) => {
                return self.put_profile_back(switch).and(Err(ended.halt()));
            }
            Some(Outcome::Done | Outcome::UnitsFailed) => self.check_link_moved(switch, &ended),
            Some(Outcome::Failed) => Err(ended.halt()),
            None => {
                let hint = "The output shows how far it had come.";
                Err(Halt::new(Cause::Unknown, "the activation was cut off", hint)
                    .quoting(&ended.ran))
            }
        };
        if self.host.driver.is_nixos() {
            let units = self.judge_units(switch, &ended.transcript);
            let units = units.map_err(|halt| halt.quoting(&ended.ran));
            // A failed script comes before the units. Any other error is most likely their doing.
            verdict = if ended.failed_script.is_some() { verdict } else { units.and(verdict) };
            if let Some(diff) = &mut self.result.diff {
                diff.units = Some(ended.transcript.units.clone());
            }
        }
        self.result.activation = match verdict {
            Ok(()) if self.result.failed_units.is_empty() => Activation::Activated,
            Ok(()) => {
                self.result.exit_code = ended.ran.exit_code.max(1);
                Activation::UnitsFailed
            }
            Err(halt) => {
                self.record(halt);
                Activation::Failed
            }
        };
        self.note_activation(&switch.target, self.result.activation != Activation::Failed);
        if let Err(halt) = ended.check_bootable() {
            self.disown_profile(switch)?;
            self.record(halt);
        }
        Ok(Some(if ended.abandoned {
            Stage::RollingBack { reason: self.explain_silence(switch) }
        } else {
            Stage::Deciding { cut_off: ended.outcome.is_none() }
        }))
    }

    /// NixOS's snippets are one shell script, so an `exit 0` in any of them skips all the rest.
    fn check_link_moved(&self, switch: &Switch, ended: &Ended) -> Result<(), Halt> {
        let is_unmoved = self.standing(switch) == Position::OnPrevious && !self.has_rebooted();
        if !(is_unmoved && self.host.driver.is_nixos()) {
            return Ok(());
        }
        let message = "the activation script ended before it had made the new system current";
        let hint = "Look for an `exit` or an `exec` in `system.activationScripts`.";
        Err(Halt::new(Cause::ActivationScript, message, hint).quoting(&ended.ran))
    }

    fn explain_silence(&mut self, switch: &Switch) -> RollbackReason {
        if self.has_met_emergency(switch) {
            RollbackReason::ActivationFailed
        } else {
            RollbackReason::NoContact
        }
    }

    fn has_met_emergency(&mut self, switch: &Switch) -> bool {
        let checked = self.host.driver.is_nixos().then(|| self.check_for_emergency(&switch.before));
        let Some(Err(halt)) = checked else { return false };
        self.record(halt);
        self.result.activation = Activation::Failed;
        true
    }

    fn deciding(&mut self, switch: &Switch, cut_off: bool) -> Next {
        self.out.activated(1);
        let mut guard = self.config.guard.rules();
        if switch.removes_agent {
            guard.deadline = Duration::ZERO;
        }
        // Without the guard the same wait ends the job, and nothing is tested or undone.
        guard.on_failed_units &= switch.guarded;
        let tested = switch.origin.as_ref().filter(|_| switch.guarded && guard.on_failed_tests);
        guard.on_failed_tests = tested.is_some();

        // `Instant` stands still while the host sleeps.
        let began = Instant::now();
        let mut so_far = SoFar {
            activation: (!cut_off).then_some(self.result.activation),
            contact: false,
            waited: began.elapsed(),
            tests_passed: None,
        };
        if guard.decide(so_far) == Decision::Wait {
            let detail = format!("the restarted agent has {} to connect", spoken(guard.deadline));
            self.out.phase(Phase::Confirming, &detail);
        }
        let mut is_settled = !guard.on_failed_units;
        loop {
            match guard.decide(so_far) {
                Decision::RunTests | Decision::Keep if !is_settled => {
                    is_settled = true;
                    if let Err(halt) = self.settle(switch, began) {
                        self.record(halt);
                        self.result.activation = Activation::Failed;
                    }
                    so_far.activation = Some(self.result.activation);
                }
                Decision::Wait => {
                    // There is nothing to end here, but the request is noted.
                    self.is_killed();
                    self.pause();
                    so_far.waited = began.elapsed();
                    so_far.contact = self.job.has(Mark::Confirmed);
                    if so_far.contact {
                        self.out.emit(JobEvent::Confirmed);
                    }
                }
                Decision::RunTests => {
                    let passed = tested.map_or(Ok(true), |origin| self.run_scripts(&origin.commit));
                    so_far.tests_passed = Some(passed.unwrap_or_else(|halt| {
                        self.record(halt);
                        false
                    }));
                }
                Decision::RollBack(RollbackReason::NoContact) if switch.guarded => {
                    return Ok(Some(Stage::RollingBack { reason: self.explain_silence(switch) }));
                }
                Decision::RollBack(reason) if switch.guarded => {
                    return Ok(Some(Stage::RollingBack { reason }));
                }
                Decision::Keep if switch.guarded && self.has_met_emergency(switch) => {
                    let reason = RollbackReason::ActivationFailed;
                    return Ok(Some(Stage::RollingBack { reason }));
                }
                Decision::RollBack(_) | Decision::Keep => {
                    if cut_off && self.result.ending == Ending::Completed {
                        self.result.ending = Ending::Interrupted;
                    }
                    return Ok(Some(Stage::Keeping));
                }
            }
        }
    }

    fn keeping(&mut self, switch: &Switch) -> Next {
        let installed = if self.boots_only_if_kept(switch) {
            self.install_for_boot(switch)
        } else {
            Ok(Turn::Taken)
        };
        if let Ok(Turn::Missed) = installed {
            return Ok(Some(switch.stage));
        }
        self.note_kept(switch, None);
        installed.map(|_| None)
    }

    fn standing_down(&mut self) -> Next {
        self.out.activated(1);
        self.out.notice("the host is not on the new system any more, so the guard leaves it alone");
        Ok(None)
    }

    fn staging(&mut self, switch: &Switch) -> Next {
        if !self.order.request.boot {
            self.out.notice(
                "only a reboot can apply this system, so it is installed for the next boot",
            );
        }
        if self.install_for_boot(switch)? == Turn::Missed {
            return Ok(Some(switch.stage));
        }
        self.result.activation = Activation::Staged;
        self.note_kept(switch, Some(switch.system.clone()));
        Ok(None)
    }

    fn install_for_boot(&mut self, switch: &Switch) -> Result<Turn, Halt> {
        self.out.phase(Phase::Activating, "the boot loader");
        self.set_profile(switch)?;
        let command = self.host.driver.activation(&switch.system, Action::Boot);
        let installed = match self.activate_for_sure("boot-loader", &command, Urgency::MustFinish) {
            Ok(Some(ended)) if ended.ran.succeeded() => {
                ended.check_bootable().map(|()| Turn::Taken)
            }
            Ok(Some(ended)) => Err(ended.halt()),
            Ok(None) => Ok(Turn::Missed),
            Err(halt) => Err(halt),
        };
        if !matches!(installed, Ok(Turn::Taken)) {
            self.disown_profile(switch)?;
        }
        installed
    }

    /// The profile says what the host boots, so it must not name a system that the boot loader lacks.
    fn disown_profile(&mut self, switch: &Switch) -> Result<(), Halt> {
        if self.host.boot_system().as_ref() != Some(&switch.system) {
            return Ok(());
        }
        self.out.notice("the boot loader was not updated, so the profile is put back");
        self.put_profile_back(switch)
    }
}
