//! What a freeze does to rollouts and to following.

use nixfleet_core::{
    command::state::{Code, State},
    host::waiting::Wait,
    rollout::*,
};

use super::{follow::follow, waves::rolling, world::*};
use crate::fixtures::*;

#[test]
fn a_host_that_was_frozen_before_holds_nothing_up_and_catches_up() {
    let mut world = World::of("a b");
    let freeze = world.freeze("a", None);
    world.start(2, Plan::default());
    world.pass("b");
    assert_eq!(world.picture(), "completed: a=waiting b=passed");
    assert!(world.header().message.starts_with("1 of 2 hosts passed, 1 frozen"));
    world.thaw(&freeze);
    assert_eq!(world.busy(), "a");
}

#[test]
fn a_freeze_of_everything_suspends_a_rollout_and_keeps_its_waves() {
    let mut world = rolling("a b c d", Plan { wave_size: Some(1), ..Plan::default() });
    world.freeze("*", Some(seconds(3600)));
    world.pass("a");
    world.restart(seconds(1));
    world.set_online("a b c d", true);
    assert_eq!((world.header().label(), world.completions), ("Frozen", 0));
    world.wait(seconds(3600));
    assert_eq!(world.picture(), "running: a=passed b=switching c=pending d=pending");
}

#[test]
fn a_switch_that_a_freeze_stops_is_no_failure() {
    let mut world = rolling("a", Plan::default());
    let freeze = world.freeze("a", None);
    world.finish("a", State::Killed, Code::Frozen);
    assert_eq!(world.picture(), "running: a=waiting");
    world.thaw(&freeze);
    assert_eq!(world.busy(), "a");
}

#[test]
fn a_freeze_never_stops_a_rollback() {
    let mut world = rolling("a", Plan::default());
    world.pass("a");
    world.freeze("*", None);
    world.act(RolloutAction::Rollback);
    assert_eq!(world.busy(), "a");
}

#[test]
fn a_frozen_tag_takes_only_the_newest_commit_when_it_is_thawed() {
    let mut world = World::following("a b", vec![follow(None)]);
    let freeze = world.freeze("*", None);
    world.push(2);
    world.push(3);
    assert_eq!((world.started, world.follow("prod").waiting_for), (0, Some(Wait::Freeze)));
    world.thaw(&freeze);
    assert_eq!((world.started, &world.header().commit), (1, &commit(3)));
}

#[test]
fn a_dry_run_names_what_would_surprise() {
    let mut world = World::of("a b c d e");
    world.push(3);
    world.freeze("a", None);
    world.set_online("b", false);
    world.switch_alone("c", 3);
    world.switch_alone("d", 2);
    world.switch_alone("e", 2);
    world.roll_back_alone("e", 1);
    let preview =
        world.rollouts.preview(&world.order(commit(2), Plan::default()), &world.fleet).unwrap();
    let warnings: Vec<_> =
        preview.warnings.iter().map(|it| format!("{} {}", it.code, it.hosts[0])).collect();
    assert_eq!(
        warnings,
        ["downgrade c", "undoes_rollback e", "undone e", "frozen a", "offline b", "unchanged d"]
    );
    assert_eq!(preview.waves[0].hosts, [name("c")]);
    assert_eq!((world.started, world.busy().as_str()), (0, ""));
}
