//! The service manager that started this process, if any did.

use std::{env, path::Path, process};

use nixfleet_core::host::report::ServiceManager;
use rustix::process::{geteuid, getppid};

pub fn manager() -> ServiceManager {
    let is_root = geteuid().is_root();
    match (is_systemd_service(), is_launchd_job()) {
        (true, _) if is_root => ServiceManager::Systemd,
        (true, _) => ServiceManager::SystemdUser,
        (_, true) if is_root => ServiceManager::Launchd,
        (_, true) => ServiceManager::LaunchdUser,
        _ => ServiceManager::None,
    }
}

pub fn has_systemd() -> bool {
    Path::new("/run/systemd/system").exists()
}

pub fn ready() {
    #[cfg(target_os = "linux")]
    let _ = sd_notify::notify(false, &[sd_notify::NotifyState::Ready]);
}

pub fn still_alive() {
    #[cfg(target_os = "linux")]
    let _ = sd_notify::notify(false, &[sd_notify::NotifyState::Watchdog]);
}

/// What a job or a check inherits.
pub fn environment() -> impl Iterator<Item = (String, String)> {
    let text = env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    text.filter(|(name, _)| !is_own_variable(name))
}

/// Whether a variable is meant for this service alone.
fn is_own_variable(name: &str) -> bool {
    let own =
        ["NOTIFY_SOCKET", "INVOCATION_ID", "JOURNAL_STREAM", "SYSTEMD_EXEC_PID", "MANAGERPID"];
    let families = ["WATCHDOG_", "LISTEN_", "MEMORY_PRESSURE_"];
    own.contains(&name) || families.iter().any(|family| name.starts_with(family))
}

/// Everything below a service inherits its variables, a terminal or a CI job included. The agent
/// is the service only if it is the main process, or that is its wrapper.
fn is_systemd_service() -> bool {
    let parent = getppid().map(|pid| pid.as_raw_nonzero().get().cast_unsigned());
    let is_main =
        |pid: String| pid.parse().is_ok_and(|pid| pid == process::id() || Some(pid) == parent);
    env::var_os("INVOCATION_ID").is_some()
        && has_systemd()
        && env::var("SYSTEMD_EXEC_PID").ok().is_none_or(is_main)
}

fn is_launchd_job() -> bool {
    cfg!(target_os = "macos") && getppid().is_some_and(|parent| parent.is_init())
}
