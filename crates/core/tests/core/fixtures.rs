//! Values that are told apart by a number: commit 2 evaluates to system 2.

use std::time::Duration;

use nixfleet_core::{
    command::{
        job::{Activation, JobResult},
        request::CommandKind,
    },
    diagnosis::failure::{Cause, Failure},
    host::{
        facts::HostFacts,
        health::{CheckReport, CheckState, HealthReport},
        identity::{AgentIdentity, ExpectedAgent},
        report::{Evaluation, HostReport, Platform, ServiceManager, TestResult},
    },
    model::{names::CommitId, store_path::StorePath, time::Moment},
    publication::{
        index::{ManifestId, Publications},
        manifest::{Manifest, SourceKind},
    },
};
use proptest::test_runner::{Config, RngSeed};

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

pub fn moment(text: &str) -> Moment {
    Moment::from_millis(text.parse::<jiff::Timestamp>().unwrap().as_millisecond())
}

/// A random id of any kind.
pub fn id<Id: From<[u8; 10]>>(number: usize) -> Id {
    let mut bytes = [0; 10];
    bytes[..8].copy_from_slice(&(number as u64).to_le_bytes());
    bytes.into()
}

pub fn commit(number: u8) -> CommitId {
    format!("{number:02x}").repeat(20).parse().unwrap()
}

fn path(name: &str, number: u8) -> StorePath {
    format!("/nix/store/{number:032}-{name}-{number}").parse().unwrap()
}

pub fn system(number: u8) -> StorePath {
    path("system", number)
}

pub fn agent(number: u8) -> AgentIdentity {
    AgentIdentity {
        version: "1".to_owned(),
        source_commit: format!("source-{number}"),
        store_path: Some(path("agent", number)),
        binary_hash: format!("hash-{number}"),
    }
}

pub fn expects(number: u8) -> ExpectedAgent {
    let AgentIdentity { store_path, source_commit, .. } = agent(number);
    ExpectedAgent { store_path, source_commit }
}

/// A host whose clone is at one commit and whose system is that of another. It expects agent 1.
pub fn report(pulled: u8, running: u8) -> HostReport {
    HostReport {
        commit: Some(commit(pulled)),
        evaluation: Some(Evaluation {
            commit: commit(pulled),
            system: Some(system(pulled)),
            error: None,
            nixpkgs_date: None,
        }),
        running_system: Some(system(running)),
        boot_system: Some(system(running)),
        expected_agent: Some(expects(1)),
        boot_id: Some("first boot".to_owned()),
        ..HostReport::default()
    }
}

/// The same host, taking its systems from manifests of `main`.
pub fn on_manifests(report: HostReport, attribute: &str) -> HostReport {
    let (attribute, branch) = (attribute.parse().ok(), "main".parse().ok());
    HostReport { source: SourceKind::Manifest, attribute, branch, ..report }
}

/// On `main`. In `gives`, `a` gets the commit's own system, `b=1` gets system 1, and `c!` an error.
pub fn manifest(number: u8, gives: &str) -> Manifest {
    let mut manifest = Manifest {
        commit: commit(number),
        branch: "main".parse().unwrap(),
        committed_at: number.into(),
        ancestors: (1..number).rev().map(commit).collect(),
        subject: format!("change {number}"),
        published_at: Moment::default(),
        systems: Default::default(),
        errors: Default::default(),
        tests: None,
        nixpkgs_date: None,
    };
    for word in gives.split(' ') {
        if let Some(attribute) = word.strip_suffix('!') {
            manifest.errors.insert(attribute.parse().unwrap(), "undefined variable".to_owned());
        } else {
            let other = word.split_once('=').map(|(name, it)| (name, it.parse().unwrap()));
            let (attribute, number) = other.unwrap_or((word, number));
            manifest.systems.insert(attribute.parse().unwrap(), system(number));
        }
    }
    manifest
}

/// In the order of their arrival, with ids from 1.
pub fn publications(manifests: impl IntoIterator<Item = Manifest>) -> Publications {
    let mut publications = Publications::default();
    for (id, manifest) in (1..).zip(manifests) {
        publications.add(ManifestId(id), manifest, "ci", Moment::default());
    }
    publications
}

/// A host that allows everything, and runs agent 1.
pub fn facts(report: HostReport) -> HostFacts {
    HostFacts {
        platform: Platform::Nixos,
        service_manager: ServiceManager::Systemd,
        tags: Vec::new(),
        commands: CommandKind::ALL.to_vec(),
        reboot_allowed: true,
        awaits_go_ahead: false,
        state_id: id(1),
        identity: agent(1),
        report,
    }
}

/// The result of a job that pulled, built and activated a commit without trouble.
pub fn activated(number: u8) -> JobResult {
    JobResult {
        commit: Some(commit(number)),
        system: Some(system(number)),
        activation: Activation::Activated,
        ..JobResult::default()
    }
}

pub fn failure() -> Failure {
    Failure { cause: Cause::Unknown, message: "it broke".to_owned(), hint: None, lines: Vec::new() }
}

/// Scripts named `t0`, `t1` and so on.
pub fn scripts(exit_codes: &[i32]) -> Vec<TestResult> {
    let script =
        |(at, &exit_code)| TestResult { name: format!("t{at}"), exit_code, duration_ms: 1 };
    exit_codes.iter().enumerate().map(script).collect()
}

/// Each check that does not pass says `HTTP 502`.
pub fn checks(states: &[(&str, CheckState)]) -> HealthReport {
    let check = |&(name, state): &(&str, _)| CheckReport {
        name: name.to_owned(),
        state,
        message: if state == CheckState::Passing { "HTTP 200" } else { "HTTP 502" }.to_owned(),
        since: Moment::default(),
    };
    HealthReport { checks: states.iter().map(check).collect(), ..HealthReport::default() }
}

/// The same cases on every run, unless `PROPTEST_RNG_SEED` or `PROPTEST_CASES` says otherwise.
pub fn seeded(cases: u32) -> Config {
    let mut config = Config { failure_persistence: None, ..Config::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = cases;
    }
    config
}
