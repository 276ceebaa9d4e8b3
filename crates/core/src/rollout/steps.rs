//! What happens to one host in a rollout: its switch, its tests, its reboot and its way back.

use super::{
    Effect, HostState, MemberState, Rollout, RolloutState,
    record::{Flight, Step, Trail},
    roster::Queue,
    scene::Scene,
};
use crate::{
    log::Level,
    names::CommandId,
    request::{CommandKind, Request},
    state::{Code, State},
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
    pub(super) fn place(&mut self, at: usize, scene: &mut Scene) {
        let member = &self.roster[at];
        let Some(step) = member.owed.filter(|_| member.state != MemberState::Withdrawn) else {
            return self.roster.enqueue(at, Queue::Done);
        };
        let Some(host) = scene.fleet.host(&member.host) else {
            return self.end(at, MemberState::Withdrawn, "the host was removed", scene);
        };
        if member.is_flying() {
            return self.roster.enqueue(at, Queue::Flying);
        } else if step == Step::Reboot {
            return self.watch_reboot(at, &host, scene);
        }

        let excused = scene.excused_until(&member.host).is_some();
        let (queue, message) = if !host.online && !excused {
            if self.header.state == RolloutState::Halted {
                // The step stays owed, for a resume to offer it again.
                self.show(at, MemberState::Withdrawn, "offline while the rollout is halted", scene);
                return self.roster.enqueue(at, Queue::Done);
            }
            (Queue::Away, "offline; it will catch up when it returns")
        } else if step != Step::Rollback && member.wave > self.header.wave {
            (Queue::Later, if member.own { "the dashboard's own host goes last" } else { "" })
        } else if !host.online {
            (Queue::Parked, "has yet to reconnect after the dashboard's restart")
        } else if host.busy {
            (Queue::Parked, "busy with another command")
        } else {
            (Queue::Ready, "next in line")
        };
        let state = if queue == Queue::Away { MemberState::Waiting } else { MemberState::Pending };
        self.show(at, state, message, scene);
        self.roster.enqueue(at, queue);
    }

    /// Starts the step of a member that is ready, which always takes it out of that queue.
    pub(super) fn launch(&mut self, at: usize, scene: &mut Scene) {
        let member = &self.roster[at];
        let Some(host) = scene.fleet.host(&member.host).filter(|it| it.online && !it.busy) else {
            return self.place(at, scene);
        };
        match member.owed {
            Some(Step::Switch) => self.switch(at, &host, scene),
            Some(Step::Test) => self.test(at, scene),
            Some(Step::Rollback) => self.go_back(at, &host, scene),
            Some(Step::Reboot) | None => self.place(at, scene),
        }
    }

    pub(super) fn command_changed(&mut self, at: usize, outcome: Outcome, scene: &mut Scene) {
        let member = &self.roster[at];
        let known = member.command.as_ref() == Some(outcome.id);
        // A command that timed out has been counted, whatever becomes of it later.
        let awaited = match member.flight {
            Flight::None => false,
            Flight::Asked => !known,
            Flight::Running => known,
        };
        let Some(step) = member.owed.filter(|_| awaited) else { return };
        let over = outcome.state.is_final() || outcome.state.needs_person();
        let refused = outcome.state == State::Blocked;
        let left = scene.fleet.host(&member.host).and_then(|host| host.system());
        self.roster.edit(at, |it| {
            it.command = Some(outcome.id.clone());
            it.flight = if over { Flight::None } else { Flight::Running };
            match &mut it.trail {
                trail if step == Step::Switch && refused => *trail = None,
                Some(trail) if step == Step::Switch && over => trail.left = left,
                _ => {}
            }
        });
        if over {
            self.judge(at, step, outcome, scene);
        }
    }

    fn judge(&mut self, at: usize, step: Step, outcome: Outcome, scene: &mut Scene) {
        let Outcome { state, code, message, .. } = outcome;
        if step != Step::Rollback && self.header.undone_by.is_some() {
            return self.turn_back(at, scene);
        }
        let passed = state == State::Success || code == Code::AlreadyCurrent;
        let untimely =
            state == State::Blocked && matches!(code, Code::HostOffline | Code::CommandPending);
        // A backup does not know how the command ended, which is no fault of the host's.
        let restored = code == Code::Restored;
        match step {
            _ if (untimely || restored) && self.is_dropped(at) => self.drop_member(at, scene),
            _ if restored => self.place(at, scene),
            _ if untimely => {
                // Not placed by the facts: if they disagreed with the refusal, it would loop.
                self.show(at, MemberState::Pending, message, scene);
                self.roster.enqueue(at, Queue::Parked);
            }
            Step::Rollback if passed => self.back(at, message, scene),
            Step::Switch if passed => self.switched(at, message, scene),
            _ if passed => self.end(at, MemberState::Passed, message, scene),
            Step::Switch if code == Code::RebootRequired && self.is_dropped(at) => {
                self.end(at, MemberState::Withdrawn, message, scene);
            }
            Step::Switch if code == Code::RebootRequired => {
                self.roster.edit(at, |it| it.owed = Some(Step::Reboot));
                self.show(at, MemberState::Held, "installed; reboot it to go on", scene);
                self.roster.enqueue(at, Queue::Held);
            }
            _ => self.fail(at, &format!("{}: {message}", state.label().to_lowercase()), scene),
        }
    }

    fn switch(&mut self, at: usize, host: &HostState, scene: &mut Scene) {
        let commit = self.header.commit.clone();
        if host.is_current(&commit) {
            return self.switched(at, "already current", scene);
        } else if self.header.followed.is_some() && host.blamed == Some(&commit) {
            let why =
                "the guard has undone this commit here before; only a person can try it again";
            return self.fail(at, why, scene);
        }
        let trail = Trail {
            ran: host.system(),
            booted: host.report.boot_system.clone(),
            boot_id: host.report.boot_id.clone(),
            left: None,
        };
        self.roster.edit(at, |it| it.trail = Some(trail));
        self.show(at, MemberState::Switching, &format!("switching to {}", commit.short()), scene);
        let request = Request { commit: Some(commit), ..Request::new(CommandKind::PullSwitch) };
        self.ask(at, Step::Switch, request, scene);
    }

    fn switched(&mut self, at: usize, message: &str, scene: &mut Scene) {
        if !self.header.plan.test {
            self.end(at, MemberState::Passed, message, scene);
        } else if self.roster[at].superseded {
            self.drop_member(at, scene);
        } else {
            self.test(at, scene);
        }
    }

    fn test(&mut self, at: usize, scene: &mut Scene) {
        self.show(at, MemberState::Testing, "running its tests", scene);
        self.ask(at, Step::Test, Request::new(CommandKind::Test), scene);
    }

    /// A held host that is offline keeps holding: it may be the new kernel that does not boot.
    fn watch_reboot(&mut self, at: usize, host: &HostState, scene: &mut Scene) {
        let commit = &self.header.commit;
        let boot_before = self.roster[at].trail.as_ref().map(|it| &it.boot_id);
        if !host.online || host.busy {
            self.roster.enqueue(at, Queue::Held);
        } else if host.is_current(commit) {
            self.roster.edit(at, |it| it.trail.iter_mut().for_each(|it| it.left = host.system()));
            self.switched(at, "runs the new system now", scene);
        } else if !host.is_at(commit) {
            self.end(at, MemberState::Withdrawn, "it was moved to another commit", scene);
        } else if boot_before != Some(&host.report.boot_id) {
            self.fail(at, "it rebooted, but is not current", scene);
        } else {
            self.roster.enqueue(at, Queue::Held);
        }
    }

    /// Changes the direction of a member that has no command under way.
    pub(super) fn turn_back(&mut self, at: usize, scene: &mut Scene) {
        if self.roster[at].trail.is_some() {
            self.roster.edit(at, |it| {
                (it.owed, it.state, it.superseded) =
                    (Some(Step::Rollback), MemberState::Pending, false);
            });
            if self.is_dropped(at) { self.drop_member(at, scene) } else { self.place(at, scene) }
        } else if self.roster[at].owed.is_some() {
            self.end(at, MemberState::Withdrawn, "the rollout was rolled back", scene);
        }
    }

    fn go_back(&mut self, at: usize, host: &HostState, scene: &mut Scene) {
        let Some(Trail { ran: Some(ran), booted, left, .. }) = self.roster[at].trail.clone() else {
            return self.fail(at, "it ran no system before, so there is none to go back to", scene);
        };
        let boots_as_before = host.report.boots(&ran) || host.report.boot_system == booted;
        if host.report.runs(&ran) && boots_as_before {
            self.back(at, "it already runs the system that it ran before", scene);
        } else if host.system() != left && !host.is_at(&self.header.commit) {
            let why = "it has been given another system since, and keeps that";
            self.end(at, MemberState::Withdrawn, why, scene);
        } else {
            self.show(
                at,
                MemberState::RollingBack,
                &format!("going back to {}", ran.short()),
                scene,
            );
            let request = Request { system: Some(ran), ..Request::new(CommandKind::Rollback) };
            self.ask(at, Step::Rollback, request, scene);
        }
    }

    fn back(&mut self, at: usize, message: &str, scene: &mut Scene) {
        self.roster.edit(at, |it| it.trail = None);
        self.end(at, MemberState::RolledBack, message, scene);
    }

    fn ask(&mut self, at: usize, step: Step, request: Request, scene: &mut Scene) {
        self.roster.edit(at, |it| (it.owed, it.flight) = (Some(step), Flight::Asked));
        self.roster.enqueue(at, Queue::Flying);
        let header = &self.header;
        scene.effects.push(Effect::Run {
            rollout: header.id.clone(),
            host: self.roster[at].host.clone(),
            request,
            requested_by: header.undone_by.as_ref().unwrap_or(&header.requested_by).clone(),
        });
    }

    pub(super) fn fail(&mut self, at: usize, message: &str, scene: &mut Scene) {
        self.end(at, MemberState::Failed, message, scene);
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
        self.halt(&format!("{who} ({message})"), scene);
    }

    /// Whether this rollout may start nothing more on the host.
    pub(super) fn is_dropped(&self, at: usize) -> bool {
        self.roster[at].superseded || self.header.state == RolloutState::Cancelled
    }

    pub(super) fn drop_member(&mut self, at: usize, scene: &mut Scene) {
        let superseded = self.roster[at].superseded;
        let why =
            if superseded { "a newer rollout took over" } else { "the rollout was cancelled" };
        self.end(at, MemberState::Withdrawn, why, scene);
    }

    fn end(&mut self, at: usize, state: MemberState, message: &str, scene: &mut Scene) {
        self.roster.edit(at, |it| (it.owed, it.flight) = (None, Flight::None));
        self.show(at, state, message, scene);
        self.roster.enqueue(at, Queue::Done);
    }

    fn show(&mut self, at: usize, state: MemberState, message: &str, scene: &mut Scene) {
        let member = &self.roster[at];
        if member.state != state && state != MemberState::Pending {
            let level = match state {
                MemberState::Passed | MemberState::RolledBack => Level::Success,
                MemberState::Held => Level::Warning,
                MemberState::Failed => Level::Error,
                _ => Level::Info,
            };
            scene.log(level, Some(&member.host), format!("{}, {state}: {message}", self.name()));
        }
        self.roster.edit(at, |it| (it.state, it.message) = (state, message.to_owned()));
    }
}
