//! Prometheus metrics.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use nixfleet_core::{
    command::{lifecycle::Command, request::CommandKind, state::State},
    host::status::{Health, Standing},
    model::names::CommitId,
};
use nixfleet_protocol::api::HostView;
use prometheus_client::{
    encoding::text,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::{ConstGauge, Gauge},
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

type Labels<const N: usize> = [(&'static str, &'static str); N];

/// What is counted as it happens. Clones share their counts.
#[derive(Clone)]
pub struct Metrics {
    commands: Family<Labels<2>, Counter>,
    durations: Family<Labels<1>, Histogram>,
    batches: Histogram,
    storage_errors: Counter,
    storage_ok: Gauge,
    forge_ok: Gauge,
}

pub struct Ended {
    command: CommandKind,
    state: State,
    took: Duration,
}

impl Ended {
    pub fn of(command: &Command) -> Self {
        let took = command.finished_at.unwrap_or_default().since(command.created_at);
        Self { command: command.request.command, state: command.state, took }
    }
}

/// What is counted when someone asks.
#[derive(Default)]
pub struct Census {
    pub standings: BTreeMap<Standing, i64>,
    pub commits: HashMap<Option<CommitId>, i64>,
    pub reboot_needed: i64,
    pub unhealthy: i64,
    pub frozen: i64,
    pub undelivered: i64,
    pub active: i64,
    pub waiting_for_person: i64,
    pub repository_ok: bool,
}

impl Census {
    pub fn count(&mut self, host: &HostView) {
        let state = host.command.as_ref().map(|command| command.state);
        *self.standings.entry(host.standing).or_default() += 1;
        *self.commits.entry(host.running_commit.clone()).or_default() += 1;
        self.reboot_needed += i64::from(host.reboot_needed);
        self.unhealthy += i64::from(host.online && host.status.health.status == Health::Error);
        self.frozen += i64::from(host.frozen.is_some());
        self.active += i64::from(state.is_some_and(|it| !it.is_final()));
        self.waiting_for_person += i64::from(state.is_some_and(State::needs_person));
    }
}

impl Metrics {
    pub fn new() -> Self {
        let (storage_ok, forge_ok) = (Gauge::default(), Gauge::default());
        storage_ok.set(1);
        forge_ok.set(1);
        Self {
            commands: Family::default(),
            durations: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(1.0, 2.0, 13))
            }),
            batches: Histogram::new(exponential_buckets(0.000_25, 4.0, 8)),
            storage_errors: Counter::default(),
            storage_ok,
            forge_ok,
        }
    }

    pub fn command_ended(&self, ended: &Ended) {
        let command = ("command", ended.command.as_str());
        self.commands.get_or_create(&[command, ("outcome", ended.state.as_str())]).inc();
        if ended.state != State::Blocked {
            self.durations.get_or_create(&[command]).observe(ended.took.as_secs_f64());
        }
    }

    pub fn batch_took(&self, time: Duration) {
        self.batches.observe(time.as_secs_f64());
    }

    pub fn storage_failed(&self) {
        self.storage_errors.inc();
        self.storage_ok.set(0);
    }

    pub fn storage_recovered(&self) {
        self.storage_ok.set(1);
    }

    pub fn set_forge_ok(&self, is_ok: bool) {
        self.forge_ok.set(is_ok.into());
    }

    pub fn render(&self, census: &Census) -> String {
        let hosts = Family::<Labels<1>, Gauge>::default();
        for standing in Standing::ALL.iter().chain([&Standing::Unknown]) {
            let count = census.standings.get(standing).copied().unwrap_or(0);
            hosts.get_or_create(&[("state", standing.as_str())]).set(count);
        }
        let running = Family::<[(&str, String); 1], Gauge>::default();
        for (commit, &count) in &census.commits {
            let commit = commit.as_ref().map_or("unknown", CommitId::as_str).to_owned();
            running.get_or_create(&[("commit", commit)]).set(count);
        }
        let mut registry = Registry::with_prefix("nixfleet");
        registry.register("hosts", "Hosts by state", hosts);
        registry.register("hosts_running", "Hosts by the commit that they run", running);
        for (name, help, value) in [
            ("hosts_reboot_needed", "Hosts that need a reboot", census.reboot_needed),
            ("hosts_unhealthy", "Online hosts with a failing check or unit", census.unhealthy),
            ("hosts_frozen", "Hosts that a freeze or a rollback holds", census.frozen),
            ("notifications_undelivered", "Stored, for all receivers", census.undelivered),
            ("commands_active", "Commands that have not ended", census.active),
            ("commands_waiting", "Commands that wait for a person", census.waiting_for_person),
            (
                "repository_ok",
                "0 if the last look at the repository failed",
                census.repository_ok.into(),
            ),
            ("storage_ok", "0 if the last write to the database failed", self.storage_ok.get()),
            ("forge_ok", "0 while a commit status cannot be written", self.forge_ok.get()),
        ] {
            registry.register(name, help, ConstGauge::new(value));
        }
        registry.register("commands", "Ended commands by outcome", self.commands.clone());
        registry.register(
            "command_duration_seconds",
            "From request to verdict",
            self.durations.clone(),
        );
        registry.register(
            "batch_duration_seconds",
            "One transaction of the engine",
            self.batches.clone(),
        );
        registry.register(
            "storage_errors",
            "Transactions that failed",
            self.storage_errors.clone(),
        );

        let mut page = String::new();
        text::encode(&mut page, &registry).expect("writing to a string cannot fail");
        page
    }
}
