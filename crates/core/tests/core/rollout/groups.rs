//! Budgets and order.

use nixfleet_core::rollout::*;

use super::world::*;
use crate::fixtures::*;

const AT_ONCE: Plan = Plan {
    canaries: 0,
    canary_hosts: Vec::new(),
    wave_size: Some(9),
    max_parallel: 9,
    soak_seconds: 0,
    test: false,
    max_failures: 9,
};

fn group(name: &str, max_unavailable: Option<u32>, after: &[&str]) -> Group {
    Group { tag: tag(name), max_unavailable, after: after.iter().map(|it| tag(it)).collect() }
}

fn grouped(hosts: &str, groups: Vec<Group>) -> World {
    World::under(hosts, Policy { groups, ..Policy::default() })
}

fn database() -> World {
    grouped("d1:db d2:db d3:db w", vec![group("db", Some(1), &[])])
}

#[test]
fn a_budget_holds_across_rollouts_and_holds_up_nobody_else() {
    let mut world = database();
    world.start_on(vec![name("d1"), name("d2"), name("w")], commit(2), AT_ONCE).unwrap();
    world.start_on(vec![name("d3")], commit(3), AT_ONCE).unwrap();
    world.settle();
    assert_eq!(world.busy(), "d1 w");
    assert!(
        world.header().message.ends_with("only 1 unavailable, and d1 is switching or rebooting")
    );
    world.pass("w d1");
    assert_eq!(world.busy(), "d2");
    world.pass("d2");
    assert_eq!(world.busy(), "d3");
}

#[test]
fn a_host_that_is_offline_or_sick_uses_the_budget_up() {
    let mut world = database();
    world.set_online("d3", false);
    world.start_on(vec![name("d1")], commit(2), AT_ONCE).unwrap();
    world.set_sick("d3", true);
    world.set_online("d3", true);
    assert_eq!(world.busy(), "");
    world.set_sick("d3", false);
    assert_eq!(world.busy(), "d1");
}

#[test]
fn the_sick_host_of_a_group_gets_the_fix_first() {
    let mut world = database();
    world.set_sick("d3", true);
    world.start(2, Plan::default());
    assert_eq!(world.busy(), "d3");
    world.pass("d3");
    assert_eq!(world.busy(), "d1");
}

#[test]
fn a_rollback_keeps_to_the_budget() {
    let mut world = database();
    world.start(2, AT_ONCE);
    world.pass("w d1 d2 d3");
    world.act(RolloutAction::Rollback);
    assert_eq!(world.busy(), "d1 w");
}

#[test]
fn a_group_waits_for_all_that_go_before_it_even_offline_ones() {
    let groups = vec![group("web", None, &["db"]), group("db", None, &["storage"])];
    let mut world = grouped("a:web y:storage z:storage", groups);
    world.set_online("z", false);
    world.start(2, AT_ONCE);
    world.pass("y");
    assert!(world.header().message.ends_with("z of the tag storage goes first"));
    world.set_online("z", true);
    world.pass("z");
    assert_eq!(world.busy(), "a");
}

#[test]
fn hosts_in_several_groups_do_not_wait_for_each_other() {
    let groups = vec![group("a", None, &["b"]), group("c", None, &["d"])];
    let mut world = grouped("x:a:d y:b:c", groups);
    world.start(2, AT_ONCE);
    assert_eq!(world.busy(), "x y");
}

#[test]
fn a_cycle_is_named() {
    let chain = [group("x", None, &["a"]), group("a", None, &["b", "c"]), group("b", None, &["c"])];
    assert_eq!(Group::cycle(&chain), None);
    let ring = [&chain[..], &[group("c", None, &["a"])]].concat();
    assert_eq!(Group::cycle(&ring).unwrap(), [&tag("a"), &tag("b"), &tag("c"), &tag("a")]);
}
