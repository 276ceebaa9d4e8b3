//! One machine of the fleet, on the `profile` platform.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use nixfleet_core::{command::request::Request, model::store_path::StorePath};
use nixfleet_protocol::api::{CommandView, HostDetail};

use crate::{
    Api, CommandExt, CommandKind, Dashboard, Gate, Phase, Pid, Publisher, Relay, Repo, Response,
    Run, Sandbox, Service, Stage, Stamp,
    fleet::config::ConfigFile,
    os::{
        files::read_lossy,
        nix::store_path_at,
        programs::{find_tool, search_path},
    },
    wait::{PATIENCE, poll, wait_until},
};

/// How a host differs from the default. A bare name converts into one.
#[derive(Debug, Clone, Default)]
pub struct HostSpec {
    pub(crate) name: String,
    pub(crate) stopped: bool,
    pub(crate) agent: Stamp,
    on_manifests: bool,
    config: Vec<String>,
    environment: Vec<(String, String)>,
}

impl HostSpec {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// Merges TOML into the agent's configuration.
    pub fn config(mut self, toml: &str) -> Self {
        self.config.push(toml.to_owned());
        self
    }

    pub fn tags(self, tags: &[&str]) -> Self {
        self.config(&format!("tags = {tags:?}"))
    }

    /// The agent of its first system, and of later ones until a change names another.
    pub fn agent(self, agent: Stamp) -> Self {
        Self { agent, ..self }
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.to_owned(), value.to_owned()));
        self
    }

    /// It knows no repository, and trusts the key and the cache of [`Publisher::trusted`]. Its Nix
    /// settings are in `home/.config/nix/nix.conf`.
    pub fn on_manifests(self) -> Self {
        Self { on_manifests: true, ..self }
    }

    /// Installs the host, and leaves starting its agent to the test.
    pub fn stopped(self) -> Self {
        Self { stopped: true, ..self }
    }
}

impl From<&str> for HostSpec {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

pub struct Host {
    /// The agent's service. It starts `bin/nixfleet-agent` of the running system.
    pub agent: Service,
    /// The network between this host and the dashboard.
    pub link: Relay,
    machine: Machine,
    api: Api,
}

/// A host's files.
struct Machine {
    spec: HostSpec,
    sandbox: Sandbox,
}

impl Machine {
    fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.sandbox.path("hosts").join(&self.spec.name).join(relative)
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = self.sandbox.command(program.as_ref());
        command
            .env("NIXFLEET_SANDBOX_HOST", &self.spec.name)
            .env("HOME", self.path("home"))
            .env("PATH", format!("{}:{}", self.path("bin").display(), search_path()))
            .envs(self.spec.environment.iter().cloned());
        command
    }

    fn agent_command(&self) -> Command {
        let mut command = self.command(self.path("current/bin/nixfleet-agent"));
        command.arg("--config").arg(self.path("agent.toml"));
        command
    }

    /// Puts a wrapper before the real tool, which passes `stage` when the arguments match.
    fn wrap(&self, tool: &str, pattern: &str, stage: Stage) {
        let real = find_tool(tool).expect("the prerequisites were checked");
        let (real, step, stage) = (real.display(), self.path("step"), stage.name());
        let step = step.display();
        let script = format!(
            "#!/bin/sh\ncase \" $* \" in {pattern}) {step} {stage} \"$*\" ;; esac\nexec {real} \"$@\"\n"
        );
        self.sandbox.write(self.path("bin").join(tool), script);
    }
}

impl Host {
    /// Installs the repository's newest system, as a person does before the first agent starts.
    pub(crate) fn install(
        spec: HostSpec,
        sandbox: &Sandbox,
        repo: &Repo,
        dashboard: &Dashboard,
        api: &Api,
    ) -> Self {
        let machine = Machine { spec, sandbox: sandbox.clone() };
        sandbox.write(machine.path("step"), include_str!("../fixtures/step.sh"));
        sandbox.write(machine.path("token"), Dashboard::ENROLMENT_TOKEN);
        sandbox.write(machine.path("home/.gitconfig"), "");
        sandbox.write(machine.path("stages/build.log"), "");
        machine.wrap("git", "*' fetch '* | *' clone '*", Stage::Fetch);
        machine.wrap("nix", "*'#'*", Stage::Evaluate);
        machine.wrap("nix-store", "*/roots/previous*", Stage::Keep);

        let log = sandbox.log_file(&format!("agent-{}", machine.spec.name));
        let agent = Service::new(machine.agent_command(), log);
        let host = Self { agent, link: Relay::to(dashboard.address()), machine, api: api.clone() };
        host.write_config(repo);
        host.switch_by_hand(&repo.build(host.name(), &repo.head()));
        for stage in [Stage::Build, Stage::Activate] {
            sandbox.write(host.stage_log(stage), "");
        }
        host
    }

