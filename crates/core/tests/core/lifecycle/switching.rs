//! From a request to a verdict, and the races on the way.

use nixfleet_core::{
    command::{
        job::*,
        lifecycle::{Effect, Event},
        request::{CommandKind::*, Request},
        state::{Action, Code, State},
    },
    host::{facts::HostFacts, report::HostReport, status::Target},
};

use super::bench::Bench;
use crate::fixtures::*;

fn went_back(reason: RollbackReason) -> JobResult {
    let rollback = Some(GuardRollback { reason, system: Some(system(1)) });
    JobResult { exit_code: 1, rollback, ..activated(2) }
}

#[test]
fn a_switch_passes_through_each_state_and_logs_its_checks() {
    let mut bench = Bench::activated();
    bench.is(State::AwaitingReconnect, Code::PendingRestart);
    bench.handle(Event::Disconnected);
    let report = HostReport { expected_agent: Some(expects(2)), ..report(2, 2) };
    bench.register(HostFacts { identity: agent(2), ..facts(report.clone()) }, true);
    bench.emit([JobEvent::Confirmed]);
    bench.complete(activated(2), report, true);

    bench.is(State::Success, Code::GoalAchievedWithAgent);
    assert_eq!(bench.effects, [Effect::Close { id: bench.id.clone() }]);
    let topics: Vec<_> = bench.log.iter().map(|it| it.topic.as_str()).collect();
    assert_eq!(
        topics.join(" "),
        "PRE-CHECK VALIDATING→QUEUED QUEUED→RUNNING GUARD RUNNING→AWAITING_RECONNECT \
         AWAITING_RECONNECT→RUNNING GUARD RUNNING→VERIFYING POST-CHECK FRESHNESS VERIFYING→SUCCESS"
    );
}

#[test]
fn of_many_rapid_clicks_one_is_accepted() {
    let mut bench = Bench::queued(PullSwitch);
    for _ in 0..49 {
        bench.request(Request { force: true, ..Request::new(PullSwitch) });
        assert_eq!(bench.effects, []);
    }
    assert_eq!(bench.ended.iter().filter(|it| it.code == Code::CommandPending).count(), 49);
    bench.is(State::Queued, Code::Queued);
}

#[test]
fn the_target_moving_does_not_fail_a_command() {
    let mut bench = Bench::running(Pull);
    bench.target = Target::At(commit(3));
    bench.complete(JobResult::default(), report(2, 1), false);
    bench.is(State::Success, Code::GoalAchieved);
}

#[test]
fn a_named_commit_stands_in_for_the_target_in_every_check() {
    let mut bench = Bench::idle();
    bench.request(Request { commit: Some(commit(1)), ..Request::new(PullSwitch) });
    assert_eq!(bench.ended[0].code, Code::AlreadyCurrent);
    bench.request(Request { commit: Some(commit(3)), ..Request::new(PullSwitch) });
    bench.complete(activated(3), report(3, 3), true);
    bench.is(State::Success, Code::GoalAchieved);
}

#[test]
fn a_forced_switch_is_pinned_to_what_is_checked_out() {
    let mut bench = Bench::idle();
    bench.request(Request { force: true, ..Request::new(Switch) });
    assert_eq!(bench.command().request.commit, Some(commit(1)));
}

#[test]
fn neither_a_reconnect_nor_a_heartbeat_gives_a_verdict() {
    let mut bench = Bench::activated();
    bench.handle(Event::Disconnected);
    bench.register(facts(report(2, 2)), true);
    bench.emit([JobEvent::Confirmed, JobEvent::Result { result: Box::new(activated(2)) }]);
    bench.handle(Event::Reported(Box::new(report(2, 2))));
    assert_eq!(bench.command().state, State::Running);
}

#[test]
fn a_result_from_the_old_agent_proves_nothing() {
    let mut bench = Bench::running(PullSwitch);
    bench.complete(activated(2), report(2, 2), false);
    bench.is(State::AwaitingReconnect, Code::PendingRestart);
    bench.reconnect();
    bench.complete(activated(2), report(2, 2), true);
    bench.is(State::Success, Code::GoalAchieved);
}

#[test]
fn heartbeats_around_the_verdict_do_not_change_it() {
    for (heard, judged, state) in [(2, 1, State::Partial), (1, 2, State::Success)] {
        let mut bench = Bench::activated();
        bench.handle(Event::Reported(Box::new(report(2, heard))));
        bench.complete(activated(2), report(2, judged), true);
        bench.handle(Event::Reported(Box::new(report(2, heard))));
        assert_eq!((bench.command().state, bench.logged(Code::Drift)), (state, 1));
    }
}

#[test]
fn the_reconnect_time_starts_when_the_guard_has_run_out() {
    let mut bench = Bench::activated();
    assert_eq!(bench.command().guard_deadline(), Some(bench.now + seconds(120)));
    bench.handle(Event::Disconnected);
    bench.wait(120 + 89);
    assert_eq!(bench.logged(Code::ReconnectSlow), 1);
    bench.is(State::AwaitingReconnect, Code::PendingRestart);
    bench.wait(1);
    bench.is(State::Timeout, Code::ReconnectTimeout);
}

