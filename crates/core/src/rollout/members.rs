//! What happens to one host in a rollout: its switch, its tests, its reboot and its way back.

use super::{
    Effect, HostState, MemberState, Rollout, RolloutState,
    context::Context,
    record::{CommandStage, Task, WayBack},
    roster::Queue,
};
use crate::{
    command::{
        log::Level,
        request::{CommandKind, Request},
        state::{Code, State},
    },
    model::{names::CommandId, store_path::StorePath},
};

/// Where a command that a rollout asked for now stands.
#[derive(Debug, Clone, Copy)]
pub struct Outcome<'a> {
    pub id: &'a CommandId,
    pub state: State,
    pub code: Code,
    pub message: &'a str,
}

impl Rollout {
    /// Puts a member in the queue that fits its host as it is now.
    pub(super) fn place(&mut self, at: usize, cx: &mut Context) {
        let member = &self.roster[at];
        let Some(task) = member.owed.filter(|_| member.state != MemberState::Withdrawn) else {
            return self.roster.enqueue(at, Queue::Done);
        };
        let Some(host) = cx.fleet.host(&member.host) else {
            return self.end(at, MemberState::Withdrawn, "the host was removed", cx);
        };
        if member.has_command() {
            return self.roster.enqueue(at, Queue::Running);
        } else if task == Task::Reboot {
            return self.watch_reboot(at, &host, cx);
        }

        let excused = cx.excused_until(&member.host).is_some();
        let (queue, message) = if !host.online && !excused {
            if self.header.state == RolloutState::Halted {
                // The task stays owed, for a resume to offer it again.
                self.show(at, MemberState::Withdrawn, "offline while the rollout is halted", cx);
                return self.roster.enqueue(at, Queue::Done);
            }
            (Queue::Away, "offline; it will catch up when it returns")
        } else if task != Task::Rollback && member.wave > self.header.wave {
            (Queue::Later, if member.own { "the dashboard's own host goes last" } else { "" })
        } else if !host.online {
            (Queue::Parked, "has yet to reconnect after the dashboard's restart")
        } else if host.busy {
            (Queue::Parked, "busy with another command")
        } else {
            (Queue::Ready, "next in line")
        };
        let state = if queue == Queue::Away { MemberState::Waiting } else { MemberState::Pending };
        self.show(at, state, message, cx);
        self.roster.enqueue(at, queue);
    }

    /// Starts the task of a member that is ready, which always takes it out of that queue.
    pub(super) fn launch(&mut self, at: usize, cx: &mut Context) {
        let member = &self.roster[at];
        let Some(host) = cx.fleet.host(&member.host).filter(|it| it.online && !it.busy) else {
            return self.place(at, cx);
        };
        match member.owed {
            Some(Task::Switch) => self.switch(at, &host, cx),
            Some(Task::Test) => self.test(at, cx),
            Some(Task::Rollback) => self.go_back(at, &host, cx),
            Some(Task::Unknown) => self.give_up(at, cx),
            Some(Task::Reboot) | None => self.place(at, cx),
        }
    }

    pub(super) fn command_changed(&mut self, at: usize, outcome: Outcome, cx: &mut Context) {
        let member = &self.roster[at];
        let known = member.command.as_ref() == Some(outcome.id);
        // A command that timed out has been counted, whatever becomes of it later.
        let awaited = match member.command_stage {
            CommandStage::None | CommandStage::Unknown => false,
            CommandStage::Asked => !known,
            CommandStage::Running => known,
        };
        let Some(task) = member.owed.filter(|_| awaited) else { return };
        let over = outcome.state.is_final() || outcome.state.needs_person();
        let refused = outcome.state == State::Blocked;
        let left = cx.fleet.host(&member.host).and_then(|it| it.system_from(&self.header.commit));
        self.roster.edit(at, |it| {
            it.command = Some(outcome.id.clone());
            it.command_stage = if over { CommandStage::None } else { CommandStage::Running };
            match &mut it.way_back {
                way_back if task == Task::Switch && refused => *way_back = None,
                Some(way_back) if task == Task::Switch && over => way_back.left = left,
                _ => {}
            }
        });
        if over {
            self.judge(at, task, outcome, cx);
        }
    }

