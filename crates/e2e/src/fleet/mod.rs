//! A dashboard, a repository and some hosts, put together.

pub(crate) mod config;
pub(crate) mod dashboard;
pub(crate) mod gate;
pub(crate) mod host;
pub(crate) mod postgres;
pub(crate) mod publisher;
pub(crate) mod relay;
pub(crate) mod repo;
pub(crate) mod service;
pub(crate) mod simulated;

use std::{process::Command, thread};

use nixfleet_core::command::log::LogEntry;
use nixfleet_protocol::api::{CommandView, Page};

use crate::{
    Api, CommandExt, Dashboard, Host, HostSpec, Outcome, Postgres, Repo, Sandbox, SimulatedHosts,
    Version, os::sandbox::print_tail, wait_for,
};

/// Every host starts out online and on the system of the first commit, which it has not pulled.
pub struct Fleet {
    pub hosts: Vec<Host>,
    simulated: Option<SimulatedHosts>,
    pub dashboard: Dashboard,
    /// It starts after [`Self::dashboard`]. Agents and the CLI know both.
    pub standby: Option<Dashboard>,
    pub postgres: Option<Postgres>,
    /// A client with an admin's token, named `e2e`.
    pub api: Api,
    pub repo: Repo,
    pub sandbox: Sandbox,
    cli_version: Version,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Store {
    Sqlite,
    Postgres,
}

#[derive(Default)]
#[must_use]
pub struct FleetBuilder {
    hosts: Vec<HostSpec>,
    simulated: Option<usize>,
    dashboard_config: Vec<String>,
    dashboard_version: Version,
    cli_version: Version,
    without_target: bool,
    store: Option<Store>,
    has_standby: bool,
    has_links_in_memory: bool,
}

impl FleetBuilder {
    pub fn host(mut self, host: impl Into<HostSpec>) -> Self {
        self.hosts.push(host.into());
        self
    }

    /// Adds hosts whose sockets and messages are real, and whose git and Nix are not.
    pub fn simulated(self, count: usize) -> Self {
        Self { simulated: Some(count), ..self }
    }

    /// Merges TOML into the dashboard's configuration.
    pub fn dashboard(mut self, toml: &str) -> Self {
        self.dashboard_config.push(toml.to_owned());
        self
    }

    pub fn dashboard_version(self, dashboard_version: Version) -> Self {
        Self { dashboard_version, ..self }
    }

    pub fn cli_version(self, cli_version: Version) -> Self {
        Self { cli_version, ..self }
    }

    /// Whatever `NIXFLEET_TEST_STORE` says.
    pub fn on(self, store: Store) -> Self {
        Self { store: Some(store), ..self }
    }

    pub fn with_standby(self) -> Self {
        Self { has_standby: true, ..self.on(Store::Postgres) }
    }

    /// The simulated hosts share one socket, so there can be more of them than files may be open.
    pub fn links_in_memory(self) -> Self {
        Self { has_links_in_memory: true, ..self }
    }

    /// Gives the dashboard no `[repo]`.
    pub fn without_target(self) -> Self {
        Self { without_target: true, ..self }
    }

    #[track_caller]
    pub fn start(self) -> Fleet {
        let sandbox = Sandbox::create();
        let dashboard = Dashboard::new(&sandbox).with_links_in_memory(self.has_links_in_memory);
        let is_asked_for = self.dashboard_version == Version::Today
            && std::env::var("NIXFLEET_TEST_STORE").is_ok_and(|it| it == "postgres");
        let postgres = self
            .store
            .map_or(is_asked_for, |it| it == Store::Postgres)
            .then(|| Postgres::new(&sandbox));
        postgres
            .iter()
            .for_each(|it| dashboard.configure(&format!("database.url = {:?}", it.url())));
        dashboard.install(self.dashboard_version);
        let repo = Repo::create(&sandbox, self.hosts.iter().map(|it| (it.name.as_str(), it.agent)));
        if !self.without_target {
            dashboard.configure(&format!("repo = {{ url = {:?}, branch = 'main' }}", repo.url()));
        }
        self.dashboard_config.iter().for_each(|toml| dashboard.configure(toml));
        let api = dashboard.client("e2e", "admin");
        dashboard.start();

        let standby = self.has_standby.then(|| dashboard.another("standby"));
        standby.iter().for_each(Dashboard::start);

        let urls = urls(&dashboard, standby.as_ref());
        let simulate =
            |count| SimulatedHosts::start(count, &sandbox, &repo, (&urls, dashboard.links()), &api);
        let simulated = self.simulated.map(simulate);
        let install =
            |spec: &HostSpec| Host::install(spec.clone(), &sandbox, &repo, &dashboard, &api);
        let hosts = Vec::from_iter(self.hosts.iter().map(install));
        for (host, standby) in hosts.iter().zip(standby.iter().cycle()) {
            host.configure(&format!("url = ['ws://{}', '{}']", host.link.address(), standby.url()));
        }
        let fleet = Fleet {
            hosts,
            simulated,
            dashboard,
            standby,
            postgres,
            api,
            repo,
            sandbox,
            cli_version: self.cli_version,
        };
        let started = || self.hosts.iter().filter(|it| !it.stopped).map(|it| fleet.host(&it.name));
        started().for_each(|host| host.agent.start());
        started().for_each(|host| drop(host.online()));
        fleet
    }
}

impl Fleet {
    /// With no hosts, a fleet runs no Nix and starts in a moment.
    pub fn builder() -> FleetBuilder {
        FleetBuilder::default()
    }

