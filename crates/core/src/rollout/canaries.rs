//! Finding canaries. Only a host whose system really changes proves anything.

use super::{Rollout, context::Context, record::Task, roster::Queue};
use crate::command::log::Level;

impl Rollout {
    /// Whether hosts are left that must not go before a canary has passed.
    pub(super) fn lacks_canary(&self) -> bool {
        self.header.wave == 0 && self.roster.proven_in(0).next().is_none() && self.roster.left() > 0
    }

    /// Whether no host has passed on a new system, while some that might are still away.
    pub(super) fn lacks_proof(&self) -> bool {
        !self.roster.has_proven() && self.roster.left() > 0
    }

    /// Calls up another canary if the canary wave has ended with too few. Returns whether it did.
    ///
    /// Once one has turned out unchanged, most may be. Trying those in turn would take the whole
    /// fleet one at a time, so they are asked to evaluate the commit, as many at once as may switch.
    pub(super) fn seek_canary(&mut self, cx: &mut Context) -> bool {
        let plan = &self.header.plan;
        let has_met_unchanged = self.roster.totals().unchanged_canaries > 0;
        let wanted = if has_met_unchanged { plan.canaries as usize } else { 1 };
        if self.header.wave > 0 || self.roster.proven_in(0).take(wanted).count() == wanted {
            return false;
        }
        let unknown: Vec<_> =
            self.roster.candidates(false).take(plan.max_parallel as usize).collect();
        let changing = self.roster.candidates(true).next();
        let fresh: Vec<_> =
            unknown.iter().copied().filter(|&at| self.roster[at].changes.is_none()).collect();
        if changing.is_none() && has_met_unchanged && unknown.len() > 1 && !fresh.is_empty() {
            for at in fresh {
                self.roster.edit(at, |it| it.owed = Some(Task::Evaluate));
                self.place(at, cx);
            }
            return true;
        }
        let last_resort = self.roster.first(Queue::Later).filter(|_| self.lacks_canary());
        let Some(at) = changing.or(unknown.first().copied()).or(last_resort) else { return false };
        self.call_up(at, "too few canaries have passed on a new system, so this host is one", cx);
        true
    }

    /// Moves a member of a later wave into the current one.
    pub(super) fn call_up(&mut self, at: usize, why: &str, cx: &mut Context) {
        let wave = self.header.wave;
        self.roster.edit(at, |it| it.wave = wave);
        cx.log(Level::Info, Some(&self.roster[at].host), format!("{}: {why}", self.name()));
        self.place(at, cx);
    }
}