    fn judge(&mut self, at: usize, task: Task, outcome: Outcome, cx: &mut Context) {
        let Outcome { state, code, message, .. } = outcome;
        if task != Task::Rollback && self.header.undone_by.is_some() {
            return self.turn_back(at, cx);
        }
        let passed = state == State::Success || code == Code::AlreadyCurrent;
        let untimely =
            state == State::Blocked && matches!(code, Code::HostOffline | Code::CommandPending);
        // A backup does not know how the command ended, which is no fault of the host's.
        let restored = code == Code::Restored;
        match task {
            _ if (untimely || restored) && self.is_dropped(at) => self.drop_member(at, cx),
            _ if restored => self.place(at, cx),
            _ if untimely => {
                // Not placed by the facts: if they disagreed with the refusal, it would loop.
                self.show(at, MemberState::Pending, message, cx);
                self.roster.enqueue(at, Queue::Parked);
            }
            Task::Rollback if passed => self.back(at, message, cx),
            Task::Switch if passed => self.switched(at, message, cx),
            _ if passed => self.end(at, MemberState::Passed, message, cx),
            Task::Switch if code == Code::RebootRequired && self.is_dropped(at) => {
                self.end(at, MemberState::Withdrawn, message, cx);
            }
            Task::Switch if code == Code::RebootRequired => {
                self.roster.edit(at, |it| it.owed = Some(Task::Reboot));
                self.show(at, MemberState::Held, "installed; reboot it to go on", cx);
                self.roster.enqueue(at, Queue::Held);
            }
            _ => self.fail(at, &format!("{}: {message}", state.label().to_lowercase()), cx),
        }
    }

    fn switch(&mut self, at: usize, host: &HostState, cx: &mut Context) {
        let commit = self.header.commit.clone();
        // Tests are taken from the clone.
        let has_tests = !self.header.plan.test || host.report.commit.as_ref() == Some(&commit);
        if host.is_current(&commit) && has_tests {
            return self.switched(at, "already current", cx);
        } else if self.header.followed.is_some() && host.blamed == Some(&commit) {
            let why =
                "the guard has undone this commit here before; only a person can try it again";
            return self.fail(at, why, cx);
        }
        let way_back = WayBack {
            ran: host.system(),
            booted: host.report.boot_system.clone(),
            boot_id: host.report.boot_id.clone(),
            left: None,
        };
        self.roster.edit(at, |it| it.way_back = Some(way_back));
        self.show(at, MemberState::Switching, &format!("switching to {}", commit.short()), cx);
        let request = Request { commit: Some(commit), ..Request::new(CommandKind::PullSwitch) };
        self.ask(at, Task::Switch, request, cx);
    }

    fn switched(&mut self, at: usize, message: &str, cx: &mut Context) {
        if !self.header.plan.test {
            self.end(at, MemberState::Passed, message, cx);
        } else if self.roster[at].superseded {
            self.drop_member(at, cx);
        } else {
            self.test(at, cx);
        }
    }

    fn test(&mut self, at: usize, cx: &mut Context) {
        self.show(at, MemberState::Testing, "running its tests", cx);
        self.ask(at, Task::Test, Request::new(CommandKind::Test), cx);
    }

    /// A held host that is offline keeps holding: it may be the new kernel that does not boot.
    fn watch_reboot(&mut self, at: usize, host: &HostState, cx: &mut Context) {
        let commit = &self.header.commit;
        let way_back = self.roster[at].way_back.as_ref();
        let has_rebooted = way_back.is_none_or(|it| it.boot_id != host.report.boot_id);
        let fell_back = has_rebooted && way_back.is_some_and(|it| it.ran == host.system());
        if !host.online || host.busy {
            self.roster.enqueue(at, Queue::Held);
        } else if host.is_current(commit) {
            self.roster
                .edit(at, |it| it.way_back.iter_mut().for_each(|it| it.left = host.system()));
            self.switched(at, "runs the new system now", cx);
        } else if !host.is_at(commit) && !fell_back {
            self.end(at, MemberState::Withdrawn, "it was moved to another commit", cx);
        } else if has_rebooted {
            self.fail(at, "it rebooted, but is not current", cx);
        } else {
            self.roster.enqueue(at, Queue::Held);
        }
    }

    /// Changes the direction of a member that has no command under way.
    pub(super) fn turn_back(&mut self, at: usize, cx: &mut Context) {
        if self.roster[at].way_back.is_some() {
            self.roster.edit(at, |it| {
                (it.owed, it.state, it.superseded) =
                    (Some(Task::Rollback), MemberState::Pending, false);
            });
            if self.is_dropped(at) { self.drop_member(at, cx) } else { self.place(at, cx) }
        } else if self.roster[at].owed.is_some() {
            self.end(at, MemberState::Withdrawn, "the rollout was rolled back", cx);
        }
    }

