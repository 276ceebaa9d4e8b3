//! How far an activation of nix-darwin or home-manager came. Both announce each step, and stop at
//! the first that fails.

use nixfleet_core::host::report::Platform;

/// The steps that install a system's files and services, as their headings begin.
const INSTALLING: [&str; 10] = [
    "setting up /Applications/Nix Apps",
    "applying patches",
    "setting up /etc",
    "setting up launchd services",
    "setting up user launchd services",
    "Activating installPackages",
    "Activating linkGeneration",
    "Activating dconfSettings",
    "Activating reloadSystemd",
    "Activating setupLaunchAgents",
];
/// Those that work out what to stop, restart or revert from the system at the link.
const COMPARING: [&str; 4] = [
    "applying patches",
    "Activating dconfSettings",
    "Activating reloadSystemd",
    "Activating setupLaunchAgents",
];
const HOME_HEADING: &str = "Activating ";
const HOME_AS_A_MODULE: &str = "Activating home-manager configuration for";

/// A Mac's may include those of home-manager, where that is a module of nix-darwin.
#[derive(Debug, Default)]
pub struct Steps {
    begun: Vec<&'static str>,
    unfinished: Option<&'static str>,
    home_checked: bool,
    home_wrote: bool,
    mac_aborted: bool,
    mac_wrote: bool,
    pub reloaded_nix_daemon: bool,
}

impl Steps {
    /// For an activation whose output may be lost.
    pub fn all_of(platform: Platform) -> Self {
        let is_home = platform == Platform::HomeManager;
        let own = INSTALLING.into_iter().filter(|it| it.starts_with(HOME_HEADING) == is_home);
        Self { begun: own.collect(), ..Self::default() }
    }

    pub fn read(&mut self, line: &str) {
        let (is_home_heading, is_mac_heading) =
            (line.starts_with(HOME_HEADING), line.ends_with("..."));
        self.home_checked |= line == "Starting Home Manager activation";
        self.home_wrote |= line == "Activating writeBoundary";
        self.mac_aborted |= line.contains("error: ") && line.contains(", aborting activation");
        self.mac_wrote |= is_mac_heading && line.starts_with("setting up ");
        self.reloaded_nix_daemon |= line.starts_with("reloading nix-daemon");

        self.unfinished.take_if(|step| match step.starts_with(HOME_HEADING) {
            true => is_home_heading,
            false => is_mac_heading,
        });
        if let Some(step) = INSTALLING.into_iter().find(|step| line.starts_with(step)) {
            self.unfinished = Some(step);
            if !self.begun.contains(&step) {
                self.begun.push(step);
            }
        }
    }

    /// Whether it stopped in the checks that come before any change.
    pub fn was_refused(&self, platform: Platform) -> bool {
        match platform {
            Platform::HomeManager => self.home_checked && !self.home_wrote,
            _ => self.mac_aborted && !self.mac_wrote,
        }
    }

    /// Whether the system at the link has stopped being a guide to what runs.
    pub fn outdated_the_link(&self) -> bool {
        self.begun.iter().any(|step| COMPARING.contains(step))
    }

    /// Whether this activation, though it failed, got through every step that `other` began and
    /// that its own script has. A system has only the steps that it needs.
    pub fn made_up_for(&self, other: &Self, script: &str) -> bool {
        let is_own = |step: &str| {
            // A Mac's script does not hold the steps of its homes, but calls their own scripts.
            script.contains(step.trim_start_matches(HOME_HEADING))
                || (step.starts_with(HOME_HEADING) && script.contains(HOME_AS_A_MODULE))
        };
        let is_through = |step| self.begun.contains(step) && self.unfinished != Some(*step);
        other.begun.iter().filter(|step| is_own(step)).all(is_through)
    }
}

#[cfg(test)]
mod tests {
    use super::{Platform::*, *};

    const HOME: &str = "Starting Home Manager activation\nActivating checkLinkTargets\n\
        Activating writeBoundary\nActivating linkGeneration\nActivating onFilesChange\n\
        Activating reloadSystemd\nAttempting to reload services anyway...\nActivating mine\n";
    const MAC: &str = "setting up /Applications/Nix Apps...\napplying patches...\n\
        setting up /etc...\nuser defaults...\nsetting up launchd services...\n\
        creating service org.nixos.web\nconfiguring networking...\nHomebrew bundle...\n";

    /// The steps of an activation that failed after the line with `last`.
    fn until(log: &str, last: &str) -> Steps {
        let mut steps = Steps::default();
        log[..log.find(last).unwrap() + last.len()].lines().for_each(|line| steps.read(line));
        steps
    }

    #[test]
    fn only_a_stop_in_the_checks_is_a_refusal() {
        assert!(until(HOME, "checkLinkTargets").was_refused(HomeManager));
        assert!(!until(HOME, "writeBoundary").was_refused(HomeManager));
        assert!(!Steps::default().was_refused(HomeManager));

        let abort = "error: permission denied when trying to update apps, aborting activation";
        assert!(until(abort, abort).was_refused(Darwin));
        assert!(!until("my own script failed", "failed").was_refused(Darwin));
        let as_a_module = format!("{MAC}Starting Home Manager activation\n{abort}");
        assert!(!until(&as_a_module, abort).was_refused(Darwin));
    }

    #[test]
    fn a_way_back_must_get_through_what_the_failed_activation_began() {
        for (log, failed, way_back, is_back) in [
            (HOME, "onFilesChange", "onFilesChange", true),
            (HOME, "onFilesChange", "linkGeneration", false),
            (HOME, "mine", "onFilesChange", false),
            (HOME, "mine", "anyway...", false),
            (HOME, "reloadSystemd", "mine", true),
            (MAC, "user defaults...", "user defaults...", true),
            (MAC, "bundle...", "bundle...", true),
            (MAC, "bundle...", "org.nixos.web", false),
        ] {
            let made_up = until(log, way_back).made_up_for(&until(log, failed), log);
            assert_eq!(made_up, is_back, "{failed}, then {way_back}");
        }
    }

    #[test]
    fn a_step_that_the_old_system_lacks_is_not_expected_of_it() {
        let (all, way_back) = (Steps::all_of(Darwin), until(MAC, "bundle..."));
        assert!(way_back.made_up_for(&all, MAC));
        assert!(!way_back.made_up_for(&all, &format!("{MAC}setting up user launchd services...")));
    }

    #[test]
    fn homes_on_a_mac_count_too() {
        let both = format!("{MAC}{HOME}");
        let script = format!("{MAC}echo Activating home-manager configuration for me");
        assert!(!until(&both, "bundle...").made_up_for(&until(&both, "mine"), &script));
    }
}
