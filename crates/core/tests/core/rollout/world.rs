//! Stands in for the dashboard's engine, its store and its hosts.

use std::{cell::Cell, collections::BTreeMap, time::Duration};

use nixfleet_core::{
    command::{
        lifecycle::Origin,
        request::{CommandKind, Request},
        state::{Code, State},
    },
    host::{
        freeze::Freeze,
        identity::AgentIdentity,
        outcomes::Outcomes,
        report::{HostReport, TestRun},
        wanted::{Reason, Wanted},
    },
    model::{
        branches::{Branches, Commit},
        names::{CommandId, CommitId, FreezeId, HostName, RolloutId, Tag},
        selection::Choice,
        time::Moment,
    },
    publication::manifest::Manifest,
    rollout::*,
};

use crate::fixtures::*;

/// The host with this name is the dashboard's own.
pub const OWN: &str = "dash";

/// What each of a person's decisions takes, so that no two are made at one time.
const MOMENT: Duration = Duration::from_millis(1);

pub struct Machine {
    pub online: bool,
    pub report: HostReport,
    pub identity: AgentIdentity,
    pub blamed: Option<CommitId>,
    pub job: Option<Job>,
    /// Busy with a command that a person asked for.
    pub occupied: bool,
    pub tags: Vec<Tag>,
    pub outcomes: Outcomes,
    pub wanted: Option<Wanted>,
    pub decisions: u32,
    /// Every commit gives it the system that it runs.
    pub never_changes: bool,
    pub allows_reboot: bool,
    /// Each switch leaves it in need of a reboot.
    pub gets_a_kernel: bool,
    pub boots_its_old_kernel: bool,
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
        self.by_name.get_key_value(name).map(|(name, it)| HostState {
            name,
            tags: &it.tags,
            online: it.online,
            busy: it.occupied || it.job.is_some(),
            switching: it
                .job
                .as_ref()
                .map(|it| it.request.command)
                .is_some_and(CommandKind::disrupts),
            allows_reboot: it.allows_reboot,
            has_twin: false,
            report: &it.report,
            identity: &it.identity,
            outcomes: &it.outcomes,
            blamed: it.blamed.as_ref(),
            wanted: it.wanted.as_ref(),
            decisions: it.decisions,
            setback: None,
        })
    }

    fn names(&self) -> Vec<HostName> {
        self.by_name.keys().cloned().collect()
    }
}

pub struct World {
    pub now: Moment,
    pub rollouts: Rollouts,
    pub fleet: Machines,
    policy: Policy,
    /// The branch, oldest first.
    pushed: Vec<u8>,
    manifests: Vec<Manifest>,
    records: BTreeMap<Tag, FollowRecord>,
    pub stored: BTreeMap<RolloutId, (Header, BTreeMap<HostName, Member>)>,
    pub rows_written: usize,
    /// Every command that was started, oldest first.
    pub ran: Vec<(HostName, Job)>,
    pub halts: usize,
    pub completions: usize,
    pub approvals_wanted: usize,
    /// How many rollouts there have been. Each is known by its number, from 1.
    pub started: usize,
    commands: usize,
}

pub fn name(host: &str) -> HostName {
    host.parse().unwrap()
}

pub fn tag(tag: &str) -> Tag {
    tag.parse().unwrap()
}

pub fn rollout_id(number: usize) -> RolloutId {
    id(number)
}

impl Machine {
    pub fn new(tags: &str) -> Self {
        Self {
            online: true,
            report: report(1, 1),
            identity: agent(1),
            blamed: None,
            job: None,
            occupied: false,
            tags: tags.split(':').map(tag).collect(),
            outcomes: Outcomes::default(),
            wanted: None,
            decisions: 0,
            never_changes: false,
            allows_reboot: true,
            gets_a_kernel: false,
            boots_its_old_kernel: false,
        }
    }
}

impl World {
    /// Hosts that are online and at commit 1, long after the dashboard started.
    pub fn of(hosts: &str) -> Self {
        Self::following(hosts, Vec::new())
    }

    pub fn following(hosts: &str, follows: Vec<Follow>) -> Self {
        Self::under(hosts, Policy { follows, ..Policy::default() })
    }

