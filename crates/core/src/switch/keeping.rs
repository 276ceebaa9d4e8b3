//! Keeping a system, or installing one for the next boot.

use super::{Action, Awaiting, Context, Effect, Machine, Next, Purpose, Run, Stage, Task};
use crate::{
    command::job::{Activation, Phase},
    diagnosis::halt::Halt,
    host::history::Note,
    model::store_path::StorePath,
};

impl Machine {
    pub(super) fn keep(&mut self, cx: &mut Context) -> Next {
        match self.switch.release.clone() {
            Some(release) if self.switch.is_temporary => self.keep_for_now(release, cx),
            _ if self.boots_only_if_kept() => self.install_for_boot(cx),
            _ => self.kept(None, cx),
        }
    }

    pub(super) fn install_for_boot(&mut self, cx: &mut Context) -> Next {
        cx.phase(Phase::Activating, "the boot loader");
        self.has_disowned_profile = false;
        let system = self.switch.system.clone();
        let run = Run { purpose: Purpose::BootLoader, system, action: Action::Boot };
        let to = self.switch.profile_forth();
        (Awaiting::Installing(run), Task::MoveProfile { to, unless_done_by: None })
    }

    pub(super) fn installed_for_boot(
        &mut self,
        outcome: Result<(), Halt>,
        cx: &mut Context,
    ) -> Next {
        let is_staging = self.switch.stage == Stage::Staging;
        match outcome {
            Ok(()) if is_staging && self.makes_trial_last() => {
                self.result().activation = Activation::Adopted;
                self.kept(None, cx)
            }
            Ok(()) if is_staging => {
                self.result().activation = Activation::Staged;
                self.kept(Some(self.switch.system.clone()), cx)
            }
            Ok(()) => self.kept(None, cx),
            Err(halt) => {
                if self.has_moved_the_profile(cx) {
                    cx.notice("the boot loader was not updated, so the profile is put back");
                }
                self.disown_profile(cx);
                self.result().record(halt);
                if is_staging { self.finish() } else { self.kept(None, cx) }
            }
        }
    }

    pub(super) fn kept(&mut self, staged: Option<StorePath>, cx: &mut Context) -> Next {
        let switch = &self.switch;
        let replaced = switch.before.lasting().filter(|&it| *it != switch.target).cloned();
        let release = switch.release.clone();
        self.unwritten.push(Note::Kept { release, replaced: replaced.clone(), staged });
        if let Some(ran) = replaced {
            let booted = switch.before.profile.clone().unwrap_or_else(|| ran.clone());
            cx.effects.push(Effect::HoldPrevious([ran, booted]));
        }
        self.finish()
    }
}
