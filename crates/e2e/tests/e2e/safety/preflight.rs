//! Before a switch: the preview, the checks, and what the garbage collector may take.

use nixfleet_core::host::diff::PackageChange;
use nixfleet_e2e::*;
use nixfleet_protocol::api::CommandView;

/// Wraps the fleet's flake, so that each system also refers to `packages`.
fn push_with_packages(fleet: &Fleet, packages: &[&str]) {
    let repo = &fleet.repo;
    if !repo.work_tree().join("plain.nix").exists() {
        repo.git(["mv", "flake.nix", "plain.nix"]);
    }
    let packages: Vec<_> = packages.iter().map(|name| format!("{name:?}")).collect();
    let flake = r#"{
      outputs = { self }: {
        hosts = builtins.mapAttrs (_: plain: derivation (plain.drvAttrs // {
          packages = map (name: builtins.toFile name name) [ PACKAGES ];
          args = [ "-ec" (builtins.elemAt plain.args 1 + "echo $packages >$out/packages") ];
        })) ((import ./plain.nix).outputs { inherit self; }).hosts;
      };
    }"#;
    repo.write("flake.nix", flake.replace("PACKAGES", &packages.join(" ")));
    repo.bump();
}

fn changes(view: &CommandView) -> [Vec<String>; 3] {
    let diff = view.diff.as_ref().unwrap();
    let said =
        |it: &PackageChange| format!("{} {}>{}", it.name, it.before.concat(), it.after.concat());
    [&diff.added, &diff.removed, &diff.changed].map(|list| list.iter().map(said).collect())
}

fn collect_garbage(host: &Host) {
    host.command("nix-store").arg("--gc").succeeds();
}

#[test]
fn a_preview_shows_the_changes_and_the_switch_activates_exactly_that() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    push_with_packages(&fleet, &["nano-7.2", "openssl-3.0.1"]);
    web.run(CommandKind::PullSwitch).succeeds();
    let running = web.running_system();

    push_with_packages(&fleet, &["openssl-3.0.2", "vim-9.1"]);
    let preview = web.run(CommandKind::Build).ends(State::Success, Code::GoalAchieved);
    let expected = [&["vim >9.1"][..], &["nano 7.2>"], &["openssl 3.0.1>3.0.2", "system-web 2>3"]];
    assert_eq!(changes(&preview), expected);
    assert_eq!((web.running_system(), web.boot_system()), (running.clone(), running));

    collect_garbage(web);
    let work = [Stage::Evaluate, Stage::Build].map(|stage| web.count(stage));
    let switch = web.run(CommandKind::Switch).succeeds();
    assert_eq!([Stage::Evaluate, Stage::Build].map(|stage| web.count(stage)), work);
    assert_eq!(Some(web.running_system()), preview.system);
    assert_eq!(changes(&switch), expected);
}

#[test]
fn the_previous_system_outlives_its_generation_and_a_collection() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let previous = web.running_system();
    fleet.repo.bump();
    web.run(CommandKind::Pull).succeeds();
    // This takes the derivation that the pull evaluated.
    collect_garbage(web);
    web.run(CommandKind::Switch).succeeds();

    let mut nix_env = web.command("nix-env");
    nix_env.arg("--profile").arg(web.profile()).args(["--delete-generations", "old"]).succeeds();
    collect_garbage(web);
    let rollback = web.run(CommandKind::Rollback).succeeds();
    assert_eq!((web.running_system(), web.boot_system()), (previous.clone(), previous));
    assert_eq!(changes(&rollback)[2], ["system-web 2>1"]);
}

#[test]
fn a_store_without_room_stops_a_switch_even_with_force() {
    let fleet =
        Fleet::of([HostSpec::new("web").config("preflight.min_free_store_mib = 1000000000")]);
    let web = fleet.host("web");
    fleet.repo.bump();

    let view = web.force(CommandKind::PullSwitch).ends(State::Partial, Code::PartialGitOnly);
    assert_eq!(view.cause, Some(Cause::DiskFull));
    assert_contains(view.hint.unwrap(), "preflight.min_free_store_mib");
    assert_eq!(web.count(Stage::Activate), 0);
}

#[test]
fn a_system_without_the_agent_needs_force() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    fleet.repo.change(|system| system.expects = Expects::Nothing);

    assert_eq!(web.run(CommandKind::PullSwitch).verdict().cause, Some(Cause::RemovesAgent));
    assert_eq!(web.count(Stage::Activate), 0);
    web.force(CommandKind::Switch).succeeds();
    assert_eq!(web.count(Stage::Activate), 1);
}
