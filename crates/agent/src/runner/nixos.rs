//! What only NixOS has: checks of its own, a dry run, and its own ways to fail.

use std::{fs, process::Command};

use nixfleet_core::{
    diagnosis::{
        classify::{Step, classify},
        failure::{Cause, Failure},
    },
    model::store_path::StorePath,
    text::plain,
};

use super::{
    Halt, Runner,
    activation::Ended,
    exec::{Ran, Task},
};
use crate::{
    host::Action,
    parse::nixos::{Outcome, Transcript, pre_switch_checks},
};

impl Runner {
    /// Runs the system's pre-switch checks, and says whether it can be switched to without a reboot.
    pub(super) fn passes_own_checks(&mut self, system: &StorePath) -> Result<bool, Halt> {
        let (ran, transcript) = self.rehearse(system, Action::Check)?;
        let outcome = transcript.outcome(ran.exit);
        if outcome != Outcome::UnknownAction {
            self.out.say(&ran.stdout);
            self.out.say(ran.tail.text());
        }
        match outcome {
            Outcome::Done | Outcome::UnknownAction => Ok(true),
            Outcome::NeedsReboot => Ok(false),
            _ => Err(ran.halt(Step::Activate)),
        }
    }

    /// The guard makes a switch of `test` and `boot`. A check that refuses only the action `switch`
    /// would refuse neither, so the checks are asked about that too.
    pub(super) fn check_for_veto(&mut self, system: &StorePath) -> Result<(), Halt> {
        // NixOS's own way to skip the checks, which the runner has from the agent's service.
        if std::env::var_os("NIXOS_NO_CHECK").is_some_and(|value| value == "1") {
            return Ok(());
        }
        let wrapper = fs::read_to_string(self.host.driver.activator(system)).unwrap_or_default();
        // An old NixOS has neither the wrapper nor the checks.
        let Some(checks) = pre_switch_checks(&wrapper) else { return Ok(()) };
        let mut command = Command::new(checks);
        command.args([system.as_str(), "switch"]).env("NIXOS_ACTION", "switch");
        let ran = self.exec(Task::query(command))?;
        if !ran.succeeded() {
            self.out.say(ran.tail.text());
        }
        ran.answer(Step::Activate).map(drop)
    }

    pub(super) fn plan_units(&mut self, system: &StorePath) -> Result<(), Halt> {
        let (ran, transcript) = self.rehearse(system, Action::DryActivate)?;
        self.out.say(ran.tail.text());
        match (transcript.outcome(ran.exit), &mut self.result.diff) {
            (Outcome::Done, Some(diff)) => diff.units = Some(transcript.units),
            (Outcome::NeedsReboot, Some(diff)) => diff.reboot_needed = true,
            _ => {
                self.out.notice("the dry run failed, so it is not known which units would restart")
            }
        }
        Ok(())
    }

    /// For the actions that change nothing.
    fn rehearse(&mut self, system: &StorePath, action: Action) -> Result<(Ran, Transcript), Halt> {
        let ran = self.exec(Task::query(self.host.driver.activation(system, action)))?;
        let mut transcript = Transcript::default();
        for text in [&ran.stdout, ran.tail.text()] {
            plain(text).lines().for_each(|line| transcript.read(line));
        }
        Ok((ran, transcript))
    }
}

impl Ended {
    /// Why it failed. NixOS carries on after an error, so its last lines seldom say.
    pub(super) fn halt(&self) -> Halt {
        if let Some(output) = &self.failed_script {
            let failure = script_failure(output, &self.transcript.failed_snippets);
            Halt::Failed { exit_code: self.ran.exit_code.max(1), failure }
        } else if let Some(refusal) = &self.transcript.refusal {
            let message = format!("activation failed: systemd would not start {refusal}");
            let hint = "Nothing that this target wants was started. Mend what it requires.";
            Halt::new(Cause::TargetRefused, message, hint).quoting(&self.ran)
        } else {
            self.ran.halt(Step::Activate)
        }
    }

    pub(super) fn check_bootable(&self) -> Result<(), Halt> {
        if !self.transcript.no_boot_loader {
            return Ok(());
        }
        let message = "the system has no boot loader, so the next boot would not start it";
        let hint = "Enable one under `boot.loader`. If something else boots the profile \
                    /nix/var/nix/profiles/system, say so with `boot.loader.external`.";
        Err(Halt::new(Cause::Bootloader, message, hint).quoting(&self.ran))
    }
}

fn script_failure(output: &str, snippets: &[String]) -> Failure {
    let culprit = match snippets {
        [] => "the activation script".to_owned(),
        [one] => format!("the activation snippet '{one}'"),
        many => format!("the activation snippets '{}'", many.join("', '")),
    };
    let known = classify(Step::Activate, Some(1), output);
    if known.cause != Cause::Unknown {
        return Failure { message: format!("{}, in {culprit}", known.message), ..known };
    }
    let hint = "Its output says why. Snippets are defined in `system.activationScripts`.";
    Failure {
        cause: Cause::ActivationScript,
        message: format!("{culprit} failed"),
        hint: Some(hint.to_owned()),
        lines: known.lines,
    }
}
