//! Taking one host back to what it ran before a rollout.

use super::{
    Effect, HostState, MemberState, Others, Rollout,
    context::Context,
    record::{Task, WayBack},
    roster::Queue,
};
use crate::{
    command::request::{CommandKind, Request},
    host::{
        waiting::Wait,
        wanted::{Reason, THE_PLAN, Wanted},
    },
    model::store_path::StorePath,
};

impl Rollout {
    /// A host that was about to leave its system, from a trial or by a rollback, is not taken back there.
    pub(super) fn note_way_back(&mut self, at: usize, host: &HostState, others: Others) {
        let owed = others.with(host.name).map(|(it, at)| &it.roster[at]);
        let owed =
            owed.filter(|it| it.owed == Some(Task::Rollback)).find_map(|it| it.way_back.as_ref());
        let trial = host.wanted.and_then(|it| it.trial.as_ref());
        let meant = owed.and_then(|it| it.ran.clone()).or_else(|| trial?.returns_to.clone());
        let ran = meant.clone().or(host.system());
        let way_back = WayBack {
            commit: ran.as_ref().and_then(|it| host.report.commit_of(it)).cloned(),
            ran,
            booted: meant.or(host.report.boot_system.clone()),
            boot_id: host.report.boot_id.clone(),
            left: None,
        };
        self.roster.edit(at, |it| it.way_back = Some(way_back));
    }

    /// What this rollout wants a host to run, in the direction in which it is going.
    pub(super) fn wanted_for(&self, at: usize) -> Wanted {
        let header = &self.header;
        let (Some(by), Some(way_back)) = (&header.undone_by, &self.roster[at].way_back) else {
            return header.wanted();
        };
        // What a plan does was decided with its rollout, and gives way to all that has come since.
        let since = header.undone_at.filter(|_| by != THE_PLAN).unwrap_or(header.offered_at());
        Wanted {
            system: way_back.ran.clone(),
            rollout: Some(header.id.clone()),
            ..Wanted::new(Reason::Rollback, by, since, way_back.commit.clone())
        }
    }

    /// Changes the direction of a member that has no command under way.
    pub(super) fn turn_back(&mut self, at: usize, cx: &mut Context) {
        if self.roster[at].way_back.is_some() {
            let host = cx.fleet.host(&self.roster[at].host);
            self.roster.edit(at, |it| {
                (it.owed, it.state, it.superseded) =
                    (Some(Task::Rollback), MemberState::Pending, false);
                it.decisions = host.map_or(0, |it| it.decisions);
            });
            if self.is_dropped(at) { self.drop_member(at, cx) } else { self.place(at, cx) }
        } else if self.roster[at].owed.is_some() {
            self.end(at, MemberState::Withdrawn, "the rollout was rolled back", cx);
        }
    }

    /// Whether the host runs or would boot what this rollout gave it, and nothing from elsewhere.
    pub(super) fn has_to_go_back(&self, at: usize, host: &HostState) -> bool {
        !self.is_back(at, host) && !self.has_moved_on(at, host)
    }

    fn is_back(&self, at: usize, host: &HostState) -> bool {
        let Some(WayBack { ran: Some(ran), booted, .. }) = &self.roster[at].way_back else {
            return false;
        };
        host.report.runs(ran)
            && host.report.is_untouched_since(ran)
            && (host.report.boots(ran) || host.report.boot_system == *booted)
    }

    fn has_moved_on(&self, at: usize, host: &HostState) -> bool {
        let Some(WayBack { ran, booted, left, .. }) = &self.roster[at].way_back else {
            return false;
        };
        let is_other = |system: &StorePath| {
            ![ran, left, &self.roster[at].system].iter().any(|it| it.as_ref() == Some(system))
                && host.report.commit_of(system) != Some(&self.header.commit)
        };
        let since = self.wanted_for(at).since;
        let is_overruled = host.wanted.is_some_and(|it| it.is_a_persons() && it.since > since);
        let boots = host.report.boot_system.as_ref().filter(|&it| Some(it) != booted.as_ref());
        (is_overruled && host.setback.is_none())
            || host.report.whole_system().into_iter().chain(boots).any(is_other)
    }

    pub(super) fn go_back(
        &mut self,
        at: usize,
        host: &HostState,
        others: Others,
        cx: &mut Context,
    ) {
        let wanted = self.wanted_for(at);
        let Some(ran) = wanted.system.clone() else {
            return self.fail(
                at,
                "it ran no system before, so there is none to go back to",
                None,
                cx,
            );
        };
        if self.is_back(at, host) {
            if host.wanted.is_some_and(|it| it.rollout == wanted.rollout) {
                cx.ask(Effect::Settle { host: host.name.clone(), wanted: Box::new(wanted) });
            }
            self.back(at, "it already runs the system that it ran before", cx);
        } else if self.has_moved_on(at, host) {
            self.give_up_to(at, "it has been given another system since, and keeps that", cx);
        } else if self.is_expected_elsewhere(at, others) {
            self.wait(at, Queue::Deferred, Wait::Turn, "another rollout is about to switch it", cx);
        } else if !self.hold_back(at, host, cx) {
            self.show(at, MemberState::RollingBack, &format!("going back to {}", ran.short()), cx);
            cx.around.groups.take(host);
            let request = Request { system: Some(ran), ..Request::new(CommandKind::Rollback) };
            self.ask(at, Task::Rollback, request, cx);
        }
    }

    /// Going back first would switch the host twice. But no rollback waits for a wave or a window.
    fn is_expected_elsewhere(&self, at: usize, others: Others) -> bool {
        others.with(&self.roster[at].host).any(|(other, at)| {
            let waiting = other.header.waiting.as_ref();
            let is_free =
                !other.header.is_stopped() && waiting.is_none_or(|it| it.wait != Wait::Window);
            is_free && !other.header.is_undone() && other.roster.is_in(Queue::Ready, at)
        })
    }

    pub(super) fn resume_deferred(&mut self, others: Others, cx: &mut Context) {
        while let Some(at) = self.roster.first(Queue::Deferred) {
            if self.is_expected_elsewhere(at, others) {
                break;
            }
            self.place(at, cx);
        }
    }

    pub(super) fn back(&mut self, at: usize, message: &str, cx: &mut Context) {
        self.roster.edit(at, |it| it.way_back = None);
        self.end(at, MemberState::RolledBack, message, cx);
    }
}
