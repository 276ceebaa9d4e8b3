//! What a rollout asked for earlier must not override what was decided later.

use nixfleet_e2e::*;
use serde_json::json;

/// A host that has dropped off in the middle of its build, and has finished that since.
fn ready_and_ignored(fleet: &Fleet, run: &Run, build: Gate) {
    let web = fleet.host("web");
    build.reached();
    web.link.cut();
    web.offline();
    run.act(Action::MarkOffline);
    build.open();
    web.job_reaches(run, Phase::Waiting);
}

fn first_command(fleet: &Fleet, rollout: &Rollout) -> Run {
    Run::new(&fleet.api, wait_for("a command", || rollout.view().members[0].command.clone()))
}

#[test]
fn a_host_that_returns_does_not_activate_a_commit_that_was_rolled_back() {
    for agent in [Stamp::First, Stamp::Release] {
        let fleet = Fleet::of([HostSpec::new("web").agent(agent)]);
        let web = fleet.host("web");
        fleet.repo.bump();
        let build = web.hold(Stage::Build);
        let rollout = Rollout::start(&fleet, json!({}));
        let run = first_command(&fleet, &rollout);
        ready_and_ignored(&fleet, &run, build);
        rollout.act("rollback");

        web.link.restore();

        assert_contains(run.logs(Code::Withdrawn).message, "its rollout was rolled back");
        run.logs(Code::LateResult);
        rollout.shows("rolled_back: web=rolled_back");
        assert_eq!(web.activations(), []);
    }
}

#[test]
fn an_ignored_switch_goes_ahead_only_while_its_commit_is_wanted() {
    for is_wanted in [true, false] {
        let fleet = Fleet::of(["web"]);
        let web = fleet.host("web");
        fleet.repo.bump();
        let build = web.hold(Stage::Build);
        let run = web.run(CommandKind::PullSwitch);
        ready_and_ignored(&fleet, &run, build);
        if !is_wanted {
            let next = fleet.repo.bump();
            let target =
                || fleet.api.get("/fleet").json::<serde_json::Value>()["target"]["id"].clone();
            wait_until("the new target", || target() == next.as_str());
        }

        web.link.restore();

        run.logs(Code::LateResult);
        assert_eq!(web.activations().len(), usize::from(is_wanted));
    }
}

#[test]
fn a_rollback_leaves_a_later_repair_alone() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let commit = fleet.repo.bump();
    let rollout = Rollout::start(&fleet, json!({}));
    let view = rollout.shows("completed: web=passed");
    assert_eq!(view.members[0].running_commit, Some(commit));
    // The clone stays at the rollout's commit.
    let repair = fleet.repo.build("web", &fleet.repo.bump());
    web.switch_by_hand(&repair);
    web.until("the repair", |it| it.boot_system.as_ref() == Some(&repair));

    rollout.act("rollback");

    rollout.shows("rolled_back: web=withdrawn");
    assert_eq!(web.running_system(), repair);
}

#[test]
fn a_late_go_ahead_does_not_overwrite_a_repair_by_hand() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let repair = fleet.repo.build("web", &fleet.repo.bump());
    fleet.repo.bump();
    let build = web.hold(Stage::Build);
    let run = web.run(CommandKind::PullSwitch);
    ready_and_ignored(&fleet, &run, build);
    web.switch_by_hand(&repair);

    web.link.restore();

    run.logs(Code::LateResult);
    assert_eq!(web.activations(), [repair]);
}

#[test]
fn a_host_that_is_current_is_tested_with_the_scripts_of_the_rollouts_commit() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    fleet.repo.write("hosts/web/tests/up.sh", "#!/bin/sh\n");
    let lenient = fleet.repo.bump();
    fleet.repo.write("hosts/web/tests/up.sh", "#!/bin/sh\nexit 1\n");
    fleet.repo.bump();
    web.run(CommandKind::PullSwitch).succeeds();
    web.run_with(&Request { commit: Some(lenient), ..Request::new(CommandKind::Pull) }).succeeds();

    Rollout::start(&fleet, json!({ "test": true })).shows("halted: web=failed");
}
