//! Stands in for the dashboard's engine, its store and its hosts.

use std::{cell::Cell, collections::BTreeMap, time::Duration};

use nixfleet_core::{
    command::{
        request::{CommandKind, Request},
        state::{Code, State},
    },
    host::{identity::AgentIdentity, report::HostReport},
    model::{
        names::{CommandId, CommitId, HostName, RolloutId, Tag},
        time::Moment,
    },
    rollout::*,
};

use crate::fixtures::*;

/// The host with this name is the dashboard's own.
pub const OWN: &str = "dash";

pub struct Machine {
    pub online: bool,
    pub report: HostReport,
    pub identity: AgentIdentity,
    pub blamed: Option<CommitId>,
    pub job: Option<Job>,
    /// Busy with a command that a person asked for.
    pub occupied: bool,
}

#[derive(Clone)]
pub struct Job {
    pub id: CommandId,
    pub rollout: RolloutId,
    pub request: Request,
    pub timed_out: bool,
    /// The newest rollout at the time.
    pub newest: RolloutId,
}

#[derive(Default)]
pub struct Machines {
    pub by_name: BTreeMap<HostName, Machine>,
    pub look_ups: Cell<usize>,
}

impl Fleet for Machines {
    fn host(&self, name: &HostName) -> Option<HostState<'_>> {
        self.look_ups.set(self.look_ups.get() + 1);
        self.by_name.get(name).map(|it| HostState {
            online: it.online,
            busy: it.occupied || it.job.is_some(),
            report: &it.report,
            identity: &it.identity,
            blamed: it.blamed.as_ref(),
        })
    }
}

pub struct World {
    pub now: Moment,
    pub rollouts: Rollouts,
    pub fleet: Machines,
    pub follows: Vec<Follow>,
    pub stored: BTreeMap<RolloutId, (Header, BTreeMap<HostName, Member>)>,
    pub rows_written: usize,
    /// Every command that was started, oldest first.
    pub ran: Vec<(HostName, Job)>,
    pub halts: usize,
    /// How many rollouts there have been. Each is known by its number, from 1.
    pub started: usize,
    commands: usize,
}

pub fn name(host: &str) -> HostName {
    host.parse().unwrap()
}

pub fn rollout_id(number: usize) -> RolloutId {
    id(number)
}

impl World {
    /// Hosts that are online and at commit 1, long after the dashboard started.
    pub fn of(hosts: &str) -> Self {
        Self::following(hosts, Vec::new())
    }

    /// Every host has every tag. It is noon on a Monday, in UTC.
    pub fn following(hosts: &str, follows: Vec<Follow>) -> Self {
        let now = moment("2026-01-05T12:00:00Z");
        let machine = || Machine {
            online: true,
            report: report(1, 1),
            identity: agent(1),
            blamed: None,
            job: None,
            occupied: false,
        };
        let by_name = hosts.split(' ').map(|host| (name(host), machine())).collect();
        let mut world = Self {
            now,
            rollouts: Rollouts::new(Some(name(OWN)), follows.clone(), now.minus(RECONNECT_GRACE)),
            fleet: Machines { by_name, ..Machines::default() },
            follows,
            stored: BTreeMap::new(),
            rows_written: 0,
            ran: Vec::new(),
            halts: 0,
            started: 0,
            commands: 0,
        };
        world.wait(Duration::ZERO);
        world
    }

    pub fn start(&mut self, number: u8, plan: Plan) {
        self.try_start(commit(number), plan, None).unwrap();
        self.settle();
    }

    pub fn try_start(
        &mut self,
        commit: CommitId,
        plan: Plan,
        followed: Option<Tag>,
    ) -> Result<(), Refusal> {
        let hosts = self.fleet.by_name.keys().cloned().collect();
        self.start_on(hosts, commit, plan, followed)
    }

