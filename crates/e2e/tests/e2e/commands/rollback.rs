//! `rollback` and `restart-agent` are verified like a switch.

use nixfleet_core::model::store_path::StorePath;
use nixfleet_e2e::*;

fn to(system: &StorePath) -> Request {
    Request { system: Some(system.clone()), ..Request::new(CommandKind::Rollback) }
}

fn assert_settled_on(web: &Host, system: &StorePath) {
    assert_eq!([&web.running_system(), &web.boot_system()], [system; 2]);
    assert_eq!(web.view().host.running_system.as_ref(), Some(system));
}

#[test]
fn returns_to_the_previous_system_and_its_agent() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let first = web.running_system();
    web.request(CommandKind::Rollback).refused(409, "no_previous_system");
    fleet.repo.change(|system| system.agent = Stamp::Next);
    web.run(CommandKind::PullSwitch).succeeds();
    // The previous system has a root of its own.
    let mut nix_env = web.command("nix-env");
    nix_env.arg("--profile").arg(web.profile()).args(["--delete-generations", "old"]).succeeds();
    web.command("nix-store").arg("--gc").succeeds();

    web.run(CommandKind::Rollback).ends(State::Success, Code::GoalAchievedWithAgent);

    assert_settled_on(web, &first);
    let view = web.view();
    assert_eq!(view.identity.source_commit, Stamp::First.commit());
    assert_eq!(view.host.status.system.status, Health::Outdated);
}

#[test]
fn returns_to_generation_5_when_6_exists_and_7_is_rolled_back() {
    let fleet = Fleet::of([HostSpec::new("web").stopped()]);
    let web = fleet.host("web");
    let generation = || std::fs::read_link(web.profile()).unwrap();
    for _ in 2..=5 {
        web.switch_by_hand(&fleet.repo.build("web", &fleet.repo.bump()));
    }
    let five = web.running_system();
    web.set_profile(&fleet.repo.build("web", &fleet.repo.bump()));
    web.command("nix-env").arg("--profile").arg(web.profile()).arg("--rollback").succeeds();
    assert!(generation().ends_with("profile-5-link"));
    web.agent.start();
    web.online();

    fleet.repo.bump();
    web.run(CommandKind::PullSwitch).succeeds();
    assert!(generation().ends_with("profile-7-link"));
    web.run(CommandKind::Rollback).ends(State::Success, Code::GoalAchieved);

    assert_settled_on(web, &five);
}

#[test]
fn goes_to_a_chosen_system_only_if_the_host_has_had_it() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let first = web.running_system();
    for _ in 0..2 {
        fleet.repo.bump();
        web.run(CommandKind::PullSwitch).succeeds();
    }
    assert!(web.view().systems.iter().any(|it| it.path == first));

    web.run_with(&to(&first)).ends(State::Success, Code::GoalAchieved);
    assert_settled_on(web, &first);
    fleet.api.request("web", &to(&first)).refused(409, "already_current");

    let never_installed = fleet.repo.build("web", &fleet.repo.bump());
    let view = web.run_with(&to(&never_installed)).ends(State::Failed, Code::ExitNonzero);
    assert_eq!(view.cause, Some(Cause::UnknownSystem));
    assert_settled_on(web, &first);
}

#[test]
fn restart_agent_succeeds_only_when_a_new_process_has_answered() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    web.agent.disable();

    let run = web.run(CommandKind::RestartAgent);

    assert_eq!(web.agent.has_exited(1), Some(101));
    run.reaches(State::AwaitingReconnect);
    web.agent.start();
    run.ends(State::Success, Code::GoalAchieved);
    assert_eq!((web.agent.exits().len(), web.count(Stage::Activate)), (1, 0));
}
