//! A dashboard, a repository and some hosts, put together.

pub(crate) mod config;
pub(crate) mod dashboard;
pub(crate) mod gate;
pub(crate) mod host;
pub(crate) mod relay;
pub(crate) mod repo;
pub(crate) mod service;

use std::{process::Command, thread};

use nixfleet_core::command::log::LogEntry;
use nixfleet_protocol::api::{CommandView, Page};

use crate::{
    Api, CommandExt, Dashboard, Host, HostSpec, Outcome, Repo, Sandbox, os::sandbox::print_tail,
    program,
};

/// Every host starts out online and on the system of the first commit, which it has not pulled.
pub struct Fleet {
    pub hosts: Vec<Host>,
    pub dashboard: Dashboard,
    /// A client with an admin's token, named `e2e`.
    pub api: Api,
    pub repo: Repo,
    pub sandbox: Sandbox,
}

#[derive(Default)]
#[must_use]
pub struct FleetBuilder {
    hosts: Vec<HostSpec>,
    dashboard_config: Vec<String>,
    without_target: bool,
}

impl FleetBuilder {
    pub fn host(mut self, host: impl Into<HostSpec>) -> Self {
        self.hosts.push(host.into());
        self
    }

    /// Merges TOML into the dashboard's configuration.
    pub fn dashboard(mut self, toml: &str) -> Self {
        self.dashboard_config.push(toml.to_owned());
        self
    }

    /// Gives the dashboard no `[repo]`.
    pub fn without_target(self) -> Self {
        Self { without_target: true, ..self }
    }

    #[track_caller]
    pub fn start(self) -> Fleet {
        let sandbox = Sandbox::create();
        let dashboard = Dashboard::new(&sandbox);
        let repo = Repo::create(&sandbox, self.hosts.iter().map(|it| it.name.as_str()));
        if !self.without_target {
            dashboard.configure(&format!("repo = {{ url = {:?}, branch = 'main' }}", repo.url()));
        }
        self.dashboard_config.iter().for_each(|toml| dashboard.configure(toml));
        let api = dashboard.client("e2e", "admin");
        dashboard.start();

        let install =
            |spec: &HostSpec| Host::install(spec.clone(), &sandbox, &repo, &dashboard, &api);
        let hosts = self.hosts.iter().map(install).collect();
        let fleet = Fleet { hosts, dashboard, api, repo, sandbox };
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

    /// Runs `nixfleet` to its end.
    #[track_caller]
    pub fn cli<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Outcome {
        self.cli_command().args(arguments).outcome()
    }

    /// `nixfleet`, logged in as the admin. [`Sandbox::spawn`] runs it in the background.
    pub fn cli_command(&self) -> Command {
        let mut command = self.sandbox.command(program("nixfleet"));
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
