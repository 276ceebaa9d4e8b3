//! Timeouts, and what an operator can do about them.

use nixfleet_core::{
    command::{
        job::{Ending, JobEvent, JobResult},
        lifecycle::{ActionRefused, Effect, Event},
        request::{CommandKind::*, Request},
        state::{Action, Alternative, Code, State},
    },
    host::report::HostReport,
};

use super::bench::Bench;
use crate::fixtures::*;

fn killed() -> JobResult {
    JobResult { exit_code: 143, ending: Ending::Killed, ..JobResult::default() }
}

fn timed_out() -> Bench {
    let mut bench = Bench::running(PullSwitch);
    bench.wait(35 * 60);
    bench
}

#[test]
fn each_command_warns_and_then_asks_at_its_own_times() {
    for (command, warn, hard) in
        [(Pull, 2, 5), (Switch, 10, 30), (PullSwitch, 12, 35), (Test, 5, 10)]
    {
        let mut bench = Bench::idle();
        bench.request(Request { force: true, ..Request::new(command) });
        bench.emit([JobEvent::Started { grace_seconds: 86_400 }]);
        for (wait, state) in [
            (warn * 60 - 1, State::Running),
            (1, State::RunningWarning),
            ((hard - warn) * 60 - 1, State::RunningWarning),
            (1, State::TimeoutPending),
            (86_400, State::TimeoutPending),
        ] {
            bench.wait(wait);
            assert_eq!(bench.command().state, state, "{command}");
        }
    }
}

#[test]
fn waiting_extends_the_deadline_and_then_asks_again() {
    let mut bench = timed_out();
    bench.wait(1000);
    bench.act(Action::Wait, false).unwrap();
    bench.wait(299);
    bench.is(State::Running, Code::Extended);
    bench.wait(1);
    bench.is(State::TimeoutPending, Code::HardTimeout);
    assert_eq!(bench.logged(Code::Slow), 1);
}

#[test]
fn waiting_also_works_early_and_for_a_lost_agent() {
    let mut bench = Bench::running(Pull);
    bench.wait(120);
    bench.act(Action::Wait, false).unwrap();
    assert_eq!(bench.command().question_at(), Some(bench.now + seconds(180 + 300)));

    let mut bench = Bench::activated();
    bench.wait(210);
    bench.act(Action::Wait, false).unwrap();
    bench.is(State::AwaitingReconnect, Code::Extended);
    assert_eq!(bench.command().question_at(), Some(bench.now + seconds(300)));
}

#[test]
fn waiting_for_a_host_that_has_gone_gives_it_the_whole_time() {
    let mut bench = timed_out();
    bench.handle(Event::Disconnected);
    bench.act(Action::Wait, false).unwrap();
    bench.wait(299);
    assert_eq!(bench.command().state, State::AwaitingReconnect);
}

#[test]
fn a_result_is_judged_as_usual_after_either_timeout() {
    let mut lost = Bench::activated();
    lost.wait(210);
    for mut bench in [timed_out(), lost] {
        assert!(bench.command().state.needs_person());
        bench.complete(activated(2), report(2, 2), true);
        bench.is(State::Success, Code::GoalAchieved);
    }
}

#[test]
fn a_kill_counts_once_the_host_confirms_and_is_repeated_until_then() {
    let mut bench = Bench::running(Build);
    bench.handle(Event::Disconnected);
    bench.act(Action::Kill, false).unwrap();
    assert_eq!(bench.effects, []);
    bench.restart_dashboard(seconds(1));
    bench.reconnect();
    assert!(bench.effects.contains(&Effect::Kill { id: bench.id.clone(), force: false }));
    assert_eq!(bench.command().state, State::Running);
    bench.complete(killed(), report(1, 1), true);
    bench.is(State::Killed, Code::Killed);
}

#[test]
fn a_kill_before_delivery_means_that_nothing_is_sent() {
    let mut bench = Bench::queued(PullSwitch);
    bench.act(Action::Kill, false).unwrap();
    bench.register(facts(report(1, 1)), false);
    bench.is(State::Killed, Code::Killed);
}

