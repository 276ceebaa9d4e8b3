//! Rollouts and following, where some hosts take their systems from manifests.

use nixfleet_core::{command::request::CommandKind, host::waiting::Wait, rollout::*};

use super::world::*;
use crate::fixtures::*;

fn on_manifests_alone(hosts: &str, follows: Vec<Follow>) -> World {
    let mut world = World::following(hosts, follows);
    world.take_manifests(hosts);
    world
}

fn prod() -> Follow {
    Follow::new(tag("prod"))
}

fn commands(world: &World, host: &str) -> Vec<CommandKind> {
    world.requests_to(host).iter().map(|it| it.command).collect()
}

fn next(world: &World) -> (Option<u8>, Option<Wait>) {
    let view = world.follow("prod");
    ((1..10).find(|&it| view.commit == Some(commit(it))), view.waiting_for)
}

fn warnings(world: &World, number: u8) -> Vec<Warning> {
    let start = world.order(commit(number), Plan::default());
    world.rollouts.preview(&start, &world.fleet).unwrap().warnings
}

#[test]
fn a_rollout_waits_for_the_manifest_and_says_so_also_after_a_restart() {
    let mut world = on_manifests_alone("a b", Vec::new());
    world.push(2);
    world.start(2, Plan::default());
    world.restart(seconds(1));
    world.set_online("a b", true);
    assert_eq!(world.picture(), "running: a=pending b=pending");
    assert_eq!(world.header().waiting.as_ref().map(|it| it.wait), Some(Wait::Manifest));
    assert!(world.header().message.ends_with("0202020 to be published for a and 1 more"));
    world.publish(2, "a b");
    assert_eq!(world.picture(), "running: a=switching b=pending");
}

#[test]
fn a_host_whose_run_is_late_holds_up_no_wave_but_the_rollouts_end() {
    let mut world = World::of("a b git");
    world.take_manifests("a b");
    world.publish(2, "b");
    world.start(2, Plan::default());
    world.pass("b git");
    assert_eq!(world.picture(), "running: a=pending b=passed git=passed");
    world.publish(2, "a");
    world.pass("a");
    assert_eq!(world.picture(), "completed: a=passed b=passed git=passed");
}

#[test]
fn a_persons_rollout_of_a_commit_that_was_skipped_halts_with_the_fix() {
    let mut world = on_manifests_alone("a", Vec::new());
    world.push(2);
    world.start(2, Plan::default());
    world.push(3);
    assert_eq!(world.picture(), "running: a=pending");
    world.publish(3, "a");
    assert_eq!(world.picture(), "halted: a=failed");
    assert!(world.member("a").message.contains("run `nixfleet publish`"));
}

#[test]
fn a_publish_error_fails_its_host_with_that_error_and_is_no_canary() {
    let mut world = on_manifests_alone("a b c", Vec::new());
    world.publish(2, "a! b c");
    world.start(2, Plan::default());
    world.pass("b c");
    assert_eq!(world.picture(), "halted: a=failed b=passed c=passed");
    assert!(world.member("a").message.ends_with("undefined variable"));
    assert!(commands(&world, "a").is_empty());
}

#[test]
fn a_host_on_git_is_not_failed_by_the_publishers_error() {
    let mut world = World::of("a");
    world.change("a", |it| it.report.attribute = "a".parse().ok());
    world.publish(2, "a!");
    world.start(2, Plan::default());
    assert_eq!(world.busy(), "a");
}

#[test]
fn unchanged_hosts_are_known_beforehand_and_only_those_on_manifests_skip_the_canary() {
    let mut world = World::of("a b c");
    world.take_manifests("a c");
    world.change("b", |it| it.report.attribute = "b".parse().ok());
    world.publish(2, "a=1 b=1 c");
    let [warning] = &warnings(&world, 2)[..] else { panic!("one warning was expected") };
    assert_eq!(
        (warning.code, warning.hosts.clone()),
        (Concern::Unchanged, vec![name("a"), name("b")])
    );

    world.start(2, Plan::default());
    assert_eq!((world.member("c").wave, world.busy().as_str()), (0, "a c"));
    assert!(world.member("a").is_unchanged() && !world.member("b").is_unchanged());
}

