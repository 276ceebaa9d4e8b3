//! A switch that an agent of one version began is finished by the other version.

use nixfleet_core::model::store_path::StorePath;
use nixfleet_e2e::*;

use super::{assert_settled, mixed_fleet};

// The dashboard's version, and that of the agent which begins the switch.
stories! {
    {
        upgrade_under_todays_dashboard: Today, Release;
        upgrade_under_released_dashboard: Release, Release;
        downgrade_under_todays_dashboard: Today, Today;
        downgrade_under_released_dashboard: Release, Today;
    }
    the_new_agent_confirms_the_switch_and_can_roll_it_back
    the_new_agent_passes_on_the_go_ahead
    the_new_agent_ends_a_job_whose_runner_died_before_the_go_ahead
    a_new_runner_gets_the_confirmation
}

// These are between the two runners alone.
stories! {
    {
        upgrade: Today, Release;
        downgrade: Today, Today;
    }
    a_new_runner_sees_the_activation_through
    a_new_runner_finds_that_the_activation_has_failed
    a_new_runner_finds_the_activation_cut_off
    a_new_runner_goes_back_without_a_confirmation
    a_new_runner_finishes_keeping_the_system
    a_new_runner_finishes_the_way_back
    a_new_runner_repeats_a_way_back_that_was_cut_off
}

/// Pushes a system whose agent is of this version.
fn push(fleet: &Fleet, agent: Version, activated: &str) -> StorePath {
    let commit = fleet.repo.change(|system| {
        system.agent = agent.agent();
        system.activated = activated.to_owned();
    });
    fleet.repo.system("web", &commit)
}

#[track_caller]
fn kill_the_one(processes: Vec<Pid>, web: &Host, version: Version) {
    let [process] = processes[..] else { panic!("there is not one process: {processes:?}") };
    assert!(web.is_build(process, version.agent()));
    assert!(process.signal(Signal::KILL));
    wait_until("the process to die", || !process.is_alive());
}

/// Kills the agent and the runner. The next agent is the running system's, and so is its runner.
#[track_caller]
fn kill_runner(web: &Host, from: Version) {
    web.agent.stop();
    kill_the_one(web.runners(), web, from);
    assert!(web.starts(from.other().agent()));
}

#[track_caller]
fn replace_runner(web: &Host, from: Version) {
    kill_runner(web, from);
    web.agent.start();
    let is_other = |it| web.is_build(it, from.other().agent());
    wait_until("a runner of the other version", || web.runners().into_iter().any(is_other));
}

/// Holds an activation that has moved the system link, and will end with `last_line`.
fn switch_halfway(fleet: &Fleet, to: Version, last_line: &str) -> (StorePath, Run, Gate) {
    let web = fleet.host("web");
    let new = push(fleet, to, &format!("{}; {last_line}", web.step(Stage::Test)));
    let half_switched = web.hold(Stage::Test);
    let run = web.run(CommandKind::PullSwitch);
    half_switched.reached();
    (new, run, half_switched)
}

/// Holds the guard's activation of the old system.
fn go_back_halfway(fleet: &Fleet, to: Version) -> (StorePath, Run, Gate) {
    let (new, run, failing) = switch_halfway(fleet, to, "exit 1");
    let way_back = fleet.host("web").hold(Stage::Activate);
    failing.open();
    way_back.reached();
    (new, run, way_back)
}

/// Leaves the switch waiting for a confirmation, with the link cut.
fn switch_out_of_contact(web: &Host) -> Run {
    let activation = web.hold(Stage::Activate);
    let run = web.run(CommandKind::PullSwitch);
    activation.reached();
    web.link.cut();
    activation.open();
    web.job_reaches(&run, Phase::Confirming);
    run
}

