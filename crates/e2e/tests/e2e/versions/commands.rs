//! A dashboard of one version, with agents and a command line of the other.

use nixfleet_e2e::*;

use super::{assert_settled, mixed_fleet};
use crate::cli::scripting::{column, json_of};

stories! {
    {
        todays_dashboard: Today, Release;
        released_dashboard: Release, Today;
    }
    a_host_enrols_and_keeps_its_name
    a_commit_is_previewed_switched_to_and_tested
    a_commit_that_gives_the_running_system_is_a_success
    a_broken_build_is_no_success
    the_guard_undoes_a_failed_activation
    the_guard_undoes_a_switch_that_cuts_the_link
    a_rollback_by_hand_returns_to_the_system_before
    a_kill_ends_a_build
    a_forced_kill_ends_an_activation_and_the_guard_goes_back
    an_activation_waits_for_the_dashboard
    a_rollout_halts_completes_and_is_rolled_back
}

/// Runs the command line on `web`, and returns the command that it made.
#[track_caller]
fn ask(fleet: &Fleet, command: &str, exit_code: i32) -> Run {
    fleet.cli([command, "web"]).exits(exit_code);
    Run::new(&fleet.api, fleet.api.commands("host=web").pop().unwrap().summary.id)
}

fn a_host_enrols_and_keeps_its_name(dashboard: Version, agent: Version) {
    let fleet = mixed_fleet(dashboard, agent, "tags = ['prod']");
    let web = fleet.host("web");
    assert_settled(web, &web.running_system(), agent);
    let listed = fleet.cli(["hosts", "--tag", "prod", "--json"]).exits(0);
    assert_eq!(column(&listed, "name"), ["web"]);
    assert_contains(fleet.cli(["host", "web"]).exits(0).stdout, "prod");
    fleet.cli(["status"]).exits(0);

    ask(&fleet, "restart-agent", 0).ends(State::Success, Code::GoalAchieved);
    assert_eq!(web.agent.exits(), [Some(101)]);
    AgentLogin::new("web").dial(&fleet.api).unwrap_err().refused(409, "name_taken");
}

fn a_commit_is_previewed_switched_to_and_tested(dashboard: Version, agent: Version) {
    let fleet = mixed_fleet(dashboard, agent, "");
    let web = fleet.host("web");
    fleet.repo.write("hosts/web/tests/health", "#!/bin/sh\necho all is well\n");
    let second = fleet.repo.system("web", &fleet.repo.bump());

    assert!(ask(&fleet, "build", 0).succeeds().diff.is_some());
    assert_eq!(web.activations(), []);
    ask(&fleet, "switch", 0).ends(State::Success, Code::GoalAchieved);
    assert_settled(web, &second, agent);

    let third = fleet.repo.system("web", &fleet.repo.bump());
    ask(&fleet, "pull-switch", 0).ends(State::Success, Code::GoalAchieved);
    assert_settled(web, &third, agent);
    assert_eq!(web.activations(), [second, third]);
    assert_contains(fleet.cli(["logs", "web"]).exits(0).stdout, "activated version 3");
    assert_contains(fleet.cli(["show", "web"]).exits(0).stdout, "pull-switch");

    let test = ask(&fleet, "test", 0);
    test.ends(State::Success, Code::TestPassed);
    assert_contains(test.output(), "all is well");
    ask(&fleet, "pull-switch", 0).ends(State::Blocked, Code::AlreadyCurrent);
    assert_eq!(web.activations().len(), 2);
}

fn a_commit_that_gives_the_running_system_is_a_success(dashboard: Version, agent: Version) {
    let fleet = mixed_fleet(dashboard, agent, "");
    let web = fleet.host("web");
    let system = web.running_system();
    fleet.repo.write("README.md", "No system holds this file.");
    let commit = fleet.repo.push("Add a README");

    ask(&fleet, "pull-switch", 0).succeeds();

    assert_settled(web, &system, agent);
    assert_eq!(web.view().host.commit, Some(commit));
    assert_eq!(web.view().host.status.system.status, Health::Ok);
    let activations = web.activations().len();
    assert!(activations <= 1, "it was activated {activations} times");
    web.force(CommandKind::Switch).succeeds();
    assert_eq!(web.activations().len(), activations + 1, "a forced switch activates");
}

fn a_broken_build_is_no_success(dashboard: Version, agent: Version) {
    let fleet = mixed_fleet(dashboard, agent, "");
    let web = fleet.host("web");
    let old = web.running_system();
    fleet.repo.change(|it| it.build = "echo 'missing header' >&2; false".into());

    let view = ask(&fleet, "pull-switch", 1).ends(State::Partial, Code::PartialGitOnly);

    assert_eq!(view.cause, Some(Cause::DerivationFailed));
    assert_eq!(web.activations(), []);
    assert_settled(web, &old, agent);
}

fn the_guard_undoes_a_failed_activation(dashboard: Version, agent: Version) {
    let fleet = mixed_fleet(dashboard, agent, "");
    let web = fleet.host("web");
    let old = web.running_system();
    let bad = fleet.repo.system("web", &fleet.repo.change(|it| it.activated = "exit 1".into()));

    ask(&fleet, "pull-switch", 1).ends(State::RolledBack, Code::ActivationFailed);

    assert_settled(web, &old, agent);
    assert_eq!(web.activations(), [bad, old]);
}

