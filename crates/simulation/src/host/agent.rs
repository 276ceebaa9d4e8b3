//! A simulated agent's process: its side of the protocol, and its oversight of the job.

use std::time::Duration;

use nixfleet_core::{
    command::{
        job::{Activation, Ending, JobEvent, JobResult},
        request::{CommandKind, Request},
    },
    diagnosis::failure::{Cause, Failure},
    host::{
        health::CheckState,
        report::{HostReport, Platform, ServiceManager, Vitals, is_among},
        tally::Tally,
    },
    model::names::{Branch, CommandId},
    switch::{
        Signal,
        oversight::{Duty, JobNow, Launch, Oversight, Registration},
    },
};
use nixfleet_protocol::{
    agent::{
        ADOPTION, CommandComplete, FromAgent, GO_AHEAD, Heartbeat, REBOOT_ALLOWED, Register,
        Resume, ToAgent, VERSION,
    },
    limits::HEARTBEAT_EVERY,
};

use super::{Disk, Flaw, Host, Out, job::Job, runner::Runner};

/// How soon it notices what a job has written.
pub const POLL: Duration = Duration::from_millis(15);

pub struct Agent {
    /// Time awake, in the present boot.
    pub started_at: Duration,
    pub due: Option<Duration>,
    /// It reaches a dashboard, but not as this host.
    pub is_someone_else: bool,
    pub link: Option<Link>,
    pub tally: Tally,
    /// The job has ended, and health is being measured for its verdict.
    pub has_asked_for_health: bool,
    oversight: Oversight,
}

#[derive(Default)]
pub struct Link {
    is_registered: bool,
    implies_go_ahead: bool,
    may_adopt: bool,
    /// What the dashboard was told last.
    report: Option<HostReport>,
    forward: Option<Forward>,
}

#[derive(Default)]
struct Forward {
    sent: u64,
    stored: u64,
    has_go_ahead: bool,
    completed: bool,
}

impl Host {
    pub(super) fn start_agent(&mut self) {
        let mut oversight = Oversight::new(self.settings.grace, self.awake);
        for (signal, force) in [(Signal::Kill, false), (Signal::ForceKill, true)] {
            if self.job.as_ref().is_some_and(|job| job.signals.has(signal)) {
                oversight.kill_asked(force, self.awake);
            }
        }
        let is_someone_else = self.os.applied.flaw == Flaw::ConnectsAsAnother;
        let (started_at, due) = (self.awake, Some(self.awake));
        self.agent = Some(Agent {
            started_at,
            due,
            is_someone_else,
            link: None,
            tally: self.new_tally(),
            has_asked_for_health: false,
            oversight,
        });
    }

    /// A link has opened.
    pub fn connect(&mut self, vitals: Vitals) {
        let report = self.report();
        let Some(agent) = &mut self.agent else { return };
        agent.link = Some(Link { report: Some(report.clone()), ..Link::default() });
        let settings = &self.settings;
        let commands = CommandKind::ALL.iter().map(|it| it.as_str()).chain([REBOOT_ALLOWED]);
        let open = self.job.iter().filter(|job| !job.signals.has(Signal::Closed));
        self.outbox.push(Out::Message(FromAgent::Register(Box::new(Register {
            protocol: VERSION,
            capabilities: commands
                .chain(settings.awaits_go_ahead.then_some(GO_AHEAD))
                .map(str::to_owned)
                .collect(),
            platform: settings.platform,
            service_manager: match settings.platform {
                Platform::Darwin => ServiceManager::Launchd,
                Platform::HomeManager => ServiceManager::SystemdUser,
                _ => ServiceManager::Systemd,
            },
            tags: settings.tags.clone(),
            state_id: settings.state_id(),
            identity: settings.identity.clone(),
            report,
            vitals,
            jobs: open.map(|job| job.id.clone()).collect(),
        }))));
    }

    /// The agent has noticed that its link is gone.
    pub fn disconnect(&mut self) {
        self.agent.iter_mut().for_each(|agent| agent.link = None);
    }