    pub fn start_on(
        &mut self,
        hosts: Vec<HostName>,
        commit: CommitId,
        plan: Plan,
        followed: Option<Tag>,
    ) -> Result<(), Refusal> {
        let (id, requested_by) = (id(self.started + 1), "ada".to_owned());
        let start = Start { id, commit, plan, requested_by, followed, hosts };
        self.rollouts.start(start, &self.fleet, self.now)?;
        self.started += 1;
        Ok(())
    }

    pub fn push(&mut self, number: u8) {
        self.rollouts.target_moved(&commit(number), self.now);
        self.settle();
    }

    /// Acts on the newest rollout.
    pub fn act(&mut self, action: RolloutAction) {
        self.act_on(self.started, action).unwrap();
    }

    pub fn act_on(&mut self, rollout: usize, action: RolloutAction) -> Result<(), Refusal> {
        let id = id(rollout);
        if self.rollouts.get(&id).is_none() {
            self.load(&id);
        }
        let outcome = self.rollouts.act(&id, action, "bob", &self.fleet, self.now);
        self.settle();
        outcome
    }

    pub fn machine(&mut self, host: &str) -> &mut Machine {
        self.fleet.by_name.get_mut(host).unwrap()
    }

    pub fn change(&mut self, host: &str, change: impl FnOnce(&mut Machine)) {
        change(self.machine(host));
        self.notice(host);
    }

    pub fn set_online(&mut self, hosts: &str, online: bool) {
        hosts.split(' ').for_each(|host| self.change(host, |it| it.online = online));
    }

    pub fn remove(&mut self, host: &str) {
        self.fleet.by_name.remove(host);
        self.notice(host);
    }

    /// The commands of these hosts succeed, in this order.
    pub fn pass(&mut self, hosts: &str) {
        hosts.split(' ').for_each(|host| self.finish(host, State::Success, Code::GoalAchieved));
    }

    pub fn fail(&mut self, host: &str) {
        self.finish(host, State::Failed, Code::ExitNonzero);
    }

    /// Gives the host's command this state, and the host what such a command leaves behind.
    pub fn finish(&mut self, host: &str, state: State, code: Code) {
        let machine = self.machine(host);
        let job = machine.job.take().unwrap_or_else(|| panic!("{host} has no command"));
        if state.needs_person() {
            machine.job = Some(Job { timed_out: true, ..job.clone() });
        } else if let Some(commit) = &job.request.commit {
            let number = u8::from_str_radix(&commit.as_str()[..2], 16).unwrap();
            let (before, new) = (machine.report.clone(), report(number, number));
            machine.report = match (state, code) {
                (_, Code::RebootRequired) => HostReport {
                    running_system: before.running_system,
                    boot_id: before.boot_id,
                    ..new
                },
                (State::Success | State::Partial, _) => {
                    HostReport { boot_id: before.boot_id, ..new }
                }
                _ => HostReport { commit: new.commit, evaluation: new.evaluation, ..before },
            };
        } else if job.request.command == CommandKind::Rollback && state == State::Success {
            machine.report.running_system = job.request.system.clone();
            machine.report.boot_system = job.request.system.clone();
        }
        let outcome = Outcome { id: &job.id, state, code, message: code.as_str() };
        self.rollouts.command_changed(&job.rollout, &name(host), outcome, &self.fleet, self.now);
        self.notice(host);
    }

    /// Lets time pass, stopping at each deadline.
    pub fn wait(&mut self, span: Duration) {
        let end = self.now + span;
        for _ in 0..1000 {
            let Some(deadline) = self.rollouts.deadline().filter(|&it| it <= end) else {
                self.now = end;
                return;
            };
            self.now = self.now.max(deadline);
            self.rollouts.tick(&self.fleet, self.now);
            self.settle();
        }
        panic!("a deadline keeps coming due");
    }