#[test]
fn the_dry_run_names_hosts_with_an_error_and_those_with_nothing() {
    let mut world = on_manifests_alone("a b c", Vec::new());
    world.publish(2, "a b!");
    let found = Vec::from_iter(warnings(&world, 2).into_iter().map(|it| (it.code, it.hosts)));
    assert_eq!(
        found,
        [(Concern::PublishFailed, vec![name("b")]), (Concern::NotPublished, vec![name("c")])]
    );
}

#[test]
fn the_dry_run_says_which_gate_of_a_followed_tag_it_skips() {
    let mut world = World::following("a b:dev", vec![Follow { approval: true, ..prod() }]);
    world.push(2);
    let messages = Vec::from_iter(warnings(&world, 2).into_iter().map(|it| it.message));
    assert_eq!(messages, ["it does not wait for approval, as the tag prod does: a"]);
    assert!(warnings(&world, 1).iter().all(|it| it.code != Concern::SkipsGate));
}

#[test]
fn later_waves_download_during_the_soak_and_a_failure_there_fails_nobody() {
    let mut world = World::of("a b c git");
    world.take_manifests("a b c");
    world.publish(2, "a b c");
    world.start(2, Plan { soak_seconds: 60, max_parallel: 1, ..Plan::default() });
    assert_eq!(world.busy(), "a");
    world.pass("a");
    assert_eq!(world.busy(), "b");
    world.fail("b");
    world.pass("c");
    assert_eq!(world.picture(), "soaking: a=passed b=pending c=pending git=pending");
    assert_eq!(world.busy(), "");

    world.wait(seconds(60));
    world.pass("b c git");
    assert_eq!(world.picture(), "completed: a=passed b=passed c=passed git=passed");
    assert_eq!(commands(&world, "b"), [CommandKind::Build, CommandKind::PullSwitch]);
    assert_eq!(commands(&world, "git"), [CommandKind::PullSwitch]);
}

#[test]
fn a_download_that_outlasts_the_soak_is_not_taken_for_the_switch() {
    let mut world = on_manifests_alone("a b", Vec::new());
    world.publish(2, "a b");
    world.start(2, Plan { soak_seconds: 60, ..Plan::default() });
    world.pass("a");
    world.wait(seconds(60));
    world.pass("b");
    assert_eq!(world.picture(), "running: a=passed b=switching");
}

#[test]
fn following_takes_the_newest_published_commit_and_never_one_that_comes_too_late() {
    let mut world = on_manifests_alone("a", vec![prod()]);
    [2, 3, 4].into_iter().for_each(|it| world.push(it));
    assert_eq!((world.started, next(&world)), (0, (Some(4), Some(Wait::Manifest))));
    world.publish(3, "a");
    world.pass("a");
    world.publish(2, "a");
    assert_eq!((world.started, &world.header().commit), (1, &commit(3)));
    assert_eq!(next(&world), (Some(4), Some(Wait::Manifest)));
    world.publish(4, "a");
    assert_eq!((world.started, &world.header().commit), (2, &commit(4)));
}

#[test]
fn a_manifest_for_other_hosts_starts_nothing_and_approval_is_asked_once_there_is_a_plan() {
    let mut world = on_manifests_alone("a", vec![Follow { approval: true, ..prod() }]);
    world.push(2);
    world.publish(2, "other");
    assert_eq!((world.approvals_wanted, next(&world)), (0, (Some(2), Some(Wait::Manifest))));
    world.publish(2, "a");
    assert_eq!((world.approvals_wanted, next(&world)), (1, (Some(2), Some(Wait::Approval))));
}

