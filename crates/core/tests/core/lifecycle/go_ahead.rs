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
const STANDS: Backing = Backing { is_stopped: false, is_undone: false };
const STOPPED: Backing = Backing { is_stopped: true, ..STANDS };
const UNDONE: Backing = Backing { is_undone: true, ..STANDS };

fn ready(awaits_go_ahead: bool) -> Bench {
    let mut bench = Bench::running(CommandKind::PullSwitch);
    bench.register(HostFacts { awaits_go_ahead, ..facts(report(1, 1)) }, true);
    bench.emit([READY]);
    bench
}

fn reconsider(tip: Option<u8>, rollout: Backing, is_claimed: bool) -> Event {
    Event::Reconsider(Wishes { tip: tip.map(commit), rollout, is_claimed, frozen_at: None })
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
        bench.handle(reconsider(Some(2), UNDONE, false));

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

#[test]
fn an_ignored_job_goes_ahead_only_while_all_its_reasons_stand() {
    for (wishes, is_wanted) in [
        (reconsider(Some(2), STANDS, false), true),
        (reconsider(Some(3), STANDS, false), false),
        (reconsider(None, STANDS, false), false),
        (reconsider(Some(2), STOPPED, false), false),
        (reconsider(Some(2), STANDS, true), false),
    ] {
        let mut bench = ready(true);
        bench.act(Action::Ignore, false).unwrap();
        bench.handle(wishes.clone());
        bench.reconnect();
        assert_eq!(has_go_ahead(&bench), is_wanted, "{wishes:?}");
    }
}

#[test]
fn a_stopped_rollout_withdraws_only_from_a_host_that_it_had_lost() {
    for (away, is_waited_for, is_wanted) in
        [(1, false, true), (600, false, false), (600, true, true)]
    {
        let mut bench = ready(true);
        bench.handle(Event::Disconnected);
        bench.wait(away);
        if is_waited_for {
            bench.act(Action::Wait, false).unwrap();
        }
        bench.handle(reconsider(Some(2), STOPPED, false));
        bench.reconnect();
        assert_eq!(has_go_ahead(&bench), is_wanted, "{away} s away");
    }
}

#[test]
fn a_reboot_is_called_off_with_its_rollout() {
    let mut bench = Bench::running(CommandKind::Reboot);
    bench.emit([READY]);
    bench.handle(reconsider(None, UNDONE, false));
    assert!(bench.effects.contains(&Effect::Kill { id: bench.id.clone(), force: false }));
}
