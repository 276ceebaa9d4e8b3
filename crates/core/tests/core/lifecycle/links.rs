//! Lost messages, lost agents and a dashboard that restarts.

use nixfleet_core::{
    command::{
        job::{JobEvent, JobResult},
        lifecycle::{Effect, Event, host_commands, likely_causes},
        request::CommandKind::*,
        state::{Action, Code, State},
    },
    host::{facts::HostFacts, report::ServiceManager},
};

use super::bench::Bench;
use crate::fixtures::*;

fn resent(bench: &Bench) -> bool {
    bench.effects.iter().any(|it| matches!(it, Effect::Run { .. }))
}

#[test]
fn a_command_is_sent_again_until_its_deadline_and_not_after() {
    let mut bench = Bench::queued(Pull);
    bench.handle(Event::Disconnected);
    bench.wait(89);
    bench.register(facts(report(1, 1)), false);
    assert!(resent(&bench));
    bench.wait(1);
    bench.is(State::Timeout, Code::NotAcknowledged);
    bench.register(facts(report(1, 1)), false);
    assert!(!resent(&bench));
    bench.is(State::Failed, Code::NotDelivered);
}

#[test]
fn a_command_is_not_sent_again_to_an_agent_that_has_it_or_was_wiped() {
    let mut bench = Bench::queued(Pull);
    bench.reconnect();
    assert!(!resent(&bench));
    bench.is(State::Running, Code::Running);

    let mut bench = Bench::queued(Pull);
    bench.register(HostFacts { state_id: id(2), ..facts(report(1, 1)) }, false);
    assert!(!resent(&bench));
    bench.is(State::Failed, Code::NotDelivered);
}

#[test]
fn the_hosts_refusal_fails_only_a_command_that_it_has_not_taken() {
    for (mut bench, state) in
        [(Bench::queued(Pull), State::Failed), (Bench::running(Pull), State::Running)]
    {
        bench.handle(Event::Refused(bench.id.clone(), failure()));
        assert_eq!(bench.command().state, state);
    }
}

#[test]
fn output_is_taken_once_and_in_order() {
    let lines =
        |text: &'static str| text.split(' ').map(|it| JobEvent::Output { text: it.to_owned() });
    let mut bench = Bench::running(Build);
    bench.emit_from(0, lines("a b"));
    bench.emit_from(4, lines("e"));
    bench.restart_dashboard(seconds(1));
    bench.reconnect();
    assert_eq!(bench.effects, [Effect::Welcome { resume: vec![(bench.id.clone(), 2)] }]);
    bench.emit_from(1, lines("b c d e"));
    assert_eq!(bench.output, "a\nb\nc\nd\ne\n");
    assert_eq!(bench.effects, [Effect::Stored { id: bench.id.clone(), next_seq: 5 }]);
}

#[test]
fn a_switch_awaits_its_agent_and_runs_on_when_it_returns() {
    let mut bench = Bench::running(PullSwitch);
    bench.handle(Event::Disconnected);
    assert_eq!(bench.command().wording().0, "Reconnecting");
    bench.wait(90);
    bench.is(State::Timeout, Code::ReconnectTimeout);
    assert!(likely_causes(bench.command())[0].contains("still building"));
    bench.reconnect();
    bench.is(State::Running, Code::Running);
}

#[test]
fn each_service_manager_has_its_own_advice() {
    use ServiceManager::*;
    for (manager, tool) in [
        (Systemd, "systemctl status"),
        (SystemdUser, "systemctl --user"),
        (Launchd, "system/"),
        (LaunchdUser, "gui/"),
        (None, "pgrep"),
    ] {
        assert!(host_commands(manager)[0].contains(tool), "{manager}");
    }
}

#[test]
fn a_command_on_a_host_that_has_gone_is_stuck_and_is_left_alone() {
    let ways_to_go: [fn(&mut Bench); 2] =
        [|it| it.handle(Event::Disconnected), |it| it.restart_dashboard(seconds(5))];
    for go in ways_to_go {
        let mut bench = Bench::running(Build);
        go(&mut bench);
        bench.wait(89);
        assert_eq!(bench.logged(Code::Stuck), 0);
        bench.wait(1);
        bench.is(State::Running, Code::Stuck);
        assert_eq!((bench.logged(Code::Stalled), &bench.effects), (0, &vec![]));
        bench.reconnect();
        bench.is(State::Running, Code::Running);
    }
}

#[test]
fn a_job_that_its_agent_has_forgotten_is_orphaned_and_is_left_alone() {
    let mut bench = Bench::running(PullSwitch);
    bench.register(facts(report(2, 2)), false);
    assert!(!resent(&bench));
    bench.wait(600);
    bench.is(State::RunningWarning, Code::Orphaned);
    assert_eq!(bench.command().actions(true), [Action::Wait, Action::Ignore]);
}

#[test]
fn downtime_is_not_held_against_a_host() {
    let mut bench = Bench::running(Pull);
    bench.wait(60);
    bench.restart_dashboard(seconds(86_400));
    bench.reconnect();
    bench.wait(59);
    assert_eq!(bench.command().state, State::Running);
    bench.wait(1);
    bench.is(State::RunningWarning, Code::Slow);
}

#[test]
fn a_switch_whose_host_does_not_return_after_a_dashboard_restart_times_out() {
    let mut bench = Bench::running(PullSwitch);
    bench.restart_dashboard(seconds(5));
    bench.wait(90);
    bench.is(State::Timeout, Code::ReconnectTimeout);
}

#[test]
fn a_command_from_a_backup_is_never_sent_again() {
    let mut bench = Bench::queued(PullSwitch);
    bench.handle(Event::Restored);
    bench.register(facts(report(1, 1)), false);
    assert!(!resent(&bench));
    bench.is(State::Ignored, Code::Restored);
}

#[test]
fn an_agent_cannot_touch_a_command_that_is_not_the_active_one() {
    let mut bench = Bench::queued(Pull);
    let before = bench.command().clone();
    bench.handle(Event::Acknowledged(id(99)));
    bench.id = id(99);
    bench.complete(JobResult::default(), report(2, 1), true);
    assert_eq!(bench.effects, [Effect::Close { id: id(99) }]);
    assert_eq!(bench.command(), &before);
}
