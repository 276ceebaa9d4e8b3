//! Where the host stands during a switch, and what is written down about it.

use nixfleet_core::{model::store_path::StorePath, switch::guard::Position};

use super::Switch;
use crate::{
    runner::{Halt, Runner},
    state::Activated,
};

impl Runner {
    pub(super) fn standing(&self, switch: &Switch) -> Position {
        let facts = self.host.state.facts();
        let ours = [Some(&switch.system), Some(&switch.target), switch.before.profile.as_ref()];
        let profile = self.host.boot_system();
        let is_new = |it: &StorePath| {
            *it == switch.target || self.host.whole_system(it, &facts) == switch.system
        };
        match self.host.running(&facts) {
            _ if profile.is_some() && !ours.contains(&profile.as_ref()) => Position::Elsewhere,
            // At boot the link may appear later than the agent.
            running if running.as_ref().is_none_or(is_new) => Position::OnNew,
            running if running == switch.before.running => Position::OnPrevious,
            _ => Position::Elsewhere,
        }
    }

    /// On NixOS the guard tries a system out first, so that a power cut boots the last good one.
    pub(super) fn boots_only_if_kept(&self, switch: &Switch) -> bool {
        switch.guarded && self.host.driver.is_nixos()
    }

    pub(super) fn has_booted_previous(&self, switch: &Switch) -> bool {
        self.boots_only_if_kept(switch)
            && self.has_rebooted()
            && self.host.running(&self.host.state.facts()) == switch.before.running
    }

    pub(super) fn has_rebooted(&self) -> bool {
        self.order.received.elapsed().is_none()
    }

    pub(super) fn set_profile(&mut self, switch: &Switch) -> Result<(), Halt> {
        match switch.origin {
            Some(_) => self.install(&switch.system),
            None => self.reinstall(&switch.system, None),
        }
    }

    pub(super) fn put_profile_back(&mut self, switch: &Switch) -> Result<(), Halt> {
        match &switch.before.profile {
            Some(system) => self.reinstall(system, switch.before.generation),
            None => self.uninstall(),
        }
    }

    pub(super) fn note_activation(&mut self, system: &StorePath, succeeded: bool) {
        let has_link = self.host.driver.running_link().is_some();
        let noted = self.learn(|facts| {
            facts.failed_activation = (!succeeded).then(|| system.clone());
            if succeeded && !has_link {
                facts.activated = Some(Activated { system: Some(system.clone()) });
            }
        });
        self.mention(noted);
    }

    pub(super) fn note_kept(&mut self, switch: &Switch, staged: Option<StorePath>) {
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
    pub(super) fn mention(&mut self, outcome: Result<(), Halt>) {
        if let Err(Halt::Failed { failure, .. }) = outcome {
            self.out.notice(&failure.message);
        }
    }

    pub(super) fn save(&self, switch: &mut Switch) -> Result<(), Halt> {
        switch.result = self.result.clone();
        let file = self.job.switch_file();
        self.job.save(&file, switch).map_err(|error| Halt::io("write", &file, &error))
    }
}