fn the_new_agent_confirms_the_switch_and_can_roll_it_back(dashboard: Version, from: Version) {
    let fleet = mixed_fleet(dashboard, from, "");
    let web = fleet.host("web");
    let (old, new) = (web.running_system(), push(&fleet, from.other(), ""));

    web.run(CommandKind::PullSwitch).ends(State::Success, Code::GoalAchievedWithAgent);
    assert_settled(web, &new, from.other());
    assert_eq!(web.view().host.status.system.status, Health::Ok);
    web.request(CommandKind::PullSwitch).refused(409, "already_current");

    web.run(CommandKind::Rollback).ends(State::Success, Code::GoalAchievedWithAgent);
    assert_settled(web, &old, from);
    assert_eq!(web.activations(), [new, old]);
}

/// The agent changes under a runner that has yet to ask whether it may activate.
fn the_new_agent_passes_on_the_go_ahead(dashboard: Version, from: Version) {
    let fleet = mixed_fleet(dashboard, from, "");
    let web = fleet.host("web");
    push(&fleet, from.other(), "");
    let by_hand = fleet.repo.build("web", &fleet.repo.head());
    let new = push(&fleet, from.other(), "");
    let build = web.hold(Stage::Build);
    let run = web.run(CommandKind::PullSwitch);
    build.reached();

    web.agent.stop();
    // This brings the other agent. The job would yield to a move of the profile.
    web.command(by_hand.as_path().join("bin/activate")).succeeds();
    web.agent.start();
    let commit = from.other().agent().commit();
    web.until("its other agent", |it| it.identity.source_commit == commit);
    assert!(web.is_build(web.runners()[0], from.agent()));
    build.open();

    run.succeeds();
    assert_settled(web, &new, from.other());
    assert_eq!(web.activations(), [by_hand, new]);
}

fn the_new_agent_ends_a_job_whose_runner_died_before_the_go_ahead(
    dashboard: Version,
    from: Version,
) {
    let fleet = mixed_fleet(dashboard, from, "");
    let web = fleet.host("web");
    push(&fleet, from.other(), "");
    let by_hand = fleet.repo.build("web", &fleet.repo.head());
    let new = push(&fleet, from.other(), "");
    let build = web.hold(Stage::Build);
    let run = web.run(CommandKind::PullSwitch);
    build.reached();
    web.agent.stop();
    build.open();
    web.job_reaches(&run, Phase::Waiting);

    web.switch_by_hand(&by_hand);
    kill_runner(web, from);
    web.agent.start();

    run.ends(State::Failed, Code::Interrupted);
    assert_settled(web, &by_hand, from.other());
    web.run(CommandKind::PullSwitch).ends(State::Success, Code::GoalAchieved);
    assert_eq!(web.activations(), [by_hand, new]);
}

fn a_new_runner_sees_the_activation_through(dashboard: Version, from: Version) {
    let fleet = mixed_fleet(dashboard, from, "");
    let web = fleet.host("web");
    let (new, run, half_switched) = switch_halfway(&fleet, from.other(), "true");

    replace_runner(web, from);
    half_switched.open();

    run.ends(State::Success, Code::GoalAchievedWithAgent);
    assert_settled(web, &new, from.other());
    assert_eq!(web.activations(), [new]);
    let output = run.output();
    for once in ["activating version 2\n", "activated version 2\n"] {
        assert_eq!(output.matches(once).count(), 1, "{output}");
    }
}

/// Only the first version's keeper saw it end.
fn a_new_runner_finds_that_the_activation_has_failed(dashboard: Version, from: Version) {
    let fleet = mixed_fleet(dashboard, from, "");
    let web = fleet.host("web");
    let old = web.running_system();
    let (new, run, failing) = switch_halfway(&fleet, from.other(), "echo 'no such user'; exit 1");

    kill_runner(web, from);
    failing.open();
    wait_until("the activation to end", || web.keepers().is_empty());
    web.agent.start();

    run.ends(State::RolledBack, Code::ActivationFailed);
    assert_eq!(run.output().matches("no such user\n").count(), 1);
    assert_settled(web, &old, from);
    assert_eq!(web.activations(), [new, old]);
}

