//! The reboots that a rollout asks for by itself.

use super::{
    HostState, MemberState, Reboots, Rollout, context::Context, record::Task, roster::Queue,
};
use crate::{
    command::request::{CommandKind, Request},
    host::waiting::Wait,
};

impl Rollout {
    pub(super) fn would_reboot(&self, host: &HostState) -> bool {
        self.header.reboot == Reboots::IfNeeded && host.allows_reboot && host.report.reboot_needed
    }

    /// Has the member wait for its reboot, if it is to have one.
    pub(super) fn plans_reboot(&mut self, at: usize, cx: &mut Context) -> bool {
        let host = cx.fleet.host(&self.roster[at].host);
        let Some(host) = host.filter(|it| self.would_reboot(it) && !self.is_dropped(at)) else {
            return false;
        };
        self.roster.edit(at, |it| {
            (it.owed, it.is_to_reboot) = (Some(Task::Reboot), true);
            it.boot_id.clone_from(&host.report.boot_id);
        });
        self.place(at, cx);
        true
    }

    /// It keeps to its wave even if the commit does not change it, since its kernel is untried. And
    /// that wave waits for it, whatever keeps it.
    pub(super) fn queue_for_reboot(&mut self, at: usize, host: &HostState, cx: &mut Context) {
        let (header, member, report) = (&self.header, &self.roster[at], host.report);
        let would_boot = report.boot_system.as_ref().and_then(|it| report.commit_of(it));
        let freeze = cx.freeze_of(host).map(|it| it.in_words());
        let (queue, wait, message) =
            if header.followed.as_ref().is_some_and(|it| !host.tags.contains(it)) {
                return self.end(at, MemberState::Withdrawn, "it no longer has the tag", cx);
            } else if member.wave > header.wave {
                (Queue::Later, Wait::Turn, "it needs a reboot")
            } else if !host.online {
                (Queue::Parked, Wait::Offline, "it needs a reboot, and is offline")
            } else if host.busy {
                (Queue::Parked, Wait::Command, "busy with another command")
            } else if would_boot != Some(&header.commit) && !host.is_current(&header.commit) {
                return self.give_up_to(at, "it was given another system to boot", cx);
            } else if report.boot_id != member.boot_id || !report.reboot_needed {
                // If it is back on the old system, the new one may be what does not start.
                return self.rebooted(at, "it was rebooted meanwhile", cx);
            } else if let Some(freeze) = &freeze {
                (Queue::Parked, Wait::Freeze, freeze.as_str())
            } else {
                (Queue::Ready, Wait::Turn, "next in line for its reboot")
            };
        self.wait(at, queue, wait, message, cx);
    }

    pub(super) fn reboot(&mut self, at: usize, host: &HostState, cx: &mut Context) {
        if !self.hold_back(at, host, cx) {
            self.show(at, MemberState::Switching, "rebooting", cx);
            cx.around.groups.take(host);
            self.ask(at, Task::Reboot, Request::new(CommandKind::Reboot), cx);
        }
    }

    /// There is no second try: a host that still needs a reboot would need one after that too.
    pub(super) fn rebooted(&mut self, at: usize, message: &str, cx: &mut Context) {
        let host = cx.fleet.host(&self.roster[at].host);
        let has_taken =
            |it: &HostState| it.is_current(&self.header.commit) && !it.report.reboot_needed;
        let Some(host) = host.filter(has_taken) else {
            return self.fail(at, "it rebooted, but not into all of the new system", None, cx);
        };
        self.roster.edit(at, |it| {
            (it.is_to_reboot, it.system) = (false, host.system());
            it.way_back.iter_mut().for_each(|it| it.left = host.system());
        });
        self.test_or_pass(at, message, cx);
    }
}