    fn go_back(&mut self, at: usize, host: &HostState, cx: &mut Context) {
        let Some(WayBack { ran: Some(ran), booted, left, .. }) = self.roster[at].way_back.clone()
        else {
            return self.fail(at, "it ran no system before, so there is none to go back to", cx);
        };
        let boots_as_before = host.report.boots(&ran) || host.report.boot_system == booted;
        let is_ours = |system: &StorePath| {
            left.as_ref() == Some(system)
                || host.report.commit_of(system) == Some(&self.header.commit)
        };
        let runs_other = host.system().is_some_and(|it| it != ran && !is_ours(&it));
        let boots_other = !boots_as_before && !host.report.boot_system.as_ref().is_none_or(is_ours);
        if host.report.runs(&ran) && boots_as_before {
            self.back(at, "it already runs the system that it ran before", cx);
        } else if runs_other || boots_other {
            let why = "it has been given another system since, and keeps that";
            self.end(at, MemberState::Withdrawn, why, cx);
        } else {
            self.show(at, MemberState::RollingBack, &format!("going back to {}", ran.short()), cx);
            let request = Request { system: Some(ran), ..Request::new(CommandKind::Rollback) };
            self.ask(at, Task::Rollback, request, cx);
        }
    }

    fn back(&mut self, at: usize, message: &str, cx: &mut Context) {
        self.roster.edit(at, |it| it.way_back = None);
        self.end(at, MemberState::RolledBack, message, cx);
    }

    fn ask(&mut self, at: usize, task: Task, request: Request, cx: &mut Context) {
        self.roster.edit(at, |it| (it.owed, it.command_stage) = (Some(task), CommandStage::Asked));
        self.roster.enqueue(at, Queue::Running);
        let header = &self.header;
        cx.effects.push(Effect::Run {
            rollout: header.id.clone(),
            host: self.roster[at].host.clone(),
            request,
            requested_by: header.undone_by.as_ref().unwrap_or(&header.requested_by).clone(),
        });
    }

    pub(super) fn fail(&mut self, at: usize, message: &str, cx: &mut Context) {
        self.end(at, MemberState::Failed, message, cx);
        self.header.failures += 1;
        let (header, member) = (&self.header, &self.roster[at]);
        // A rollback carries on: every host that it reaches is one fewer on the bad system.
        let haltable = header.undone_by.is_none()
            && !matches!(header.state, RolloutState::Halted | RolloutState::Cancelled);
        let who = match header.failures {
            _ if !haltable => return,
            _ if member.wave == 0 => format!("the canary {} failed", member.host),
            failures if failures < header.plan.max_failures => return,
            1 => format!("{} failed", member.host),
            failures => format!("{failures} hosts failed, the last being {}", member.host),
        };
        self.halt(&format!("{who} ({message})"), cx);
    }

    /// Takes up a stored member where it was left, if this version can.
    pub(super) fn take_up(&mut self, at: usize, cx: &mut Context) {
        let member = &self.roster[at];
        let is_idle = cx.fleet.host(&member.host).is_some_and(|it| !it.busy);
        match member.command_stage {
            _ if member.is_at_unknown_step() => self.give_up(at, cx),
            // Its command is in a state of a later version, so no verdict will come.
            CommandStage::Running if is_idle => self.give_up(at, cx),
            // The dashboard stopped between asking for a command and making it.
            CommandStage::Asked => self.ask_again(at, cx),
            _ => {}
        }
    }

    /// Nothing shows that the host is well, so it counts as a failure. It can still be rolled back.
    fn give_up(&mut self, at: usize, cx: &mut Context) {
        let why = "a newer dashboard left it at a step that this one does not know; check the \
                   host, and roll out to it again";
        self.fail(at, why, cx);
    }

    /// Whether this rollout may start nothing more on the host.
    pub(super) fn is_dropped(&self, at: usize) -> bool {
        self.roster[at].superseded || self.header.state == RolloutState::Cancelled
    }

    pub(super) fn drop_member(&mut self, at: usize, cx: &mut Context) {
        let superseded = self.roster[at].superseded;
        let why =
            if superseded { "a newer rollout took over" } else { "the rollout was cancelled" };
        self.end(at, MemberState::Withdrawn, why, cx);
    }

    fn end(&mut self, at: usize, state: MemberState, message: &str, cx: &mut Context) {
        self.roster.edit(at, |it| (it.owed, it.command_stage) = (None, CommandStage::None));
        self.show(at, state, message, cx);
        self.roster.enqueue(at, Queue::Done);
    }

    fn show(&mut self, at: usize, state: MemberState, message: &str, cx: &mut Context) {
        let member = &self.roster[at];
        if member.state != state && state != MemberState::Pending {
            let level = match state {
                MemberState::Passed | MemberState::RolledBack => Level::Success,
                MemberState::Held => Level::Warning,
                MemberState::Failed => Level::Error,
                _ => Level::Info,
            };
            cx.log(level, Some(&member.host), format!("{}, {state}: {message}", self.name()));
            let running =
                cx.fleet.host(&member.host).and_then(|it| it.report.running_commit().cloned());
            self.roster.edit(at, |it| it.running_commit = running);
        }
        self.roster.edit(at, |it| (it.state, it.message) = (state, message.to_owned()));
    }
}