    /// A host is written `name:tag:tag`, and has the tag `prod` if it names none. It is noon on a
    /// Monday, in UTC, and nothing has been pushed.
    pub fn under(hosts: &str, policy: Policy) -> Self {
        let (now, policy) = (
            moment("2026-01-05T12:00:00Z"),
            Policy { own_hosts: [vec![name(OWN)], policy.own_hosts].concat(), ..policy },
        );
        let machine = |host: &str| {
            let (host, tags) = host.split_once(':').unwrap_or((host, "prod"));
            (name(host), Machine::new(tags))
        };
        let by_name = hosts.split(' ').map(machine).collect();
        let mut world = Self {
            now,
            rollouts: Rollouts::new(policy.clone(), now.minus(RECONNECT_GRACE)),
            fleet: Machines { by_name, ..Machines::default() },
            policy,
            pushed: Vec::new(),
            manifests: Vec::new(),
            records: BTreeMap::new(),
            stored: BTreeMap::new(),
            rows_written: 0,
            ran: Vec::new(),
            halts: 0,
            completions: 0,
            approvals_wanted: 0,
            started: 0,
            commands: 0,
        };
        world.wait(Duration::ZERO);
        world
    }

    pub fn start(&mut self, number: u8, plan: Plan) {
        self.try_start(commit(number), plan).unwrap();
        self.settle();
    }

    pub fn try_start(&mut self, commit: CommitId, plan: Plan) -> Result<(), Refusal> {
        self.start_on(self.fleet.names(), commit, plan)
    }

    pub fn start_on(
        &mut self,
        hosts: Vec<HostName>,
        commit: CommitId,
        plan: Plan,
    ) -> Result<(), Refusal> {
        self.begin(Start { hosts, ..self.order(commit, plan) })
    }

    /// For every host.
    pub fn order(&self, commit: CommitId, plan: Plan) -> Start {
        Start {
            id: id(self.started + 1),
            commit,
            plan,
            on_failure: OnFailure::Halt,
            reboot: Reboots::Never,
            requested_by: "ada".to_owned(),
            hosts: self.fleet.names(),
            scope: String::new(),
        }
    }

    pub fn begin(&mut self, start: Start) -> Result<(), Refusal> {
        self.now = self.now + MOMENT;
        self.rollouts.start(start, &self.fleet, self.now)?;
        self.started += 1;
        Ok(())
    }

    /// A commit that is on the branch already becomes its tip by force.
    pub fn push(&mut self, number: u8) {
        self.now = self.now + MOMENT;
        self.pushed.retain(|&it| it != number);
        self.pushed.push(number);
        self.show_branch();
        self.settle();
    }

    /// Each commit's parent is the one with the next lower number.
    fn show_branch(&mut self) {
        let (Some(&tip), Some(&newest)) = (self.pushed.last(), self.pushed.iter().max()) else {
            return;
        };
        let commit_of = |number| Commit {
            id: commit(number),
            parents: (number > 1).then(|| commit(number - 1)).into_iter().collect(),
            subject: format!("change {number}"),
            author: "ada".to_owned(),
            committed_at: self.now,
        };
        let main = || "main".parse().unwrap();
        let commits = (1..=newest).rev().map(commit_of).collect();
        self.rollouts.branches_changed(Branches::new(
            main(),
            [(main(), commit(tip))].into(),
            commits,
        ));
    }

    /// Each has its name for its attribute.
    pub fn take_manifests(&mut self, hosts: &str) {
        for host in hosts.split(' ') {
            self.change(host, |it| it.report = on_manifests(it.report.clone(), host));
        }
    }

    /// `gives` is as for [`manifest`].
    pub fn publish(&mut self, number: u8, gives: &str) {
        self.now = self.now + MOMENT;
        self.manifests.push(manifest(number, gives));
        self.rollouts.publications_changed(publications(self.manifests.clone()));
        self.settle();
    }

    pub fn approve(&mut self, followed: &str, number: u8) -> Result<(), Refusal> {
        self.now = self.now + MOMENT;
        let outcome = self.rollouts.approve(&tag(followed), &commit(number), &self.fleet, self.now);
        self.settle();
        outcome
    }

    pub fn follow(&self, followed: &str) -> &FollowView {
        self.rollouts.follows().iter().find(|it| it.tag == tag(followed)).unwrap()
    }

    pub fn freeze(&mut self, hosts: &str, lasts: Option<Duration>) -> FreezeId {
        self.now = self.now + MOMENT;
        self.commands += 1;
        self.rollouts.freeze(Freeze {
            id: id(self.commands),
            choice: Choice::of_hosts(hosts.split(' ').map(str::to_owned).collect()),
            scope: hosts.to_owned(),
            reason: "an incident".to_owned(),
            by: "bob".to_owned(),
            created_at: self.now,
            until: lasts.map(|it| self.now + it),
            after_rollback: false,
        });
        self.settle();
        id(self.commands)
    }

    pub fn thaw(&mut self, freeze: &FreezeId) {
        self.rollouts.thaw(freeze).unwrap();
        self.settle();
    }

    /// A person switches one host, and that succeeds at once.
    pub fn switch_alone(&mut self, host: &str, number: u8) {
        let wanted = Wanted::new(Reason::Command, "bob", self.now, Some(commit(number)));
        self.change(host, |it| {
            (it.report, it.wanted) = (report(number, number), Some(wanted));
            it.decisions += 1;
        });
    }