#[test]
fn a_kill_that_comes_too_late_does_not_hide_the_result() {
    let mut bench = Bench::running(Pull);
    bench.act(Action::Kill, false).unwrap();
    bench.complete(JobResult::default(), report(2, 1), false);
    bench.is(State::Success, Code::GoalAchieved);
}

#[test]
fn once_activation_has_begun_a_kill_needs_force_and_an_abort_offers_the_way_back() {
    let mut bench = Bench::running(PullSwitch);
    bench.emit([JobEvent::Ready { guard_seconds: None }]);
    for action in [Action::Kill, Action::Abort] {
        assert_eq!(bench.act(action, false), Err(ActionRefused::NeedsForce));
    }
    bench.act(Action::Abort, true).unwrap();
    assert_eq!(bench.effects, [Effect::Kill { id: bench.id.clone(), force: true }]);
    bench.complete(killed(), HostReport { previous_system: Some(system(1)), ..report(2, 2) }, true);
    bench.is(State::Killed, Code::Aborted);
    assert!(bench.command().alternatives.contains(&Alternative::Rollback));
    assert!(bench.command().hint.as_ref().unwrap().contains("system-1"));
}

#[test]
fn an_ignored_job_may_finish_and_updates_only_the_host() {
    let mut bench = timed_out();
    bench.act(Action::Ignore, false).unwrap();
    bench.emit([JobEvent::Ready { guard_seconds: None }]);
    assert_eq!(bench.effects, [Effect::Stored { id: bench.id.clone(), next_seq: 1 }]);
    bench.complete(activated(2), report(2, 2), true);
    bench.is(State::Ignored, Code::Ignored);
    assert_eq!((bench.logged(Code::LateResult), bench.logged(Code::Drift)), (1, 0));
    assert_eq!(bench.host.facts.report, report(2, 2));
}

#[test]
fn only_a_host_that_is_gone_can_be_marked_offline() {
    let mut bench = Bench::running(Pull);
    let refusal = bench.act(Action::MarkOffline, false).unwrap_err();
    assert!(refusal.to_string().ends_with("you can: kill, ignore"), "{refusal}");
    bench.handle(Event::Disconnected);
    bench.act(Action::MarkOffline, false).unwrap();
    bench.is(State::Ignored, Code::MarkedOffline);
}

#[test]
fn of_two_browsers_the_second_is_told_that_it_is_too_late() {
    let mut bench = timed_out();
    bench.act(Action::Wait, false).unwrap();
    assert!(matches!(bench.act(Action::Wait, false), Err(ActionRefused::NotNow { .. })));
    bench.act(Action::Ignore, false).unwrap();
    assert_eq!(bench.act(Action::Abort, true), Err(ActionRefused::Ended));

    let stale = bench.id.clone();
    bench.request(Request::new(Test));
    bench.id = stale;
    assert_eq!(bench.act(Action::Ignore, true), Err(ActionRefused::Ended));
}

#[test]
fn an_ignored_job_can_be_killed_until_it_ends() {
    let mut bench = timed_out();
    bench.act(Action::Ignore, false).unwrap();
    assert_eq!(bench.host.actions_on(bench.command()), (vec![Action::Kill], false));
    bench.emit([JobEvent::Ready { guard_seconds: None }]);
    assert_eq!(bench.act(Action::Kill, false), Err(ActionRefused::NeedsForce));
    bench.act(Action::Kill, true).unwrap();
    assert_eq!(bench.effects, [Effect::Kill { id: bench.id.clone(), force: true }]);

    bench.complete(killed(), report(1, 1), true);
    bench.is(State::Ignored, Code::Ignored);
    assert_eq!(bench.act(Action::Kill, true), Err(ActionRefused::Ended));
}

#[test]
fn a_kill_still_holds_after_the_host_was_marked_offline() {
    let mut bench = Bench::running(PullSwitch);
    bench.handle(Event::Disconnected);
    bench.act(Action::Kill, false).unwrap();
    bench.act(Action::MarkOffline, false).unwrap();
    bench.restart_dashboard(seconds(86_400));
    bench.reconnect();
    assert_eq!(bench.effects.last(), Some(&Effect::Kill { id: bench.id.clone(), force: false }));
}