    /// Call [`Self::advance`] first.
    pub fn receive(&mut self, message: ToAgent) {
        let Some(agent) = &mut self.agent else { return };
        let Some(link) = &mut agent.link else { return };
        agent.due = Some(self.awake);
        let is_ours = |id: &CommandId| self.job.as_ref().is_some_and(|job| job.id == *id);
        match message {
            ToAgent::Registered { capabilities, resume, .. } => {
                let knows = |it: &str| capabilities.iter().any(|known| known == it);
                link.is_registered = true;
                link.implies_go_ahead = !(knows(GO_AHEAD) && self.settings.awaits_go_ahead);
                link.may_adopt = knows(ADOPTION);
                match resume.iter().find(|it| is_ours(&it.id)) {
                    Some(&Resume { next_seq, .. }) => {
                        link.forward = Some(Forward {
                            sent: next_seq,
                            stored: next_seq,
                            ..Forward::default()
                        });
                    }
                    None => self.signal(Signal::Closed),
                }
            }
            ToAgent::RunCommand { id, request } => {
                let answer = self.accept(id, request, None);
                self.outbox.push(Out::Message(answer));
            }
            ToAgent::RunTrial { id, request, branch } => {
                let answer = self.accept(id, request, Some(branch));
                self.outbox.push(Out::Message(answer));
            }
            ToAgent::EventsStored { id, next_seq } if is_ours(&id) => {
                link.forward.iter_mut().for_each(|it| it.stored = it.stored.max(next_seq));
            }
            ToAgent::GoAhead { id } if is_ours(&id) => {
                link.forward.iter_mut().for_each(|it| it.has_go_ahead = true);
            }
            ToAgent::KillCommand { id, force } if is_ours(&id) => {
                agent.oversight.kill_asked(force, self.awake);
                self.signal(if force { Signal::ForceKill } else { Signal::Kill });
            }
            ToAgent::CommandClosed { id } if is_ours(&id) => {
                link.forward = None;
                self.signal(Signal::Closed);
            }
            ToAgent::QueryJob { id } => {
                let running = is_ours(&id) && self.is_busy();
                self.outbox.push(Out::Message(FromAgent::JobStatus { id, running }));
            }
            _ => {}
        }
    }

    fn accept(&mut self, id: CommandId, request: Request, branch: Option<Branch>) -> FromAgent {
        let refusal = |cause, message: &str| Failure {
            cause,
            message: message.to_owned(),
            hint: None,
            lines: Vec::new(),
        };
        let is_allowed =
            branch.as_ref().is_some_and(|it| is_among(it, &self.settings.try_branches));
        if self.job.as_ref().is_some_and(|job| job.id == id) || self.retired.contains(&id) {
            return FromAgent::CommandAck { id };
        } else if self.is_busy() {
            return FromAgent::CommandRefused {
                id,
                failure: refusal(Cause::Busy, "a job is still running"),
            };
        } else if is_allowed != (request.command == CommandKind::Try) {
            return FromAgent::CommandRefused {
                id,
                failure: refusal(Cause::NotAllowed, "this host does not allow that trial"),
            };
        } else if self.os.disk != Disk::HasRoom {
            return FromAgent::CommandRefused {
                id,
                failure: refusal(Cause::DiskFull, "the disk is full"),
            };
        }
        self.retire();
        let Some(Agent { link: Some(link), oversight, has_asked_for_health, .. }) = &mut self.agent
        else {
            return FromAgent::Unknown;
        };
        let mut job = Job::new(id.clone(), request, link.may_adopt, &self.os, self.awake);
        (job.branch, *has_asked_for_health) = (branch, false);
        self.runner = Runner::start(&job, &self.os, &self.settings, self.awake);
        *oversight = Oversight::new(self.settings.grace, self.awake);
        oversight.launched(Launch::Started, self.awake);
        (link.forward, self.job) = (Some(Forward::default()), Some(job));
        FromAgent::CommandAck { id }
    }

    /// One turn of the agent's loop.
    pub(super) fn attend(&mut self) {
        self.oversee();
        self.measure();
        let has_restarted = self.has_restarted();
        self.forward(has_restarted);
        self.tell_runner(has_restarted);
        self.report_changes();
        if self.job.as_ref().is_some_and(|it| it.result.is_some() && it.signals.has(Signal::Closed))
        {
            self.retire();
        }
        let needs_care = self.runner.as_ref().is_none_or(|it| it.is_stopped);
        let pause = if needs_care { Duration::from_secs(1) } else { HEARTBEAT_EVERY };
        let due = self.is_busy().then_some(self.awake + pause);
        if let Some(agent) = &mut self.agent {
            let check = Some(agent.tally.due()).filter(|_| !agent.tally.has_answered());
            agent.due = due.into_iter().chain(check).min();
        }
        if !has_restarted {
            self.end_agent();
        }
    }

    fn has_restarted(&self) -> bool {
        let last = self.job.as_ref().and_then(|job| job.activations.last());
        let started_at = self.agent.as_ref().map(|it| it.started_at);
        last.is_none_or(|&(_, (boot, at))| boot != self.os.boot || started_at > Some(at))
    }

