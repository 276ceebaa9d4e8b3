//! The guard: a switch that cuts the host off, or breaks it, undoes itself.

use std::fs;

use nixfleet_core::model::{names::CommitId, store_path::StorePath};
use nixfleet_e2e::*;
use nixfleet_protocol::api::ActionRequest;

fn fleet_with(config: &str) -> Fleet {
    Fleet::of([HostSpec::new("web").config(config)])
}

#[track_caller]
fn assert_is_back_on(host: &Host, system: &StorePath) {
    assert_eq!((&host.running_system(), &host.boot_system()), (system, system));
    assert_eq!(host.activations().len(), 2, "the new system once, and the old one once");
    assert!(host.view().host.online);
}

/// Starts a switch whose activation is the moment at which the host loses the dashboard.
fn switch_that_cuts_the_link(fleet: &Fleet, host: &Host) -> Run {
    fleet.repo.bump();
    let activation = host.hold(Stage::Activate);
    let run = host.run(CommandKind::PullSwitch);
    activation.reached();
    host.link.cut();
    run
}

fn push_an_agent_that_crashes(fleet: &Fleet, host: &Host) -> CommitId {
    let crashing = fleet.sandbox.write("broken/bin/nixfleet-agent", "#!/bin/sh\nexit 1\n");
    let (broken, current) = (crashing.ancestors().nth(2).unwrap(), host.path("current"));
    fleet.repo.change(|it| it.activated = format!("ln -sfn {broken:?} {current:?}"))
}

#[test]
fn a_late_confirmation_cannot_turn_a_rollback_into_a_success() {
    let fleet = fleet_with("guard.deadline = '1s'");
    let web = fleet.host("web");
    let old = web.running_system();
    // The way back is held, so that the new agent can connect after the decision and before its end.
    fleet.repo.change(|it| it.activated = format!("{} >/dev/null", web.step(Stage::Test)));
    let activated = web.hold(Stage::Test);
    let run = web.run(CommandKind::PullSwitch);
    activated.reached();
    web.link.cut();
    let rollback = web.hold(Stage::Activate);
    activated.open();

    rollback.reached();
    web.link.restore();
    run.logs(Code::RollingBack);
    rollback.open();

    run.ends(State::RolledBack, Code::NoContact);
    assert_is_back_on(web, &old);
}

#[test]
fn an_agent_that_crashes_at_its_start_is_rolled_back() {
    let fleet = fleet_with("guard.deadline = '1s'");
    let web = fleet.host("web");
    let old = web.running_system();
    push_an_agent_that_crashes(&fleet, web);

    web.run(CommandKind::PullSwitch).ends(State::RolledBack, Code::NoContact);
    assert_is_back_on(web, &old);
}

#[test]
fn a_commit_that_was_to_blame_is_tried_again_only_when_a_person_asks() {
    let fleet = fleet_with("guard.deadline = '1s'\ntags = ['prod']");
    let web = fleet.host("web");
    let old = web.running_system();
    let bad = push_an_agent_that_crashes(&fleet, web);
    web.run(CommandKind::PullSwitch).ends(State::RolledBack, Code::NoContact);

    fleet.dashboard.configure("follow = [{ tag = 'prod' }]");
    fleet.dashboard.restart();
    Rollout::of(&fleet, &bad).shows("halted: web=failed");
    web.online();
    assert_is_back_on(web, &old);

    Rollout::start(&fleet, json!({})).shows("halted: web=failed");
    assert_eq!(web.activations().len(), 4);
}

#[test]
fn an_activation_that_hangs_with_the_dashboard_out_of_reach_is_rolled_back() {
    let fleet = fleet_with("guard.deadline = '1s'");
    let web = fleet.host("web");
    let old = web.running_system();
    fleet.repo.change(|it| it.activated = web.step(Stage::Test));
    let hang = web.hold(Stage::Test);
    let run = web.run(CommandKind::PullSwitch);
    hang.reached();

    web.link.cut();
    wait_until("the old system", || web.running_system() == old);
    web.link.restore();

    run.ends(State::RolledBack, Code::NoContact);
    assert_is_back_on(web, &old);
}

#[test]
fn an_activation_that_is_cut_off_with_its_runner_is_rolled_back() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let old = web.running_system();
    fleet.repo.bump();
    let activation = web.hold(Stage::Activate);
    let run = web.run(CommandKind::PullSwitch);
    activation.reached();

    web.agent.stop();
    // As in a power cut, none of them may see another one die.
    for process in web.processes() {
        process.signal(Signal::STOP);
    }
    wait_until("every process of the host to be gone", || {
        web.processes().into_iter().filter(|it| it.signal(Signal::KILL)).count() == 0
    });
    activation.open();
    web.agent.start();

    run.ends(State::RolledBack, Code::Interrupted);
    assert_is_back_on(web, &old);
}

