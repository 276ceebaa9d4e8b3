//! A switch is a success only when the right system and the right agent are running.

use nixfleet_e2e::*;

#[test]
fn a_change_of_configuration_keeps_the_agent() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let agent = web.view().identity;
    let commit = fleet.repo.bump();

    let view = web.run(CommandKind::PullSwitch).ends(State::Success, Code::GoalAchieved);

    let system = fleet.repo.system("web", &commit);
    assert_eq!((web.running_system(), web.boot_system()), (system.clone(), system.clone()));
    assert_eq!(web.count(Stage::Activate), 1);
    assert_eq!((view.commit, view.exit_code), (Some(commit.clone()), Some(0)));
    assert_eq!(web.agent.exits(), [Some(101)]);

    let seen = web.view();
    assert_eq!(seen.identity, agent);
    assert_eq!((seen.host.commit, seen.host.running_system), (Some(commit), Some(system)));
    let status = seen.host.status;
    assert_eq!([status.git.status, status.system.status, status.agent.status], [Health::Ok; 3]);

    for command in [CommandKind::Pull, CommandKind::Switch, CommandKind::PullSwitch] {
        web.request(command).refused(409, "already_current");
    }
}

#[test]
fn an_update_of_the_agent_is_verified_on_all_three_layers() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let before = web.view().identity;
    fleet.repo.change(|system| system.agent = Stamp::Next);

    web.run(CommandKind::PullSwitch).ends(State::Success, Code::GoalAchievedWithAgent);

    let package = fleet.sandbox.agent_package(Stamp::Next);
    assert!(web.agent.pid().unwrap().executable().unwrap().starts_with(package.as_path()));
    let sha256sum = fleet.sandbox.command("sha256sum").arg(Stamp::Next.program()).succeeds();
    let after = web.view().identity;
    assert_eq!(before.source_commit, Stamp::First.commit());
    assert_eq!(after.source_commit, Stamp::Next.commit());
    assert_eq!(after.store_path, Some(package));
    assert_eq!(after.binary_hash, sha256sum[..64]);
}

#[test]
fn a_service_that_still_starts_the_old_agent_is_stale() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let expects = Expects::Agent { package: Stamp::Next, commit: Stamp::Next };
    let commit = fleet.repo.change(|system| system.expects = expects);

    let view = web.run(CommandKind::PullSwitch).ends(State::StaleBinary, Code::StaleBinaryDetected);

    assert_eq!(view.exit_code, Some(0), "the exit code alone would have called it a success");
    assert_eq!(web.running_system(), fleet.repo.system("web", &commit));
    assert_contains(view.hint.unwrap(), "service");
    assert_eq!(web.view().host.status.agent.status, Health::Outdated);
}

#[test]
fn an_old_build_at_the_expected_path_is_stale() {
    let fleet = Fleet::of(["web"]);
    fleet.repo.change(|system| {
        system.agent = Stamp::Next;
        system.expects = Expects::Agent { package: Stamp::Next, commit: Stamp::First };
    });

    let run = fleet.host("web").run(CommandKind::PullSwitch);

    let view = run.ends(State::StaleBinary, Code::StaleBinaryDetected);
    assert_contains(view.hint.unwrap(), "nix store repair");
}

#[test]
fn an_agent_that_changes_unasked_is_suspicious() {
    let fleet = Fleet::of(["web"]);
    fleet.repo.change(|system| {
        system.agent = Stamp::Next;
        system.expects = Expects::Agent { package: Stamp::First, commit: Stamp::First };
    });

    fleet.host("web").run(CommandKind::PullSwitch).ends(State::Suspicious, Code::SuspiciousAgent);
}

#[test]
fn a_switch_after_a_pull_does_not_evaluate_again() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let commit = fleet.repo.bump();
    let refusal = web.request(CommandKind::Switch).refused(409, "git_outdated");
    assert!(refusal.alternatives.contains(&Alternative::PullFirst));

    web.run(CommandKind::Pull).ends(State::Success, Code::GoalAchieved);
    assert_eq!([Stage::Evaluate, Stage::Build].map(|it| web.count(it)), [1, 0]);
    assert_eq!(web.view().host.status.system.status, Health::Outdated);

    // The evaluation is kept on disk, not in the agent.
    web.run(CommandKind::RestartAgent).succeeds();
    web.run(CommandKind::Switch).ends(State::Success, Code::GoalAchieved);
    assert_eq!([Stage::Evaluate, Stage::Build].map(|it| web.count(it)), [1, 1]);
    assert_eq!(web.running_system(), fleet.repo.system("web", &commit));
}

#[test]
fn the_commit_is_pinned_when_the_command_is_accepted() {
    let fleet = Fleet::builder().host("web").dashboard("repo.poll = '1s'").start();
    let web = fleet.host("web");
    let pinned = fleet.repo.bump();
    let fetch = web.hold(Stage::Fetch);
    let run = web.run(CommandKind::PullSwitch);
    fetch.reached();

    let later = fleet.repo.bump();
    let target = || fleet.api.get("/fleet").json::<Value>()["target"]["id"].clone();
    wait_until("the target to move", || target() == later.as_str());
    fetch.open();

    run.ends(State::Success, Code::GoalAchieved);
    assert_eq!(web.running_system(), fleet.repo.system("web", &pinned));
    assert_eq!(web.view().host.status.git.status, Health::Outdated);
}

#[test]
fn a_build_shows_its_phase_and_progress() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    fleet.repo.bump();
    let build = web.hold(Stage::Build);
    let run = web.run(CommandKind::PullSwitch);

    run.until("the build's progress", |it| {
        let counts = it.summary.progress.as_ref().map(|it| (it.current, it.total));
        (it.summary.phase, counts) == (Some(Phase::Building), Some((0, 1)))
    });
    run.prints("building version 2");
    build.open();

    let phases: Vec<_> = run.succeeds().phases.iter().map(|it| it.phase).collect();
    let main = [Phase::Fetching, Phase::Evaluating, Phase::Building, Phase::Activating];
    assert!(phases.iter().filter(|it| main.contains(it)).eq(&main), "{phases:?}");
}

#[test]
fn a_host_name_may_contain_dots() {
    let name = "web.eu.example.org";
    let fleet = Fleet::of([name]);
    fleet.repo.write(&format!("hosts/{name}/tests/up.sh"), "#!/bin/sh\n");
    let commit = fleet.repo.bump();

    fleet.cli(["pull-switch", name]).exits(0);

    let web = fleet.host(name);
    assert_eq!(web.running_system(), fleet.repo.system(name, &commit));
    web.run(CommandKind::Test).ends(State::Success, Code::TestPassed);
}
