//! Rollouts over real agents.

use nixfleet_core::rollout::{MemberState, RolloutState};
use nixfleet_e2e::*;

#[track_caller]
fn assert_untouched(fleet: &Fleet, name: &str) {
    assert_eq!(fleet.api.commands(&format!("host={name}")), []);
    assert_eq!(fleet.host(name).count(Stage::Fetch), 0);
}

#[test]
fn a_bad_commit_stops_at_the_canary() {
    let fleet = Fleet::of(["a", "b", "c"]);
    fleet.host("c").take_offline();
    let before = fleet.host("b").running_system();
    let bad = fleet.repo.change(|system| system.activate = "exit 1".to_owned());

    fleet.cli(["rollout", "start", "*", "--canary", "b"]).exits(1);
    let rollout = Rollout::of(&fleet, &bad);
    let view = rollout.shows("halted: a=pending b=failed c=withdrawn");
    assert_contains(view.summary.message, "the canary b failed");
    assert_eq!(fleet.host("b").running_system(), before);

    fleet.host("c").agent.start();
    fleet.host("c").online();
    rollout.act("cancel");
    rollout.shows("cancelled: a=withdrawn b=failed c=withdrawn");
    rollout.try_act("resume").refused(409, "not_allowed");
    assert_untouched(&fleet, "a");
    assert_untouched(&fleet, "c");
}

#[test]
fn a_rollout_outlives_the_dashboard_and_an_offline_host_gets_only_the_newest_commit() {
    let fleet = Fleet::of(["a", "b", "c"]);
    let (b, c) = (fleet.host("b"), fleet.host("c"));
    c.take_offline();
    fleet.repo.bump();
    let build = b.hold(Stage::Build);
    let first = Rollout::start(&fleet, json!({}));
    build.reached();
    fleet.dashboard.restart();
    build.open();
    first.shows("completed: a=passed b=passed c=waiting");
    assert_eq!(b.count(Stage::Activate), 1);

    let newest = fleet.repo.change_host("c", |_| {});
    let second = Rollout::start(&fleet, json!({}));
    second.shows("completed: a=passed b=passed c=waiting");
    fleet.dashboard.restart();
    c.agent.start();
    second.shows("completed: a=passed b=passed c=passed");
    first.shows("completed: a=passed b=passed c=withdrawn");
    assert_eq!(c.activations(), [fleet.repo.system("c", &newest)]);
}

#[test]
fn another_host_stands_in_for_a_canary_that_is_offline() {
    let fleet = Fleet::of(["a", "b", "c"]);
    fleet.host("a").take_offline();
    fleet.repo.change(|system| system.activate = "exit 1".to_owned());

    let rollout = Rollout::start(&fleet, json!({ "canary_hosts": ["a"], "max_failures": 3 }));
    let view = rollout.shows("halted: a=withdrawn b=failed c=pending");
    assert_contains(view.summary.message, "the canary b failed");
    assert_untouched(&fleet, "c");
}

#[test]
fn waves_soak_and_pause_and_the_dashboards_own_host_goes_last() {
    let hosts = Fleet::builder().host("admin").host("b").host("c");
    let fleet = hosts.dashboard("own_host = 'admin'").start();
    fleet.repo.bump();
    let (canary, second) = (fleet.host("b").hold(Stage::Build), fleet.host("c").hold(Stage::Build));
    let rollout = Rollout::start(&fleet, json!({ "wave_size": 5, "soak_seconds": 1 }));
    canary.reached();
    rollout.act("pause");
    canary.open();
    rollout.shows("paused: admin=pending b=passed c=pending");

    rollout.act("resume");
    second.reached();
    rollout.shows("running: admin=pending b=passed c=switching");
    second.open();
    rollout.shows("completed: admin=passed b=passed c=passed");
    let commands = fleet.api.commands("");
    let pause = commands[2].summary.created_at.since(commands[1].summary.finished_at.unwrap());
    assert!(pause.as_secs() >= 1, "it soaked for {pause:?}");
    assert!(commands.iter().all(|it| it.rollout.as_ref() == Some(&rollout.id)));
}

#[test]
fn failing_tests_halt_it_and_a_rollback_restores_each_host() {
    let fleet = Fleet::of(["a", "b"]);
    let before: Vec<_> = fleet.hosts.iter().map(Host::running_system).collect();
    fleet.repo.write("hosts/a/tests/works", "#!/bin/sh\nexit 0\n");
    fleet.repo.write("hosts/b/tests/broken", "#!/bin/sh\nexit 1\n");
    fleet.repo.bump();
    let rollout = Rollout::start(&fleet, json!({ "test": true }));
    assert_contains(rollout.shows("halted: a=passed b=failed").summary.message, "broken");
    assert_ne!(fleet.host("b").running_system(), before[1]);

    fleet.cli(["rollout", "rollback", rollout.id.as_str()]).exits(0);
    let view = rollout.view();
    assert_eq!(view.summary.state, RolloutState::RolledBack);
    assert_eq!(view.summary.counts[&MemberState::RolledBack], 2);
    for (host, before) in fleet.hosts.iter().zip(before) {
        assert_eq!((host.running_system(), host.boot_system()), (before.clone(), before));
    }
}

#[test]
fn an_ended_rollout_can_be_rolled_back_after_a_restart() {
    let fleet = Fleet::of(["a"]);
    let before = fleet.host("a").running_system();
    fleet.repo.bump();
    let rollout = Rollout::start(&fleet, json!({}));
    rollout.shows("completed: a=passed");
    fleet.dashboard.restart();
    rollout.act("rollback");
    rollout.shows("rolled_back: a=rolled_back");
    assert_eq!(fleet.host("a").running_system(), before);
}

#[test]
fn a_restored_backup_does_not_carry_on_by_itself() {
    let fleet = Fleet::of(["a", "b"]);
    let backup = fleet.sandbox.path("backup.sqlite");
    fleet.repo.bump();
    let build = fleet.host("a").hold(Stage::Build);
    let rollout = Rollout::start(&fleet, json!({}));
    build.reached();
    fleet.dashboard.command().arg("backup").arg(&backup).succeeds();
    rollout.act("cancel");
    build.open();
    rollout.shows("cancelled: a=passed b=withdrawn");

    fleet.dashboard.kill();
    fleet.dashboard.command().arg("restore").arg(&backup).succeeds();
    fleet.dashboard.start();
    fleet.hosts.iter().for_each(|host| drop(host.online()));
    rollout.shows("paused: a=pending b=pending");
    assert_untouched(&fleet, "b");
    rollout.act("resume");
    rollout.shows("completed: a=passed b=passed");
    assert_eq!(fleet.host("a").count(Stage::Activate), 1);
}

#[test]
fn a_rollout_that_cannot_work_is_refused_with_the_reason() {
    let fleet = Fleet::builder().start();
    let _agent = AgentLogin::new("a").connect(&fleet.api);
    for (request, reason) in [
        (json!({ "hosts": ["a"], "max_parallel": 0 }), "`max_parallel`"),
        (json!({ "hosts": ["a"], "canary_hosts": ["b"] }), "`canary_hosts`"),
    ] {
        assert_contains(
            fleet.api.post("/rollouts", &request).refused(400, "bad_request").message,
            reason,
        );
    }
    assert_eq!(Rollout::all(&fleet), []);
}
