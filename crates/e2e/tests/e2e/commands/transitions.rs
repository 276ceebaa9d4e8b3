//! The transition log tells a command's whole story, live and afterwards.

use nixfleet_e2e::*;

#[test]
fn every_transition_and_check_is_logged_stored_and_sent_live() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let old = web.running_system();
    let commit = fleet.repo.change(|system| system.agent = Stamp::Next);
    let mut feed = LiveFeed::open(&fleet.api);

    let run = web.run(CommandKind::PullSwitch);
    run.succeeds();

    let log = run.log();
    let mut states = vec![State::Validating];
    for entry in &log {
        assert!(entry.host_id.as_ref().is_some_and(|it| it.as_str() == "web"), "{entry:?}");
        assert!(!entry.message.is_empty(), "{entry:?}");
        if let Some(from) = entry.from_state {
            assert_eq!(Some(&from), states.last(), "a transition is missing: {log:#?}");
            states.push(entry.state.unwrap());
        }
    }
    assert!(states.starts_with(&[State::Validating, State::Queued, State::Running]), "{states:?}");
    assert!(states.contains(&State::AwaitingReconnect), "{states:?}");
    assert!(states.ends_with(&[State::Verifying, State::Success]), "{states:?}");

    let said = |topic| &log.iter().find(|it| it.topic == topic).unwrap().message;
    assert_contains(said("PRE-CHECK"), "git outdated");
    assert_contains(said("POST-CHECK"), commit.short());
    assert_contains(
        said("POST-CHECK"),
        format!("{} → {}", old.short(), web.running_system().short()),
    );
    assert_contains(
        said("FRESHNESS"),
        format!("{} → {}", Stamp::First.commit(), Stamp::Next.commit()),
    );

    feed.until("the verdict", |it| it.log().any(|entry| entry.state == Some(State::Success)));
    assert!(feed.log().filter(|it| it.command_id.is_some()).eq(&log));
    fleet.dashboard.restart();
    assert_eq!(run.log(), log);
}

#[test]
fn a_refusal_is_part_of_the_history() {
    let fleet = Fleet::of(["web"]);

    let refusal = fleet.host("web").request(CommandKind::Switch).refused(409, "git_outdated");

    let run = Run::new(&fleet.api, refusal.id.unwrap());
    run.ends(State::Blocked, Code::GitOutdated);
    assert_contains(run.logs(Code::GitOutdated).message, "pull first");
}
