//! A switch up to the point of no return: choosing the system, checking it and holding it.

mod blame;
mod link_last;
mod records;
mod stages;
mod way_back;

use nixfleet_core::{
    command::job::{JobResult, Phase, RollbackReason},
    diagnosis::failure::Cause,
    model::store_path::StorePath,
};
use serde::{Deserialize, Serialize};

use super::{Halt, Runner, checkout::Checkout};
use crate::{
    host, identity,
    state::{Activated, Origin},
};
use blame::{Baseline, Failing};

/// A switch in progress. It is saved before each stage, so that another runner can take it up.
#[derive(Debug, Serialize, Deserialize)]
struct Switch {
    stage: Stage,
    /// What goes into the profile.
    system: StorePath,
    /// What is activated: `system`, or one of its specialisations.
    target: StorePath,
    /// Absent for the `rollback` command.
    origin: Option<Origin>,
    before: Before,
    guarded: bool,
    /// No agent will come back to confirm.
    #[serde(default)]
    removes_agent: bool,
    /// The services that the activation started, and that could still fail.
    #[serde(default)]
    watched: Vec<String>,
    /// Set just before the guard's last resort.
    #[serde(default)]
    reboots_into: Option<StorePath>,
    result: JobResult,
}

#[derive(Debug, Serialize, Deserialize)]
struct Before {
    running: Option<StorePath>,
    profile: Option<StorePath>,
    generation: Option<u32>,
    failing_units: Vec<String>,
    /// Absent off NixOS, and where an agent that knew fewer ways to fail began the switch.
    #[serde(default)]
    baseline: Option<Baseline>,
    /// Those of `failing_units` that a boot required even then.
    #[serde(default)]
    failing_for_boot: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
enum Stage {
    Activating,
    /// The activation has ended, in full view or `cut_off`.
    Deciding {
        cut_off: bool,
    },
    /// Only to be installed for the next boot.
    Staging,
    Keeping,
    RollingBack {
        reason: RollbackReason,
    },
}

impl Runner {
    pub(super) fn switch_to(&mut self, checkout: Checkout) -> Result<(), Halt> {
        let system = self.build(&checkout)?;
        self.out.phase(Phase::Checking, system.name());
        self.check_host_name(&system)?;
        self.check_room(&system)?;
        let target = self.in_same_specialisation(&system);
        let Checkout { commit, committed_at } = checkout;
        self.switch(system.clone(), target, Some(Origin { system, commit, committed_at }))
    }

    /// The `rollback` command. It needs no room, no network and no repository.
    pub(super) fn roll_back_on_request(&mut self) -> Result<(), Halt> {
        let facts = self.host.state.facts();
        let previous = facts.previous.clone().filter(|it| it.as_path().exists());
        let whole_previous = previous.as_ref().map(|it| self.host.whole_system(it, &facts));
        let system =
            self.order.request.system.clone().or(whole_previous.clone()).ok_or_else(|| {
                let message = "the host has no record of a previous system";
                Halt::new(
                    Cause::UnknownSystem,
                    message,
                    "Choose one from the host's list of systems.",
                )
            })?;
        self.out.phase(Phase::Checking, system.name());
        let target = match previous {
            Some(previous) if whole_previous.as_ref() == Some(&system) => previous,
            _ => {
                self.check_known(&system)?;
                self.in_same_specialisation(&system)
            }
        };
        self.result.system = Some(system.clone());
        self.switch(system, target, None)
    }

    /// A host that runs a specialisation keeps it, where the new system has one of that name.
    pub(super) fn in_same_specialisation(&mut self, system: &StorePath) -> StorePath {
        let facts = self.host.state.facts();
        let running = self.host.running(&facts);
        let Some(current) = running.and_then(|it| self.host.specialisation(&it, &facts)) else {
            return system.clone();
        };
        host::resolve(&system.as_path().join("specialisation").join(&current.name)).unwrap_or_else(
            || {
                let name = current.name;
                self.out.notice(&format!(
                    "the new system has no specialisation {name}, so it runs plain"
                ));
                system.clone()
            },
        )
    }

    /// Otherwise the dashboard could have any path in the store run as root.
    fn check_known(&self, system: &StorePath) -> Result<(), Halt> {
        if !self.host.generations().iter().any(|it| it.system == *system) {
            let message = format!("{} is not a generation of this host's profile", system.short());
            let hint = "Choose one from the host's list of systems, or switch to its commit.";
            Err(Halt::new(Cause::UnknownSystem, message, hint))
        } else if self.config.allows_older_commits() {
            Ok(())
        } else {
            let message = "this host rolls back only to the system that ran last";
            let hint = "Push a commit that reverts the change, or set `allow_older_commits = true` \
                        in the host's own config.";
            Err(Halt::new(Cause::OlderCommit, message, hint))
        }
    }

    fn switch(
        &mut self,
        system: StorePath,
        target: StorePath,
        origin: Option<Origin>,
    ) -> Result<(), Halt> {
        self.check_activatable(&target)?;
        let removes_agent = self.is_forced_to_remove_agent(&target)?;
        self.compare(&system)?;
        let is_nixos = self.host.driver.is_nixos();
        let is_live = !self.order.request.boot && (!is_nixos || self.passes_own_checks(&target)?);

        let rules = self.config.guard.rules();
        let can_go_back = self.host.running(&self.host.state.facts()).is_some();
        let guarded = self.config.guard.enable && is_live && can_go_back && !removes_agent;
        if self.config.guard.enable && !can_go_back {
            self.out
                .notice("there is no earlier system to go back to, so the guard is off this once");
        }
        self.await_clearance(guarded.then_some(rules.deadline))?;

        // The wait may have been long, so these come only now.
        if guarded && is_nixos {
            self.check_for_veto(&target)?;
        }
        let before = self.observe()?;
        let runner = StorePath::containing(identity::executable());
        let held = [&before.running, &before.profile, &runner].into_iter().flatten();
        self.hold(&self.job.roots().join("held"), &Vec::from_iter(held.chain([&system])))?;
        if self.is_killed() {
            return Err(Halt::Killed);
        }
        let stage = if is_live { Stage::Activating } else { Stage::Staging };
        self.begin(Switch {
            stage,
            system,
            target,
            origin,
            before,
            guarded,
            removes_agent,
            watched: Vec::new(),
            reboots_into: None,
            result: JobResult::default(),
        })
    }

    fn observe(&mut self) -> Result<Before, Halt> {
        let facts = self.host.state.facts();
        let running = self.host.running(&facts);
        if self.host.driver.running_link().is_none() && facts.activated.is_none() {
            // From here on, a move of the profile no longer means that something was activated.
            self.learn(|facts| facts.activated = Some(Activated { system: running.clone() }))?;
        }
        let units = self.host.driver.is_nixos().then(|| self.take_baseline()).transpose()?;
        let (baseline, failing) = units.unzip();
        let Failing { all: failing_units, for_boot: failing_for_boot } =
            failing.unwrap_or_default();
        Ok(Before {
            running,
            profile: self.host.boot_system(),
            generation: self.host.current_generation(),
            failing_units,
            failing_for_boot,
            baseline,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::{fixture, read_json};

    #[test]
    fn a_guard_that_the_first_version_armed_can_be_resumed() {
        let switch: Switch = read_json(&fixture::switching_job().switch_file()).unwrap();
        assert_eq!((switch.stage, switch.guarded), (Stage::Deciding { cut_off: false }, true));
        assert_eq!(switch.before.running.unwrap().name(), "system-web-2");
    }
}
