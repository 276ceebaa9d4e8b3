//! Hosts, a dashboard and people, joined on a clock that jumps to the next deadline.
//!
//! A seed is a series of rounds. In each, people ask for things, up to three faults strike each host,
//! and time runs until all is quiet again. An odd seed has four hosts and one `operator`. An even one
//! has a production fleet that follows its branch, and a `team`. In every other one of those, some
//! hosts take their systems from a `publisher`.

mod checks;
mod dashboard;
mod faults;
mod network;
mod operator;
mod publisher;
mod record;
mod repository;
mod tally;
mod team;

pub use faults::Fault;
pub use tally::Tally;

use std::{cell::RefCell, fmt, mem, rc::Rc, time::Duration};

use fastrand::Rng;
use nixfleet_core::{
    command::{
        lifecycle::Command,
        request::CommandKind,
        state::{Code, State},
    },
    host::report::{Platform, Vitals},
    model::{
        names::{CommandId, CommitId, RolloutId},
        store_path::StorePath,
        time::Moment,
    },
    publication::manifest::SourceKind,
    rollout::{Header, Policy},
    switch::guard::Guard,
};
use nixfleet_protocol::agent::{FromAgent, ToAgent};

use crate::{
    host::{Flaw, Host, Out, Recipes, Settings, Truth},
    names::{fold, valid},
};
use checks::Audit;
use dashboard::Dashboard;
use faults::{Happening, Planned};
use network::{Arrival, Wire};
use publisher::Publisher;
use record::Record;
use repository::Repository;

const START_SECONDS: i64 = 1_800_000_000;
const ROUNDS: u32 = 25;
/// In production, every so many rounds have no fault and nobody in the way.
const CALM_EVERY: u32 = 5;
const BETWEEN_VISITS: Duration = Duration::from_secs(60);
/// Far longer than the longest fault and all the deadlines after it.
const LONGEST_ROUND: Duration = Duration::from_secs(3 * 3600);
const REDIAL: Duration = Duration::from_millis(30);

/// Something that must never happen.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Miss {
    pub seed: u64,
    pub round: u32,
    pub what: String,
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "seed {}, round {}: {}", self.seed, self.round, self.what)
    }
}

/// With `is_traced`, it prints all that happens.
pub fn run(seed: u64, is_traced: bool) -> Result<Tally, Miss> {
    let mut world = World::new(seed, is_traced);
    for round in 0..=ROUNDS {
        world.trace(|| format!("round {round}"));
        world.play_round(round).map_err(|what| Miss { seed, round, what })?;
    }
    Ok(world.tally)
}

struct World {
    rng: Rng,
    now: Moment,
    is_traced: bool,
    is_production: bool,
    has_manifests: bool,
    publisher: Publisher,
    repository: Rc<RefCell<Repository>>,
    record: Record,
    systems: u64,
    sites: Vec<Site>,
    dashboard: Dashboard,
    /// Since when the dashboard is down, and until when.
    outage: Option<(Moment, Moment)>,
    /// When the last outage ended.
    back_at: Option<Moment>,
    rollout: Option<RolloutId>,
    tally: Tally,
}

/// A host, and all that surrounds it.
struct Site {
    host: Host,
    wire: Wire,
    planned: Vec<Planned>,
    agenda: Vec<(Moment, Happening)>,
    /// In this round.
    struck: Vec<Fault>,
    /// The last command that a rollout asked this host to switch with.
    of_rollout: Option<(CommandId, RolloutId)>,
    /// The last switch that was ignored, until the branch moves on.
    ignored: Option<CommandId>,
    /// Since when each of these commands is not wanted any more.
    withdrawn: Vec<(CommandId, Moment)>,
    /// Systems that the guard or a rollback has left.
    given_up: Vec<StorePath>,
    /// Nobody waited to see what became of its last update, or an outage undid it.
    was_abandoned: bool,
}

