//! What only NixOS has: checks of its own, a dry run, units and a boot loader.

use std::process::Command;

use nixfleet_core::{
    classify::Step,
    job::FailedUnit,
    store_path::StorePath,
    text::{one_line, plain},
};
use wildmatch::WildMatch;

use super::{
    Halt, Runner,
    exec::{Ran, Task},
};
use crate::{
    host::Action,
    parse::nixos::{Outcome, Transcript},
};

const LOG_LINES: usize = 15;
const LOG_LINE_CHARS: usize = 400;
/// Further units are named without their logs, so that the result stays small.
const UNITS_WITH_LOGS: usize = 20;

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

    /// As `switch-to-configuration` counts them: one that waits to be restarted has failed too.
    pub(super) fn failing_units(&mut self) -> Result<Vec<String>, Halt> {
        let mut command = Command::new("systemctl");
        command.args([
            "list-units",
            "--state=failed,auto-restart",
            "--plain",
            "--no-legend",
            "--full",
        ]);
        let listed = self.exec(Task::query(command))?.stdout;
        Ok(listed
            .lines()
            .filter_map(|line| Some(line.split_whitespace().next()?.to_owned()))
            .collect())
    }

    /// Those of `failed` that this switch is to blame for.
    pub(super) fn newly_failed(
        &mut self,
        failed: Vec<String>,
        before: &[String],
    ) -> Vec<FailedUnit> {
        let is_ignored = |unit: &str| {
            let names = [unit, unit.trim_end_matches(".service")];
            let mut globs = self.config.ignore_units.iter().map(|glob| WildMatch::new(glob));
            globs.any(|glob| names.iter().any(|name| glob.matches(name)))
        };
        let (excused, new): (Vec<_>, Vec<_>) =
            failed.into_iter().partition(|unit| before.contains(unit) || is_ignored(unit));
        if !excused.is_empty() {
            let units = excused.join(", ");
            self.out.notice(&format!("these units were failing before, or are ignored: {units}"));
        }
        let with_log = |(index, name): (usize, String)| {
            let log = if index < UNITS_WITH_LOGS { self.unit_log(&name) } else { Vec::new() };
            FailedUnit { name, log }
        };
        new.into_iter().enumerate().map(with_log).collect()
    }

    fn unit_log(&mut self, unit: &str) -> Vec<String> {
        let mut command = Command::new("journalctl");
        command.args(["--no-pager", "--output=cat", "--boot"]);
        command.args([format!("--lines={LOG_LINES}"), format!("--unit={unit}")]);
        let log = self.exec(Task::query(command)).map(|ran| ran.stdout).unwrap_or_default();
        let safe = |line| one_line(&self.out.redactor().apply(line), LOG_LINE_CHARS);
        log.lines().take(2 * LOG_LINES).map(safe).collect()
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
