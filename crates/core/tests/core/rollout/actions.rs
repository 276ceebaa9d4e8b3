//! Pausing, resuming, cancelling, rolling back and being superseded.

use nixfleet_core::{
    command::state::{Code, State},
    rollout::{RolloutAction::*, *},
};

use super::{waves::rolling, world::*};
use crate::fixtures::*;

#[test]
fn a_pause_starts_nobody_and_outlives_a_restart() {
    let mut world = rolling("a b", Plan::default());
    world.act(Pause);
    world.pass("a");
    world.restart(seconds(1));
    world.set_online("a b", true);
    assert_eq!(world.picture(), "paused: a=passed b=pending");
    assert_eq!(world.header().actions(), [Resume, Cancel, Rollback]);
    world.act(Resume);
    assert_eq!(world.busy(), "b");
}

#[test]
fn an_action_that_does_not_apply_names_those_that_do() {
    let refusal = rolling("a", Plan::default()).act_on(1, Resume).unwrap_err();
    assert!(refusal.to_string().ends_with("it allows pause, cancel, rollback"), "{refusal}");
}

#[test]
fn stopping_withdraws_what_an_offline_host_was_waiting_for() {
    for stop in [None, Some(Cancel), Some(Rollback)] {
        let mut world = rolling("a b c", Plan::default());
        world.set_online("c", false);
        world.pass("a");
        stop.into_iter().for_each(|action| world.act(action));
        world.fail("b");
        world.set_online("c", true);
        assert_eq!(world.member("c").state, MemberState::Withdrawn, "{stop:?}");
        assert!(world.requests_to("c").is_empty());
    }
}

#[test]
fn resuming_after_a_failed_canary_takes_a_new_one_and_renews_the_offer() {
    let mut world = rolling("a b c d", Plan::default());
    world.set_online("d", false);
    world.fail("a");
    world.act(Resume);
    assert_eq!(world.picture(), "running: a=failed b=switching c=pending d=waiting");
}

#[test]
fn a_restore_pauses_even_a_catch_up() {
    let mut world = rolling("a b", Plan::default());
    world.set_online("b", false);
    world.pass("a");
    world.restart(seconds(1));
    world.rollouts.pause_all(&world.fleet, world.now);
    world.set_online("a b", true);
    assert_eq!(world.picture(), "paused: a=passed b=pending");
}

#[test]
fn a_command_that_a_restore_cut_off_is_no_failure() {
    let mut world = rolling("a b", Plan::default());
    world.rollouts.pause_all(&world.fleet, world.now);
    world.finish("a", State::Ignored, Code::Restored);
    assert_eq!(world.picture(), "paused: a=pending b=pending");
    world.act(Resume);
    assert_eq!(world.busy(), "a");
}

#[test]
fn a_rollback_returns_each_touched_host_to_its_own_earlier_system() {
    let mut world = World::of("a b c d e f");
    world.change("b", |it| it.report = report(7, 7));
    world.start(2, Plan::default());
    world.pass("a b");
    world.fail("c");
    world.finish("d", State::Partial, Code::RebootRequired);
    world.act(Rollback);
    assert_eq!(
        world.picture(),
        "rolling_back: a=rolling_back b=rolling_back c=rolled_back d=rolling_back e=switching f=withdrawn"
    );
    world.pass("a b d e e");
    assert_eq!(
        (world.header().state, world.header().actions()),
        (RolloutState::RolledBack, vec![])
    );
    for (host, before) in [("a", 1), ("b", 7), ("c", 1), ("d", 1), ("e", 1), ("f", 1)] {
        assert!(world.machine(host).report.is_settled_on(&system(before)), "{host}");
    }
}

#[test]
fn a_rollback_waits_for_no_offline_host_and_can_be_repeated_after_a_failure() {
    let mut world = rolling("a b dash", Plan::default());
    world.pass("a b dash");
    world.set_online("b", false);
    world.act(Rollback);
    assert_eq!(world.busy(), "a");
    world.fail("a");
    world.pass(OWN);
    assert_eq!(world.picture(), "rolled_back: a=failed b=waiting dash=rolled_back");
    world.set_online("b", true);
    world.pass("b");
    world.act(Rollback);
    world.pass("a");
    assert_eq!(world.picture(), "rolled_back: a=rolled_back b=rolled_back dash=rolled_back");
}

#[test]
fn rolling_back_an_old_rollout_spares_hosts_that_have_moved_on() {
    let mut world = rolling("a b", Plan::default());
    world.pass("a b");
    world.start(3, Plan::default());
    world.act(Pause);
    world.pass("a");
    world.act_on(1, Rollback).unwrap();
    assert_eq!(world.picture_of(1), "rolling_back: a=withdrawn b=rolling_back");
}

#[test]
fn rollouts_can_be_undone_newest_first() {
    let mut world = rolling("a", Plan::default());
    world.pass("a");
    world.start(3, Plan::default());
    world.pass("a");
    for (rollout, before) in [(2, 2), (1, 1)] {
        world.act_on(rollout, Rollback).unwrap();
        world.pass("a");
        assert!(world.machine("a").report.runs(&system(before)));
    }
}

#[test]
fn a_host_that_had_no_system_cannot_go_back() {
    let mut world = World::of("a");
    world.change("a", |it| it.report = Default::default());
    world.start(2, Plan::default());
    world.pass("a");
    world.act(Rollback);
    assert_eq!(world.picture(), "rolled_back: a=failed");
}

