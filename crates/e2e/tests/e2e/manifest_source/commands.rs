//! Every command works from a manifest, with no git and no evaluation.

use std::fs;

use nixfleet_core::{
    command::job::{Activation, RollbackReason},
    model::store_path::StorePath,
    publication::manifest::{Manifest, SourceKind},
};
use nixfleet_e2e::*;

use super::{Scene, cause_of, system};

/// A new system, and a script for it that only the cache has.
fn next_with_test(scene: &Scene, exit_code: i32) -> Manifest {
    let sandbox = &scene.fleet.sandbox;
    sandbox.write("scripts/hosts/web/tests/works", format!("#!/bin/sh\nexit {exit_code}\n"));
    let added = sandbox.command("nix-store").args(["--add", "scripts"]).succeeds();
    let tests: StorePath = added.parse().unwrap();
    let copy = ["copy", "--to", &scene.publisher.signing_cache_url(), tests.as_str()];
    sandbox.command("nix").args(copy).succeeds();
    scene.publisher.evict(&tests);
    Manifest { tests: Some(tests), ..scene.next() }
}

#[test]
fn a_host_pulls_builds_switches_tests_and_rolls_back() {
    let mut scene = Scene::with("");
    let first = scene.web().running_system();
    let manifest = next_with_test(&scene, 0);
    let builds = scene.web().count(Stage::Build);

    let report = scene.run(CommandKind::Pull, &manifest).report;
    assert_eq!(report.source, SourceKind::Manifest);
    assert_eq!(report.attribute.as_ref().unwrap().as_str(), "hosts.web");
    assert_eq!(report.current_evaluation().unwrap().system, Some(system(&manifest)));
    assert!(!system(&manifest).as_path().exists(), "a pull downloads nothing");

    let diff = scene.run(CommandKind::Build, &manifest).result.diff.unwrap();
    assert_eq!(diff.changed[0].name, "system-web");
    assert_eq!(scene.web().running_system(), first);

    let switched = scene.dashboard.run(Request::new(CommandKind::Switch), None);
    assert!(switched.report.has_deployed(&manifest.commit), "{switched:#?}");
    assert_eq!(scene.web().running_system(), system(&manifest));

    let tests = scene.dashboard.run(Request::new(CommandKind::Test), None).result.tests;
    assert_eq!(Vec::from_iter(tests.iter().map(|it| (&*it.name, it.exit_code))), [("works", 0)]);

    let commit = scene.fleet.repo.push("Change no system");
    let untouched = scene.publisher.manifest(&scene.fleet.repo, &commit, &[]);
    let untouched = Manifest { systems: manifest.systems.clone(), ..untouched };
    let adopted = scene.run(CommandKind::PullSwitch, &untouched);
    assert_eq!(adopted.result.activation, Activation::Adopted);
    assert!(adopted.report.has_deployed(&commit), "{adopted:#?}");

    scene.dashboard.run(Request::new(CommandKind::Rollback), None);
    assert_eq!(scene.web().running_system(), first);

    let counts = [Stage::Fetch, Stage::Evaluate, Stage::Build].map(|it| scene.web().count(it));
    assert_eq!(counts, [0, 0, builds]);
    assert!(!scene.web().state_dir().join("repo").exists());
}

#[test]
fn the_guard_goes_by_the_tests_of_the_manifest_and_a_trial_leaves_no_mark() {
    let mut scene = Scene::with("guard.on_failed_tests = true\nrepo.try_branches = ['try/*']");
    let good = next_with_test(&scene, 0);
    assert_eq!(scene.deploys(&good).result.tests.len(), 1);

    let idea = Manifest { branch: "try/a".parse().unwrap(), ..scene.next() };
    let signed = scene.publisher.sign(&idea);
    assert_eq!(cause_of(&scene.dashboard.try_out("try/b", &signed)), Some(Cause::NotOnBranch));
    let report = scene.dashboard.try_out("try/a", &signed).report;
    assert_eq!((report.on_trial, report.commit), (true, Some(good.commit.clone())));
    assert_eq!(scene.web().running_system(), system(&idea));
    // The deployed commit is an ancestor of the trial's, and is not too old for that.
    scene.deploys(&good);

    let bad = next_with_test(&scene, 3);
    let result = scene.run(CommandKind::PullSwitch, &bad).result;
    assert_eq!(result.rollback.unwrap().reason, RollbackReason::TestsFailed);
    assert_eq!((result.tests[0].exit_code, scene.web().running_system()), (3, system(&good)));
}

#[test]
fn tests_that_were_left_out_of_the_manifest_do_not_count_as_passed() {
    let mut scene = Scene::with("guard.on_failed_tests = true\ntests_dir = 'checks/web'");
    for manifest in [scene.next(), next_with_test(&scene, 0)] {
        let signed = scene.publisher.sign(&manifest);
        scene.fails(Some(&signed), Cause::PublishFailed, "--tests-dir checks/web");
    }
}

#[test]
fn an_error_of_the_publishers_is_the_hosts_status_until_a_later_run_mends_it() {
    let mut scene = Scene::with("");
    let mended = scene.next();
    let errors = [(Publisher::attribute("web"), "the builder is down".to_owned())].into();
    let broken = Manifest { systems: Default::default(), errors, ..mended.clone() };

    let signed = scene.publisher.sign(&broken);
    let report = scene.fails(Some(&signed), Cause::PublishFailed, "publisher's log").report;
    let evaluation = report.current_evaluation().unwrap();
    assert_contains(evaluation.error.as_ref().unwrap(), "the builder is down");

    scene.run(CommandKind::Switch, &mended);
    assert_eq!(scene.web().running_system(), system(&mended));
}

#[test]
fn doctor_checks_the_publishers_and_the_caches_in_place_of_the_repository() {
    let fleet = Fleet::of([HostSpec::new("web").on_manifests().stopped()]);
    let (web, publisher) = (fleet.host("web"), fleet.publisher());
    let doctor = |code| web.agent_command().arg("doctor").outcome().exits(code).stdout;
    let text = doctor(0);
    assert_contains(&text, "manifests may be signed by ci");
    assert!(!text.contains("repository"), "{text}");

    fs::remove_file(web.path("home/.config/nix/nix.conf")).unwrap();
    assert_contains(doctor(1), "The first layer that fails: caches");

    fs::copy(publisher.key().with_extension("pub"), publisher.allowed_signers()).unwrap();
    assert_contains(doctor(1), "line 1 has no name before its key");
}
