//! Deleting old generations and collecting garbage.

use nixfleet_core::model::store_path::StorePath;
use nixfleet_e2e::*;

fn host(settings: &str) -> Fleet {
    Fleet::of([HostSpec::new("web").config(settings)])
}

/// Each system that the host has run, from its first on.
fn update(fleet: &Fleet, times: usize) -> Vec<StorePath> {
    let web = fleet.host("web");
    let mut systems = vec![web.running_system()];
    for _ in 0..times {
        fleet.repo.bump();
        web.run(CommandKind::PullSwitch).succeeds();
        systems.push(web.running_system());
    }
    systems
}

fn present(systems: &[StorePath]) -> Vec<bool> {
    systems.iter().map(|it| it.as_path().exists()).collect()
}

/// A path of 3 MiB that nothing keeps.
fn litter(fleet: &Fleet) -> StorePath {
    let file = fleet.sandbox.write("litter", "x".repeat(3 << 20));
    fleet.sandbox.command("nix-store").arg("--add").arg(file).succeeds().parse().unwrap()
}

#[test]
fn by_default_only_a_request_collects_garbage_and_no_generation_goes() {
    let fleet = host("");
    let garbage = litter(&fleet);
    let systems = update(&fleet, 3);
    assert!(garbage.as_path().exists());

    let said = fleet.cli(["clean", "web"]).exits(0).stdout;
    assert_contains(&said, "deleted 0 generations");
    assert!(!said.contains("freed 0.") && !garbage.as_path().exists(), "{said}");
    assert_eq!(present(&systems), [true; 4]);
}

#[test]
fn a_kept_switch_cleans_and_leaves_the_way_back_and_an_undone_one_does_not() {
    let fleet = host("clean.keep_generations = 1");
    let web = fleet.host("web");
    let systems = update(&fleet, 3);
    assert_eq!(present(&systems), [false, false, true, true]);

    let garbage = litter(&fleet);
    fleet.repo.change(|system| system.activate = "exit 1".to_owned());
    assert_eq!(web.run(CommandKind::PullSwitch).verdict().summary.state, State::RolledBack);
    web.run(CommandKind::Rollback).succeeds();
    assert_eq!(web.running_system(), systems[2]);
    assert!(garbage.as_path().exists());
}

#[test]
fn a_request_spares_the_running_the_previous_and_the_wanted_system() {
    let fleet = host("clean = { keep_generations = 1, after_switch = false }");
    let web = fleet.host("web");
    let mut systems = update(&fleet, 4);
    web.run_with(&Request {
        system: Some(systems[1].clone()),
        ..Request::new(CommandKind::Rollback)
    })
    .succeeds();
    let next = fleet.repo.bump();
    web.run(CommandKind::Build).succeeds();
    systems.push(fleet.repo.system("web", &next));

    assert_contains(fleet.cli(["clean", "web"]).exits(0).stdout, "deleted 3 generations");
    assert_eq!(present(&systems), [false, true, false, false, true, true]);
}

#[test]
fn a_build_that_lacks_room_is_tried_again_after_a_cleaning_if_the_host_allows_it() {
    let fleet = host("clean.when_full = false");
    let web = fleet.host("web");
    // The builder stands in for a disk that is full for as long as the garbage is there.
    let build = format!(
        "if ls {}/*-litter; then echo 'write error: No space left on device'; exit 1; fi",
        fleet.sandbox.path("nix/store").display()
    );
    litter(&fleet);
    fleet.repo.change(|system| system.build.clone_from(&build));
    assert_eq!(web.run(CommandKind::PullSwitch).verdict().cause, Some(Cause::DiskFull));

    let agent = web.agent.pid();
    web.configure("clean = { when_full = true, after_switch = false }");
    web.agent.kill();
    wait_until("another agent", || web.agent.pid().is_some_and(|it| Some(it) != agent));
    wait_until("its link", || web.answers());
    let run = web.force(CommandKind::PullSwitch);
    run.succeeds();
    assert_contains(run.logs(Code::Notice).message, "which freed 3.");
}

#[test]
fn no_generation_at_all_is_not_a_setting() {
    let fleet = Fleet::of([HostSpec::new("web").config("clean.keep_generations = 0").stopped()]);
    let web = fleet.host("web");
    assert_contains(web.agent_command().arg("check").outcome().exits(1).stderr, "keep_generations");
}
