//! A switch from the point of no return. Every stage may be entered again by a later runner.
//!
//! ```text
//! Activating ─┬─> Deciding ─┬─> Keeping
//!             │             └─> RollingBack
//!             └─> Staging
//! ```

use std::time::{Duration, Instant};

use nixfleet_core::{
    classify::Step,
    failure::Cause,
    guard::{Decision, Evidence, Standing},
    job::{Activation, Ending, GuardRollback, JobEvent, Phase, RollbackReason},
    store_path::StorePath,
    time::spoken,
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
type Next = Result<Option<Stage>, Halt>;

/// Whether a step got NixOS's activation lock. A stage that has missed its turn starts over.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Turn {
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
                if self.has_rebooted() && self.standing(&switch) == Standing::OnPrevious =>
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
                Stage::Activating => self.activating(&switch),
                Stage::Deciding { cut_off } => self.deciding(&switch, cut_off),
                Stage::Staging => self.staging(&switch),
                Stage::Keeping if !switch.guarded || self.standing(&switch).allows_keeping() => {
                    self.keeping(&switch)
                }
                Stage::RollingBack { reason } if self.standing(&switch).allows_rollback() => {
                    self.rolling_back(&switch, reason)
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

    fn activating(&mut self, switch: &Switch) -> Next {
        self.out.phase(Phase::Activating, &switch.target.short());
        let driver = &self.host.driver;
        let action = if self.boots_only_if_kept(switch) { Action::Test } else { Action::Switch };
        let command = driver.activation(&switch.target, action);
        let is_new = Kept::new(&self.job, ACTIVATION).session().is_none();
        if is_new && action == Action::Switch && !driver.sets_its_own_profile(&switch.target) {
            self.set_profile(switch)?;
        }
        let guard = switch.guarded.then(|| self.config.guard.rules());
        let Ended { ran, outcome, abandoned, transcript } =
            match self.activate(ACTIVATION, &command, Urgency::Trial(guard)) {
                Ok(ended) => ended,
                Err(halt) => return self.put_profile_back(switch).and(Err(halt)),
            };

        self.result.activation = match outcome.clone() {
            Some(Outcome::NeedsReboot) => return Ok(Some(Stage::Staging)),
            Some(Outcome::LockHeld | Outcome::Untouched | Outcome::UnknownAction) => {
                return self.put_profile_back(switch).and(Err(ran.halt(Step::Activate)));
            }
            Some(Outcome::Done) => Activation::Activated,
            Some(Outcome::UnitsFailed(failed)) => {
                self.result.failed_units = self.newly_failed(failed, &switch.before.failing_units);
                if self.result.failed_units.is_empty() {
                    Activation::Activated
                } else {
                    self.result.exit_code = ran.exit_code;
                    Activation::UnitsFailed
                }
            }
            Some(Outcome::Failed) => {
                self.record(ran.halt(Step::Activate));
                Activation::Failed
            }
            None => {
                let hint = "The output shows how far it had come.";
                self.record(
                    Halt::new(Cause::Unknown, "the activation was cut off", hint).quoting(&ran),
                );
                Activation::Failed
            }
        };
        self.note_activation(&switch.target, self.result.activation != Activation::Failed);
        if let Some(diff) = self.result.diff.as_mut().filter(|_| self.host.driver.is_nixos()) {
            diff.units = Some(transcript.units);
        }
        Ok(Some(if abandoned {
            Stage::RollingBack { reason: RollbackReason::NoContact }
        } else {
            Stage::Deciding { cut_off: outcome.is_none() }
        }))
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
        let mut evidence = Evidence {
            activation: (!cut_off).then_some(self.result.activation),
            contact: false,
            waited: began.elapsed(),
            tests_passed: None,
        };
        if guard.decide(evidence) == Decision::Wait {
            let detail = format!("the restarted agent has {} to connect", spoken(guard.deadline));
            self.out.phase(Phase::Confirming, &detail);
        }
        loop {
            match guard.decide(evidence) {
                Decision::Wait => {
                    // There is nothing to end here, but the request is noted.
                    self.is_killed();
                    self.pause();
                    evidence.waited = began.elapsed();
                    evidence.contact = self.job.has(Mark::Confirmed);
                    if evidence.contact {
                        self.out.emit(JobEvent::Confirmed);
                    }
                }
                Decision::RunTests => {
                    let passed = tested.map_or(Ok(true), |origin| self.run_scripts(&origin.commit));
                    evidence.tests_passed = Some(passed.unwrap_or_else(|halt| {
                        self.record(halt);
                        false
                    }));
                }
                Decision::RollBack(reason) if switch.guarded => {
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

    fn rolling_back(&mut self, switch: &Switch, reason: RollbackReason) -> Next {
        let Some(previous) = &switch.before.running else { return Ok(None) };
        self.out.activated(1);
        self.out.emit(JobEvent::RollingBack { reason });
        self.out.phase(Phase::RollingBack, &previous.short());
        self.result.exit_code = self.result.exit_code.max(1);
        self.result.rollback = Some(GuardRollback { reason, system: Some(previous.clone()) });

        if self.has_booted_previous(switch) {
            self.out.say("the host has booted its previous system");
            return Ok(None);
        }
        let went_back = self.go_back(switch, previous);
        if let Ok(Turn::Missed) = went_back {
            self.result.rollback = None;
            return Ok(Some(switch.stage));
        }
        if let Err(halt) = went_back {
            self.result.rollback = Some(GuardRollback { reason, system: None });
            let why = halt.failure().map_or("it was killed", |failure| &failure.message);
            self.out.notice(&format!("going back failed too: {why}"));
            // An earlier failure is the one that explains the job.
            if self.result.failure.is_none() {
                self.record(halt);
            }
        }
        self.out.activated(2);
        Ok(None)
    }

    fn go_back(&mut self, switch: &Switch, previous: &StorePath) -> Result<Turn, Halt> {
        let sets_own_profile = self.host.driver.sets_its_own_profile(previous);
        // A profile that will not move is no reason to leave the bad system running.
        let profile = if sets_own_profile { Ok(()) } else { self.put_profile_back(switch) };
        let mut command = self.host.driver.activation(previous, Action::Test);
        if self.host.driver.is_nixos() {
            // This system was running minutes ago. No check or inhibitor may veto its return.
            command.env("NIXOS_NO_CHECK", "1");
        }
        let Some(ended) = self.activate_for_sure("rollback", &command)? else {
            return Ok(Turn::Missed);
        };
        let is_back = ended.outcome == Some(Outcome::Done)
            || (self.host.driver.is_nixos() && ended.transcript.took_effect(ended.ran.exit));
        self.note_activation(previous, is_back);
        if !is_back {
            return Err(ended.ran.halt(Step::Activate));
        }
        profile.map(|()| Turn::Taken)
    }

    fn install_for_boot(&mut self, switch: &Switch) -> Result<Turn, Halt> {
        self.out.phase(Phase::Activating, "the boot loader");
        self.set_profile(switch)?;
        let command = self.host.driver.activation(&switch.system, Action::Boot);
        let not_installed = match self.activate_for_sure("boot-loader", &command) {
            Ok(Some(ended)) if ended.ran.succeeded() => return Ok(Turn::Taken),
            Ok(Some(ended)) => Err(ended.ran.halt(Step::Activate)),
            Ok(None) => Ok(Turn::Missed),
            Err(halt) => Err(halt),
        };
        if self.host.boot_system().as_ref() == Some(&switch.system) {
            self.out.notice("the boot loader was not updated, so the profile is put back");
            self.put_profile_back(switch)?;
        }
        not_installed
    }
}
