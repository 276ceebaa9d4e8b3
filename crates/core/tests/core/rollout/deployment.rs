//! Whether a tag runs a commit.

use nixfleet_core::{
    command::state::{Code, State},
    host::waiting::Wait,
    model::branches::{Branches, Commit},
    rollout::{DeploymentState as Is, *},
};

use super::world::*;
use crate::fixtures::*;

fn following(follow: Follow) -> World {
    World::following("a b", vec![follow])
}

fn prod() -> Follow {
    Follow::new(tag("prod"))
}

/// On a branch of the commits 1 to 4, which 5 was forced off.
fn deployment(world: &World, number: u8) -> Deployment {
    let commit_of = |number: u8| Commit {
        id: commit(number),
        parents: (number > 1).then(|| commit(number - 1)).into_iter().collect(),
        subject: String::new(),
        author: String::new(),
        committed_at: world.now,
    };
    let main = || "main".parse().unwrap();
    let commits = (1..=5).rev().map(commit_of).collect();
    let branches = Branches::new(main(), [(main(), commit(4))].into(), commits);
    let rollouts = Vec::from_iter(world.stored.values().map(|(header, _)| header.clone()));
    let state = TagState {
        tag: &tag("prod"),
        branch: None,
        hosts: world.fleet.by_name.keys().filter_map(|it| world.fleet.host(it)).collect(),
        follow: world.rollouts.follows().first(),
        rollouts: &rollouts,
        branches: &branches,
        is_reconnecting: false,
    };
    state.deployment(&commit(number))
}

#[track_caller]
fn assert_is(world: &World, number: u8, state: Is, running: u32) {
    let deployment = deployment(world, number);
    assert_eq!((deployment.state, deployment.running), (state, running), "{deployment:#?}");
}

#[test]
fn a_commit_is_deployed_only_when_the_last_host_has_it() {
    let mut world = following(Follow { approval: true, ..prod() });
    world.push(2);
    assert_is(&world, 2, Is::Waiting, 0);
    assert_eq!(deployment(&world, 2).waiting_for, Some(Wait::Approval));
    world.approve("prod", 2).unwrap();
    assert_is(&world, 2, Is::RollingOut, 0);
    world.pass("a");
    assert_is(&world, 2, Is::RollingOut, 1);
    world.pass("b");
    assert_is(&world, 2, Is::Deployed, 2);
    world.restart(seconds(1));
    assert_is(&world, 2, Is::Deployed, 2);
}

#[test]
fn a_completed_rollout_is_not_enough_while_a_host_is_away() {
    let mut world = following(prod());
    world.set_online("b", false);
    world.push(2);
    world.pass("a");
    assert_eq!(world.picture(), "completed: a=passed b=waiting");
    assert_is(&world, 2, Is::Offline, 1);
    assert_eq!(deployment(&world, 2).message, "1 of 2 hosts run it; offline: b");
    world.set_online("b", true);
    assert_is(&world, 2, Is::RollingOut, 1);
    world.pass("b");
    assert_is(&world, 2, Is::Deployed, 2);
}

#[test]
fn a_frozen_host_is_not_excused() {
    let mut world = following(prod());
    world.freeze("b", None);
    world.push(2);
    world.pass("a");
    assert_is(&world, 2, Is::Waiting, 1);
}

#[test]
fn a_deployed_commit_does_not_stay_so_against_the_facts() {
    let deployed = || {
        let mut world = following(prod());
        world.push(2);
        world.pass("a b");
        world
    };
    let mut world = deployed();
    world.set_sick("b", true);
    assert_is(&world, 2, Is::Failed, 1);
    world.set_sick("b", false);
    assert_is(&world, 2, Is::Deployed, 2);
    world.switch_alone("b", 3);
    assert_is(&world, 2, Is::Waiting, 1);

    let mut world = deployed();
    world.roll_back_alone("b", 1);
    assert_is(&world, 2, Is::Failed, 1);

    let mut world = deployed();
    world.act(RolloutAction::Rollback);
    assert_eq!(deployment(&world, 2).state, Is::Failed);
    world.pass("a b");
    assert_is(&world, 2, Is::Failed, 0);
}

#[test]
fn a_halt_or_a_cancel_fails_it_and_a_pause_or_a_reboot_holds_it() {
    let started = || {
        let mut world = following(prod());
        world.push(2);
        world
    };
    let mut world = started();
    world.fail("a");
    assert_is(&world, 2, Is::Failed, 0);

    let mut world = started();
    world.act(RolloutAction::Pause);
    world.pass("a");
    assert_is(&world, 2, Is::Held, 1);
    world.act(RolloutAction::Cancel);
    assert_is(&world, 2, Is::Failed, 1);
    world.set_online("a", false);
    assert_is(&world, 2, Is::Failed, 0);

    let mut world = started();
    world.finish("a", State::Partial, Code::RebootRequired);
    assert_is(&world, 2, Is::Held, 0);
}

#[test]
fn a_commit_is_superseded_by_one_that_has_started_and_not_by_one_that_waits() {
    let mut world = following(Follow { approval: true, ..prod() });
    world.push(2);
    world.push(3);
    assert_is(&world, 2, Is::Waiting, 0);
    world.approve("prod", 3).unwrap();
    assert_is(&world, 2, Is::Superseded, 0);
    assert_eq!(deployment(&world, 2).newer, Some(commit(3)));
}

#[test]
fn a_tag_that_does_not_follow_is_judged_by_its_hosts() {
    let mut world = World::of("a b");
    world.switch_alone("a", 2);
    assert_is(&world, 2, Is::Waiting, 1);
    world.switch_alone("b", 2);
    assert_is(&world, 2, Is::Deployed, 2);
    assert_is(&world, 1, Is::Superseded, 0);
}

#[test]
fn a_tag_with_no_hosts_runs_nothing() {
    let mut world = following(prod());
    world.remove("a");
    world.remove("b");
    world.push(2);
    assert_is(&world, 2, Is::Waiting, 0);
}

#[test]
fn a_commit_that_was_forced_off_the_branch_is_not_waited_for() {
    let world = following(prod());
    assert_is(&world, 5, Is::Superseded, 0);
    assert_is(&world, 6, Is::Waiting, 0);
}
