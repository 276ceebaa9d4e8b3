//! Rollouts that reboot their hosts.

use jiff::{Timestamp, tz::TimeZone};
use nixfleet_core::{
    command::{
        request::CommandKind::{self, PullSwitch, Reboot, Test},
        state::{Code, State},
    },
    host::waiting::Wait,
    rollout::*,
};

use super::world::*;
use crate::fixtures::*;

/// The commit 2 brings each host a new kernel.
fn rolling_out(mut world: World, plan: Plan, reboot: Reboots) -> World {
    world.fleet.by_name.values_mut().for_each(|it| it.gets_a_kernel = true);
    world.begin(Start { reboot, ..world.order(commit(2), plan) }).unwrap();
    world.settle();
    world
}

fn rebooting(hosts: &str) -> World {
    rolling_out(World::of(hosts), Plan::default(), Reboots::IfNeeded)
}

fn commands(world: &World, host: &str) -> Vec<CommandKind> {
    world.requests_to(host).iter().map(|it| it.command).collect()
}

#[test]
fn a_host_passes_only_when_it_is_back_tested_and_well() {
    let plan = Plan { test: true, ..Plan::default() };
    let mut world = rolling_out(World::of("a b"), plan, Reboots::IfNeeded);
    world.pass("a");
    assert_eq!(world.picture(), "running: a=switching b=pending");
    world.restart(seconds(1));
    world.set_online("a b", true);
    world.pass("a a b b");
    assert_eq!(commands(&world, "a"), [PullSwitch, Reboot, Test]);
    world.set_sick("b", true);
    world.pass("b");
    assert_eq!(world.picture(), "halted: a=passed b=failed");
}

#[test]
fn no_host_is_rebooted_unless_the_plan_and_the_host_allow_it() {
    let mut world = rolling_out(World::of("a"), Plan::default(), Reboots::Never);
    world.pass("a");
    assert_eq!(world.picture(), "completed: a=passed");

    let mut world = rebooting("a b");
    world.change("a", |it| it.allows_reboot = false);
    world.change("b", |it| it.allows_reboot = false);
    world.pass("a");
    world.finish("b", State::Partial, Code::RebootRequired);
    assert_eq!(world.picture(), "running: a=passed b=held");
    assert_eq!(world.busy(), "");
}

#[test]
fn a_system_that_waits_for_the_next_boot_gets_it() {
    let mut world = rebooting("a");
    world.finish("a", State::Partial, Code::RebootRequired);
    world.pass("a");
    assert_eq!(world.picture(), "completed: a=passed");
    assert_eq!(commands(&world, "a"), [PullSwitch, Reboot]);
}

#[test]
fn a_reboot_that_fails_or_changes_nothing_halts_and_is_not_tried_again() {
    let mut world = rebooting("a b");
    world.pass("a");
    world.finish("a", State::Timeout, Code::ReconnectTimeout);
    assert_eq!(world.picture(), "halted: a=failed b=pending");

    let mut world = rebooting("a b");
    world.pass("a");
    world.machine("a").boots_its_old_kernel = true;
    world.pass("a");
    assert_eq!(
        (world.picture().as_str(), world.busy().as_str()),
        ("halted: a=failed b=pending", "")
    );
}

#[test]
fn a_host_that_fell_back_or_would_boot_another_system_meanwhile_is_not_rebooted() {
    let meanwhile = |change: fn(&mut Machine)| {
        let mut world = rebooting("a");
        world.act(RolloutAction::Pause);
        world.pass("a");
        world.change("a", change);
        assert_eq!(commands(&world, "a"), [PullSwitch]);
        world.member("a").state
    };
    let fell_back = |it: &mut Machine| {
        (it.report.running_system, it.report.running_commit) = (Some(system(1)), None);
        it.report.boot_id = Some("another".to_owned());
    };
    assert_eq!(meanwhile(fell_back), MemberState::Failed);
    assert_eq!(meanwhile(|it| it.report.boot_system = Some(system(7))), MemberState::Withdrawn);
}

