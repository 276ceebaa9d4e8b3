//! What NixOS's `switch-to-configuration` prints. Its exit code alone does not say what happened.

use nixfleet_core::diff::UnitChanges;

const MOST_UNITS: usize = 300;
const LONGEST_UNIT: usize = 256;

/// How one run of `switch-to-configuration` ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// It activated, and its only complaint is that these units are in a failed state.
    UnitsFailed(Vec<String>),
    /// It refuses to switch a running system to this one.
    NeedsReboot,
    LockHeld,
    /// It stopped before it touched the running system.
    Untouched,
    /// The system is too old to know this action.
    UnknownAction,
    Failed,
}

/// What has been printed so far.
#[derive(Debug, Clone, Default)]
pub struct Transcript {
    began: bool,
    script_failed: bool,
    /// An error that is neither the script's nor one unit's.
    broke: bool,
    inhibited: bool,
    lock_held: bool,
    stopped_early: bool,
    usage: bool,
    failed_units: Vec<String>,
    /// What it has done to units, or in a dry run would do.
    pub units: UnitChanges,
}

impl Transcript {
    /// `line` must have no colour.
    pub fn read(&mut self, line: &str) {
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| line.starts_with(phrase));
        self.began |= says(&["stopping the following units", "activating the configuration"]);
        self.script_failed |= says(&["Failed to run activate script"]);
        self.broke |= says(&["warning: user activation for"]);
        self.inhibited |= line.contains("There are changes to critical components of the system");
        self.lock_held |= line.contains("Could not acquire lock");
        self.stopped_early |= line.contains("Pre-switch checks failed")
            || line.contains("Failed to install bootloader");
        self.usage |= says(&["Usage:"]);

        // A unit whose reload fails stays active, so the closing list leaves it out.
        match failed_job(line) {
            Some(unit) if unit.ends_with(".target") => self.broke = true,
            Some(unit) => add(&mut self.failed_units, unit),
            None => {}
        }

        let Some((heading, units)) = line.rsplit_once(": ") else { return };
        let list = match heading {
            "warning: the following units failed" => &mut self.failed_units,
            "stopping the following units" | "would stop the following units" => {
                &mut self.units.stop
            }
            "starting the following units" | "would start the following units" => {
                &mut self.units.start
            }
            "restarting the following units" | "would restart the following units" => {
                &mut self.units.restart
            }
            "reloading the following units" | "would reload the following units" => {
                &mut self.units.reload
            }
            _ => return,
        };
        units.split(',').for_each(|unit| add(list, unit.trim()));
    }

    /// Whether the system is in place, whatever became of the units and users on it.
    pub fn took_effect(&self, exit: Option<i32>) -> bool {
        matches!(exit, Some(0 | 4)) && !self.script_failed
    }

    /// `exit` is `None` if a signal ended it.
    pub fn outcome(&self, exit: Option<i32>) -> Outcome {
        match exit {
            // Exit 4 overwrites the 2 of a failed activation script, so the text has the last word.
            _ if self.script_failed => Outcome::Failed,
            Some(0) => Outcome::Done,
            Some(4) if !self.broke && !self.failed_units.is_empty() => {
                Outcome::UnitsFailed(self.failed_units.clone())
            }
            _ if self.began => Outcome::Failed,
            Some(100) => Outcome::NeedsReboot,
            Some(_) if self.lock_held => Outcome::LockHeld,
            Some(1) if self.inhibited => Outcome::NeedsReboot,
            Some(1) if self.stopped_early => Outcome::Untouched,
            Some(1) if self.usage => Outcome::UnknownAction,
            _ => Outcome::Failed,
        }
    }
}

/// The unit in `Failed to restart UNIT`, which a reason may follow.
fn failed_job(line: &str) -> Option<&str> {
    let (verb, rest) = line.strip_prefix("Failed to ")?.split_once(' ')?;
    let unit = rest.split(' ').next()?.trim_end_matches([':', '.']);
    (matches!(verb, "start" | "restart" | "reload") && unit.contains('.')).then_some(unit)
}

fn add(list: &mut Vec<String>, unit: &str) {
    let fits = list.len() < MOST_UNITS && (1..=LONGEST_UNIT).contains(&unit.len());
    if fits && !list.iter().any(|known| known == unit) {
        list.push(unit.to_owned());
    }
}
