//! What a canary has to show, and what takes a pass away again.

use nixfleet_core::{command::request::CommandKind, rollout::*};

use super::{waves::rolling, world::*};
use crate::fixtures::*;

fn soaking() -> World {
    let mut world = rolling("a b", Plan { soak_seconds: 600, max_failures: 9, ..Plan::default() });
    world.pass("a");
    world
}

#[test]
fn a_soak_halts_at_once_when_its_host_goes_wrong() {
    let mishaps: [(fn(&mut World), _); 3] = [
        (|it| it.set_sick("a", true), "its tests fail"),
        (|it| it.roll_back_alone("a", 1), "bob rolled it back"),
        (|it| it.switch_alone("a", 3), "left the release"),
    ];
    for (mishap, words) in mishaps {
        let mut world = soaking();
        mishap(&mut world);
        assert_eq!(world.picture(), "halted: a=failed b=pending");
        assert!(world.header().message.contains(words), "{}", world.header().message);
    }
}

#[test]
fn a_soak_does_not_end_while_its_host_is_busy() {
    let mut world = soaking();
    world.change("a", |it| it.occupied = true);
    world.wait(seconds(700));
    assert_eq!(world.picture(), "soaking: a=passed b=pending");
    world.change("a", |it| it.occupied = false);
    assert_eq!(world.busy(), "b");
}

#[test]
fn a_canary_that_sickens_later_still_stops_the_hosts_that_are_left() {
    let mut world = rolling("a b c", Plan { wave_size: Some(1), ..Plan::default() });
    world.pass("a");
    world.set_sick("a", true);
    world.pass("b");
    assert_eq!(world.picture(), "halted: a=failed b=passed c=pending");
}

#[test]
fn a_sick_host_does_not_pass_as_already_current() {
    let mut world = World::of("a");
    world.switch_alone("a", 2);
    world.set_sick("a", true);
    world.start(2, Plan::default());
    assert_eq!(world.picture(), "halted: a=failed");
}

#[test]
fn an_unchanged_canary_proves_nothing_and_the_search_goes_on_in_parallel() {
    let mut world = World::of("a b c d e");
    "a b c".split(' ').for_each(|host| world.machine(host).never_changes = true);
    world.start(2, Plan { soak_seconds: 60, ..Plan::default() });
    world.pass("a");
    assert!(world.member("a").is_unchanged());
    assert_eq!(world.busy(), "b c d e");
    assert_eq!(world.requests_to("e")[0].command, CommandKind::Pull);
    world.pass("b c d e b c");
    assert_eq!(world.picture(), "running: a=passed b=passed c=passed d=switching e=pending");
    world.pass("d");
    assert_eq!(world.header().state, RolloutState::Soaking);
}

#[test]
fn a_commit_that_changes_no_host_needs_no_soak_but_a_late_host_is_a_canary() {
    let mut world = World::of("a b y z");
    "a b".split(' ').for_each(|host| world.machine(host).never_changes = true);
    world.set_online("y z", false);
    world.start(2, Plan { soak_seconds: 60, ..Plan::default() });
    world.pass("a b");
    assert_eq!(world.header().state, RolloutState::Completed);
    world.set_online("y z", true);
    assert_eq!(world.busy(), "y");
}

#[test]
fn an_evaluation_is_stored_as_a_task_that_version_0_1_knows() {
    let mut world = World::of("a b c");
    world.machine("a").never_changes = true;
    world.start(2, Plan::default());
    world.pass("a");
    assert_eq!(world.requests_to("b")[0].command, CommandKind::Pull);
    let stored = serde_json::to_value(&world.stored[&rollout_id(1)].1[&name("b")]).unwrap();
    assert_eq!((&stored["owed"], &stored["flight"]), (&"switch".into(), &"none".into()));
}
