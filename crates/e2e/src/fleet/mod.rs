//! A dashboard, a repository and some hosts, put together.

pub(crate) mod config;
pub(crate) mod dashboard;
pub(crate) mod gate;
pub(crate) mod host;
pub(crate) mod publisher;
pub(crate) mod relay;
pub(crate) mod repo;
pub(crate) mod service;
pub(crate) mod simulated;

use std::{process::Command, thread};

use nixfleet_core::command::log::LogEntry;
use nixfleet_protocol::api::{CommandView, Page};

use crate::{
    Api, CommandExt, Dashboard, Host, HostSpec, Outcome, Repo, Sandbox, SimulatedHosts, Version,
    os::sandbox::print_tail,
};

/// Every host starts out online and on the system of the first commit, which it has not pulled.
pub struct Fleet {
    pub hosts: Vec<Host>,
    simulated: Option<SimulatedHosts>,
    pub dashboard: Dashboard,
    /// A client with an admin's token, named `e2e`.
    pub api: Api,
    pub repo: Repo,
    pub sandbox: Sandbox,
    cli_version: Version,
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

    /// Gives the dashboard no `[repo]`.
    pub fn without_target(self) -> Self {
        Self { without_target: true, ..self }
    }

    #[track_caller]
    pub fn start(self) -> Fleet {
        let sandbox = Sandbox::create();
        let dashboard = Dashboard::new(&sandbox);
        dashboard.install(self.dashboard_version);
        let repo = Repo::create(&sandbox, self.hosts.iter().map(|it| (it.name.as_str(), it.agent)));
        if !self.without_target {
            dashboard.configure(&format!("repo = {{ url = {:?}, branch = 'main' }}", repo.url()));
        }
        self.dashboard_config.iter().for_each(|toml| dashboard.configure(toml));
        let api = dashboard.client("e2e", "admin");
        dashboard.start();

        let simulate = |count| SimulatedHosts::start(count, &sandbox, &repo, &dashboard, &api);
        let simulated = self.simulated.map(simulate);
        let install =
            |spec: &HostSpec| Host::install(spec.clone(), &sandbox, &repo, &dashboard, &api);
        let hosts = self.hosts.iter().map(install).collect();
        let fleet = Fleet {
            hosts,
            simulated,
            dashboard,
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
        command.env("NIXFLEET_URL", self.dashboard.url()).env("NIXFLEET_TOKEN", self.api.token());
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

impl Drop for Fleet {
    fn drop(&mut self) {
        if thread::panicking() {
            self.print_history();
        }
    }
}
