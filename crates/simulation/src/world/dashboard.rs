//! The dashboard's machines, joined as its engine joins them. Its disk is never behind its memory.

use std::{collections::BTreeMap, time::Duration};

use nixfleet_core::{
    command::{
        lifecycle::{
            Backing, Command, Completion, Decision, Event, Host, Limits, Order, Reaction, Timeouts,
            Wishes,
        },
        log::LogEntry,
        request::{CommandKind, Request},
    },
    host::{facts::HostFacts, status::Target},
    model::{
        names::{CommandId, CommitId, HostName, RolloutId},
        time::Moment,
    },
    rollout::{self, Header, HostState, Member, Outcome, Plan, RolloutAction, Rollouts, Start},
};
use nixfleet_protocol::agent::{FromAgent, GO_AHEAD, Register, ToAgent};

const TIMEOUTS: Timeouts = Timeouts {
    run: Limits { warn: Duration::from_secs(120), hard: Duration::from_secs(300) },
    reconnect: Limits { warn: Duration::from_secs(30), hard: Duration::from_secs(90) },
};

#[derive(Default)]
pub struct Hosts(BTreeMap<HostName, Host>);

/// What the dashboard has done since the world last asked.
#[derive(Default)]
pub struct Output {
    pub messages: Vec<(HostName, ToAgent)>,
    pub ended: Vec<Command>,
    pub log: Vec<LogEntry>,
}

pub struct Dashboard {
    pub target: Target,
    pub output: Output,
    hosts: Hosts,
    rollouts: Rollouts,
    stored_rollouts: BTreeMap<RolloutId, (Header, BTreeMap<HostName, Member>)>,
    ids: u64,
}

impl Dashboard {
    pub fn new(now: Moment) -> Self {
        Self {
            target: Target::Unknown,
            output: Output::default(),
            hosts: Hosts::default(),
            rollouts: Rollouts::new(None, Vec::new(), now),
            stored_rollouts: BTreeMap::new(),
            ids: 0,
        }
    }

    pub fn host(&self, name: &HostName) -> Option<&Host> {
        self.hosts.0.get(name)
    }

    pub fn rollout(&self, id: &RolloutId) -> Option<&Header> {
        self.stored_rollouts.get(id).map(|(header, _)| header)
    }

    pub fn deadline(&self) -> Option<Moment> {
        self.hosts.0.values().filter_map(Host::deadline).chain(self.rollouts.deadline()).min()
    }

    pub fn tick(&mut self, now: Moment) {
        let is_due = |host: &&Host| host.deadline().is_some_and(|at| at <= now);
        let due: Vec<_> = self.hosts.0.values().filter(is_due).map(|it| it.name.clone()).collect();
        due.iter().for_each(|name| self.tell(name, Event::Tick, now));
        self.rollouts.tick(&self.hosts, now);
        self.drive_rollouts(now);
    }

    pub fn hear(&mut self, name: &HostName, message: FromAgent, now: Moment) {
        let event = match message {
            FromAgent::Register(register) => return self.register(name, *register, now),
            FromAgent::Heartbeat(beat) => beat.report.map(Event::Reported),
            FromAgent::CommandAck { id } => Some(Event::Acknowledged(id)),
            FromAgent::CommandRefused { id, failure } => Some(Event::Refused(id, failure)),
            FromAgent::JobEvents { id, events } => Some(Event::Job(id, events)),
            FromAgent::CommandComplete(it) => {
                let (id, result, report, restarted) = (it.id, it.result, it.report, it.restarted);
                Some(Event::Completed(Box::new(Completion { id, result, report, restarted })))
            }
            FromAgent::JobStatus { .. } | FromAgent::Unknown => None,
        };
        let Some(event) = event else { return };
        self.reconsider(name, Some(&event), now);
        self.tell(name, event, now);
        self.drive_rollouts(now);
    }

    pub fn disconnected(&mut self, name: &HostName, now: Moment) {
        if self.host(name).is_some_and(Host::online) {
            self.tell(name, Event::Disconnected, now);
            self.drive_rollouts(now);
        }
    }

    /// It comes back from what it had stored, through the same JSON.
    pub fn restart(&mut self, downtime: Duration, now: Moment) {
        for host in self.hosts.0.values_mut() {
            let stored = serde_json::to_string(&(&*host, host.active())).expect("it can be stored");
            let (loaded, active): (Host, _) =
                serde_json::from_str(&stored).expect("it can be read");
            *host = loaded.loaded(active, false);
        }
        self.rollouts = Rollouts::new(None, Vec::new(), now);
        for (header, members) in self.stored_rollouts.values().filter(|(it, _)| it.is_live()) {
            let members = members.values().cloned().collect();
            self.rollouts.insert(header.clone(), members, &self.hosts, now);
        }
        self.rollouts.shift(downtime);
        for name in Vec::from_iter(self.hosts.0.keys().cloned()) {
            self.tell(&name, Event::Resumed { downtime }, now);
        }
        self.drive_rollouts(now);
    }

    pub fn order(&mut self, name: &HostName, request: Request, now: Moment) {
        self.make_command(name, request, None, now);
        self.drive_rollouts(now);
    }

    /// A refusal is an answer like any other.
    pub fn act(&mut self, name: &HostName, id: &CommandId, decision: Decision, now: Moment) {
        self.change(name, now, |host| host.act(id, decision, now).unwrap_or_default());
        self.drive_rollouts(now);
    }