    /// Only what was stored survives, and every host has to connect again.
    pub fn restart(&mut self, downtime: Duration) {
        self.now = self.now + downtime;
        self.fleet.by_name.values_mut().for_each(|it| it.online = false);
        self.rollouts = Rollouts::new(Some(name(OWN)), self.follows.clone(), self.now);
        let live = self.stored.iter().filter(|(_, (header, _))| header.is_live());
        live.map(|(id, _)| id.clone()).collect::<Vec<_>>().iter().for_each(|id| self.load(id));
        self.rollouts.shift(downtime);
        self.settle();
    }

    pub fn header(&self) -> &Header {
        &self.stored[&rollout_id(self.started)].0
    }

    pub fn member(&self, host: &str) -> &Member {
        &self.stored[&rollout_id(self.started)].1[host]
    }

    /// The newest rollout as stored, such as `running: a=passed b=switching`.
    pub fn picture(&self) -> String {
        self.picture_of(self.started)
    }

    pub fn picture_of(&self, rollout: usize) -> String {
        let (header, members) = &self.stored[&rollout_id(rollout)];
        let members: Vec<_> =
            members.values().map(|it| format!("{}={}", it.host, it.state)).collect();
        format!("{}: {}", header.state, members.join(" "))
    }

    /// The hosts that are running a rollout's command.
    pub fn busy(&self) -> String {
        let busy = self.fleet.by_name.iter().filter(|(_, it)| it.job.is_some());
        busy.map(|(host, _)| host.as_str()).collect::<Vec<_>>().join(" ")
    }

    pub fn requests_to(&self, host: &str) -> Vec<&Request> {
        self.ran.iter().filter(|(it, _)| it.as_str() == host).map(|(_, job)| &job.request).collect()
    }

    pub fn settle(&mut self) {
        while let Some(Changes { headers, members, effects }) = self.rollouts.take() {
            self.rows_written += headers.len() + members.len();
            for header in headers {
                let (old, members) = self.stored.remove(&header.id).unzip();
                assert!(old.is_none_or(|old| old.revision < header.revision));
                self.stored.insert(header.id.clone(), (header, members.unwrap_or_default()));
            }
            for (id, member) in members {
                self.stored.get_mut(&id).unwrap().1.insert(member.host.clone(), member);
            }
            effects.into_iter().for_each(|effect| self.carry_out(effect));
        }
    }

    fn carry_out(&mut self, effect: Effect) {
        match effect {
            Effect::Run { rollout, host, request, .. } => {
                self.commands += 1;
                let newest = id(self.started);
                let job = Job { id: id(self.commands), rollout, request, timed_out: false, newest };
                let machine = self.machine(host.as_str());
                let (state, code) = if !machine.online {
                    (State::Blocked, Code::HostOffline)
                } else if machine.occupied || machine.job.is_some() {
                    (State::Blocked, Code::CommandPending)
                } else {
                    machine.job = Some(job.clone());
                    self.ran.push((host.clone(), job.clone()));
                    (State::Queued, Code::Queued)
                };
                let outcome = Outcome { id: &job.id, state, code, message: code.as_str() };
                self.rollouts.command_changed(&job.rollout, &host, outcome, &self.fleet, self.now);
            }
            Effect::Follow { tag, commit, plan } => {
                let follow = self.follows.iter_mut().find(|it| it.tag == tag).unwrap();
                follow.last = Some(commit.clone());
                let started = self.try_start(commit, plan, Some(tag));
                assert!(matches!(started, Ok(()) | Err(Refusal::NoHosts)));
            }
            Effect::Halted { .. } => self.halts += 1,
            Effect::Log(entry) => assert!(!entry.message.is_empty()),
        }
    }

    fn notice(&mut self, host: &str) {
        self.rollouts.host_changed(&name(host), &self.fleet, self.now);
        self.settle();
    }

    fn load(&mut self, id: &RolloutId) {
        let (header, members) = &self.stored[id];
        let json = serde_json::to_string(&(header, members.values().collect::<Vec<_>>())).unwrap();
        let (header, members) = serde_json::from_str(&json).unwrap();
        self.rollouts.insert(header, members, &self.fleet, self.now);
    }
}