#[test]
fn an_endless_guard_does_not_put_off_the_question_for_ever() {
    let mut bench = Bench::running(PullSwitch);
    bench.emit([JobEvent::Ready { guard_seconds: Some(u64::MAX) }, JobEvent::Activated]);
    bench.wait(86_400 + 90);
    bench.is(State::Timeout, Code::ReconnectTimeout);
}

#[test]
fn a_late_confirmation_cannot_turn_a_rollback_into_a_success() {
    let mut bench = Bench::activated();
    bench.emit([JobEvent::RollingBack { reason: RollbackReason::NoContact }, JobEvent::Confirmed]);
    bench.complete(went_back(RollbackReason::NoContact), report(2, 1), true);
    bench.complete(activated(2), report(2, 2), true);
    bench.is(State::RolledBack, Code::NoContact);
}

#[test]
fn a_commit_is_blamed_unless_something_else_may_be_at_fault() {
    use RollbackReason::*;
    for (reason, outage, blamed) in [
        (NoContact, false, true),
        (NoContact, true, false),
        (ActivationFailed, true, true),
        (Interrupted, false, false),
    ] {
        let mut bench = Bench::activated();
        if outage {
            bench.restart_dashboard(seconds(200));
        }
        bench.reconnect();
        bench.complete(went_back(reason), report(2, 1), true);
        assert_eq!(bench.host.blamed_commit, blamed.then(|| commit(2)), "{reason}, {outage}");

        bench.request(Request::new(PullSwitch));
        bench.complete(activated(2), report(2, 2), true);
        assert_eq!(bench.host.blamed_commit, None);
    }
}

#[test]
fn only_what_went_wrong_needs_attention() {
    let staged = HostReport { boot_system: Some(system(2)), ..report(2, 1) };
    for (activation, report, label, attention) in [
        (Activation::Activated, report(2, 2), "Success", false),
        (Activation::Staged, staged, "Reboot needed", false),
        (Activation::UnitsFailed, report(2, 2), "Partial", true),
        (Activation::Failed, report(2, 2), "Failed", true),
    ] {
        let mut bench = Bench::running(PullSwitch);
        assert!(!bench.command().needs_attention());
        bench.complete(JobResult { activation, ..activated(2) }, report, true);
        let command = bench.command();
        assert_eq!((command.wording().0, command.needs_attention()), (label, attention));
    }
}

#[test]
fn a_job_that_died_says_which_system_is_running() {
    let mut bench = Bench::activated();
    bench.reconnect();
    bench.complete(
        JobResult { ending: Ending::Interrupted, ..Default::default() },
        report(2, 1),
        true,
    );
    bench.is(State::Failed, Code::Interrupted);
    assert!(bench.command().message.contains("system-1"));
}

#[test]
fn a_reboot_ends_only_with_a_new_boot_id() {
    let mut bench = Bench::running(Reboot);
    bench.emit([JobEvent::Ready { guard_seconds: None }]);
    bench.complete(JobResult::default(), report(1, 1), false);
    bench.is(State::AwaitingReconnect, Code::PendingRestart);
    bench.reconnect();
    assert!(!bench.command().state.is_final());
    bench.register(facts(HostReport { boot_id: Some("new".into()), ..report(1, 1) }), false);
    bench.is(State::Success, Code::GoalAchieved);
}

#[test]
fn a_host_that_never_went_down_is_free_once_its_reboot_is_ignored() {
    let mut bench = Bench::running(Reboot);
    bench.emit([JobEvent::Ready { guard_seconds: None }]);
    bench.complete(JobResult::default(), report(1, 1), false);
    bench.act(Action::Ignore, false).unwrap();
    assert!(!bench.host.has_job());
}

#[test]
fn a_slow_switch_does_not_time_out_while_it_cleans_up() {
    let mut bench = Bench::idle();
    bench.request(Request::new(PullSwitch));
    bench.emit([JobEvent::Started { grace_seconds: 86_400 }]);
    bench.wait(34 * 60);
    let cleaning = JobEvent::Phase { phase: Phase::Cleaning, detail: String::new() };
    bench.emit([JobEvent::Ready { guard_seconds: None }, cleaning]);
    bench.wait(11 * 60);
    assert!(!bench.command().state.needs_person());
}

#[test]
fn restarting_the_agent_ends_only_with_a_new_process() {
    let mut bench = Bench::running(RestartAgent);
    bench.complete(JobResult::default(), report(1, 1), false);
    bench.is(State::AwaitingReconnect, Code::PendingRestart);
    bench.complete(JobResult::default(), report(1, 1), true);
    bench.is(State::Success, Code::GoalAchieved);
}
