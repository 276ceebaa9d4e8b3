//! A host runs one command at a time, whoever asks and however fast.

use std::{sync::Barrier, thread};

use nixfleet_core::command::job::{Activation, JobEvent, JobResult};
use nixfleet_e2e::*;
use nixfleet_protocol::api::{ActionRequest, CommandView};

fn all_at_once(count: usize, send: impl Fn(usize) -> Response + Sync) -> Vec<Response> {
    let (barrier, send) = (&Barrier::new(count), &send);
    thread::scope(|scope| {
        let start = |index| {
            scope.spawn(move || {
                barrier.wait();
                send(index)
            })
        };
        let threads: Vec<_> = (0..count).map(start).collect();
        threads.into_iter().map(|it| it.join().unwrap()).collect()
    })
}

#[test]
fn a_second_command_is_refused_and_the_first_is_not_disturbed() {
    let fleet = Fleet::of(["web", "db"]);
    let web = fleet.host("web");
    fleet.repo.bump();
    let build = web.hold(Stage::Build);
    let first = web.run(CommandKind::PullSwitch);
    build.reached();

    web.request(CommandKind::Test).refused(409, "command_pending");
    let forced = Request { force: true, ..Request::new(CommandKind::PullSwitch) };
    fleet.api.request("web", &forced).refused(409, "command_pending");
    fleet.cli(["pull-switch", "web"]).exits(3);
    fleet.host("db").run(CommandKind::PullSwitch).succeeds();

    build.open();
    first.ends(State::Success, Code::GoalAchieved);
    assert_eq!(web.count(Stage::Activate), 1);
}

#[test]
fn of_fifty_simultaneous_requests_exactly_one_is_accepted() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    fleet.repo.bump();
    let build = web.hold(Stage::Build);

    let answers = all_at_once(50, |_| web.request(CommandKind::PullSwitch));

    let (accepted, refused): (Vec<_>, _) = answers.into_iter().partition(|it| it.status == 202);
    assert_eq!(accepted.len(), 1);
    for answer in refused {
        answer.refused(409, "command_pending");
    }
    build.open();
    Run::new(&fleet.api, accepted[0].json::<CommandView>().summary.id).succeeds();
    assert_eq!([Stage::Build, Stage::Activate].map(|it| web.count(it)), [1, 1]);
}

#[test]
fn two_browsers_see_one_story_and_only_one_decision_counts() {
    let fleet = Fleet::builder().start();
    let agent = AgentLogin::new("web").connect(&fleet.api);
    let people = ["ada", "bob"].map(|name| fleet.dashboard.client(name, "operator"));
    let mut feeds = people.each_ref().map(LiveFeed::open);
    let run = fleet.api.run("web", &Request::new(CommandKind::Test));
    agent.accept();
    run.reaches(State::Running);

    let ignore = ActionRequest { action: Action::Ignore, minutes: None, force: false };
    let answers =
        all_at_once(10, |index| Run::new(&people[index % 2], run.id.clone()).try_act(&ignore));

    let mut statuses: Vec<_> = answers.iter().map(|it| it.status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [&[200][..], &[409; 9]].concat());
    let stored = run.log();
    for feed in &mut feeds {
        feed.until("the end", |it| it.log().any(|entry| entry.state == Some(State::Ignored)));
        assert!(feed.log().filter(|it| it.command_id.is_some()).eq(&stored));
    }
}

#[test]
fn a_heartbeat_during_verification_gives_no_verdict() {
    let fleet = Fleet::builder().start();
    let login = AgentLogin::new("web");
    let mut agent = login.connect(&fleet.api);
    let run = fleet.api.run("web", &Request::new(CommandKind::PullSwitch));
    let (id, request) = agent.accept();
    agent.emit(&id, [JobEvent::Ready { guard_seconds: None }, JobEvent::Activated]);

    // From here on every report says that the switch took.
    let system = json!("/nix/store/0c0wlz4pi2p4ym0g1cnjmlbd9mvrdc7a-system");
    agent.report = serde_json::from_value(json!({
        "commit": request.commit,
        "evaluation": { "commit": request.commit, "system": system },
        "running_system": system,
        "boot_system": system,
    }))
    .unwrap();
    agent.heartbeat();
    wait_until("the heartbeat", || fleet.api.host("web").host.running_system.is_some());
    assert_eq!(run.view().summary.state, State::AwaitingReconnect);

    let failed = JobResult {
        exit_code: 2,
        commit: request.commit,
        activation: Activation::Failed,
        ..JobResult::default()
    };
    agent.complete(&id, failed, true);
    agent.heartbeat();
    run.ends(State::Failed, Code::ActivationFailed);
}
