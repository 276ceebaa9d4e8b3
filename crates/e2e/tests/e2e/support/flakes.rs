//! Flakes that wrap the harness's own.

use nixfleet_e2e::*;

const SYSTEMS: &str = "((import ./systems.nix).outputs { inherit self; })";

fn write_flake(fleet: &Fleet, outputs: &str) {
    if !fleet.repo.work_tree().join("systems.nix").exists() {
        fleet.repo.git(["mv", "flake.nix", "systems.nix"]);
    }
    fleet.repo.write("flake.nix", format!("{{ outputs = {{ self }}: {outputs}; }}"));
}

/// Pushes a flake whose systems need the value of a Nix expression.
pub fn push_flake_that_needs(fleet: &Fleet, expression: &str) {
    write_flake(fleet, &format!("builtins.seq ({expression}) {SYSTEMS}"));
    fleet.repo.bump();
}

/// Writes a flake whose systems copy its directory to `source` without reading any of it, and
/// note in `commit` which commit Nix says that it is, and of what time.
pub fn write_flake_that_copies_itself(fleet: &Fleet) {
    let copy = r#"cp -r ${builtins.path { path = ./.; name = "source"; }} $out/source
        echo ${self.rev} ${toString self.lastModified} >$out/commit"#;
    let args = format!(r#"[ "-ec" "${{builtins.elemAt it.args 1}} {copy}" ]"#);
    let system = format!("_: it: derivation (it.drvAttrs // {{ args = {args}; }})");
    write_flake(fleet, &format!("{{ hosts = builtins.mapAttrs ({system}) {SYSTEMS}.hosts; }}"));
}
