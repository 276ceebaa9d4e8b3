//! Whether a job that is ready may activate. It may have been asked for hours ago.

use super::{Command, Context, Effect, command::Kill};
use crate::{
    command::{job::Phase, log::Level, state::Code},
    host::status::Target,
};

/// What has become of the reasons for a job since it was asked for.
#[derive(Debug, Clone)]
pub struct Wishes {
    pub target: Target,
    pub rollout: Backing,
}

/// Whether a rollout still wants what it asked for. A person's command always stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Backing {
    Stands,
    /// It is paused, halted or cancelled: what is under way ends, and nothing more begins.
    Stopped,
    Undone,
}

impl Command {
    pub(super) fn has_begun_to_activate(&self) -> bool {
        self.job.activated || self.job.phases.iter().any(|it| it.phase == Phase::Activating)
    }

    pub(super) fn send_go_ahead(&self, cx: &mut Context) {
        let is_waiting = self.job.cleared && !self.has_begun_to_activate();
        if is_waiting && self.kill.is_none() && cx.facts.awaits_go_ahead {
            cx.reaction.effects.push(Effect::GoAhead { id: self.id.clone() });
        }
    }

    /// A kill without force stops a job only if it has not begun to activate.
    pub(super) fn reconsider(&mut self, wishes: &Wishes, cx: &mut Context) {
        if wishes.rollout == Backing::Undone && self.request.commit.is_some() {
            self.kill.get_or_insert(Kill { force: false, abort: false });
            let message = "its rollout was rolled back, so the job is not to activate".to_owned();
            self.say(Level::Warning, "ACTION", Code::Withdrawn, message, cx);
            self.send_kill(cx);
        }
    }
}
