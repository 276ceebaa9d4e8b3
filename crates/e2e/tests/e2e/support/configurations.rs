//! A flake with `nixosConfigurations`, for tests of what needs no agent.

use std::{env, fs};

use nixfleet_core::model::names::CommitId;
use nixfleet_e2e::*;

/// Each evaluator prints this once.
pub const SHARED_WORK: &str = "trace: evaluating what all hosts share";

/// `hosts` are Nix bindings such as `web.packages = [ "curl-8.1" ];`. They may use `self`, and
/// `failing`, a derivation that does not build.
pub fn push(fleet: &Fleet, hosts: &str) -> CommitId {
    write(fleet, ".", hosts);
    fleet.repo.push("Change the hosts")
}

pub fn write(fleet: &Fleet, directory: &str, hosts: &str) {
    let machine = json!({
        "system": platform(),
        "path": env::var("PATH").unwrap(),
        "log": fleet.sandbox.path("builds"),
    });
    for (name, text) in [
        ("flake.nix", include_str!("configurations.nix").to_owned()),
        ("machine.json", machine.to_string()),
        ("hosts.nix", format!("{{ self, failing }}: {{ {hosts} }}")),
    ] {
        fleet.repo.write(&format!("{directory}/{name}"), text);
    }
}

pub fn platform() -> String {
    format!("{}-linux", env::consts::ARCH)
}

/// The hosts whose systems have been built, sorted, with `compiler` for each try at `failing`.
pub fn builds(fleet: &Fleet) -> Vec<String> {
    let log = fs::read_to_string(fleet.sandbox.path("builds")).unwrap_or_default();
    let mut builds: Vec<_> = log.lines().map(str::to_owned).collect();
    builds.sort();
    builds
}

/// Empties the store, as on a CI runner that is new.
pub fn collect_garbage(fleet: &Fleet) {
    fleet.sandbox.command("nix-store").arg("--gc").succeeds();
}
