//! What sets a switch by `try` apart: it must be possible to end it, and it deploys nothing.

use super::{Context, Effect, Machine, Next, Observation, Preflight};
use crate::{
    diagnosis::{failure::Cause, halt::Halt},
    host::history::{Note, Tried},
    model::{release::Release, store_path::StorePath},
};

impl Machine {
    /// Why the system cannot be tried. Force changes none of this.
    pub(super) fn objection(&self, preflight: &Preflight, seen: &Observation) -> Option<Halt> {
        if !self.switch.is_temporary {
            None
        } else if preflight.needs_reboot {
            Some(needs_reboot())
        } else if preflight.removes_agent {
            let message = "the new system has no NixFleet agent, so nothing could end the trial";
            Some(Halt::new(Cause::RemovesAgent, message, "Enable services.nixfleet-agent in it."))
        } else if seen.running.is_none() {
            let message = "the host has no system that a trial could return to";
            Some(Halt::new(Cause::UnknownSystem, message, "Pull and switch first."))
        } else {
            None
        }
    }

    pub(super) fn keep_for_now(&mut self, release: Release, cx: &mut Context) -> Next {
        let returns_to = self.switch.before.lasting().cloned();
        match returns_to.filter(|it| *it != self.switch.target) {
            Some(returns_to) => self.note_trial(release, returns_to, cx),
            // It gives the system that the host is meant to run, so there is nothing to end.
            None if self.switch.before.returns_to.is_some() => {
                self.unwritten.push(Note::Kept { release: None, replaced: None, staged: None });
            }
            None => {}
        }
        self.finish()
    }

    pub(super) fn note_trial(&mut self, release: Release, returns_to: StorePath, cx: &mut Context) {
        cx.effects.push(Effect::HoldTrial([release.system.clone(), returns_to.clone()]));
        self.unwritten.push(Note::Tried(Tried { release, returns_to }));
    }

    /// Whether the system runs on trial already, and only has to be installed for boot.
    pub(super) fn makes_trial_last(&self) -> bool {
        let before = &self.switch.before;
        before.returns_to.is_some() && before.running.as_ref() == Some(&self.switch.target)
    }
}

pub(super) fn needs_reboot() -> Halt {
    let message = "only a reboot can apply this system, and a reboot ends a trial";
    Halt::new(Cause::NeedsReboot, message, "Merge the commit, and switch to it.")
}
