//! A notification on the desktop of whoever is logged in.

use std::{env, fs, os::unix::fs::MetadataExt, path::Path};

use rustix::process::geteuid;
use tokio::process::Command;

use crate::os::{files, process::answer_of};

const SESSION_BUS: &str = "DBUS_SESSION_BUS_ADDRESS";

/// Says whether anyone got it.
pub async fn notify(title: &str, text: &str) -> bool {
    let commands = if cfg!(target_os = "macos") { on_a_mac() } else { on_each_bus() };
    let mut has_shown = false;
    for mut command in commands {
        has_shown |= answer_of(command.args([title, text])).await.is_some();
    }
    has_shown
}

/// Root runs `notify-send` as each user who has a session, and with nothing of its own environment.
fn on_each_bus() -> Vec<Command> {
    let notify_send = || {
        let mut command = Command::new("notify-send");
        command.arg("--app-name=NixFleet");
        command
    };
    if !geteuid().is_root() || env::var_os(SESSION_BUS).is_some() {
        return vec![notify_send()];
    }
    let as_its_user = |directory: &Path| {
        let (owner, bus) = (directory.metadata().ok()?, directory.join("bus"));
        let mut command = notify_send();
        command.uid(owner.uid()).gid(owner.gid()).env_clear().env("PATH", env::var_os("PATH")?);
        command.env(SESSION_BUS, format!("unix:path={}", bus.display()));
        bus.exists().then_some(command)
    };
    files::entries(Path::new("/run/user")).iter().filter_map(|it| as_its_user(it)).collect()
}

/// The words are the script's arguments, and no part of it.
fn on_a_mac() -> Vec<Command> {
    const SCRIPT: &str =
        "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run";
    let at_console = fs::metadata("/dev/console").map_or(0, |it| it.uid());
    let mut command = Command::new(if geteuid().is_root() { "launchctl" } else { "osascript" });
    if geteuid().is_root() {
        command.args(["asuser", &at_console.to_string(), "osascript"]);
    }
    command.args(["-e", SCRIPT]);
    Vec::from_iter((at_console != 0).then_some(command))
}