    pub fn start_rollout(&mut self, commit: CommitId, plan: Plan, now: Moment) -> RolloutId {
        let (id, hosts): (RolloutId, _) = (self.new_id(), self.hosts.0.keys().cloned().collect());
        let requested_by = "operator".to_owned();
        let start = Start { id: id.clone(), commit, plan, requested_by, followed: None, hosts };
        self.rollouts.start(start, &self.hosts, now).expect("the plan is sound");
        self.drive_rollouts(now);
        id
    }

    /// Says whether the rollout allowed it.
    pub fn act_on_rollout(&mut self, id: &RolloutId, action: RolloutAction, now: Moment) -> bool {
        if let Some((header, members)) = self.stored_rollouts.get(id) {
            let members = members.values().cloned().collect();
            self.rollouts.insert(header.clone(), members, &self.hosts, now);
        }
        let is_allowed = self.rollouts.act(id, action, "operator", &self.hosts, now).is_ok();
        self.drive_rollouts(now);
        is_allowed
    }

    fn register(&mut self, name: &HostName, register: Register, now: Moment) {
        let facts = HostFacts {
            platform: register.platform,
            service_manager: register.service_manager,
            tags: register.tags,
            commands: CommandKind::ALL.to_vec(),
            reboot_allowed: true,
            awaits_go_ahead: register.capabilities.iter().any(|it| it == GO_AHEAD),
            state_id: register.state_id,
            identity: register.identity,
            report: register.report,
        };
        self.hosts.0.entry(name.clone()).or_insert_with(|| Host::new(name.clone(), facts.clone()));
        // Whatever this sends goes to the link that is being replaced.
        let sent = self.output.messages.len();
        self.reconsider(name, None, now);
        self.output.messages.truncate(sent);
        self.tell(name, Event::Registered { facts: Box::new(facts), jobs: register.jobs }, now);
        self.drive_rollouts(now);
    }

    fn reconsider(&mut self, name: &HostName, event: Option<&Event>, now: Moment) {
        if let Some(job) = self.host(name).and_then(|host| host.undecided(event)) {
            let tip = self.target.commit().cloned();
            let is_claimed = self.rollouts.has_claimed(name, job.asked_at);
            let header = job.rollout.and_then(|id| self.rollout(&id));
            let rollout = header.map_or(Backing::default(), Header::backing);
            self.tell(name, Event::Reconsider(Wishes { tip, rollout, is_claimed }), now);
        }
    }

    fn make_command(
        &mut self,
        name: &HostName,
        request: Request,
        rollout: Option<RolloutId>,
        now: Moment,
    ) {
        let (id, target) = (self.new_id(), self.target.clone());
        let order =
            Order { id, request, requested_by: "operator".to_owned(), rollout, timeouts: TIMEOUTS };
        self.change(name, now, |host| host.request(order, &target, now));
    }

    fn tell(&mut self, name: &HostName, event: Event, now: Moment) {
        self.change(name, now, |host| host.handle(event, now));
    }

    fn change(&mut self, name: &HostName, now: Moment, input: impl FnOnce(&mut Host) -> Reaction) {
        let Some(host) = self.hosts.0.get_mut(name) else { return };
        let before = host.active().map(|it| it.state);
        let Reaction { log, effects, ended, .. } = input(host);
        self.output.log.extend(log);
        self.output.messages.extend(effects.into_iter().map(|it| (name.clone(), it.into())));

        let active = self.hosts.0[name].active().filter(|it| Some(it.state) != before);
        for command in ended.iter().chain(active) {
            let Command { id, state, code, message, rollout: Some(rollout), .. } = command else {
                continue;
            };
            let outcome = Outcome { id, state: *state, code: *code, message };
            self.rollouts.command_changed(rollout, name, outcome, &self.hosts, now);
        }
        self.rollouts.host_changed(name, &self.hosts, now);
        self.output.ended.extend(ended);
    }

    fn drive_rollouts(&mut self, now: Moment) {
        while let Some(changes) = self.rollouts.take() {
            for header in changes.headers {
                let members = self.stored_rollouts.remove(&header.id).map(|(_, it)| it);
                self.stored_rollouts
                    .insert(header.id.clone(), (header, members.unwrap_or_default()));
            }
            for (id, member) in changes.members {
                if let Some((_, members)) = self.stored_rollouts.get_mut(&id) {
                    members.insert(member.host.clone(), member);
                }
            }
            for effect in changes.effects {
                match effect {
                    rollout::Effect::Run { rollout, host, request, .. } => {
                        self.make_command(&host, request, Some(rollout), now);
                    }
                    rollout::Effect::Log(entry) => self.output.log.push(entry),
                    rollout::Effect::Halted { .. } | rollout::Effect::Follow { .. } => {}
                }
            }
        }
    }

    fn new_id<Id: From<[u8; 10]>>(&mut self) -> Id {
        self.ids += 1;
        let mut bytes = [0; 10];
        bytes[..8].copy_from_slice(&self.ids.to_le_bytes());
        bytes.into()
    }
}

impl rollout::Fleet for Hosts {
    fn host(&self, name: &HostName) -> Option<HostState<'_>> {
        let host = self.0.get(name)?;
        Some(HostState {
            online: host.online(),
            busy: host.has_job(),
            report: &host.facts.report,
            identity: &host.facts.identity,
            blamed: host.blamed_commit.as_ref(),
        })
    }
}
