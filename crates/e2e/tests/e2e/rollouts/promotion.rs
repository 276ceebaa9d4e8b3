//! Followed tags: `after` and `approval`, and commits that cannot go at once.

use nixfleet_core::{host::waiting::Wait, model::names::CommitId};
use nixfleet_e2e::*;

use super::story::{assert_runs, follow_of, push, waits_for};

#[track_caller]
fn assert_next(fleet: &Fleet, tag: &str, commit: &CommitId, wait: Wait) {
    let follow = follow_of(fleet, tag);
    assert_eq!(
        (follow.commit.as_ref(), follow.waiting_for),
        (Some(commit), Some(wait)),
        "{follow:#?}"
    );
}

#[test]
fn production_takes_only_what_staging_has_passed_and_a_person_has_approved() {
    let host = |name, tag| HostSpec::new(name).tags(&[tag]);
    let follows =
        "follow = [{ tag = 'staging' }, { tag = 'prod', after = 'staging', approval = true }]";
    let fleet = Fleet::builder()
        .host(host("lab", "staging"))
        .host(host("web", "prod"))
        .dashboard(follows)
        .start();
    let web = fleet.host("web");
    Rollout::following(&fleet, "staging", &fleet.repo.head()).shows("completed: lab=passed");
    let approve = |commit: &CommitId| fleet.cli(["approve", "prod", commit.short()]);

    let build = fleet.host("lab").hold(Stage::Build);
    let good = push(&fleet);
    build.reached();
    assert_contains(approve(&good).exits(3).stderr, "has not passed the tag staging");
    build.open();
    Rollout::following(&fleet, "staging", &good).shows("completed: lab=passed");
    assert_next(&fleet, "prod", &good, Wait::Approval);
    waits_for(web, Wait::Approval);

    let bad = fleet.repo.change(|system| system.build = "exit 1".to_owned());
    fleet.fetch();
    let halted = Rollout::following(&fleet, "staging", &bad).shows("halted: lab=failed").summary;
    let shortcut = fleet.cli(["rollout", "fix", halted.id.as_str()]).exits(3);
    assert_contains(shortcut.stderr, "gets a fix by following the branch");
    approve(&bad).exits(3);
    fleet.dashboard.restart();
    fleet.fetch();
    assert_next(&fleet, "prod", &good, Wait::Approval);
    assert_eq!(web.count(Stage::Fetch), 0);

    assert_contains(approve(&good).exits(0).stdout, "nixfleet rollout follow");
    Rollout::following(&fleet, "prod", &good).shows("completed: web=passed");
    assert_eq!(web.activations(), [fleet.repo.system("web", &good)]);
    assert_next(&fleet, "prod", &bad, Wait::After);
}

#[test]
fn a_commit_waits_for_a_tags_first_host_and_a_host_that_joins_later_gets_it_too() {
    let fleet =
        Fleet::builder().host("a").host("b").dashboard("follow = [{ tag = 'prod' }]").start();
    let commit = push(&fleet);
    assert_contains(&follow_of(&fleet, "prod").warnings[0], "no host has the tag prod");
    let join = |name| {
        fleet.host(name).configure("tags = ['prod']");
        fleet.host(name).agent.kill();
    };

    join("a");
    let rollout = Rollout::of(&fleet, &commit);
    rollout.shows("completed: a=passed");
    fleet.dashboard.restart();
    join("b");

    rollout.shows("completed: a=passed b=passed");
    assert_runs(&fleet, "b", &commit);
    assert_eq!(Rollout::all(&fleet).len(), 1);
    assert_eq!(follow_of(&fleet, "prod").warnings, [""; 0]);
}

#[test]
fn a_commit_that_is_pushed_during_a_persons_rollout_goes_after_it() {
    let web = HostSpec::new("web").tags(&["prod"]);
    let fleet = Fleet::builder().host(web).dashboard("follow = [{ tag = 'prod' }]").start();
    let (web, first) = (fleet.host("web"), fleet.repo.head());
    Rollout::of(&fleet, &first).shows("completed: web=passed");
    let test = web.hold(Stage::Test);
    fleet.repo.write("hosts/web/tests/slow", format!("#!/bin/sh\n{}\n", web.step(Stage::Test)));
    let with_tests = fleet.repo.push("Add a test");
    fleet.fetch();
    Rollout::of(&fleet, &with_tests).shows("completed: web=passed");
    let persons = Rollout::start(&fleet, json!({ "test": true }));
    test.reached();

    let pushed = push(&fleet);
    assert_eq!(follow_of(&fleet, "prod").commit.as_ref(), Some(&pushed));
    test.open();

    persons.shows("completed: web=passed");
    Rollout::of(&fleet, &pushed).shows("completed: web=passed");
    assert_runs(&fleet, "web", &pushed);
}
