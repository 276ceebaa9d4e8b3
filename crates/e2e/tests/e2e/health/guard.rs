//! What checks do to a switch and to its verdict.

use std::fs;

use nixfleet_e2e::*;

use super::{break_app, fleet_with_a_check, turns};

const HASTY: &str = "guard.checks_deadline = '1s'";

fn started(settings: &str) -> Fleet {
    let fleet = fleet_with_a_check(settings);
    fleet.host("web").agent.start();
    turns(fleet.host("web"), Health::Ok, "");
    fleet
}

/// Pushes a system that brings settings of its own, as a module's does.
fn ship_settings(fleet: &Fleet, change: impl FnOnce(&Host)) {
    let web = fleet.host("web");
    let (file, shipped) = (web.path("agent.toml"), web.path("shipped.toml"));
    let own = fs::read(&file).unwrap();
    change(web);
    fs::rename(&file, &shipped).unwrap();
    fs::write(&file, own).unwrap();
    fleet.repo.change(|it| it.activated = format!("cp {shipped:?} {file:?}"));
}

#[test]
fn a_system_that_breaks_a_check_is_undone_and_the_host_is_then_measured_again() {
    let fleet = started(HASTY);
    let web = fleet.host("web");
    let broken = web.path("broken");
    fleet.repo.change(|it| it.activated = format!("rm -f {broken:?}"));
    web.run(CommandKind::PullSwitch).succeeds();
    let good = web.running_system();

    fleet.repo.change(|it| it.activated = format!("echo bad release >{broken:?}"));
    let view = web.run(CommandKind::PullSwitch).ends(State::RolledBack, Code::Unhealthy);

    assert_contains(view.summary.message, "the check app fails: exit code 1: bad release");
    assert_eq!((view.cause, web.running_system()), (Some(Cause::CheckFailed), good));
    assert_eq!(web.view().host.status.health.status, Health::Ok);
}

#[test]
fn a_service_that_is_slow_to_come_up_is_awaited_and_never_shown_as_failing() {
    let fleet = started("checks.app.interval = '100ms'");
    let web = fleet.host("web");
    fleet
        .repo
        .change(|it| it.activate = format!("echo starting >{:?}; sleep 0.3", web.path("broken")));

    let run = web.run(CommandKind::PullSwitch);
    run.until("the wait", |it| it.detail.as_deref() == Some("waiting up to 60 s for app"));
    turns(web, Health::Unknown, "no result yet from app");
    fs::remove_file(web.path("broken")).unwrap();

    run.succeeds();
    assert_eq!(web.view().host.status.health.status, Health::Ok);
    assert!(!web.agent.log().contains("unhealthy"), "{}", web.agent.log());
}

#[test]
fn on_a_host_that_was_sick_before_everything_is_kept_and_nothing_is_green() {
    // With this interval, the agent has not noticed when the switch begins.
    let fleet = started(&format!("{HASTY}\nchecks.app.interval = '1h'"));
    let web = fleet.host("web");
    let old = web.running_system();
    break_app(web);
    let commit = fleet.repo.bump();

    let view = web.run(CommandKind::PullSwitch).ends(State::Partial, Code::Unhealthy);
    assert_contains(view.summary.message, "the check app fails: exit code 1: out of order");
    assert_eq!(web.running_system(), fleet.repo.system("web", &commit));

    web.run(CommandKind::Rollback).ends(State::Partial, Code::Unhealthy);
    assert_eq!(web.running_system(), old);

    fleet.repo.change(|it| it.activated = format!("rm {:?}", web.path("broken")));
    web.run(CommandKind::PullSwitch).succeeds();
}

#[test]
fn an_adoption_and_a_rollback_are_judged_by_fresh_runs_and_undone_by_none() {
    let fleet = started(&format!("{HASTY}\nchecks.app.interval = '1h'"));
    let web = fleet.host("web");
    let old = web.running_system();
    fleet.repo.bump();
    web.run(CommandKind::PullSwitch).succeeds();

    break_app(web);
    fleet.repo.push("Change nothing");
    web.run(CommandKind::PullSwitch).ends(State::Partial, Code::Unhealthy);
    assert_eq!(web.activations().len(), 1);

    fs::remove_file(web.path("broken")).unwrap();
    let activation = web.hold(Stage::Activate);
    let run = web.run(CommandKind::Rollback);
    activation.reached();
    break_app(web);
    activation.open();
    run.ends(State::Partial, Code::Unhealthy);
    assert_eq!(web.running_system(), old);
}

#[test]
fn a_system_brings_its_own_checks_but_has_no_say_in_its_guard() {
    let fleet = started(HASTY);
    let web = fleet.host("web");
    ship_settings(&fleet, |web| web.unconfigure("checks"));
    fleet.repo.change(|it| it.activate = format!("touch {:?}", web.path("broken")));
    web.run(CommandKind::PullSwitch).succeeds();
    turns(web, Health::Unknown, "there are no checks");

    let (file, old) = (web.path("agent.toml"), web.running_system());
    let added = "[checks.new]\ncommand = ['false']\n";
    let lenient = fs::read_to_string(&file).unwrap().replace("\"1s\"", "\"1h\"") + added;
    let settings = fleet.sandbox.write("lenient.toml", lenient);
    fleet.repo.change(|it| it.activated = format!("cp {settings:?} {file:?}"));
    let view = web.run(CommandKind::PullSwitch).ends(State::RolledBack, Code::Unhealthy);
    assert_contains(view.summary.message, "the check new fails");
    assert_eq!(web.running_system(), old);
}
