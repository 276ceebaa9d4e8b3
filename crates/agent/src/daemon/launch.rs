//! Starting a runner where the agent's own end cannot reach it.

use std::{
    fs::File,
    io,
    process::{Child, Command, Stdio},
    time::Duration,
};

use nixfleet_core::{
    diagnosis::{
        failure::{Cause, Failure},
        halt::is_disk_full,
    },
    host::report::ServiceManager,
    text::one_line,
};
use nixfleet_support::{files::write_atomic, secret::random};

use crate::{
    config::Config,
    identity,
    job::JobDir,
    os::{files, service::environment},
};

/// Well inside the time after which systemd's watchdog would end the agent.
const SYSTEMD_PATIENCE: Duration = Duration::from_secs(10);

/// Emergency mode, an isolated target and a `systemctl stop` would each end the guard, just when it
/// is needed. With these, only a shutdown does.
const OUTLIVES_ANY_ACTIVATION: [&str; 6] = [
    "DefaultDependencies=no",
    "IgnoreOnIsolate=yes",
    "RefuseManualStop=yes",
    "After=basic.target",
    "Before=shutdown.target",
    "Conflicts=shutdown.target",
];

pub struct Launcher {
    manager: ServiceManager,
    config: Vec<u8>,
}

impl Launcher {
    pub fn new(config: &Config, manager: ServiceManager) -> Self {
        Self { manager, config: config.source.clone() }
    }

    /// Gives the runner's process where that is this one's child, which has to be waited for.
    pub async fn launch(&self, job: &JobDir) -> io::Result<Option<Child>> {
        job.with_reserve(|| write_atomic(&job.launchers_config(), &self.config))?;
        match self.manager {
            ServiceManager::Systemd => as_unit(job, "--system").await.map(|()| None),
            ServiceManager::SystemdUser => as_unit(job, "--user").await.map(|()| None),
            _ => as_child(job).map(Some),
        }
    }
}

/// The runner's first act is `setsid`, which takes it out of the group that launchd kills.
fn as_child(job: &JobDir) -> io::Result<Child> {
    let log = File::options().append(true).create(true).open(job.runner_log())?;
    let mut command = Command::new(identity::executable());
    command.arg("run-job").arg(job.path()).current_dir("/").env_clear().envs(environment());
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn()
}

/// `setsid` does not leave a service's cgroup, all of which systemd kills with the service.
async fn as_unit(job: &JobDir, scope: &str) -> io::Result<()> {
    // In a file, since a proxy's password would show in an argument or in a unit's properties.
    let variables = job.file("environment");
    let text: String = environment().map(|(name, value)| assignment(&name, &value)).collect();
    job.with_reserve(|| write_atomic(&variables, text.as_bytes()))?;

    let unit = format!("nixfleet-job-{}-{}", files::name(job.path()), hex::encode(random::<2>()));
    let mut properties = vec![
        "Description=NixFleet job".to_owned(),
        format!("EnvironmentFile={}", variables.display()),
        format!("StandardOutput=append:{}", job.runner_log().display()),
        "StandardError=inherit".to_owned(),
        // An activation must outlive its runner, and a runner a build that runs out of memory.
        "KillMode=process".to_owned(),
        "OOMPolicy=continue".to_owned(),
        // An armed guard is then resumed even if the new agent cannot start.
        "Restart=on-abnormal".to_owned(),
        "RestartForceExitStatus=SIGHUP SIGINT SIGTERM".to_owned(),
        // If the switch takes this target down and nothing else names it, systemd forgets it and
        // the units that it wants. The runner could then not see what has failed to start.
        "Before=multi-user.target".to_owned(),
    ];
    properties.extend(OUTLIVES_ANY_ACTIVATION.map(str::to_owned));
    let literal = |path: &std::path::Path| path.to_string_lossy().replace('$', "$$");
    let mut command = tokio::process::Command::new("systemd-run");
    command.args([scope, "--quiet", "--collect", "--no-ask-password", "--service-type=exec"]);
    command.args(["--unit", &unit]).args(properties.iter().flat_map(|it| ["--property", it]));
    command.arg("--").arg(identity::executable()).arg("run-job").arg(literal(job.path()));
    command.env_remove("NOTIFY_SOCKET").stdin(Stdio::null()).kill_on_drop(true);

    let failed =
        |why: &str| io::Error::other(format!("systemd-run failed: {}", one_line(why, 400)));
    match tokio::time::timeout(SYSTEMD_PATIENCE, command.output()).await {
        Ok(Ok(output)) if output.status.success() => Ok(()),
        Ok(Ok(output)) => Err(failed(&String::from_utf8_lossy(&output.stderr))),
        Ok(Err(error)) => Err(failed(&error.to_string())),
        Err(_) => Err(failed("systemd did not answer")),
    }
}

/// A line of an `EnvironmentFile`.
fn assignment(name: &str, value: &str) -> String {
    let escaped = ['\\', '"', '$', '`']
        .iter()
        .fold(value.to_owned(), |text, special| text.replace(*special, &format!("\\{special}")));
    format!("{name}=\"{escaped}\"\n")
}

pub fn cannot_start(error: &io::Error) -> Failure {
    if is_disk_full(error) {
        let message = "the disk that holds the agent's `state_dir` is full";
        refusal(Cause::DiskFull, message, "Free some space on the host, then ask again.")
    } else {
        let hint = "A job must outlive the agent. Under systemd that needs systemd-run on the \
                    agent's PATH, and for an agent that is not root, a running user manager.";
        refusal(Cause::LaunchFailed, &format!("cannot start the job: {error}"), hint)
    }
}

pub fn refusal(cause: Cause, message: &str, hint: &str) -> Failure {
    Failure { cause, message: message.to_owned(), hint: Some(hint.to_owned()), lines: Vec::new() }
}
