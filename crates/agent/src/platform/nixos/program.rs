//! `switch-to-configuration`: how it is called, and what one run of it has said.

use std::{path::PathBuf, process::Command};

use nixfleet_core::{
    diagnosis::{
        classify::{Step, classify},
        failure::{Cause, Failure},
        halt::Halt,
    },
    model::store_path::StorePath,
    switch::Purpose,
    text::plain,
};

use crate::{
    job::{
        Work,
        keeper::KeptRun,
        program::{Ran, Tail},
    },
    parse::nixos::{Outcome, Transcript},
};

pub fn path(system: &StorePath) -> PathBuf {
    system.as_path().join("bin/switch-to-configuration")
}

pub fn command(system: &StorePath, action: &str) -> Command {
    let mut command = Command::new(path(system));
    command.env("NIXOS_INSTALL_BOOTLOADER", "0").arg(action);
    command
}

pub struct Ended<'a> {
    pub ran: &'a Ran,
    pub transcript: Transcript,
    /// The output up to the end of the activation script.
    script_output: Tail,
}

impl<'a> Ended<'a> {
    pub fn read(work: &Work, purpose: Purpose, ran: &'a Ran) -> Self {
        let (mut transcript, mut script_output) = (Transcript::default(), Tail::default());
        KeptRun::new(&work.job, purpose).each_line(|line| {
            transcript.read(&plain(line));
            if !transcript.script_failed {
                script_output.push(line);
            }
        });
        Self { ran, transcript, script_output }
    }

    /// `None` if it was cut off.
    pub fn outcome(&self) -> Option<Outcome> {
        self.ran.exit.map(|code| self.transcript.outcome(Some(code)))
    }

    /// Why it failed. NixOS carries on after an error, so its last lines seldom say.
    pub fn halt(&self) -> Halt {
        if self.transcript.script_failed {
            let failure =
                script_failure(self.script_output.text(), &self.transcript.failed_snippets);
            Halt::Failed { exit_code: self.ran.exit_code.max(1), failure }
        } else if let Some(refusal) = &self.transcript.refusal {
            let message = format!("activation failed: systemd would not start {refusal}");
            let hint = "Nothing that this target wants was started. Mend what it requires.";
            self.ran.quoted_in(Halt::new(Cause::TargetRefused, message, hint))
        } else {
            self.ran.halt(Step::Activate)
        }
    }

    pub fn check_bootable(&self) -> Result<(), Halt> {
        if !self.transcript.no_boot_loader {
            return Ok(());
        }
        let message = "the system has no boot loader, so the next boot would not start it";
        let hint = "Enable one under `boot.loader`. If something else boots the profile \
                    /nix/var/nix/profiles/system, say so with `boot.loader.external`.";
        Err(self.ran.quoted_in(Halt::new(Cause::Bootloader, message, hint)))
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