    fn write_config(&self, repo: &Repo) {
        let (name, link, repo) = (self.name(), self.link.address(), repo.url());
        let (token, state, profile) = (self.path("token"), self.state_dir(), self.profile());
        self.configure(&format!(
            r#"
            url = "ws://{link}"
            token_file = {token:?}
            name = "{name}"
            platform = "profile"
            state_dir = {state:?}
            repo = {{ url = "{repo}", branch = "main" }}
            profile = {{ attribute = 'hosts."{name}"', path = {profile:?} }}
            "#
        ));
        if self.machine.spec.on_manifests {
            let sandbox = &self.machine.sandbox;
            let publisher = Publisher::trusted(sandbox);
            let signers = publisher.allowed_signers();
            self.unconfigure("repo.url");
            self.configure(&format!("manifest.allowed_signers_file = {signers:?}"));
            sandbox.write(self.path("home/.config/nix/nix.conf"), publisher.nix_settings());
        }
        self.machine.spec.config.iter().for_each(|toml| self.configure(toml));
    }

    pub fn name(&self) -> &str {
        &self.machine.spec.name
    }

    /// A path in the host's directory, which holds `agent.toml`, `token`, `state`, `profile`,
    /// `home`, `current` (the system link) and `bin` (first on its `PATH`).
    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.machine.path(relative)
    }

    pub fn state_dir(&self) -> PathBuf {
        self.path("state")
    }

    pub fn profile(&self) -> PathBuf {
        self.path("profile")
    }

    /// Merges TOML into the configuration. The next agent to start reads it.
    pub fn configure(&self, toml: &str) {
        ConfigFile(self.path("agent.toml")).merge(toml);
    }

    /// Removes a key such as `guard.deadline` from the configuration.
    pub fn unconfigure(&self, dotted_key: &str) {
        ConfigFile(self.path("agent.toml")).remove(dotted_key);
    }

    /// A program with this host's environment.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        self.machine.command(program)
    }

    /// `nixfleet-agent --config FILE`, to which a test adds `check` or `doctor`.
    pub fn agent_command(&self) -> Command {
        self.machine.agent_command()
    }

    // What really happened on the host.

    /// Where the system link points, which only an activation script moves.
    pub fn running_system(&self) -> StorePath {
        store_path_at(&self.path("current")).expect("a system was installed")
    }

    /// Where the profile points.
    pub fn boot_system(&self) -> StorePath {
        store_path_at(&self.profile()).expect("a system was installed")
    }

    /// How often a stage has begun since the host was installed.
    pub fn count(&self, stage: Stage) -> usize {
        read_lossy(&self.stage_log(stage)).lines().count()
    }

    /// The system of each activation that has begun since the host was installed.
    pub fn activations(&self) -> Vec<StorePath> {
        let log = read_lossy(&self.stage_log(Stage::Activate));
        log.lines().filter_map(|it| it.parse().ok()).collect()
    }

    /// The live processes that were started on this host, but for Nix's builders.
    pub fn processes(&self) -> Vec<Pid> {
        let mark = format!("NIXFLEET_SANDBOX_HOST={}", self.name());
        let mut found = self.machine.sandbox.processes();
        found.retain(|it| it.environment().contains(&mark));
        found
    }

    pub fn runners(&self) -> Vec<Pid> {
        self.processes_of("run-job")
    }

    /// The processes that each see one activation to its end.
    pub fn keepers(&self) -> Vec<Pid> {
        self.processes_of("keep-activation")
    }

    fn processes_of(&self, subcommand: &str) -> Vec<Pid> {
        let mut found = self.processes();
        found.retain(|it| it.arguments().iter().any(|argument| argument == subcommand));
        // A child looks like its parent until it has started its own program.
        let all = found.clone();
        found.retain(|it| it.parent().is_some_and(|parent| !all.contains(&parent)));
        found
    }

    /// Whether the running system starts that build of the agent.
    pub fn starts(&self, agent: Stamp) -> bool {
        let package = self.machine.sandbox.agent_package(agent);
        store_path_at(&self.path("current/bin/nixfleet-agent")) == Some(package)
    }

    /// Whether this process runs that build of the agent.
    pub fn is_build(&self, process: Pid, agent: Stamp) -> bool {
        let package = self.machine.sandbox.agent_package(agent);
        process.executable().is_some_and(|it| it.starts_with(package.as_path()))
    }

    /// Waits until a job's own files say that it has entered a phase. This needs no dashboard.
    #[track_caller]
    pub fn job_reaches(&self, run: &Run, phase: Phase) {
        let events = self.state_dir().join(format!("jobs/{}/events.jsonl", run.id));
        let mark = format!(r#""phase":"{phase}""#);
        wait_until(&format!("the phase {phase}"), || read_lossy(&events).contains(&mark));
    }

    // Interfering.

    /// Makes any job that reaches `stage` wait there.
    pub fn hold(&self, stage: Stage) -> Gate {
        Gate::close(self.stage_log(stage))
    }

    /// The line of shell that passes `stage`, for a test's own scripts.
    pub fn step(&self, stage: Stage) -> String {
        format!("{} {}", self.path("step").display(), stage.name())
    }

    /// Moves the profile, and activates nothing.
    pub fn set_profile(&self, system: &StorePath) {
        let mut nix_env = self.command("nix-env");
        nix_env.arg("--profile").arg(self.profile()).args(["--set", system.as_str()]).succeeds();
    }

    pub fn switch_by_hand(&self, system: &StorePath) {
        self.set_profile(system);
        self.command(system.as_path().join("bin/activate")).succeeds();
    }

    fn stage_log(&self, stage: Stage) -> PathBuf {
        self.path(format!("stages/{}.log", stage.name()))
    }

    // Through the dashboard.

    /// Asks for a command, which must be accepted.
    #[track_caller]
    pub fn run(&self, command: CommandKind) -> Run {
        self.run_with(&Request::new(command))
    }

    #[track_caller]
    pub fn force(&self, command: CommandKind) -> Run {
        self.run_with(&Request { force: true, ..Request::new(command) })
    }

    #[track_caller]
    pub fn run_with(&self, request: &Request) -> Run {
        self.api.run(self.name(), request)
    }

    /// Asks for a command, which may be refused.
    pub fn request(&self, command: CommandKind) -> Response {
        self.api.request(self.name(), &Request::new(command))
    }

    /// Whether it carries out a command. After a silent fault, being shown as online is no proof.
    pub fn answers(&self) -> bool {
        let accepted = || Some(self.request(CommandKind::Test)).filter(|it| it.status == 202);
        poll(PATIENCE, accepted).is_some_and(|response| {
            let run = Run::new(&self.api, response.json::<CommandView>().summary.id);
            run.verdict().exit_code == Some(0)
        })
    }

    #[track_caller]
    pub fn view(&self) -> HostDetail {
        self.api.host(self.name())
    }

    /// Waits until the dashboard's view of this host is as described.
    #[track_caller]
    pub fn until(&self, what: &str, holds: impl Fn(&HostDetail) -> bool) -> HostDetail {
        let mut last = None;
        poll(PATIENCE, || {
            last = self.api.find_host(self.name());
            last.clone().filter(&holds)
        })
        .unwrap_or_else(|| panic!("gave up waiting for {}: {what}\n{last:#?}", self.name()))
    }

    #[track_caller]
    pub fn online(&self) -> HostDetail {
        self.until("online", |it| it.host.online)
    }

    /// Stops its agent, and waits until the dashboard has noticed.
    #[track_caller]
    pub fn take_offline(&self) {
        self.agent.stop();
        self.offline();
    }

    #[track_caller]
    pub fn offline(&self) -> HostDetail {
        self.until("offline", |it| !it.host.online)
    }
}
