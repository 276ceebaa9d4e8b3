//! A made-up host. The same index always gives the same one, so a new run takes its name back.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    time::Duration,
};

use fastrand::Rng;
use nixfleet_core::{
    command::request::CommandKind,
    host::{
        identity::{AgentIdentity, ExpectedAgent},
        report::{
            Evaluation, HostReport, KnownSystem, Platform, ServiceManager, TestResult, TestRun,
            Vitals,
        },
    },
    model::{
        names::{CommandId, CommitId, HostName, StateId, Tag},
        store_path::StorePath,
    },
};
use nixfleet_protocol::agent::{REBOOT_ALLOWED, Register, VERSION};
use nixfleet_support::clock;

use super::Options;

const ROLES: [(&str, Platform); 10] = [
    ("web", Platform::Nixos),
    ("db", Platform::Nixos),
    ("mac", Platform::Darwin),
    ("edge", Platform::Nixos),
    ("desk", Platform::HomeManager),
    ("web", Platform::Nixos),
    ("build", Platform::Nixos),
    ("cache", Platform::Nixos),
    ("app", Platform::Profile),
    ("edge", Platform::Nixos),
];
const SITES: [&str; 4] = ["ams", "fra", "iad", "syd"];
const KEPT_SYSTEMS: usize = 5;
const DAY: Duration = Duration::from_secs(86_400);
const NIX_BASE32: &str = "0123456789abcdfghijklmnpqrsvwxyz";
const HEX: &str = "0123456789abcdef";

pub struct Machine {
    pub index: usize,
    pub name: HostName,
    pub credential: String,
    pub report: HostReport,
    pub vitals: Vitals,
    pub fails: bool,
    pub leaves: bool,
    pub rng: Rng,
    platform: Platform,
    tags: Vec<Tag>,
    state_id: StateId,
    identity: AgentIdentity,
}

impl Machine {
    pub fn new(index: usize, options: &Options) -> Self {
        let mut rng = Rng::with_seed(index as u64);
        let (role, platform) = ROLES[index % ROLES.len()];
        let site = SITES[rng.usize(..SITES.len())];
        let stage = if rng.u8(..5) == 0 { "staging" } else { "prod" };
        let identity = AgentIdentity {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            source_commit: digest("commit", HEX, 40),
            store_path: Some(store_path("agent", "nixfleet-agent")),
            binary_hash: digest("binary", HEX, 64),
        };
        let mut machine = Self {
            index,
            name: valid(&format!("{role}-{:04}.{site}", index + 1)),
            credential: digest(index, HEX, 64),
            report: HostReport {
                expected_agent: Some(ExpectedAgent {
                    store_path: identity.store_path.clone(),
                    source_commit: identity.source_commit.clone(),
                }),
                ..HostReport::default()
            },
            vitals: Vitals {
                load: Some(f32::from(rng.u8(..200)) / 100.0),
                memory_percent: Some(rng.u8(15..85)),
                disk_percent: Some(rng.u8(10..90)),
            },
            fails: rng.u8(..100) < options.failing,
            leaves: rng.u8(..100) < options.offline,
            platform,
            tags: [role, site, stage].map(valid).into(),
            state_id: valid(&digest(index, HEX, 20)),
            identity,
            rng,
        };
        machine.live_until_today(&options.commits);
        machine
    }

    /// Gives the host earlier systems and a test run, so that its report has a real one's size.
    fn live_until_today(&mut self, commits: &[CommitId]) {
        for past in 0..KEPT_SYSTEMS {
            self.pull(&valid(&digest(past, HEX, 40)));
            self.install();
            self.boot();
        }
        let behind = commits.len() > 1 && self.rng.u8(..6) == 0;
        let start =
            if behind { commits.get(self.rng.usize(1..commits.len())) } else { commits.first() };
        if let Some(commit) = start {
            self.pull(commit);
            self.install();
            self.boot();
        }
        self.run_tests();
    }

