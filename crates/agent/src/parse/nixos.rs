//! What NixOS's `switch-to-configuration` prints. Its exit code alone does not say what happened.

use nixfleet_core::host::diff::UnitChanges;

use super::systemd::of_user;

const MOST_NAMES: usize = 300;
const LONGEST_NAME: usize = 256;

/// How one run of `switch-to-configuration` ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// It activated, and complains only of units, or of users whose units it could not switch.
    UnitsFailed,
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
    inhibited: bool,
    lock_held: bool,
    stopped_early: bool,
    usage: bool,
    /// It then exits with whatever `errno` holds.
    lost_logind: bool,
    /// The one whose units are being switched.
    user: String,
    pub script_failed: bool,
    /// The parts of the activation script that failed.
    pub failed_snippets: Vec<String>,
    /// systemd would not even try to start this target, so nothing that it wants was started.
    pub refusal: Option<String>,
    /// It exits 0 all the same.
    pub no_boot_loader: bool,
    /// A target among them has failed because a unit that it requires has.
    pub failed_units: Vec<String>,
    /// Users whose service manager it could not talk to.
    pub failed_users: Vec<String>,
    /// What it has done to units, or in a dry run would do.
    pub units: UnitChanges,
}

impl Transcript {
    /// `line` must have no colour.
    pub fn read(&mut self, line: &str) {
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| line.starts_with(phrase));
        self.began |= says(&["stopping the following units", "activating the configuration"]);
        self.script_failed |= says(&["Failed to run activate script"]);
        self.inhibited |= line.contains("There are changes to critical components of the system");
        self.lock_held |= line.contains("Could not acquire lock");
        self.stopped_early |= line.contains("Pre-switch checks failed")
            || line.contains("Failed to install bootloader");
        self.no_boot_loader |= line.contains("do not know how to make this configuration bootable");
        self.usage |= says(&["Usage:"]);
        self.lost_logind |= says(&["Unable to list users with logind"]);

        if let Some(snippet) = between(line, "Activation script snippet '", "' failed") {
            add(&mut self.failed_snippets, snippet);
        }
        self.read_user(line);
        self.read_failed_job(line);
        self.read_list(line);
    }

    /// Whether it came to its last step, whatever failed on the way.
    pub fn ran_to_its_end(&self, exit: Option<i32>) -> bool {
        self.began && !self.lost_logind && matches!(exit, Some(0 | 2 | 4))
    }

    /// `exit` is `None` if a signal ended it.
    pub fn outcome(&self, exit: Option<i32>) -> Outcome {
        let blames_units = !(self.failed_units.is_empty() && self.failed_users.is_empty());
        match exit {
            // Exit 4 overwrites the 2 of a failed activation script, so the text has the last word.
            _ if self.script_failed => Outcome::Failed,
            Some(0) => Outcome::Done,
            Some(4) if blames_units && self.refusal.is_none() => Outcome::UnitsFailed,
            _ if self.began => Outcome::Failed,
            Some(100) => Outcome::NeedsReboot,
            Some(_) if self.lock_held => Outcome::LockHeld,
            Some(1) if self.inhibited => Outcome::NeedsReboot,
            Some(1) if self.stopped_early => Outcome::Untouched,
            Some(1) if self.usage => Outcome::UnknownAction,
            _ => Outcome::Failed,
        }
    }

    fn read_user(&mut self, line: &str) {
        if let Some(user) = between(line, "reloading user units for ", "...") {
            user.clone_into(&mut self.user);
        } else if let Some(user) = between(line, "warning: user activation for ", " failed") {
            let theirs = of_user(user, "");
            if !self.failed_units.iter().any(|unit| unit.starts_with(&theirs)) {
                add(&mut self.failed_users, user);
            }
        }
    }

    /// `Failed to restart [user unit ]UNIT[: REASON]`. A unit whose reload fails stays active, so
    /// the closing list leaves it out.
    fn read_failed_job(&mut self, line: &str) {
        let job = line.strip_prefix("Failed to ").and_then(|rest| rest.split_once(' '));
        let Some(("start" | "stop" | "restart" | "reload", rest)) = job else { return };
        let (subject, reason) = rest.split_once(": ").unwrap_or((rest, ""));
        let of_a_user = subject.strip_prefix("user unit ");
        let unit = of_a_user.unwrap_or(subject).trim_end_matches('.');
        if !unit.contains('.') || unit.contains([' ', '/']) {
            // An activation script may say such a thing of anything.
        } else if of_a_user.is_some() || unit == "nixos-activation.service" {
            add(&mut self.failed_units, &of_user(&self.user, unit));
        } else if unit.ends_with(".target") && !reason.is_empty() {
            self.refusal.get_or_insert_with(|| format!("{unit}: {reason}"));
        } else {
            add(&mut self.failed_units, unit);
        }
    }

    fn read_list(&mut self, line: &str) {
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
}

/// The script of `system.preSwitchChecks`, as the wrapper around `switch-to-configuration` names it.
pub fn pre_switch_checks(wrapper: &str) -> Option<&str> {
    wrapper.lines().find_map(|line| between(line, "PRE_SWITCH_CHECK='", "'"))
}

fn between<'a>(line: &'a str, before: &str, after: &str) -> Option<&'a str> {
    Some(line.split_once(before)?.1.rsplit_once(after)?.0)
}

fn add(list: &mut Vec<String>, name: &str) {
    let fits = list.len() < MOST_NAMES && (1..=LONGEST_NAME).contains(&name.len());
    if fits && !list.iter().any(|known| known == name) {
        list.push(name.to_owned());
    }
}