fn a_new_runner_finds_the_activation_cut_off(dashboard: Version, from: Version) {
    let fleet = mixed_fleet(dashboard, from, "");
    let web = fleet.host("web");
    let old = web.running_system();
    let (new, run, _half_switched) = switch_halfway(&fleet, from.other(), "true");

    kill_runner(web, from);
    kill_the_one(web.keepers(), web, from);
    web.agent.start();

    run.ends(State::RolledBack, Code::Interrupted);
    assert_settled(web, &old, from);
    assert_eq!(web.activations(), [new, old]);
}

fn a_new_runner_gets_the_confirmation(dashboard: Version, from: Version) {
    let fleet = mixed_fleet(dashboard, from, "guard.deadline = '1h'");
    let web = fleet.host("web");
    let (old, new) = (web.running_system(), push(&fleet, from.other(), ""));
    let run = switch_out_of_contact(web);

    replace_runner(web, from);
    web.link.restore();

    run.ends(State::Success, Code::GoalAchievedWithAgent);
    assert_settled(web, &new, from.other());
    // Only the first runner saw where the host came from.
    web.run(CommandKind::Rollback).ends(State::Success, Code::GoalAchievedWithAgent);
    assert_eq!(web.activations(), [new, old]);
}

fn a_new_runner_goes_back_without_a_confirmation(dashboard: Version, from: Version) {
    // Long enough to replace the runner in.
    let fleet = mixed_fleet(dashboard, from, "guard.deadline = '8s'");
    let web = fleet.host("web");
    let (old, new) = (web.running_system(), push(&fleet, from.other(), ""));
    let run = switch_out_of_contact(web);

    replace_runner(web, from);
    assert_eq!(web.running_system(), new);
    wait_until("the old system", || web.running_system() == old);
    web.link.restore();

    run.ends(State::RolledBack, Code::NoContact);
    assert_settled(web, &old, from);
    assert_eq!(web.activations(), [new, old]);
}

fn a_new_runner_finishes_keeping_the_system(dashboard: Version, from: Version) {
    let fleet = mixed_fleet(dashboard, from, "");
    let web = fleet.host("web");
    let (old, new) = (web.running_system(), push(&fleet, from.other(), ""));
    let keeping = web.hold(Stage::Keep);
    let run = web.run(CommandKind::PullSwitch);
    keeping.reached();

    // The guard has decided, so the new runner must not wait for contact again.
    web.link.cut();
    replace_runner(web, from);
    keeping.open();
    wait_until("the runner to end", || web.runners().is_empty());
    web.link.restore();

    run.ends(State::Success, Code::GoalAchievedWithAgent);
    assert_settled(web, &new, from.other());
    web.run(CommandKind::Rollback).ends(State::Success, Code::GoalAchievedWithAgent);
    assert_eq!(web.activations(), [new, old]);
}

fn a_new_runner_finishes_the_way_back(dashboard: Version, from: Version) {
    let fleet = mixed_fleet(dashboard, from, "");
    let web = fleet.host("web");
    let old = web.running_system();
    let (new, run, way_back) = go_back_halfway(&fleet, from.other());

    replace_runner(web, from);
    way_back.open();

    run.ends(State::RolledBack, Code::ActivationFailed);
    assert_settled(web, &old, from);
    assert_eq!(web.activations(), [new, old]);
}

fn a_new_runner_repeats_a_way_back_that_was_cut_off(dashboard: Version, from: Version) {
    let fleet = mixed_fleet(dashboard, from, "");
    let web = fleet.host("web");
    let old = web.running_system();
    let (new, run, way_back) = go_back_halfway(&fleet, from.other());

    kill_runner(web, from);
    kill_the_one(web.keepers(), web, from);
    web.agent.start();
    wait_until("a second attempt", || web.activations().len() == 3);
    way_back.open();

    run.ends(State::RolledBack, Code::ActivationFailed);
    assert_settled(web, &old, from);
    assert_eq!(web.activations(), [new, old.clone(), old]);
}