    pub fn registration(&self, jobs: Vec<CommandId>) -> Register {
        let commands = CommandKind::ALL.iter().map(|it| it.as_str());
        Register {
            protocol: VERSION,
            capabilities: commands.chain([REBOOT_ALLOWED]).map(str::to_owned).collect(),
            platform: self.platform,
            service_manager: match self.platform {
                Platform::Darwin => ServiceManager::Launchd,
                Platform::HomeManager => ServiceManager::SystemdUser,
                _ => ServiceManager::Systemd,
            },
            tags: self.tags.clone(),
            state_id: self.state_id.clone(),
            identity: self.identity.clone(),
            report: self.report.clone(),
            vitals: self.vitals,
            jobs,
        }
    }

    pub fn system_at(&self, commit: &CommitId) -> StorePath {
        store_path((self.index, commit), &format!("{}-system-{}", self.platform, self.name))
    }

    pub fn pull(&mut self, commit: &CommitId) {
        self.report.commit = Some(commit.clone());
        self.report.evaluation = Some(Evaluation {
            commit: commit.clone(),
            system: Some(self.system_at(commit)),
            error: None,
            nixpkgs_date: Some(clock::now().minus(DAY * self.rng.u32(2..40))),
        });
    }

    /// Points the profile at the system of the commit that is checked out.
    pub fn install(&mut self) {
        let Some(commit) = self.report.commit.clone() else { return };
        let path = self.system_at(&commit);
        let report = &mut self.report;
        let newest = report.systems.first().and_then(|it| it.generation).unwrap_or(0);
        let system = KnownSystem {
            path: path.clone(),
            generation: Some(newest + 1),
            commit: Some(commit),
            installed_at: Some(clock::now()),
            outcome: None,
        };
        report.systems.retain(|it| it.path != path);
        report.systems.insert(0, system);
        report.systems.truncate(KEPT_SYSTEMS);
        report.reboot_needed = report.running_system.as_ref() != Some(&path);
        report.boot_system = Some(path);
    }

    /// Runs what the profile points at.
    pub fn activate(&mut self) {
        let report = &mut self.report;
        if report.running_system != report.boot_system {
            report.previous_system = report.running_system.take();
            report.running_system = report.boot_system.clone();
        }
        report.reboot_needed = false;
    }

    pub fn boot(&mut self) {
        self.activate();
        self.report.boot_id = Some(digest(self.rng.u64(..), HEX, 32));
    }

    pub fn test_results(&self) -> Vec<TestResult> {
        [("10-services", false, 240), ("20-http", self.fails, 1130), ("30-backup", false, 410)]
            .map(|(name, fails, duration_ms)| TestResult {
                name: name.to_owned(),
                exit_code: fails.into(),
                duration_ms,
            })
            .into()
    }

    pub fn run_tests(&mut self) {
        self.report.tests = Some(TestRun {
            system: self.report.running_system.clone(),
            finished_at: clock::now(),
            results: self.test_results(),
        });
    }

    pub fn new_vitals(&mut self) -> Vitals {
        self.vitals.load = Some(f32::from(self.rng.u16(..400)) / 100.0);
        self.vitals.memory_percent = Some(self.rng.u8(15..85));
        self.vitals
    }
}

fn store_path(seed: impl Hash, name: &str) -> StorePath {
    valid(&format!("/nix/store/{}-{name}", digest(seed, NIX_BASE32, 32)))
}

fn digest(seed: impl Hash, alphabet: &str, length: usize) -> String {
    let mut hasher = DefaultHasher::new();
    (seed, length).hash(&mut hasher);
    let mut rng = Rng::with_seed(hasher.finish());
    (0..length).map(|_| char::from(alphabet.as_bytes()[rng.usize(..alphabet.len())])).collect()
}

fn valid<T: std::str::FromStr<Err: std::fmt::Debug>>(text: &str) -> T {
    text.parse().expect("made-up names follow the rules")
}
