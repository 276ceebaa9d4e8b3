//! Bringing systemd back from emergency mode, or from whatever else an activation has stopped.

use std::{fs, os::unix::fs::symlink, path::Path, process::Command};

use super::systemd::{PATIENCE, Systemd};
use crate::job::program::Program;

/// Of the places that a reboot empties, only this one outranks NixOS's /etc/systemd/system.
const OVERRIDES: &str = "/run/systemd/system.control";
const EMERGENCY: &str = "emergency.target";
const ALONE: &str = "--job-mode=ignore-dependencies";

impl Systemd<'_> {
    /// Starts what `switch-to-configuration` talks to. The bad system's units are still in place,
    /// and would call for emergency mode again, so that is barred until [`Self::allow_emergency`].
    pub(super) fn make_switchable(&mut self) {
        let _ = fs::create_dir_all(OVERRIDES)
            .and_then(|()| symlink("/dev/null", Path::new(OVERRIDES).join(EMERGENCY)));
        self.systemctl(&["daemon-reload"]);
        // The jobs of an emergency cannot be replaced, only cancelled.
        self.systemctl(&["cancel"]);
        self.systemctl(&["stop", EMERGENCY, "emergency.service"]);
        self.systemctl(&["stop", "rescue.target", "rescue.service"]);
        // One by one, as systemd then keeps no order.
        for unit in ["dbus.socket", "dbus.service"] {
            self.systemctl(&["start", ALONE, unit]);
        }
        // One that has outlived its bus does not answer. Restarting a sound one may end a desktop.
        let mut ask_logind = Command::new("busctl");
        ask_logind.args(["status", "org.freedesktop.login1"]);
        if !matches!(self.ask(ask_logind, PATIENCE), Ok(Some(_))) {
            self.systemctl(&["restart", ALONE, "systemd-logind.service"]);
        }
    }

    /// A switch starts only the targets that it finds active.
    pub(super) fn start_as_at_boot(&mut self) {
        self.systemctl(&["start", "default.target"]);
    }

    pub(super) fn allow_emergency(&mut self) {
        if fs::remove_file(Path::new(OVERRIDES).join(EMERGENCY)).is_ok() {
            self.systemctl(&["daemon-reload"]);
        }
    }

    /// No step is given up for another that failed. What counts is how the host is afterwards.
    fn systemctl(&mut self, arguments: &[&str]) -> bool {
        let mut command = Command::new("systemctl");
        command.args(arguments);
        let ran = self.work.run(Program::query(command).within(PATIENCE));
        ran.is_ok_and(|ran| {
            self.work.out.say(ran.tail.text());
            ran.succeeded()
        })
    }
}