impl Site {
    fn remember(&mut self, ended: &Command) {
        let system = ended.result.as_ref().and_then(|it| it.system.clone());
        match ended.state {
            State::Ignored => {
                self.ignored = Some(ended.id.clone()).filter(|_| ended.request.commit.is_some());
                // Its job may yet redeem any of them.
                self.given_up.clear();
            }
            // An outage proves nothing about the system, either way.
            State::RolledBack if ended.is_excused() => {}
            State::RolledBack if ended.code != Code::Interrupted => self.given_up.extend(system),
            _ => {
                self.given_up.retain(|it| Some(it) != system.as_ref());
                let left =
                    ended.before.running_system.clone().filter(|it| Some(it) != system.as_ref());
                let has_left =
                    ended.request.command == CommandKind::Rollback && ended.state == State::Success;
                self.given_up.extend(left.filter(|_| has_left && !ended.ends_trial));
            }
        }
    }
}

impl World {
    fn new(seed: u64, is_traced: bool) -> Self {
        let now = Moment::from_seconds(START_SECONDS);
        let mut world = Self {
            rng: Rng::with_seed(seed),
            now,
            is_traced,
            is_production: seed.is_multiple_of(2),
            has_manifests: seed.is_multiple_of(4),
            publisher: Publisher::default(),
            repository: Rc::default(),
            record: Record::default(),
            systems: 0,
            sites: Vec::new(),
            dashboard: Dashboard::new(Policy::default(), now),
            outage: None,
            back_at: None,
            rollout: None,
            tally: Tally::default(),
        };
        let mut tags = &[&[][..]; 4][..];
        if world.is_production {
            (world.dashboard, tags) = (Dashboard::new(world.policy(), now), &team::TAGS);
        }
        let first = world.push(true);
        world.sites =
            tags.iter().enumerate().map(|(at, tags)| world.new_site(at, tags, &first)).collect();
        world.start_publishing();
        world
    }

    fn new_site(&mut self, at: usize, tags: &[&str], first: &CommitId) -> Site {
        let platform = Platform::ALL[at % Platform::ALL.len()];
        let repository = Rc::clone(&self.repository);
        let recipes: Recipes = Rc::new(move |commit| repository.borrow().recipe(commit));
        let guard = Guard {
            enable: self.chance(92),
            deadline: Duration::from_secs(self.rng.u64(10..60)),
            on_failed_units: self.chance(50),
            settle: Duration::from_secs(2),
            on_failed_tests: self.chance(50),
            ..Guard::DEFAULT
        };
        let awaits_go_ahead = self.chance(75);
        let takes_manifests = self.has_manifests && self.chance(70);
        let settings = Settings {
            source: if takes_manifests { SourceKind::Manifest } else { SourceKind::Git },
            guard,
            awaits_go_ahead,
            tags: tags.iter().map(|it| valid(it)).collect(),
            try_branches: vec!["try/*".to_owned()],
            ..Settings::new(valid(&format!("{platform}{at}")), platform, recipes)
        };
        Site {
            host: Host::new(settings, std::slice::from_ref(first), self.rng.u64(..), self.now),
            wire: Wire::default(),
            planned: Vec::new(),
            agenda: Vec::new(),
            struck: Vec::new(),
            of_rollout: None,
            ignored: None,
            withdrawn: Vec::new(),
            given_up: Vec::new(),
            was_abandoned: false,
        }
    }