#[test]
fn an_unchanged_host_is_no_canary_for_its_reboot_and_holds_up_no_earlier_wave() {
    let mut world = World::of("a b c z");
    for host in ["a", "z"] {
        world.switch_alone(host, 2);
        world.change(host, |it| it.report.reboot_needed = true);
    }
    let plan = Plan { canary_hosts: vec!["a".to_owned()], wave_size: Some(2), ..Plan::default() };
    let mut world = rolling_out(world, plan, Reboots::IfNeeded);
    world.set_online("z", false);
    world.pass("a");
    assert_eq!([commands(&world, "b"), commands(&world, "c")], [[CommandKind::Pull]; 2]);
    world.pass("b c");
    assert_eq!(world.busy(), "b");
    world.pass("b b");
    assert_eq!(world.busy(), "c");
}

#[test]
fn a_freeze_or_a_pause_puts_the_reboot_off_and_the_next_wave_with_it() {
    let mut world = rebooting("a b");
    let freeze = world.freeze("a", None);
    world.pass("a");
    assert_eq!((world.busy().as_str(), world.member("a").waiting_for), ("", Some(Wait::Freeze)));
    world.act(RolloutAction::Pause);
    world.thaw(&freeze);
    assert_eq!(world.busy(), "");
    world.act(RolloutAction::Resume);
    assert_eq!(commands(&world, "a"), [PullSwitch, Reboot]);
}

#[test]
fn a_cancel_or_a_rollback_before_the_reboot_leaves_it_out() {
    for (action, last) in
        [(RolloutAction::Cancel, PullSwitch), (RolloutAction::Rollback, CommandKind::Rollback)]
    {
        let mut world = rebooting("a");
        world.act(action);
        world.pass("a");
        assert_eq!(commands(&world, "a").last(), Some(&last));
    }
}

#[test]
fn hosts_that_run_the_commit_already_are_rebooted_one_by_one() {
    let mut world = World::of("a b c");
    for host in ["a", "b", "c"] {
        world.switch_alone(host, 2);
        world.change(host, |it| it.report.reboot_needed = true);
    }
    let mut world = rolling_out(world, Plan::default(), Reboots::IfNeeded);
    assert_eq!(world.busy(), "a");
    world.pass("a b c");
    assert_eq!(world.picture(), "completed: a=passed b=passed c=passed");
    assert_eq!(commands(&world, "c"), [Reboot]);
}

#[test]
fn a_group_has_no_more_hosts_switching_or_rebooting_than_it_can_spare() {
    let group = Group { tag: tag("prod"), max_unavailable: Some(1), after: Vec::new() };
    let world = World::under("a b c", Policy { groups: vec![group], ..Policy::default() });
    let plan = Plan { canaries: 0, ..Plan::default() };
    let mut world = rolling_out(world, plan, Reboots::IfNeeded);
    for _ in 0..6 {
        let busy = world.busy();
        assert_eq!(busy.len(), 1, "{busy}");
        world.pass(&busy);
    }
    assert_eq!(world.picture(), "completed: a=passed b=passed c=passed");
}

#[test]
fn a_followed_tag_reboots_only_inside_its_window() {
    let hours = |count: u64| seconds(count * 3600);
    let now = Timestamp::from_millisecond(World::of("a").now.millis()).unwrap();
    let from = now.to_zoned(TimeZone::UTC).time();
    let window = Window::new(Vec::new(), from, from + hours(1), TimeZone::UTC);
    let follow =
        Follow { reboot: Reboots::IfNeeded, window: Some(window), ..Follow::new(tag("prod")) };
    let mut world = World::following("a", vec![follow]);
    world.machine("a").gets_a_kernel = true;
    world.push(2);
    world.wait(hours(2));
    world.pass("a");
    assert_eq!(world.header().waiting.as_ref().map(|it| it.wait), Some(Wait::Window));
    world.wait(hours(22));
    assert_eq!(commands(&world, "a"), [PullSwitch, Reboot]);
}
