//! Watching the hosts that have passed, and the time that a wave is given to go wrong.

use std::time::Duration;

use super::{HostState, MemberState, Rollout, RolloutState, context::Context};
use crate::host::{
    waiting::{Wait, Waiting},
    wanted::{Reason, Wanted},
};

impl Rollout {
    /// Fails a member that had passed, if its host no longer bears that out.
    pub(super) fn watch(&mut self, at: usize, cx: &mut Context) {
        let (header, member) = (&self.header, &self.roster[at]);
        let is_over = header.state == RolloutState::Cancelled
            || header.is_undone()
            || (header.has_completed && self.roster.totals().open == 0);
        let host = cx.fleet.host(&member.host);
        let Some(host) = host.filter(|_| member.state == MemberState::Passed && !is_over) else {
            return;
        };
        let is_soaking = header.soak_until.is_some();
        let is_watched = is_soaking && member.wave == header.wave && !member.is_unchanged();
        let has_left = match &member.system {
            Some(system) => !host.report.runs(system),
            None => host.report.running_commit() != Some(&header.commit),
        };
        let decided =
            host.wanted.map(Wanted::in_words).unwrap_or_else(|| "no command did it".to_owned());
        if self.was_rolled_back(at, &host) {
            self.fail_late(at, &format!("it passed, but {decided}"), cx);
        } else if host.switching {
            // What the switch leaves will tell.
        } else if has_left && is_watched {
            self.fail_late(at, &format!("it left the release during the soak: {decided}"), cx);
            // That says nothing against the commit.
            self.undoes_itself = false;
        } else if let Some(trouble) = host.trouble().filter(|_| !has_left) {
            self.fail_late(at, &format!("it passed, but now {trouble}"), cx);
        }
    }

    /// From the system that it passed on, and not from one that came after it.
    fn was_rolled_back(&self, at: usize, host: &HostState) -> bool {
        let member = &self.roster[at];
        let Some(system) = &member.system else { return false };
        let rollback = host.wanted.filter(|it| it.reason == Reason::Rollback);
        let is_leaving = rollback.is_some_and(|it| it.system.as_ref() != Some(system))
            && host.decisions != member.decisions
            && host.report.runs(system);
        let has_left =
            !host.report.runs(system) && host.outcomes.undone().any(|(it, _)| it == system);
        is_leaving || (has_left && rollback.is_some())
    }

    /// A soak is there to catch this, so it halts whatever `max_failures` allows.
    fn fail_late(&mut self, at: usize, message: &str, cx: &mut Context) {
        let is_soaking = self.header.soak_until.is_some();
        self.fail(at, message, None, cx);
        if is_soaking && self.may_halt() {
            self.halt(&format!("{} failed ({message})", self.roster[at].host), cx);
        }
    }

    pub(super) fn watch_wave(&mut self, wave: u32, cx: &mut Context) {
        for at in Vec::from_iter(self.roster.proven_in(wave)) {
            self.watch(at, cx);
        }
    }

    /// Starts, continues or ends the soak of a finished wave.
    pub(super) fn has_soaked(&mut self, cx: &mut Context) -> bool {
        let (soak, wave) = (Duration::from_secs(self.header.plan.soak_seconds), self.header.wave);
        if self.roster.proven_in(wave).next().is_none() || self.header.soaked == Some(wave) {
            self.header.soak_until = None;
            return true;
        }
        if !soak.is_zero() && self.has_anyone_behind_it(cx) && !self.soak(soak, cx) {
            return false;
        }
        (self.header.soak_until, self.header.soaked) = (None, Some(wave));
        true
    }

    /// Later hosts of its own, or a tag that follows after its tag.
    fn has_anyone_behind_it(&self, cx: &Context) -> bool {
        let header = &self.header;
        (header.wave + 1 < header.waves && self.roster.left() > 0)
            || (self.gates_a_tag(cx) && !header.has_completed)
    }

    pub(super) fn gates_a_tag(&self, cx: &Context) -> bool {
        let tag = self.header.followed.as_ref();
        tag.is_some() && cx.around.follows.iter().any(|it| it.after.as_ref() == tag)
    }

    /// What keeps a soak from ending when its time is up.
    pub(super) fn soak_waits_for(&self, cx: &Context) -> Option<Waiting> {
        self.header.soak_until.filter(|&until| until <= cx.now)?;
        let mut hosts = self
            .roster
            .proven_in(self.header.wave)
            .filter_map(|at| cx.fleet.host(&self.roster[at].host));
        let host = hosts.find(|it| it.busy || it.is_unproven())?;
        let (wait, what) =
            if host.busy { (Wait::Command, "command") } else { (Wait::Checks, "checks") };
        Some(wait.because(format!("the soak waits for the {what} of {}", host.name)))
    }

    fn soak(&mut self, soak: Duration, cx: &mut Context) -> bool {
        let wave = self.header.wave;
        let is_new = self.header.soak_until.is_none();
        let until = *self.header.soak_until.get_or_insert(cx.now + soak);
        if is_new {
            self.watch_wave(wave, cx);
        }
        if cx.now < until {
            self.wake = Some(until);
            return false;
        }

        let fleet = cx.fleet;
        let hosts = self
            .roster
            .proven_in(wave)
            .filter_map(|at| Some((at, fleet.host(&self.roster[at].host)?)));
        let (lost, present): (Vec<_>, Vec<_>) = hosts.partition(|(_, it)| !it.online && !it.busy);
        self.wake = lost.iter().find_map(|(_, host)| cx.excused_until(host.name));
        if let Some(excused) = self.wake {
            self.header.soak_until = Some(excused);
            return false;
        }
        for (at, _) in &lost {
            self.fail(*at, "it went offline during the soak", None, cx);
        }
        // A test or a rollback that is under way may yet tell against it.
        !self.header.is_stopped() && !present.iter().any(|(_, it)| it.busy || it.is_unproven())
    }
}