fn the_guard_undoes_a_switch_that_cuts_the_link(dashboard: Version, agent: Version) {
    let fleet = mixed_fleet(dashboard, agent, "guard.deadline = '3s'");
    let web = fleet.host("web");
    let old = web.running_system();
    let bad = fleet.repo.system("web", &fleet.repo.bump());
    let activation = web.hold(Stage::Activate);
    let run = web.run(CommandKind::PullSwitch);
    activation.reached();

    web.link.cut();
    activation.open();
    wait_until("the way back", || web.activations().len() == 2);
    web.link.restore();

    run.ends(State::RolledBack, Code::NoContact);
    assert_settled(web, &old, agent);
    assert_eq!(web.activations(), [bad, old]);
}

fn a_rollback_by_hand_returns_to_the_system_before(dashboard: Version, agent: Version) {
    let fleet = mixed_fleet(dashboard, agent, "");
    let web = fleet.host("web");
    let old = web.running_system();
    let new = fleet.repo.system("web", &fleet.repo.bump());
    ask(&fleet, "pull-switch", 0);

    ask(&fleet, "rollback", 0).ends(State::Success, Code::GoalAchieved);

    assert_settled(web, &old, agent);
    assert_eq!(web.view().host.status.system.status, Health::Outdated);
    assert_eq!(web.activations(), [new, old]);
}

fn a_kill_ends_a_build(dashboard: Version, agent: Version) {
    let fleet = mixed_fleet(dashboard, agent, "");
    let web = fleet.host("web");
    fleet.repo.bump();
    let build = web.hold(Stage::Build);
    let run = web.run(CommandKind::PullSwitch);
    build.reached();

    fleet.cli(["kill", "web"]).exits(0);

    run.ends(State::Killed, Code::Killed);
    wait_until("the runner to end", || web.runners().is_empty());
    assert_eq!(web.activations(), []);
    build.open();
    ask(&fleet, "pull-switch", 0).ends(State::Success, Code::GoalAchieved);
}

fn a_forced_kill_ends_an_activation_and_the_guard_goes_back(dashboard: Version, agent: Version) {
    let fleet = mixed_fleet(dashboard, agent, "");
    let web = fleet.host("web");
    let old = web.running_system();
    let new =
        fleet.repo.system("web", &fleet.repo.change(|it| it.activated = web.step(Stage::Test)));
    let half_switched = web.hold(Stage::Test);
    let run = web.run(CommandKind::PullSwitch);
    half_switched.reached();

    assert_contains(fleet.cli(["kill", "web"]).exits(3).text(), "force");
    fleet.cli(["kill", "web", "--force"]).exits(0);

    run.ends(State::Killed, Code::Killed);
    assert_settled(web, &old, agent);
    assert_eq!(web.activations(), [new, old]);
}

fn an_activation_waits_for_the_dashboard(dashboard: Version, agent: Version) {
    let fleet = mixed_fleet(dashboard, agent, "");
    let web = fleet.host("web");
    let new = fleet.repo.system("web", &fleet.repo.bump());
    let build = web.hold(Stage::Build);
    let run = web.run(CommandKind::PullSwitch);
    build.reached();

    fleet.dashboard.kill();
    build.open();
    web.job_reaches(&run, Phase::Waiting);
    assert_eq!(web.activations(), []);
    fleet.dashboard.start();

    run.ends(State::Success, Code::GoalAchieved);
    assert_settled(web, &new, agent);
    assert_eq!(web.activations(), [new]);
}

/// Its hosts are of both versions, as a fleet is while it is being updated.
fn a_rollout_halts_completes_and_is_rolled_back(dashboard: Version, agent: Version) {
    let hosts = [("a", agent), ("b", agent.other())];
    let builder = Fleet::builder().dashboard_version(dashboard).cli_version(agent);
    let specs = hosts.map(|(name, version)| HostSpec::new(name).agent(version.agent()));
    let fleet = specs.into_iter().fold(builder, FleetBuilder::host).start();
    let first = hosts.map(|(name, _)| fleet.host(name).running_system());
    let start = |exit_code| {
        let outcome = fleet.cli(["rollout", "start", "*", "--canary", "a", "--json"]);
        json_of(&outcome.exits(exit_code))
    };

    fleet.repo.change(|it| it.activated = "exit 1".into());
    let halted = start(1);
    assert_eq!(halted["state"], "halted");
    assert_eq!(fleet.host("b").count(Stage::Build), 0);
    fleet.cli(["rollout", "cancel", halted["id"].as_str().unwrap()]).exits(0);

    let commit = fleet.repo.change(|it| it.activated.clear());
    let completed = start(0);
    assert_eq!(completed["state"], "completed");
    for (name, version) in hosts {
        assert_settled(fleet.host(name), &fleet.repo.system(name, &commit), version);
    }

    fleet.cli(["rollout", "rollback", completed["id"].as_str().unwrap()]).exits(0);
    for ((name, version), system) in hosts.into_iter().zip(&first) {
        assert_settled(fleet.host(name), system, version);
    }
}
