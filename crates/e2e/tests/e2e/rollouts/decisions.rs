//! The newest decision of a person wins, and following is nobody's decision.

use nixfleet_core::host::{waiting::Wait, wanted::Reason};
use nixfleet_e2e::*;

use super::story::{assert_runs, member, push, waits_for};
use crate::cli::scripting::in_background;

#[test]
fn a_hotfix_during_a_rollout_stays_and_the_rollout_is_no_success() {
    let fleet = Fleet::of(["web1", "web2"]);
    let web2 = fleet.host("web2");
    let commit = fleet.repo.bump();
    let mut script = in_background(&fleet, "script", &["rollout", "start", "*", "--soak", "1h"]);
    let rollout = Rollout::of(&fleet, &commit);
    rollout.shows("soaking: web1=passed web2=pending");
    let hotfix = fleet.repo.bump();

    web2.run(CommandKind::PullSwitch).succeeds();

    let view = rollout.shows("completed: web1=passed web2=withdrawn");
    assert_eq!(view.summary.label, "Partly superseded");
    let decision = format!("token:e2e asked for {}", hotfix.short());
    assert_eq!(member(&view, "web2").message, decision);
    assert_eq!(web2.activations(), [fleet.repo.system("web2", &hotfix)]);
    assert_eq!(script.exits().code(), Some(1), "{}", script.log());
    assert_contains(script.log(), decision);
}

#[test]
fn a_script_is_told_when_a_newer_rollout_takes_its_hosts() {
    let fleet = Fleet::of(["a", "b"]);
    fleet.repo.bump();
    let canary = fleet.host("a").hold(Stage::Build);
    let mut script = in_background(&fleet, "script", &["rollout", "start", "*"]);
    canary.reached();
    fleet.host("b").take_offline();
    fleet.repo.bump();

    Rollout::start(&fleet, json!({ "hosts": ["b"] }));
    canary.open();

    assert_eq!(script.exits().code(), Some(1), "{}", script.log());
    assert_contains(script.log(), "took over");
}

#[test]
fn a_rollback_by_hand_outlasts_pushes_and_the_undone_system_outlasts_the_thaw() {
    let web = HostSpec::new("web").tags(&["prod"]);
    let fleet = Fleet::builder().host(web).dashboard("follow = [{ tag = 'prod' }]").start();
    let (web, good) = (fleet.host("web"), fleet.repo.head());
    Rollout::of(&fleet, &good).shows("completed: web=passed");
    Rollout::of(&fleet, &push(&fleet)).shows("completed: web=passed");

    web.run(CommandKind::Rollback).succeeds();
    let same_system = fleet.repo.push("Reword the README");
    fleet.fetch();

    let held = waits_for(web, Wait::Freeze).host;
    let wanted = held.wanted.unwrap();
    assert_eq!((wanted.reason, wanted.by.as_deref()), (Reason::Rollback, Some("token:e2e")));
    assert_eq!((wanted.commit.as_ref(), held.running_commit.as_ref()), (Some(&good), Some(&good)));
    assert_eq!(Rollout::all(&fleet).len(), 2);

    fleet.cli(["thaw", "web"]).exits(0);
    let refused = Rollout::of(&fleet, &same_system).shows("halted: web=failed");
    assert_contains(&refused.members[0].message, "undone here");
    assert_eq!(web.count(Stage::Activate), 2);

    let fix = push(&fleet);
    Rollout::of(&fleet, &fix).shows("completed: web=passed");
    assert_runs(&fleet, "web", &fix);
}

#[test]
fn a_host_that_is_owed_a_rollback_and_a_newer_rollout_switches_once() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let first = web.running_system();
    fleet.repo.bump();
    let bad = Rollout::start(&fleet, json!({}));
    bad.shows("completed: web=passed");
    web.take_offline();
    bad.act("rollback");
    assert_eq!(bad.shows("rolled_back: web=waiting").summary.label, "Rollback is waiting");
    let fix = fleet.repo.bump();
    let newer = Rollout::start(&fleet, json!({}));

    web.agent.start();

    newer.shows("completed: web=passed");
    bad.shows("rolled_back: web=withdrawn");
    assert_eq!(web.activations()[1..], [fleet.repo.system("web", &fix)]);

    newer.act("rollback");
    newer.shows("rolled_back: web=rolled_back");
    assert_eq!(web.running_system(), first, "it passes over the system that was rolled back");
}
