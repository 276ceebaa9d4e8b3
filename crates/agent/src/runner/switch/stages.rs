//! A switch from the point of no return. Every stage may be entered again by a later runner.
//!
//! ```text
//! Activating ─┬─> Deciding ─┬─> Keeping
//!             │             └─> RollingBack
//!             └─> Staging
//! ```

use std::time::Instant;

use nixfleet_core::{
    classify::Step,
    failure::Cause,
    guard::{Decision, Evidence},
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
    runner::{Halt, Runner, activation::Ended},
    state::{Activated, read_json},
};

const ACTIVATION: &str = "activation";

/// The next stage, or `None` at the end.
type Next = Result<Option<Stage>, Halt>;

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
        let running = self.host.running(&self.host.state.facts());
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
                if self.has_rebooted() && running.is_some_and(|it| it != switch.target) =>
            {
                switch.stage = Stage::Deciding { cut_off: true };
            }
            _ => {}
        }
        self.see_through(switch)
    }

    fn see_through(&mut self, mut switch: Switch) -> Result<(), Halt> {
        loop {
            let next = match switch.stage {
                Stage::Activating => self.activating(&switch),
                Stage::Deciding { cut_off } => self.deciding(&switch, cut_off),
                Stage::Staging => self.staging(&switch),
                Stage::Keeping => self.keeping(&switch),
                Stage::RollingBack { reason } => self.rolling_back(&switch, reason),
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
        let Ended { ran, outcome, abandoned, units } =
            match self.activate(ACTIVATION, &command, guard) {
                Ok(ended) => ended,
                Err(halt) => return self.put_profile_back(switch).and(Err(halt)),
            };

        self.result.activation = match outcome.clone() {
            Some(Outcome::NeedsReboot) => return Ok(Some(Stage::Staging)),
            Some(Outcome::LockHeld | Outcome::Untouched | Outcome::UnknownAction) => {
                return self.put_profile_back(switch).and(Err(ran.halt(Step::Activate)));
            }
            Some(Outcome::Done) => {
                self.note_running(&switch.target);
                Activation::Activated
            }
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
        if let Some(diff) = self.result.diff.as_mut().filter(|_| self.host.driver.is_nixos()) {
            diff.units = Some(units);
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
        self.note_kept(switch, None);
        if self.boots_only_if_kept(switch) {
            self.install_for_boot(switch)?;
        }
        Ok(None)
    }

    fn staging(&mut self, switch: &Switch) -> Next {
        if !self.order.request.boot {
            self.out.notice(
                "only a reboot can apply this system, so it is installed for the next boot",
            );
        }
        self.install_for_boot(switch)?;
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
        if let Err(halt) = self.go_back(switch, previous) {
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

    fn go_back(&mut self, switch: &Switch, previous: &StorePath) -> Result<(), Halt> {
        let sets_own_profile = self.host.driver.sets_its_own_profile(previous);
        // A profile that will not move is no reason to leave the bad system running.
        let profile = if sets_own_profile { Ok(()) } else { self.put_profile_back(switch) };
        let mut command = self.host.driver.activation(previous, Action::Test);
        if self.host.driver.is_nixos() {
            // This system was running minutes ago. No check or inhibitor may veto its return.
            command.env("NIXOS_NO_CHECK", "1");
        }
        let ended = self.activate_for_sure("rollback", &command)?;
        if !matches!(ended.outcome, Some(Outcome::Done | Outcome::UnitsFailed(_))) {
            return Err(ended.ran.halt(Step::Activate));
        }
        self.note_running(previous);
        profile
    }

    fn install_for_boot(&mut self, switch: &Switch) -> Result<(), Halt> {
        self.out.phase(Phase::Activating, "the boot loader");
        self.set_profile(switch)?;
        let command = self.host.driver.activation(&switch.system, Action::Boot);
        let installed = self.activate_for_sure("boot-loader", &command);
        installed.and_then(|ended| ended.ran.answer(Step::Activate)).map(drop).or_else(|halt| {
            self.out.notice("the boot loader was not updated, so the profile is put back");
            self.put_profile_back(switch).and(Err(halt))
        })
    }

    /// On NixOS the guard tries a system out first, so that a power cut boots the last good one.
    fn boots_only_if_kept(&self, switch: &Switch) -> bool {
        switch.guarded && self.host.driver.is_nixos()
    }

    fn has_booted_previous(&self, switch: &Switch) -> bool {
        self.boots_only_if_kept(switch)
            && self.has_rebooted()
            && self.host.running(&self.host.state.facts()) == switch.before.running
    }

    fn has_rebooted(&self) -> bool {
        self.order.received.elapsed().is_none()
    }

    fn set_profile(&mut self, switch: &Switch) -> Result<(), Halt> {
        match switch.origin {
            Some(_) => self.install(&switch.system),
            None => self.reinstall(&switch.system, None),
        }
    }

    fn put_profile_back(&mut self, switch: &Switch) -> Result<(), Halt> {
        match &switch.before.profile {
            Some(system) => self.reinstall(system, switch.before.generation),
            None => self.uninstall(),
        }
    }

    fn note_running(&mut self, system: &StorePath) {
        if self.host.driver.running_link().is_none() {
            let system = Some(system.clone());
            let noted = self.learn(|facts| facts.activated = Some(Activated { system }));
            self.mention(noted);
        }
    }

    fn note_kept(&mut self, switch: &Switch, staged: Option<StorePath>) {
        let previous = switch.before.running.as_ref().filter(|&it| *it != switch.target);
        let noted = self.learn(|facts| {
            facts.staged = staged;
            facts.previous = previous.cloned().or(facts.previous.take());
            if let Some(origin) = &switch.origin {
                facts.remember(origin.clone());
            }
        });
        self.mention(noted);
        if let Some(running) = previous {
            // Always two, so that both links of the last switch are replaced.
            let both = [running, switch.before.profile.as_ref().unwrap_or(running)];
            let held = self.hold(&self.host.state.roots().join("previous"), &both);
            self.mention(held);
        }
    }

    /// For bookkeeping, whose failure must not stop a switch halfway.
    fn mention(&mut self, outcome: Result<(), Halt>) {
        if let Err(Halt::Failed { failure, .. }) = outcome {
            self.out.notice(&failure.message);
        }
    }

    fn save(&self, switch: &mut Switch) -> Result<(), Halt> {
        switch.result = self.result.clone();
        let file = self.job.switch_file();
        self.job.save(&file, switch).map_err(|error| Halt::io("write", &file, &error))
    }
}