#[test]
fn an_activation_outlives_its_runner_and_is_seen_through() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    fleet.repo.bump();
    let activation = web.hold(Stage::Activate);
    let run = web.run(CommandKind::PullSwitch);
    run.prints("activating version 2");

    assert!(web.runners()[0].signal(Signal::KILL));
    run.logs(Code::Notice);
    assert!(run.liveness().running);
    activation.open();

    run.ends(State::Success, Code::GoalAchieved);
    assert_eq!(web.activations(), [web.running_system()]);
    assert!(
        run.output().ends_with("MiB\nactivating version 2\nactivated version 2\n"),
        "{}",
        run.output()
    );
}

#[test]
fn a_repair_by_hand_is_neither_undone_nor_taken_for_a_success() {
    let fleet = fleet_with("guard.deadline = '1s'");
    let web = fleet.host("web");
    fleet.repo.bump();
    let activation = web.hold(Stage::Activate);
    let run = web.run(CommandKind::PullSwitch);
    activation.reached();
    web.link.cut();
    // With no runner the deadline does not run, however long the repair takes.
    web.agent.stop();
    web.runners()[0].signal(Signal::KILL);
    activation.open();
    wait_until("the activation's end", || web.keepers().is_empty());
    let repair = fleet.repo.build("web", &fleet.repo.bump());
    web.switch_by_hand(&repair);

    web.agent.start();
    let events = web.state_dir().join(format!("jobs/{}/events.jsonl", run.id));
    wait_until("a result", || fs::read_to_string(&events).unwrap().contains(r#""result""#));
    web.link.restore();

    run.ends(State::Partial, Code::PartialGitOnly);
    assert_eq!((web.running_system(), web.boot_system()), (repair.clone(), repair));
}

#[test]
fn a_kill_that_arrives_during_the_rollback_does_not_cut_it_off() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let old = web.running_system();
    fleet.repo.change(|it| it.activated = format!("{}; exit 1", web.step(Stage::Test)));
    let failing = web.hold(Stage::Test);
    let run = web.run(CommandKind::PullSwitch);
    failing.reached();
    let rollback = web.hold(Stage::Activate);
    failing.open();
    rollback.reached();
    web.agent.has_exited(1);

    let mark = web.state_dir().join(format!("jobs/{}/force-kill", run.id));
    let runner = web.runners()[0];
    runner.signal(Signal::STOP);
    run.try_act(&ActionRequest { action: Action::Kill, minutes: None, force: true }).expect(200);
    wait_until("the kill to arrive", || mark.exists());
    runner.signal(Signal::CONT);
    wait_until("the runner to see it", || !mark.exists());
    rollback.open();

    run.reaches(State::Killed);
    assert_is_back_on(web, &old);
}

#[test]
fn a_system_whose_activation_failed_is_not_current() {
    let fleet = fleet_with("guard.enable = false");
    let web = fleet.host("web");
    let broken = web.path("broken");
    fleet.repo.change(|it| it.activated = format!("[ ! -e {broken:?} ]"));
    web.run(CommandKind::PullSwitch).succeeds();

    fleet.sandbox.write(&broken, "");
    web.force(CommandKind::Switch).ends(State::Failed, Code::ActivationFailed);
    assert_eq!(web.view().host.status.system.status, Health::Error);
    fs::remove_file(broken).unwrap();
    web.run(CommandKind::Switch).succeeds();
}

#[test]
fn failing_tests_roll_back_and_passing_ones_do_not() {
    let fleet = fleet_with("guard.on_failed_tests = true");
    let web = fleet.host("web");
    let old = web.running_system();
    fleet.repo.write("hosts/web/tests/health", "#!/bin/sh\nexit 3\n");
    fleet.repo.bump();

    let view = web.run(CommandKind::PullSwitch).ends(State::RolledBack, Code::TestsFailed);
    assert_contains(view.summary.message, "health");
    assert_is_back_on(web, &old);

    let script = format!("#!/bin/sh\n[ \"$NIXFLEET_SYSTEM\" != {old} ]\n");
    fleet.repo.write("hosts/web/tests/health", script);
    fleet.repo.bump();
    web.run(CommandKind::PullSwitch).ends(State::Success, Code::GoalAchieved);
    assert_eq!(web.view().host.status.tests.status, Health::Ok);
}

#[test]
fn without_the_guard_the_job_ends_by_itself_and_undoes_nothing() {
    let fleet = fleet_with("guard = { enable = false, deadline = '1s' }");
    let web = fleet.host("web");
    let run = switch_that_cuts_the_link(&fleet, web);
    wait_until("the runner to end", || web.runners().is_empty());
    web.link.restore();

    run.ends(State::Success, Code::GoalAchieved);
    assert_eq!(web.activations(), [web.running_system()]);
}

#[test]
fn a_build_carries_on_through_an_outage_and_its_activation_waits() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    fleet.repo.bump();
    let build = web.hold(Stage::Build);
    let run = web.run(CommandKind::PullSwitch);
    build.reached();
    web.link.cut();
    build.open();

    let events = web.state_dir().join(format!("jobs/{}/events.jsonl", run.id));
    let has_waited = r#""type":"heartbeat","phase":"waiting""#;
    wait_until("a heartbeat at the gate", || {
        fs::read_to_string(&events).unwrap().contains(has_waited)
    });
    assert_eq!(web.count(Stage::Activate), 0);
    web.link.restore();
    run.ends(State::Success, Code::GoalAchieved);
}