#[test]
fn a_newer_rollout_ends_an_older_one_that_has_nobody_left() {
    let mut world = rolling("a b", Plan::default());
    world.fail("a");
    world.start(3, Plan::default());
    assert_eq!(world.picture_of(1), "cancelled: a=failed b=withdrawn");
    assert!(world.stored[&rollout_id(1)].0.message.starts_with("superseded by rollout 02000000"));
}

#[test]
fn a_newer_rollout_takes_only_its_own_hosts() {
    let mut world = rolling("a b c", Plan::default());
    world.start_on(vec![name("b")], commit(3), Plan::default()).unwrap();
    world.pass("a");
    assert_eq!(world.picture_of(1), "running: a=passed b=withdrawn c=switching");
    assert_eq!(world.picture_of(2), "running: b=switching");
}

#[test]
fn a_request_that_was_stored_but_never_made_is_made_after_a_restart() {
    let mut world = World::of("a");
    world.try_start(commit(2), Plan::default()).unwrap();
    let Changes { mut headers, members, .. } = world.take().unwrap();
    let members = members.into_iter().map(|(_, it)| (it.host.clone(), it)).collect();
    world.stored.insert(rollout_id(1), (headers.remove(0), members));
    world.restart(seconds(1));
    world.set_online("a", true);
    assert_eq!(world.busy(), "a");
}

#[test]
fn a_host_that_a_person_switches_is_given_up_unless_the_commit_is_the_same() {
    let mut world = rolling("a b c", Plan { soak_seconds: 60, ..Plan::default() });
    world.pass("a");
    world.switch_alone("b", 3);
    world.switch_alone("c", 2);
    world.wait(seconds(60));
    assert_eq!(world.picture(), "completed: a=passed b=withdrawn c=passed");
    assert_eq!(world.member("b").message, "bob asked for 0303030");
    assert_eq!((world.header().label(), world.header().superseded), ("Partly superseded", 1));
    assert!(world.requests_to("b").is_empty());
}

#[test]
fn a_plan_can_roll_itself_back_and_the_failure_stays_on_record() {
    let mut world = World::of("a b c");
    let order = world.order(commit(2), Plan::default());
    world.begin(Start { on_failure: OnFailure::Rollback, ..order }).unwrap();
    world.settle();
    world.pass("a b");
    world.finish("c", State::Partial, Code::UnitsFailed);
    world.pass("a b c");
    assert_eq!(world.picture(), "rolled_back: a=rolled_back b=rolled_back c=rolled_back");
    assert_eq!(world.member("c").failure.as_ref().unwrap().message, "partial: units_failed");
    assert_eq!(
        world.header().message,
        "c failed (partial: units_failed); 3 of the 3 hosts that it reached rolled back"
    );
    assert_eq!(world.halts, 1);
}

#[test]
fn a_plan_does_not_undo_a_completed_rollout_for_a_host_that_returns() {
    let mut world = World::of("a b");
    world.set_online("b", false);
    let order = world.order(commit(2), Plan::default());
    world.begin(Start { on_failure: OnFailure::Rollback, ..order }).unwrap();
    world.settle();
    world.pass("a");
    world.set_online("b", true);
    world.fail("b");
    assert_eq!((world.picture().as_str(), world.completions), ("halted: a=passed b=failed", 1));
}

#[test]
fn a_rollback_is_worded_by_what_it_has_done() {
    let mut world = rolling("a b", Plan::default());
    world.pass("a b");
    world.set_online("a b", false);
    world.act(Rollback);
    assert_eq!(world.header().label(), "Rollback is waiting");
    world.set_online("a", true);
    world.fail("a");
    world.set_online("b", true);
    world.pass("b");
    assert_eq!(world.header().label(), "Partly rolled back");
    world.act(Rollback);
    world.pass("a");
    assert_eq!(world.header().label(), "Rolled back");
}

#[test]
fn a_host_that_is_owed_a_rollback_and_a_newer_commit_switches_once() {
    let mut world = rolling("a b", Plan::default());
    world.pass("a b");
    world.set_online("b", false);
    world.act(Rollback);
    world.pass("a");
    world.start(3, Plan::default());
    world.pass("a");
    world.set_online("b", true);
    world.pass("b");
    assert_eq!(world.requests_to("b").len(), 2);
    assert_eq!(world.picture_of(1), "rolled_back: a=rolled_back b=withdrawn");

    world.act(Rollback);
    assert_eq!(
        world.requests_to("b")[2].system,
        Some(system(1)),
        "not the system that was given up"
    );
}

#[test]
fn an_owed_rollback_does_not_wait_for_a_newer_rollout_that_has_stopped() {
    let mut world = rolling("a b", Plan::default());
    world.pass("a b");
    world.set_online("b", false);
    world.act(Rollback);
    world.pass("a");
    world.start(3, Plan::default());
    world.fail("a");
    world.set_online("b", true);
    assert_eq!(world.requests_to("b")[1].system, Some(system(1)));
}

#[test]
fn a_halt_keeps_up_with_its_counts_and_offers_a_fix() {
    let mut world = World::of("a b c");
    world.push(2);
    world.start(2, Plan::default());
    world.pass("a");
    world.fail("b");
    world.fail("c");
    assert!(world.header().message.contains(
        "1 of 3 hosts passed, 2 failed; resume, cancel or roll back; if the commit is at fault, push a fix"
    ));
    world.push(3);
    assert_eq!(world.header().fix, Some(Fix { commit: commit(3), subject: "change 3".to_owned() }));
}