    fn play_round(&mut self, round: u32) -> Result<(), String> {
        if round == 0 {
            // The hosts only enrol.
            self.wait_for_quiet(false, |_| {})?;
        } else if !self.is_production {
            for act in [Self::ask_for_something, Self::reboot_those_in_need] {
                self.plan_faults();
                act(self);
                self.pass_on(None)?;
                let is_impatient = self.chance(20);
                self.wait_for_quiet(is_impatient, |_| {})?;
            }
        } else if round.is_multiple_of(CALM_EVERY) {
            self.sites.iter_mut().for_each(|it| it.planned.clear());
            self.wait_for_quiet(false, |it| it.tidy_up(true))?;
            self.run_until(self.now + BETWEEN_VISITS)?;
            self.push(true);
            self.pass_on(None)?;
            self.wait_for_quiet(false, Self::approve)?;
            self.tally.count("a commit that reached every host");
            self.check_each(Self::check_followed)?;
        } else {
            self.plan_faults();
            self.have_a_busy_day()?;
            let is_impatient = self.chance(20);
            self.wait_for_quiet(is_impatient, |it| it.tidy_up(false))?;
        }
        self.check_each(Self::check_standing)?;
        self.check_each(Self::check_wanted)
    }

    fn check_each(&self, check: fn(&Self, &Site) -> checks::Checked) -> checks::Checked {
        let blame = |site: &Site, what| format!("{}: {what}", site.host.settings.name);
        self.sites.iter().try_for_each(|it| check(self, it).map_err(|what| blame(it, what)))
    }

    /// `also` is what people do at each visit, besides answering the commands' questions.
    fn wait_for_quiet(
        &mut self,
        mut is_impatient: bool,
        also: fn(&mut Self),
    ) -> Result<(), String> {
        let ends_by = self.now + LONGEST_ROUND;
        while self.now < ends_by {
            let pause = if is_impatient {
                Duration::from_millis(self.rng.u64(..6000))
            } else {
                BETWEEN_VISITS
            };
            self.run_until(self.now + pause)?;
            if self.outage.is_none() {
                self.look_in(mem::take(&mut is_impatient));
                self.pass_on(None)?;
                also(self);
                self.pass_on(None)?;
            }
            self.rescue_the_excused();
            if self.is_quiet() {
                return Ok(());
            }
        }
        let lost = self.sites.iter().find(|site| !self.is_idle(site));
        let rollouts = self.dashboard.recent_rollouts().into_iter().filter(Header::is_live);
        let rollouts: Vec<_> =
            rollouts.map(|it| format!("{:.8}, {}: {}", it.id, it.state, it.message)).collect();
        Err(lost.map_or(format!("a rollout never ended: {rollouts:?}"), |site| {
            let (name, flaw) = (&site.host.settings.name, site.host.truth().applied.flaw);
            format!("{name} has not come back, on a system that {flaw:?}, after {:?}", site.struck)
        }))
    }

    fn is_idle(&self, site: &Site) -> bool {
        let seen = self.dashboard.host(&site.host.settings.name);
        seen.is_some_and(|it| it.online() && !it.has_job())
            && site.wire.is_open()
            && !site.host.is_busy()
    }

    fn is_quiet(&self) -> bool {
        let is_at_rest = |site: &Site| self.is_idle(site) && self.deadline_of(site).is_none();
        self.outage.is_none()
            && self.sites.iter().all(is_at_rest)
            && self.publisher.deadline().is_none()
            && !self.dashboard.has_live_rollout()
    }

    fn rescue_the_excused(&mut self) {
        for at in 0..self.sites.len() {
            let site = &self.sites[at];
            let is_hopeless = !site.host.is_dormant(self.now)
                && (site.host.deadline().is_none() || !site.host.settings.guard.enable);
            let Some(why) = checks::excuse(site).filter(|_| is_hopeless) else { continue };
            self.trace(|| format!("host {at} is rescued: {why}"));
            *self.tally.rescues.entry(why).or_default() += 1;
            let number = self.new_system();
            let host = &mut self.sites[at].host;
            self.record.thawed(&host.settings.name);
            host.advance(self.now);
            host.rescue(&host.settings.system(number, Flaw::None));
            self.collect(at);
        }
    }

    fn deadline_of(&self, site: &Site) -> Option<Moment> {
        let agenda = site.agenda.iter().map(|&(at, _)| at).min();
        [site.host.deadline(), site.wire.deadline(), agenda, self.dials_at(site)]
            .into_iter()
            .flatten()
            .min()
    }

