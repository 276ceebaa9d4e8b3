//! `nixfleet-agent doctor`: tries each layer that the agent depends on, and names the first to fail.
//!
//! It talks only to the configured dashboard, repository and checks, and leaves the agent's state alone, so
//! it is safe beside a running agent.

mod environment;
mod link;
mod local;
mod manifests;
mod report;

use std::{path::Path, process::ExitCode};

use crate::{
    config::{Config, Origin},
    health::probe,
};
use report::{Fault, Report};

const INTERRUPTED: u8 = 130;

pub fn run(config_path: &Path) -> ExitCode {
    let runtime = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
        Ok(runtime) => runtime,
        Err(error) => {
            eprintln!("error: cannot start: {error}");
            return ExitCode::FAILURE;
        }
    };
    let code = runtime.block_on(async {
        tokio::select! {
            report = examine(config_path) => report.conclude(),
            // Dropping the examination ends the programs that it has started.
            Ok(()) = tokio::signal::ctrl_c() => ExitCode::from(INTERRUPTED),
        }
    });
    // A name lookup that was given up on may still be blocking its thread.
    runtime.shutdown_background();
    code
}

async fn examine(config_path: &Path) -> Report {
    let mut report = Report::default();
    let config = match Config::load(config_path) {
        Ok(config) => config,
        Err(error) => {
            report.fail("config", Fault::explained(error));
            return report;
        }
    };
    // Before anything is printed, since it starts the examination over.
    let environment = environment::enter(&config, config_path).await;
    report.pass("config", config_path.display());
    config.warnings.iter().for_each(|warning| report.note(warning));
    match environment {
        Some(finding) => report.record("environment", finding),
        None => report.skip("environment", "this shell's, as no agent of this user was found"),
    }

    if link::examine(&config, &mut report).await.is_none() {
        report.note("The rest of the link was not tried.");
    }
    match config.origin() {
        Origin::Git(access) => {
            report.record("repository", local::repository(&config, &access).await);
            report.record("Nix", local::nix_works().await);
        }
        Origin::Manifests { publishers } => {
            report.record("publishers", manifests::publishers(publishers).await);
            report.record("Nix", local::nix_works().await);
            report.record("caches", manifests::caches().await);
        }
    }
    report.record("disk", local::disk(&config));
    try_checks(&config, &mut report).await;
    report
}

async fn try_checks(config: &Config, report: &mut Report) {
    for (name, outcome) in probe::run_all(config).await {
        let fix = format!("Mend the service, or correct [checks.{name}].");
        let finding = outcome.map(|said| format!("{name}: {said}"));
        report.record("check", finding.map_err(|why| Fault::new(format!("{name}: {why}"), fix)));
    }
}
