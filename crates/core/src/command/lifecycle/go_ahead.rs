//! Whether a job that is ready may activate. It may have been asked for hours ago.

use super::{Command, Context, Effect, command::Kill};
use crate::{
    command::{job::Phase, log::Level, request::CommandKind, state::Code},
    host::wanted,
    model::{names::CommitId, time::Moment},
};

pub(super) const ROLLED_BACK: &str = "its rollout was rolled back";
pub(super) const STOPPED: &str = "its rollout has been stopped";
pub(super) const FROZEN: &str = "the host has been frozen";

/// What has become of the reasons for a job since it was asked for.
#[derive(Debug, Clone)]
pub struct Wishes {
    /// The branch's tip, as far as the dashboard has seen it.
    pub tip: Option<CommitId>,
    pub rollout: Backing,
    /// A rollout that was started later has yet to switch the host.
    pub is_claimed: bool,
    /// When the newest freeze that covers the host began.
    pub frozen_at: Option<Moment>,
}

/// What has become of the rollout that asked for a job. For a person's command, nothing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Backing {
    /// It is paused, halted or cancelled: what is under way ends, and nothing more begins.
    pub is_stopped: bool,
    pub is_undone: bool,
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
        let stops = |at| wanted::is_stopped_by(at, &self.request, self.created_at);
        let goes_forward =
            self.request.commit.is_some() || self.request.command == CommandKind::Reboot;
        let why = match wishes.rollout {
            Backing { is_undone: true, .. } if goes_forward => ROLLED_BACK,
            Backing { is_stopped: true, .. } if self.has_lost_contact => STOPPED,
            _ if wishes.frozen_at.is_some_and(stops) => FROZEN,
            _ => return,
        };
        self.kill.get_or_insert(Kill { frozen: why == FROZEN, ..Kill::default() });
        let message = format!("the job is not to activate: {why}");
        self.say(Level::Warning, "ACTION", Code::Withdrawn, message, cx);
        self.send_kill(cx);
    }
}