#[test]
fn an_approved_commit_that_was_skipped_gives_way_to_its_successor() {
    let mut world = on_manifests_alone("a", vec![Follow { approval: true, ..prod() }]);
    world.push(2);
    world.approve("prod", 2).unwrap();
    assert_eq!(next(&world), (Some(2), Some(Wait::Manifest)));
    world.push(3);
    world.publish(3, "a");
    assert_eq!((world.started, next(&world)), (0, (Some(3), Some(Wait::Approval))));
}

#[test]
fn a_followed_rollout_gives_up_a_host_that_its_commit_will_not_be_published_for() {
    let mut world = on_manifests_alone("a b", vec![Follow { approval: true, ..prod() }]);
    world.push(2);
    world.publish(2, "a");
    world.approve("prod", 2).unwrap();
    world.pass("a");
    assert_eq!(world.picture(), "running: a=passed b=pending");
    world.push(3);
    world.publish(3, "a b");
    assert_eq!(world.picture(), "completed: a=passed b=withdrawn");
}

#[test]
fn a_force_push_does_not_bring_an_older_published_commit_back() {
    let mut world = on_manifests_alone("a b", vec![prod()]);
    world.set_online("b", false);
    [2, 3, 4].into_iter().for_each(|it| world.push(it));
    world.publish(4, "a b");
    world.pass("a");
    world.publish(2, "a b");
    world.push(3);
    assert_eq!((world.started, next(&world)), (1, (Some(3), Some(Wait::Manifest))));
}

#[test]
fn a_later_run_mends_a_followed_rollout_that_only_publishing_had_failed() {
    let mut world = on_manifests_alone("a b c", vec![prod()]);
    world.push(2);
    world.publish(2, "a! b c");
    world.pass("b c");
    world.restart(seconds(1));
    world.set_online("a b c", true);
    assert_eq!(world.picture(), "halted: a=failed b=passed c=passed");
    world.publish(2, "a");
    world.pass("a");
    assert_eq!(world.picture(), "completed: a=passed b=passed c=passed");
    assert_eq!((&world.header().failure, &world.member("a").failure), (&None, &None));
}

#[test]
fn a_later_run_lifts_no_halt_that_a_host_has_caused() {
    let plan = Plan { max_failures: 2, ..Plan::default() };
    let mut world = on_manifests_alone("a b c", vec![Follow { plan, ..prod() }]);
    world.push(2);
    world.publish(2, "a! b c");
    world.pass("b");
    world.fail("c");
    world.publish(2, "a b c");
    assert_eq!(world.picture(), "halted: a=pending b=passed c=failed");
}

#[test]
fn a_host_that_no_manifest_names_says_so_and_holds_up_no_other() {
    let mut world = World::following("git misspelt", vec![prod()]);
    world.take_manifests("misspelt");
    world.change("git", |it| it.report.attribute = "git".parse().ok());
    world.push(2);
    world.publish(2, "git other");
    world.pass("git");
    assert_eq!(world.picture(), "running: git=passed misspelt=pending");
    assert!(world.member("misspelt").message.contains("nothing names misspelt"));
}

#[test]
fn following_does_not_return_to_an_undone_system_that_only_the_manifest_names() {
    let mut world = on_manifests_alone("a", vec![prod()]);
    world.change("a", |it| it.outcomes.learn_of_rollback(&system(2), Some(commit(2))));
    world.push(3);
    world.publish(3, "a=2");
    assert_eq!(world.picture(), "halted: a=failed");
    assert!(commands(&world, "a").is_empty());
}

#[test]
fn an_event_costs_no_more_while_a_large_fleet_waits_for_a_manifest() {
    let look_ups = |count: usize| {
        let hosts = Vec::from_iter((0..count).map(|it| format!("h{it}"))).join(" ");
        let mut world = on_manifests_alone(&hosts, vec![prod()]);
        world.push(2);
        world.publish(2, "other");
        world.start(2, Plan::default());
        world.fleet.look_ups.set(0);
        world.notice("h1");
        world.fleet.look_ups.get()
    };
    assert_eq!(look_ups(200), look_ups(5));
}