    #[track_caller]
    pub fn of(hosts: impl IntoIterator<Item = impl Into<HostSpec>>) -> Self {
        hosts.into_iter().fold(Self::builder(), FleetBuilder::host).start()
    }

    #[track_caller]
    pub fn host(&self, name: &str) -> &Host {
        self.hosts.iter().find(|it| it.name() == name).expect("the fleet has that host")
    }

    #[track_caller]
    pub fn simulated(&self) -> &SimulatedHosts {
        self.simulated.as_ref().expect("the fleet has simulated hosts")
    }

    #[track_caller]
    pub fn postgres(&self) -> &Postgres {
        self.postgres.as_ref().expect("the fleet is on PostgreSQL")
    }

    pub fn store(&self) -> Store {
        if self.postgres.is_some() { Store::Postgres } else { Store::Sqlite }
    }

    /// Runs SQL that both stores understand. On SQLite, stop the dashboard first.
    #[track_caller]
    pub fn sql(&self, text: &str) -> String {
        self.postgres.as_ref().map_or_else(|| self.dashboard.sql(text), |it| it.sql(text))
    }

    #[track_caller]
    pub fn standby(&self) -> &Dashboard {
        self.standby.as_ref().expect("the fleet has a standby")
    }

    /// The leader, once there is one, and the other. Neither may be frozen.
    #[track_caller]
    pub fn leader_and_other(&self) -> [&Dashboard; 2] {
        let (first, second) = (&self.dashboard, self.standby());
        wait_for("a leader", || {
            [[first, second], [second, first]].into_iter().find(|it| it[0].leads())
        })
    }

    /// [`Self::api`], for either dashboard.
    pub fn api_of(&self, dashboard: &Dashboard) -> Api {
        dashboard.anonymous().with_token(self.api.token())
    }

    #[track_caller]
    pub fn assert_all_online(&self) {
        let all = self.hosts.len() + self.simulated.as_ref().map_or(0, |it| it.names.len());
        let online = self.api.hosts().iter().filter(|host| host.online).count();
        assert_eq!(online, all, "the dashboard sees every host online");
    }

    /// Has the dashboard look at the repository now. It has acted on what it found when this returns.
    #[track_caller]
    pub fn fetch(&self) {
        self.api.get("/commits?fetch=true").expect(200);
    }

    /// Runs `nixfleet` to its end.
    #[track_caller]
    pub fn cli<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Outcome {
        self.cli_command().args(arguments).outcome()
    }

    /// `nixfleet`, logged in as the admin. [`Sandbox::spawn`] runs it in the background.
    pub fn cli_command(&self) -> Command {
        let mut command = self.sandbox.command(self.cli_version.program("nixfleet"));
        command
            .env("NIXFLEET_URL", urls(&self.dashboard, self.standby.as_ref()))
            .env("NIXFLEET_TOKEN", self.api.token());
        command
    }

    /// Prints the end of the transition log and of the newest command's output, as far as the
    /// dashboard still answers.
    pub fn print_history(&self) -> Option<()> {
        let get = |path: &str| {
            Some(self.api.call("GET", &format!("/api/v1{path}")).try_send().ok()?.text)
        };
        let log: Page<LogEntry> = serde_json::from_str(&get("/log")?).ok()?;
        let lines = log.items.iter().rev().map(|it| format!("{} {it}\n", it.timestamp));
        print_tail("transition log", &lines.collect::<String>());
        let commands: Page<CommandView> = serde_json::from_str(&get("/commands")?).ok()?;
        let newest = &commands.items.first()?.summary.id;
        print_tail(&format!("output of {newest}"), &get(&format!("/commands/{newest}/output"))?);
        Some(())
    }
}

fn urls(dashboard: &Dashboard, standby: Option<&Dashboard>) -> String {
    Vec::from_iter([dashboard].into_iter().chain(standby).map(Dashboard::url)).join(",")
}

impl Drop for Fleet {
    fn drop(&mut self) {
        if thread::panicking() {
            self.print_history();
        }
    }
}