    pub fn roll_back_alone(&mut self, host: &str, number: u8) {
        let (now, back) = (self.now, report(number, number));
        self.change(host, |it| {
            it.outcomes.learn_of_rollback(
                it.report.whole_system().unwrap(),
                it.report.running_commit().cloned(),
            );
            it.wanted =
                Some(Wanted::rollback(&name(host), Some(&system(number)), &back, "bob", now));
            it.report = back;
            it.decisions += 1;
        });
    }

    /// By its tests, which is one of the ways.
    pub fn set_sick(&mut self, host: &str, is_sick: bool) {
        let finished_at = self.now;
        self.change(host, |it| {
            let (system, results) = (it.report.running_system.clone(), scripts(&[is_sick.into()]));
            it.report.tests = Some(TestRun { system, finished_at, results });
        });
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
            let (before, mut new) = (machine.report.clone(), report(number, number));
            (new.source, new.attribute, new.branch) =
                (before.source, before.attribute.clone(), before.branch.clone());
            new.reboot_needed = machine.gets_a_kernel;
            if machine.never_changes {
                new.evaluation.iter_mut().for_each(|it| it.system = before.running_system.clone());
                (new.running_system, new.boot_system) =
                    (before.running_system.clone(), before.boot_system.clone());
            }
            machine.report = match (state, code) {
                _ if !job.request.command.activates() => HostReport {
                    running_commit: before.running_commit().cloned(),
                    commit: new.commit,
                    evaluation: new.evaluation,
                    ..before
                },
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
        } else if job.request.command == CommandKind::Reboot && state == State::Success {
            machine.report.running_system.clone_from(&machine.report.boot_system);
            machine.report.reboot_needed = machine.boots_its_old_kernel;
        } else if job.request.command == CommandKind::Rollback && state == State::Success {
            machine.report.running_commit = None;
            machine.report.running_system = job.request.system.clone();
            machine.report.boot_system = job.request.system.clone();
        }
        let outcome =
            Outcome { id: &job.id, state, code, message: code.as_str(), is_excused: false };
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
            self.settle();
        }
        panic!("a deadline keeps coming due");
    }

    /// Only what was stored survives, and every host has to connect again.
    pub fn restart(&mut self, downtime: Duration) {
        self.now = self.now + downtime;
        self.fleet.by_name.values_mut().for_each(|it| it.online = false);
        let freezes = self.rollouts.freezes().clone();
        self.rollouts = Rollouts::new(self.policy.clone(), self.now);
        self.rollouts.publications_changed(publications(self.manifests.clone()));
        freezes.all().for_each(|it| self.rollouts.freeze(it.clone()));
        self.records.iter().for_each(|(tag, it)| self.rollouts.remember(tag.clone(), it.clone()));
        let live = self.stored.iter().filter(|(_, (it, _))| it.is_live() || it.followed.is_some());
        live.map(|(id, _)| id.clone()).collect::<Vec<_>>().iter().for_each(|id| self.load(id));
        self.rollouts.shift(downtime);
        self.settle();
        self.show_branch();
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

    pub fn take(&mut self) -> Option<Changes> {
        self.rollouts.take(&self.fleet, self.now, &mut || {
            self.started += 1;
            id(self.started)
        })
    }

    pub fn settle(&mut self) {
        while let Some(Changes { headers, members, effects, .. }) = self.take() {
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
            Effect::Run { host, request, origin: Origin::Rollout(wanted), .. } => {
                let rollout = wanted.rollout.clone().unwrap();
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
                    if job.request.command.activates() {
                        machine.wanted = Some(*wanted);
                    }
                    self.ran.push((host.clone(), job.clone()));
                    (State::Queued, Code::Queued)
                };
                let outcome =
                    Outcome { id: &job.id, state, code, message: code.as_str(), is_excused: false };
                self.rollouts.command_changed(&job.rollout, &host, outcome, &self.fleet, self.now);
                self.rollouts.host_changed(&host, &self.fleet, self.now);
            }
            Effect::Run { .. } => panic!("no host is on a trial"),
            Effect::Settle { host, wanted } => self.machine(host.as_str()).wanted = Some(*wanted),
            Effect::Remember { tag, record } => drop(self.records.insert(tag, record)),
            Effect::Completed(_) => self.completions += 1,
            Effect::ApprovalWanted { .. } => self.approvals_wanted += 1,
            Effect::Followed { .. } | Effect::Thawed(_) => {}
            Effect::Halted { .. } => self.halts += 1,
            Effect::Log(entry) => assert!(!entry.message.is_empty()),
        }
    }

    pub fn notice(&mut self, host: &str) {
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