    fn dials_at(&self, site: &Site) -> Option<Moment> {
        let can_dial = site.host.wants_link() && self.outage.is_none();
        let at = site.wire.down_until.max(site.host.wakes_at());
        (can_dial && site.host.has_network(at)).then_some(at)
    }

    fn run_until(&mut self, end: Moment) -> Result<(), String> {
        loop {
            let due =
                || self.dashboard.deadline().into_iter().chain(self.publisher.deadline()).min();
            let dashboard = self.outage.map(|(_, back)| back).or_else(due);
            let sites = self
                .sites
                .iter()
                .enumerate()
                .filter_map(|(at, it)| Some((self.deadline_of(it)?, Some(at))));
            let next =
                sites.chain(dashboard.map(|due| (due, None))).min().filter(|&(due, _)| due <= end);
            self.now = self.now.max(next.map_or(end, |(due, _)| due));
            match (next, self.outage) {
                (None, _) => return Ok(()),
                (Some((_, Some(at))), _) => self.serve(at)?,
                (Some((_, None)), None) => {
                    self.end_publishing();
                    self.dashboard.tick(self.now);
                }
                (Some((_, None)), Some((since, _))) => {
                    (self.outage, self.back_at) = (None, Some(self.now));
                    self.dashboard.restart(self.now.since(since), self.now);
                }
            }
            self.pass_on(None)?;
        }
    }

    /// Does one thing that is due at a host.
    fn serve(&mut self, at: usize) -> Result<(), String> {
        let (now, dials) =
            (self.now, self.dials_at(&self.sites[at]).is_some_and(|it| it <= self.now));
        let site = &mut self.sites[at];
        site.host.is_in_contact = site.wire.is_open();
        let written = site.host.events().len();
        site.host.advance(now);
        if self.is_traced {
            let Truth { applied, is_whole, .. } = site.host.truth();
            for it in site.host.events().iter().skip(written) {
                println!(
                    "{} host {at}, on {:.8} ({:?}, whole: {is_whole}): {:?}",
                    stamp(now),
                    applied.path.short(),
                    applied.flaw,
                    it.event
                );
            }
        }
        for Planned { fault, delay, .. } in
            site.planned.extract_if(.., |it| it.after_step <= site.host.steps)
        {
            site.agenda.push((now + delay, Happening::Strike(fault)));
        }
        self.collect(at);

        let site = &mut self.sites[at];
        let name = site.host.settings.name.clone();
        if let Some(due) = site.agenda.iter().position(|&(it, _)| it <= now) {
            let (_, happening) = site.agenda.remove(due);
            self.happen(at, happening);
        } else if let Some(arrival) = site.wire.take_due(now) {
            match arrival {
                Arrival::AtHost(message) => site.host.receive(message),
                Arrival::HostNoticesLoss => site.host.disconnect(),
                Arrival::DashboardNoticesLoss => self.dashboard.disconnected(&name, now),
                Arrival::AtDashboard(message, audit) => {
                    self.dashboard.hear(&name, message, now);
                    self.pass_on(audit.as_deref())?;
                }
            }
        } else if dials && site.host.wants_link() && site.host.has_network(now) {
            site.wire.open();
            site.wire.down_until = now + REDIAL;
            site.host.connect(Vitals::default());
        }
        self.collect(at);

        let site = &self.sites[at];
        let Some((id, deeds)) = site.host.deeds() else { return Ok(()) };
        let undone_at = site.withdrawn.iter().find(|(it, _)| it == id).map(|&(_, at)| at);
        checks::conduct(deeds, undone_at, site).map_err(|what| format!("{name}: {what}"))
    }

    /// Puts what a host has sent on its wire.
    fn collect(&mut self, at: usize) {
        let (now, Site { host, wire, .. }) = (self.now, &mut self.sites[at]);
        if !host.has_network(now) {
            wire.sever(now);
        }
        for out in mem::take(&mut host.outbox) {
            let Out::Message(message) = out else {
                wire.close(now);
                continue;
            };
            let audit = matches!(message, FromAgent::CommandComplete(_)).then(|| Audit::of(host));
            wire.send(Arrival::AtDashboard(message, audit.flatten().map(Box::new)), now);
        }
    }

