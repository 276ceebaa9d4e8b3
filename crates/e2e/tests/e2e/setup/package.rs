//! The agent, laid out as its Nix package is.

use std::{fs, os::unix::fs::symlink};

use nixfleet_e2e::*;

#[test]
fn the_agent_reports_the_commit_that_its_package_names() {
    let sandbox = Sandbox::create();
    sandbox.write("package/share/nixfleet-agent/source-commit", "0123abc-dirty\n");
    fs::create_dir(sandbox.path("package/bin")).unwrap();
    // Another process writes it, so that no child of this one inherits it open for writing.
    let agent = sandbox.path("package/bin/nixfleet-agent");
    sandbox.command("cp").arg(Stamp::First.program()).arg(&agent).outcome().exits(0);
    let in_profile = sandbox.path("nixfleet-agent");
    symlink(agent, &in_profile).unwrap();

    let said = sandbox.command(in_profile).args(["version", "--json"]).outcome().exits(0).stdout;

    let identity: serde_json::Value = serde_json::from_str(&said).unwrap();
    assert_eq!(identity["source_commit"], "0123abc-dirty");
}
