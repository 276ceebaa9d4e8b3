//! The go-ahead, and the proof of a restart that goes with it.

use nixfleet_core::{
    command::{
        job::JobEvent,
        lifecycle::{Backing, Effect, Event, Wishes},
        request::CommandKind,
        state::{Action, Code, State},
    },
    host::facts::HostFacts,
};

use super::bench::Bench;
use crate::fixtures::*;

const READY: JobEvent = JobEvent::Ready { guard_seconds: Some(120) };

fn ready(awaits_go_ahead: bool) -> Bench {
    let mut bench = Bench::running(CommandKind::PullSwitch);
    bench.register(HostFacts { awaits_go_ahead, ..facts(report(1, 1)) }, true);
    bench.emit([READY]);
    bench
}

fn has_go_ahead(bench: &Bench) -> bool {
    bench.effects.contains(&Effect::GoAhead { id: bench.id.clone() })
}

#[test]
fn it_is_repeated_on_each_link_until_the_job_has_activated() {
    assert!(!has_go_ahead(&ready(false)));
    let mut bench = ready(true);
    assert!(has_go_ahead(&bench));
    bench.reconnect();
    assert!(has_go_ahead(&bench));
    bench.emit([JobEvent::Activated]);
    bench.reconnect();
    assert!(!has_go_ahead(&bench));
}

#[test]
fn one_that_was_lost_is_not_given_again_for_a_withdrawn_commit() {
    for (awaits_go_ahead, resume_at) in [(true, 1), (false, 0)] {
        let mut bench = ready(awaits_go_ahead);
        bench.handle(Event::Disconnected);
        bench.act(Action::MarkOffline, false).unwrap();
        assert!(bench.host.undecided(None).is_some());
        bench.handle(Event::Reconsider(Wishes {
            target: bench.target.clone(),
            rollout: Backing::Undone,
        }));

        bench.reconnect();

        let id = bench.id.clone();
        let welcome = Effect::Welcome { resume: vec![(id.clone(), resume_at)] };
        assert_eq!(bench.effects, [welcome, Effect::Kill { id, force: false }]);
    }
}

#[test]
fn an_agent_that_never_left_has_not_restarted_whatever_it_says() {
    let mut bench = ready(true);
    bench.emit([JobEvent::Activated]);
    bench.complete(activated(2), report(2, 2), true);
    bench.is(State::AwaitingReconnect, Code::PendingRestart);
    bench.reconnect();
    bench.complete(activated(2), report(2, 2), true);
    bench.is(State::Success, Code::GoalAchieved);
}
