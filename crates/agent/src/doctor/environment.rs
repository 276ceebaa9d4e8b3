//! The environment that the agent's service has, which is seldom that of the caller's shell.

use std::{
    env,
    ffi::{OsStr, OsString},
    fs,
    os::unix::{ffi::OsStrExt, fs::MetadataExt, process::CommandExt},
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use nixfleet_core::host::report::ServiceManager;
use rustix::process::geteuid;
use serde::{Deserialize, de::DeserializeOwned};

use super::{local, report::Fault};
use crate::{config::Config, identity, os::files, platform};

/// Tells the second run whose environment it has.
const SOURCE: &str = "NIXFLEET_DOCTOR_ENVIRONMENT";
/// What a service manager provides without being asked.
const SESSION: [&str; 4] = ["HOME", "LOGNAME", "USER", "XDG_RUNTIME_DIR"];
const UNIT: &str = "/org/freedesktop/systemd1/unit/nixfleet_2dagent_2eservice";
const PATIENCE: Duration = Duration::from_secs(5);

type Variables = Vec<(OsString, OsString)>;

/// Replaces this process with one that has the service's environment, and there says whose it is.
///
/// `None` if no service was found, in which case the caller's environment stays.
pub async fn enter(config: &Config, config_path: &Path) -> Option<Result<String, Fault>> {
    if let Ok(source) = env::var(SOURCE) {
        return Some(Ok(source));
    }
    let (source, variables) = match of_process(&config.state_dir) {
        Some(found) => found,
        None => declared(config).await?,
    };
    let mut doctor = Command::new(identity::executable());
    doctor.arg("--config").arg(config_path).arg("doctor");
    let error = doctor.env_clear().envs(variables).env(SOURCE, &source).exec();
    let cause = format!("cannot start again with {source}: {error}");
    Some(Err(Fault::new(cause, "Run this from the agent's installed package.")))
}

/// Only Linux shows a process's environment. It is exact, with whatever came from files.
fn of_process(state_dir: &Path) -> Option<(String, Variables)> {
    let lock = state_dir.join("lock").canonicalize().ok()?;
    let pid: u32 = fs::read_to_string(&lock).ok()?.trim().parse().ok()?;
    let process = PathBuf::from(format!("/proc/{pid}"));
    // The number outlives the agent, and may be another process's by now.
    let open_files = files::entries(&process.join("fd"));
    let is_agent = open_files.iter().any(|it| it.read_link().is_ok_and(|file| file == lock));
    if !is_agent || !is_ours(&process) {
        return None;
    }
    let environ = fs::read(process.join("environ")).ok()?;
    let variables = environ.split(|byte| *byte == 0).filter_map(assignment).collect();
    Some((format!("that of the running agent, pid {pid}"), variables))
}

async fn declared(config: &Config) -> Option<(String, Variables)> {
    for &manager in platform::of(config).service_managers() {
        if let Some(found) = declared_to(manager).await {
            return Some(found);
        }
    }
    None
}

async fn declared_to(manager: ServiceManager) -> Option<(String, Variables)> {
    let (source, variables) = match manager {
        ServiceManager::Systemd => of_unit("--system").await,
        ServiceManager::SystemdUser => of_unit("--user").await,
        ServiceManager::Launchd => of_plist(Path::new("/Library/LaunchDaemons")).await,
        ServiceManager::LaunchdUser => {
            of_plist(&env::home_dir()?.join("Library/LaunchAgents")).await
        }
        ServiceManager::None | ServiceManager::Unknown => None,
    }?;
    // A user's services also share the session's ssh-agent.
    let is_users = matches!(manager, ServiceManager::SystemdUser | ServiceManager::LaunchdUser);
    let ssh_agent = is_users.then_some("SSH_AUTH_SOCK");
    let session = SESSION.into_iter().chain(ssh_agent);
    let session = session.filter_map(|name| Some((name.into(), env::var_os(name)?)));
    Some((source, session.chain(variables).collect()))
}

async fn of_unit(bus: &str) -> Option<(String, Variables)> {
    #[derive(Deserialize)]
    struct Property {
        data: Vec<String>,
    }
    let mut busctl = tokio::process::Command::new("busctl");
    busctl.args([bus, "--json=short", "get-property", "org.freedesktop.systemd1", UNIT]);
    busctl.args(["org.freedesktop.systemd1.Service", "Environment"]);
    let Property { data } = ask(&mut busctl).await?;
    let variables = data.iter().filter_map(|it| assignment(it.as_bytes())).collect();
    let source = "that of nixfleet-agent.service, without any EnvironmentFile";
    // systemd describes a unit that does not exist as an empty one.
    (!data.is_empty()).then(|| (source.to_owned(), variables))
}

async fn of_plist(directory: &Path) -> Option<(String, Variables)> {
    // The label's prefix is the user's to choose.
    let is_agent = |path: &PathBuf| files::name(path).ends_with(".nixfleet-agent.plist");
    let plist = files::entries(directory).into_iter().filter(is_agent).find(|it| is_ours(it))?;
    let mut plutil = tokio::process::Command::new("plutil");
    plutil.args(["-extract", "EnvironmentVariables", "json", "-o", "-"]).arg(&plist);
    let variables: std::collections::BTreeMap<String, String> = ask(&mut plutil).await?;
    let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
    Some((format!("that of {}", plist.display()), variables.collect()))
}

/// Root must not run programs from a `PATH` that another user chose.
fn is_ours(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|it| it.uid() == geteuid().as_raw())
}

async fn ask<T: DeserializeOwned>(command: &mut tokio::process::Command) -> Option<T> {
    serde_json::from_slice(&local::run(command, PATIENCE).await.ok()??.stdout).ok()
}

fn assignment(text: &[u8]) -> Option<(OsString, OsString)> {
    let mut parts = text.splitn(2, |byte| *byte == b'=').map(OsStr::from_bytes);
    Some((parts.next()?.into(), parts.next()?.into()))
}