    fn oversee(&mut self) {
        let (Some(agent), Some(job)) = (&mut self.agent, &mut self.job) else { return };
        if job.result.is_some() {
            return;
        }
        let now = JobNow {
            has_runner: self.runner.is_some(),
            showed_life: self.runner.as_ref().is_some_and(|it| !it.is_stopped),
            has_exited: self.runner.is_none(),
            has_events: !job.events.is_empty(),
            is_switching: job.switch.is_some(),
            is_activating: job.is_activating(),
            is_closed: job.signals.has(Signal::Closed),
            age: (job.received.0 == self.os.boot).then(|| self.awake - job.received.1),
        };
        match agent.oversight.look(&now, self.awake) {
            Some(Duty::Launch) => {
                let can_launch = self.os.disk != Disk::Hogged;
                agent.oversight.launched(
                    if can_launch { Launch::Started } else { Launch::NoRoom },
                    self.awake,
                );
                self.runner =
                    Runner::start(job, &self.os, &self.settings, self.awake).filter(|_| can_launch);
            }
            Some(Duty::EndJob) => self.runner = None,
            Some(Duty::ReplaceRunner) => self.crash_runner(),
            Some(Duty::EndActivation) => job.kill_keepers(),
            Some(Duty::RecordLoss) => {
                let result = JobResult {
                    exit_code: 1,
                    ending: if agent.oversight.is_to_be_killed() {
                        Ending::Killed
                    } else {
                        Ending::Interrupted
                    },
                    activation: if now.is_switching {
                        Activation::Failed
                    } else {
                        Activation::NotAttempted
                    },
                    ..JobResult::default()
                };
                job.append(
                    JobEvent::Result { result: Box::new(result) },
                    self.now,
                    (self.os.boot, self.awake),
                );
            }
            None => {}
        }
    }

    fn forward(&mut self, restarted: bool) {
        let is_measuring = |it: &Agent| it.has_asked_for_health && !it.tally.has_answered();
        let is_due = |result: &&JobResult| {
            result.ending == Ending::Killed || !self.agent.as_ref().is_some_and(is_measuring)
        };
        let result = self.job.as_ref().and_then(|job| job.result.as_ref());
        let report = result.filter(is_due).map(|_| self.report());
        let Some(link) = self.agent.as_mut().and_then(|it| it.link.as_mut()) else { return };
        let (Some(forward), Some(job)) = (&mut link.forward, &self.job) else { return };
        let id = || job.id.clone();
        if let Some(events) = job.events.get(forward.sent as usize..).filter(|it| !it.is_empty()) {
            forward.sent = job.events.len() as u64;
            self.outbox
                .push(Out::Message(FromAgent::JobEvents { id: id(), events: events.to_vec() }));
        }
        if let (Some(result), Some(report), false) = (&job.result, report, forward.completed) {
            (forward.completed, link.report) = (true, Some(report.clone()));
            let complete = CommandComplete { id: id(), result: result.clone(), report, restarted };
            self.outbox.push(Out::Message(FromAgent::CommandComplete(Box::new(complete))));
        }
    }

    fn tell_runner(&mut self, has_restarted: bool) {
        let is_in_contact = self.is_in_contact;
        let (Some(agent), Some(job)) = (&mut self.agent, &mut self.job) else { return };
        let link = agent.link.as_ref().filter(|it| it.is_registered);
        if job.result.is_some() || (link.is_none() && !agent.is_someone_else) {
            return;
        }
        let is_cleared = |link: &Link| {
            let said = link.forward.as_ref().zip(job.ready);
            said.is_some_and(|(it, ready)| {
                it.has_go_ahead || (link.implies_go_ahead && ready < it.stored)
            })
        };
        let registration = Registration {
            has_activated: !job.activations.is_empty(),
            has_restarted,
            is_same_host: !agent.is_someone_else,
            has_go_ahead: link.is_some_and(is_cleared),
        };
        if registration.has_go_ahead {
            job.deeds.cleared_at.get_or_insert(self.now);
        }
        let hears_pongs =
            is_in_contact && link.is_some() && job.ready.is_some() && !registration.has_activated;
        let mut signal = registration.signal();
        if signal == Some(Signal::Confirmed) {
            let latest = agent.tally.latest();
            if latest.state != CheckState::Passing && agent.tally.has_answered() {
                agent.tally.ask(self.awake);
            }
            match self.os.disk {
                Disk::Hogged => signal = None,
                _ => job.checks = vec![latest],
            }
        }
        let signals = signal.into_iter().chain(hears_pongs.then_some(Signal::Contact));
        signals.for_each(|signal| self.signal(signal));
    }

    fn report_changes(&mut self) {
        let (report, is_busy) = (self.report(), self.is_busy());
        // A real agent looks every few seconds, which is seldom in the middle of a job. Only a
        // change of health is sent at once.
        let is_known = |told: &HostReport| {
            if is_busy { told.health == report.health } else { *told == report }
        };
        let link = self.agent.as_mut().and_then(|it| it.link.as_mut());
        if let Some(link) = link.filter(|it| !it.report.as_ref().is_some_and(is_known)) {
            link.report = Some(report.clone());
            let heartbeat = Heartbeat { report: Some(Box::new(report)), vitals: None };
            self.outbox.push(Out::Message(FromAgent::Heartbeat(heartbeat)));
        }
    }

    /// An empty file needs no room.
    fn signal(&mut self, signal: Signal) {
        self.job.iter_mut().for_each(|job| job.signals = job.signals.with(signal));
    }
}
