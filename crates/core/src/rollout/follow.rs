//! Following the branch: each new commit starts one rollout to the hosts with a tag.

use super::{Effect, Plan, Window};
use crate::{
    command::{
        log::{Level, LogEntry},
        state::Code,
    },
    model::{
        names::{CommitId, Tag},
        time::Moment,
    },
};

#[derive(Debug, Clone)]
pub struct Follow {
    pub tag: Tag,
    pub plan: Plan,
    pub window: Option<Window>,
    /// The commit of this tag's latest [`Effect::Follow`].
    pub last: Option<CommitId>,
}

impl Follow {
    /// When the window opens, if it is closed now.
    pub(super) fn closed_until(&self, now: Moment) -> Option<Moment> {
        self.window.as_ref().map(|it| it.next_open(now)).filter(|&opens| opens > now)
    }

    /// Asks for a rollout of `target` if it is new, or says when the window lets it.
    pub(super) fn offer(
        &mut self,
        target: &CommitId,
        now: Moment,
        effects: &mut Vec<Effect>,
    ) -> Option<Moment> {
        if self.last.as_ref() == Some(target) {
            return None;
        }
        let opens = self.closed_until(now);
        if opens.is_none() {
            self.last = Some(target.clone());
            let (tag, plan) = (self.tag.clone(), self.plan.clone());
            effects.push(Effect::Follow { tag, commit: target.clone(), plan });
        }
        opens
    }

    /// Says that `target` has to wait, if it does.
    pub(super) fn explain_wait(&self, target: &CommitId, now: Moment) -> Option<LogEntry> {
        let opens = self.closed_until(now).filter(|_| self.last.as_ref() != Some(target))?;
        let message = format!(
            "{} waits for the maintenance window of the tag {}, which opens at {opens}",
            target.short(),
            self.tag
        );
        Some(LogEntry::new(now, Level::Info, "FOLLOW", Code::Rollout, message))
    }
}
