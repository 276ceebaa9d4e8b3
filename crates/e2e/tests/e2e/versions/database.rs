//! A dashboard takes over the database that the other version has just written, and hands it back.

use nixfleet_e2e::*;

use super::{assert_settled, fleet_with_dashboard, mixed_fleet};

stories! {
    {
        upgrade_with_todays_agent: Release, Today;
        upgrade_with_released_agent: Release, Release;
        downgrade_with_todays_agent: Today, Today;
        downgrade_with_released_agent: Today, Release;
    }
    nothing_stored_is_lost_there_and_back
    a_rollout_carries_on_from_a_build_and_from_an_activation
}

fn change_to(fleet: &Fleet, version: Version) {
    fleet.dashboard.install(version);
    fleet.dashboard.restart();
    let program = version.program("nixfleet-dashboard").canonicalize().ok();
    assert_eq!(fleet.dashboard.pid().executable(), program);
}

/// What a person can read of the past, as far as both versions show it.
fn history(fleet: &Fleet) -> Vec<String> {
    let mut lines = Vec::new();
    for view in fleet.api.commands("") {
        let (it, run) = (&view.summary, Run::new(&fleet.api, view.summary.id.clone()));
        lines.push(format!("{} {} {} {}: {}", it.id, it.command, it.state, it.code, it.message));
        lines.push(format!("{:?} {:?} {:?}", it.finished_at, view.cause, view.diff));
        lines.push(run.output());
        lines
            .extend(run.log().iter().map(|entry| format!("{} {}", entry.timestamp, entry.message)));
    }
    let rollouts = Rollout::all(fleet).into_iter();
    lines
        .extend(rollouts.map(|it| format!("{} {} {} {:?}", it.id, it.commit, it.state, it.counts)));
    let audit: Value = fleet.api.get("/audit").expect(200).json();
    let entries = audit["items"].as_array().unwrap().iter();
    lines.extend(entries.map(|it| format!("{} {}", it["actor"], it["action"])));
    lines
}

/// Stores a rollout, and commands that end in each of the usual ways.
fn make_history(fleet: &Fleet) {
    let web = fleet.host("web");
    fleet.repo.change(|it| it.build = "echo 'missing header' >&2; false".into());
    web.run(CommandKind::PullSwitch).ends(State::Partial, Code::PartialGitOnly);
    fleet.repo.change(|it| (it.build, it.activated) = (String::new(), "exit 1".into()));
    web.run(CommandKind::PullSwitch).ends(State::RolledBack, Code::ActivationFailed);
    fleet.repo.change(|it| it.activated.clear());
    Rollout::start(fleet, json!({})).shows("completed: web=passed");
    fleet.repo.push("Change no system");
    web.run(CommandKind::PullSwitch).succeeds();
}

fn nothing_stored_is_lost_there_and_back(dashboard: Version, agent: Version) {
    let fleet = mixed_fleet(dashboard, agent, "");
    let web = fleet.host("web");
    let viewer = fleet.dashboard.client("wall", "viewer");
    for next in [dashboard.other(), dashboard] {
        make_history(&fleet);
        let written = history(&fleet);

        change_to(&fleet, next);

        assert_eq!(history(&fleet), written);
        assert_settled(web, &web.running_system(), agent);
        assert_eq!(viewer.hosts().len(), 1);
        viewer.request("web", &Request::new(CommandKind::Pull)).expect(403);
        AgentLogin::new("web").dial(&fleet.api).unwrap_err().refused(409, "name_taken");
    }
    web.run(CommandKind::Rollback).ends(State::Success, Code::GoalAchieved);
}

fn a_rollout_carries_on_from_a_build_and_from_an_activation(dashboard: Version, agent: Version) {
    let hosts = ["a", "b"].map(|name| HostSpec::new(name).agent(agent.agent()));
    let builder = fleet_with_dashboard(dashboard);
    let fleet = hosts.into_iter().fold(builder, FleetBuilder::host).start();
    let commit = fleet.repo.bump();
    let (build, activation) =
        (fleet.host("a").hold(Stage::Build), fleet.host("b").hold(Stage::Activate));
    let rollout = Rollout::start(&fleet, json!({ "canary_hosts": ["a"] }));

    build.reached();
    change_to(&fleet, dashboard.other());
    build.open();
    activation.reached();
    change_to(&fleet, dashboard);
    activation.open();

    rollout.shows("completed: a=passed b=passed");
    for host in &fleet.hosts {
        let system = fleet.repo.system(host.name(), &commit);
        assert_settled(host, &system, agent);
        assert_eq!(host.activations(), [system]);
    }
}

#[test]
fn a_limit_is_never_lost_on_a_dashboard_that_does_not_know_of_limits() {
    if !super::has_release() {
        return;
    }
    let fleet = Fleet::builder().without_target().dashboard_version(Version::Release).start();
    let refused = fleet.cli(["token", "create", "team", "--role", "operator", "--tag", "web"]);
    assert_contains(refused.exits(2).stderr, "too old for --tag");

    change_to(&fleet, Version::Today);
    assert_eq!(fleet.api.get("/tokens").json::<Value>()[0]["created_by"], "shell");
    let limited =
        fleet.api.with_new_token(&json!({ "name": "team", "role": "admin", "tags": ["web"] }));
    let publisher = fleet.dashboard.client("ci", "publisher");
    change_to(&fleet, Version::Release);
    for client in [limited, publisher] {
        assert_eq!(client.get("/session").expect(200).json::<Value>()["role"], "viewer");
    }
}