    /// Sends what the dashboard has to say, and holds a verdict against the result that led to it.
    fn pass_on(&mut self, audit: Option<&Audit>) -> Result<(), String> {
        let output = mem::take(&mut self.dashboard.output);
        for entry in output.log {
            self.trace(|| {
                format!("{:?} {}", entry.host_id.as_ref().map(|it| it.as_str()), entry.message)
            });
            let digest = fold(self.tally.digest, &self.now.millis().to_le_bytes());
            self.tally.digest = fold(digest, entry.message.as_bytes());
        }
        for ended in output.ended.iter().filter(|it| it.pre_check.valid) {
            self.record.learn_from(
                ended,
                self.dashboard.host(&ended.host),
                self.dashboard.member(ended),
            );
        }
        for made in &output.made {
            self.check_command(made).map_err(|what| format!("{}: {what}", made.command.host))?;
        }
        for host in &output.passed {
            self.tally.count("a pass");
            checks::require(
                !record::is_sick(host),
                &format!("{}: it passed while it was sick", host.name),
            )?;
        }
        for (name, message) in output.messages {
            self.check_published(&name, &message).map_err(|what| format!("{name}: {what}"))?;
            let active = self.dashboard.host(&name).and_then(|it| it.active());
            if let (ToAgent::GoAhead { .. }, Some(host)) = (&message, self.dashboard.host(&name)) {
                self.check_go_ahead(host).map_err(|what| format!("{name}: {what}"))?;
            }
            let Some(site) = self.sites.iter_mut().find(|it| it.host.settings.name == name) else {
                continue;
            };
            if let Some(Command { id, rollout: Some(rollout), request, .. }) = active
                && request.commit.is_some()
            {
                site.of_rollout = Some((id.clone(), rollout.clone()));
            }
            site.wire.send(Arrival::AtHost(message), self.now);
        }
        for command in output.ended.iter().filter(|it| it.pre_check.valid) {
            let Some(site) = self.sites.iter_mut().find(|it| it.host.settings.name == command.host)
            else {
                continue;
            };
            if command.may_switch() && !command.request.command.activates() {
                *self.tally.boot_trials.entry(command.code).or_default() += 1;
            }
            if command.may_switch() || command.request.command == CommandKind::Reboot {
                let is_detour = command.request.command == CommandKind::Try || command.ends_trial;
                let is_reboot = command.request.command == CommandKind::Reboot;
                let changes_nothing = is_detour || is_reboot || command.state == State::Killed;
                let is_only_behind = command.is_excused() && !command.needs_attention();
                site.was_abandoned = command.state == State::Ignored
                    || is_only_behind
                    || (changes_nothing && site.was_abandoned);
            }
            if command.request.command.activates() && command.started_at.is_some() {
                *self.tally.switches.entry(site.host.settings.platform).or_default() += 1;
                *self.tally.verdicts.entry(command.state).or_default() += 1;
            }
            if let Some(audit) = audit.filter(|it| it.id == command.id) {
                let blame = |what| format!("{}: {what}, after {:?}", command.host, site.struck);
                checks::verdict(command, audit, site).map_err(blame)?;
            }
            if command.is_excused() && self.back_at < Some(command.created_at) {
                return Err(format!("{}: a rollback was put down to no real outage", command.host));
            }
            site.remember(command);
        }
        Ok(())
    }

    fn new_system(&mut self) -> u64 {
        self.systems += 1;
        self.systems
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn trace(&self, line: impl FnOnce() -> String) {
        if self.is_traced {
            println!("{} {}", stamp(self.now), line());
        }
    }
}

fn stamp(now: Moment) -> i64 {
    now.millis() - START_SECONDS * 1000
}
