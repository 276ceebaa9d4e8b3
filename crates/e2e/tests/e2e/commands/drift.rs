//! The dashboard shows what is on a host now, whoever put it there.

use nixfleet_core::host::status::Standing;
use nixfleet_e2e::*;

fn current_fleet() -> Fleet {
    let fleet = Fleet::of(["web"]);
    fleet.repo.bump();
    fleet.host("web").run(CommandKind::PullSwitch).succeeds();
    fleet
}

#[test]
fn the_verdict_and_the_new_generation_arrive_together() {
    let fleet = current_fleet();
    let web = fleet.host("web");
    let mut feed = LiveFeed::open(&fleet.api);
    let system = fleet.repo.system("web", &fleet.repo.bump());

    let run = web.run(CommandKind::PullSwitch);

    let shown_with_verdict = |feed: &LiveFeed| {
        let mut hosts = feed.deltas.iter().flat_map(|it| &it.hosts);
        hosts.find(|it| it.command.iter().any(|it| it.id == run.id && it.is_final)).cloned()
    };
    feed.until("the verdict", |it| shown_with_verdict(it).is_some());
    assert_eq!(shown_with_verdict(&feed).unwrap().running_system, Some(system.clone()));

    web.agent.stop();
    fleet.dashboard.restart();
    let stored = web.view();
    assert_eq!(stored.host.running_system, Some(system.clone()));
    assert_eq!((&stored.systems[0].path, stored.systems[0].generation), (&system, Some(3)));
}

#[test]
fn a_system_that_is_live_but_not_the_boot_profile_is_outdated() {
    let fleet = current_fleet();
    let web = fleet.host("web");
    let (live, old) = (web.running_system(), web.view().previous_system.unwrap());

    web.set_profile(&old);

    let view = web.until("the drift", |it| it.boot_system.as_ref() == Some(&old));
    assert_eq!(view.host.status.system.status, Health::Outdated);
    web.run(CommandKind::Switch).ends(State::Success, Code::GoalAchieved);
    assert_eq!(web.boot_system(), live);
}

#[test]
fn a_boot_profile_that_is_not_live_is_outdated() {
    let fleet = current_fleet();
    let web = fleet.host("web");
    let live = web.running_system();
    let wanted = fleet.repo.build("web", &fleet.repo.bump());
    web.run(CommandKind::Pull).succeeds();

    web.set_profile(&wanted);

    let view = web.until("the drift", |it| it.boot_system.as_ref() == Some(&wanted));
    assert_eq!(view.host.running_system, Some(live));
    assert_eq!(view.host.status.system.status, Health::Outdated);
    web.run(CommandKind::Switch).ends(State::Success, Code::GoalAchieved);
    assert_eq!(web.running_system(), wanted);
}

#[test]
fn an_activation_that_moves_the_profile_away_is_no_success() {
    let fleet = Fleet::of([HostSpec::new("web").config("guard.enable = false")]);
    let web = fleet.host("web");
    let undo = format!("ln -sfn profile-1-link {}", web.profile().display());
    fleet.repo.change(|system| system.activated = undo.clone());

    let view = web.run(CommandKind::PullSwitch).ends(State::Partial, Code::PartialGitOnly);

    assert_contains(view.summary.message, "boot profile");
}

#[test]
fn a_switch_by_hand_shows_without_a_command() {
    let fleet = current_fleet();
    let web = fleet.host("web");
    fleet.repo.edit(|_, _| {});
    fleet.repo.git(["commit", "--all", "--message", "Never pushed"]);
    let by_hand = fleet.repo.build("web", &fleet.repo.head());
    let evaluations = web.count(Stage::Evaluate);

    web.switch_by_hand(&by_hand);

    let view = web.until("the drift", |it| it.boot_system.as_ref() == Some(&by_hand));
    let status = view.host.status;
    assert_eq!([status.git.status, status.system.status], [Health::Ok, Health::Outdated]);
    assert_eq!(web.count(Stage::Evaluate), evaluations, "no timer starts an evaluation");
}

#[test]
fn a_clone_that_was_moved_to_another_branch_shows_as_outdated() {
    let fleet = current_fleet();
    let web = fleet.host("web");
    let mut git = fleet.sandbox.command("git");
    git.current_dir(web.state_dir().join("repo")).args(["checkout", "-b", "old", "HEAD~"]);

    git.succeeds();

    web.until("the drift", |it| it.host.status.git.status == Health::Outdated);
    assert_eq!(web.view().host.standing, Standing::Current, "it still runs the target");
    web.request(CommandKind::Switch).refused(409, "already_current");
    web.run(CommandKind::Pull).ends(State::Success, Code::GoalAchieved);
}
