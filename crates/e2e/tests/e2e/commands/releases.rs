//! A host's commit is the one whose system it runs, wherever its clone is.

use nixfleet_core::{
    host::{report::SystemOutcome, status::Standing},
    model::names::CommitId,
};
use nixfleet_e2e::*;

fn at(command: CommandKind, commit: &CommitId) -> Request {
    Request { commit: Some(commit.clone()), ..Request::new(command) }
}

fn deployed() -> (Fleet, CommitId) {
    let fleet = Fleet::of(["web"]);
    let commit = fleet.repo.bump();
    fleet.host("web").run(CommandKind::PullSwitch).succeeds();
    (fleet, commit)
}

fn push_a_readme(fleet: &Fleet, text: &str) -> CommitId {
    fleet.repo.write("README", text);
    fleet.repo.push("Change no system")
}

#[test]
fn a_pull_moves_the_clone_and_leaves_the_host_behind() {
    let (fleet, first) = deployed();
    let web = fleet.host("web");
    let second = fleet.repo.bump();

    web.run(CommandKind::Pull).succeeds();

    let host = web.view().host;
    assert_eq!((host.commit, host.running_commit), (Some(second.clone()), Some(first.clone())));
    assert_eq!((host.standing, host.commits_behind), (Standing::Behind, Some(1)));
    let view = web.run(CommandKind::Switch).succeeds();
    assert_eq!((view.commit_before, view.running_commit), (Some(first.clone()), Some(second)));

    web.run(CommandKind::Rollback).succeeds();
    let host = web.view().host;
    assert_eq!((host.running_commit, host.commits_behind), (Some(first), Some(1)));
    assert_eq!(host.standing, Standing::Behind);
}

#[test]
fn a_look_at_an_older_commit_leaves_the_host_current() {
    let fleet = Fleet::of(["web"]);
    let (web, older) = (fleet.host("web"), fleet.repo.bump());
    let target = fleet.repo.bump();
    web.run(CommandKind::PullSwitch).succeeds();

    web.run_with(&at(CommandKind::Build, &older)).succeeds();

    let host = web.view().host;
    assert_eq!((host.commit, host.running_commit), (Some(older), Some(target)));
    assert_eq!((host.standing, host.commits_behind), (Standing::Current, Some(0)));
}

#[test]
fn a_commit_that_gives_the_running_system_is_adopted_unless_forced() {
    let (fleet, first) = deployed();
    let web = fleet.host("web");
    let (activations, agent) = (web.activations().len(), web.agent.pid());
    let second = push_a_readme(&fleet, "two");

    let view = web.run(CommandKind::PullSwitch).succeeds();

    assert_contains(&view.summary.message, "nothing was activated");
    assert_eq!((web.activations().len(), web.agent.pid()), (activations, agent));
    let host = web.view().host;
    assert_eq!((host.running_commit, host.standing), (Some(second.clone()), Standing::Current));

    // Only a switch makes an older commit the running one.
    web.run_with(&at(CommandKind::Pull, &first)).succeeds();
    assert_eq!(web.view().host.running_commit, Some(second));
    web.run_with(&at(CommandKind::Switch, &first)).succeeds();
    assert_eq!(web.view().host.running_commit, Some(first));
    assert_eq!(web.activations().len(), activations);

    web.force(CommandKind::PullSwitch).succeeds();
    assert_eq!(web.activations().len(), activations + 1);
    assert_ne!(web.agent.pid(), agent);
}

#[test]
fn a_failed_pull_does_not_make_a_switch_already_current() {
    let (fleet, _) = deployed();
    let web = fleet.host("web");
    let new = fleet.repo.bump();
    web.configure("repo.url = '/nowhere.git'");
    web.run(CommandKind::RestartAgent).succeeds();
    web.run(CommandKind::Pull).ends(State::Failed, Code::ExitNonzero);

    for arguments in [vec!["switch", "web", "--commit", new.as_str()], vec!["switch", "web"]] {
        assert_contains(fleet.cli(arguments).exits(3).text(), "its last pull failed");
    }
}

#[test]
fn going_to_a_system_that_was_given_up_needs_force() {
    let (fleet, good) = deployed();
    let web = fleet.host("web");
    let bad = fleet.repo.bump();
    web.run(CommandKind::PullSwitch).succeeds();
    let broken = fleet.repo.change(|it| it.activated = "exit 1".into());
    web.run(CommandKind::PullSwitch).ends(State::RolledBack, Code::ActivationFailed);
    web.run(CommandKind::Rollback).succeeds();

    web.request(CommandKind::Rollback).refused(409, "system_failed");

    let systems = web.view().systems;
    let ended = |commit| systems.iter().find(|it| it.commit.as_ref() == Some(commit)).unwrap();
    let outcomes = [&good, &bad, &broken].map(|commit| ended(commit).outcome.unwrap());
    assert_eq!(
        outcomes,
        [SystemOutcome::Kept, SystemOutcome::RolledBack, SystemOutcome::GuardWentBack]
    );
    let named = Request {
        system: Some(ended(&broken).path.clone()),
        ..Request::new(CommandKind::Rollback)
    };
    fleet.api.request("web", &named).refused(409, "system_failed");
    web.force(CommandKind::Rollback).succeeds();
    assert_eq!(web.view().host.running_commit, Some(bad));
}

#[test]
fn a_commit_that_was_only_pulled_is_no_floor_for_older_ones() {
    let fleet = Fleet::of([HostSpec::new("web").config("allow_older_commits = false")]);
    let (web, deployed) = (fleet.host("web"), fleet.repo.bump());
    web.run(CommandKind::PullSwitch).succeeds();
    let pulled = push_a_readme(&fleet, "a slip");
    web.run(CommandKind::Pull).succeeds();
    assert_eq!(web.view().host.running_commit, Some(pulled));

    web.run_with(&at(CommandKind::PullSwitch, &deployed)).succeeds();

    assert_eq!(web.view().host.running_commit, Some(deployed));
}
