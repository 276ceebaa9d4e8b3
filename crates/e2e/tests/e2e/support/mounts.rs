//! An agent with mounts of its own, which the rest of the machine never sees.

use std::{
    env, fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use nixfleet_e2e::*;

pub const UNSHARE: &str = "unshare --map-root-user --mount";

/// Says why not, if not. In CI that is a failure.
pub fn can_mount() -> bool {
    let tried = Command::new("sh").args(["-c", &format!("{UNSHARE} true")]).outcome();
    if tried.code != Some(0) {
        assert!(env::var_os("CI").is_none(), "no mount namespaces: {}", tried.stderr);
        eprintln!("skipped, because there are no mount namespaces here: {}", tried.stderr);
    }
    tried.code == Some(0)
}

/// Starts a stopped host's agent in a mount namespace of its own, after `mount ARGUMENTS` there.
pub fn start_with_mount(fleet: &Fleet, host: &Host, arguments: &str) {
    let agent = host.running_system().as_path().join("bin/nixfleet-agent");
    let inside = format!("mount --no-mtab {arguments} && exec {agent:?} \"$@\"");
    let wrapper = format!("#!/bin/sh\nexec {UNSHARE} sh -c '{inside}' agent \"$@\"\n");
    fleet.sandbox.write(host.path("wrapped/bin/nixfleet-agent"), wrapper);
    fs::remove_file(host.path("current")).unwrap();
    symlink(host.path("wrapped"), host.path("current")).unwrap();
    host.agent.start();
    host.online();
}

/// A mount namespace that outlasts the agent's restarts.
pub struct Mount(Process);

impl Mount {
    /// How the test reaches a path in it.
    pub fn outside(&self, path: &Path) -> PathBuf {
        format!("/proc/{}/root{}", self.0.pid().0, path.display()).into()
    }
}

/// Like [`start_with_mount`], for a host that goes on to switch.
pub fn start_in_mount(fleet: &Fleet, host: &Host, arguments: &str) -> Mount {
    let inside = format!("mount --no-mtab {arguments} && echo mounted && exec sleep infinity");
    let mut command = fleet.sandbox.command("sh");
    command.args(["-c", &format!("exec {UNSHARE} sh -c '{inside}'")]);
    let holder = fleet.sandbox.spawn("mount", &mut command);
    holder.prints("mounted");
    let mut agent = host.command("nsenter");
    agent.args([
        "--user",
        "--mount",
        "--preserve-credentials",
        "--target",
        &holder.pid().0.to_string(),
    ]);
    agent.arg(host.path("current/bin/nixfleet-agent")).arg("--config").arg(host.path("agent.toml"));
    host.agent.start_as(agent);
    host.online();
    Mount(holder)
}
