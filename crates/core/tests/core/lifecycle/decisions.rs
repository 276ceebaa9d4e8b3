//! What a host wants after each kind of decision, and when it counts as failing.

use nixfleet_core::{
    command::{
        job::{Activation, Ending, FailedUnit, JobEvent, JobResult},
        lifecycle::{Backing, Effect, Event, Wishes},
        request::{CommandKind::*, Request},
        state::{Code, State},
    },
    host::{
        freeze::Freeze,
        health::HealthReport,
        report::{HostReport, KnownSystem},
        wanted::Reason,
    },
    model::selection::Choice,
};

use super::bench::Bench;
use crate::fixtures::*;

fn freeze(bench: &mut Bench) {
    bench.wait(1);
    bench.freeze = Some(Freeze {
        id: id(1),
        choice: Choice::default(),
        scope: "web1".to_owned(),
        reason: "an incident".to_owned(),
        by: "bob".to_owned(),
        created_at: bench.now,
        until: None,
        after_rollback: false,
    });
}

fn back_to(number: u8) -> Request {
    Request { system: Some(system(number)), ..Request::new(Rollback) }
}

fn is_held(bench: &Bench) -> bool {
    bench.host.decisions.wanted().is_some_and(|it| it.freeze.is_some())
}

fn with_failed(units: &[&str]) -> HostReport {
    let failed_units = units.iter().map(ToString::to_string).collect();
    HostReport { health: Some(HealthReport { failed_units, ..Default::default() }), ..report(2, 2) }
}

#[test]
fn a_freeze_stops_every_change_but_a_rollback_or_a_forced_one() {
    let forced = Request { force: true, ..Request::new(PullSwitch) };
    let stopped = [PullSwitch, Switch, Reboot].map(|it| (Request::new(it), false));
    let allowed =
        [back_to(3), forced, Request::new(Build), Request::new(Test)].map(|it| (it, true));
    for (request, is_allowed) in stopped.into_iter().chain(allowed) {
        let mut bench = Bench::idle();
        freeze(&mut bench);
        bench.request(request.clone());
        assert_eq!(bench.ended.iter().all(|it| it.code != Code::Frozen), is_allowed, "{request:?}");
        assert_eq!(bench.host.active().is_some(), is_allowed, "{request:?}");
    }
}

#[test]
fn a_freeze_stops_a_job_that_is_still_building_even_a_forced_one() {
    let mut bench = Bench::idle();
    bench.request(Request { force: true, ..Request::new(PullSwitch) });
    bench.handle(Event::Acknowledged(bench.id.clone()));
    freeze(&mut bench);
    let frozen_at = Some(bench.now);
    bench.handle(Event::Reconsider(Wishes {
        tip: None,
        rollout: Backing::default(),
        is_claimed: false,
        frozen_at,
    }));
    assert_eq!(bench.effects, [Effect::Kill { id: bench.id.clone(), force: false }]);
    bench.complete(
        JobResult { ending: Ending::Killed, ..JobResult::default() },
        report(2, 1),
        false,
    );
    bench.is(State::Killed, Code::Frozen);
    assert_eq!(bench.host.decisions.wanted(), None);
}

#[test]
fn a_rollbacks_freeze_ends_with_the_next_update_unless_that_is_called_off() {
    let mut bench = Bench::idle();
    bench.request(back_to(1));
    assert!(is_held(&bench), "it is a decision although the host runs that already");
    bench.request(Request::new(PullSwitch));
    assert!(!is_held(&bench));
    bench.complete(
        JobResult { ending: Ending::Killed, ..JobResult::default() },
        report(2, 1),
        false,
    );
    assert!(is_held(&bench));
    bench.handle(Event::Thawed);
    assert!(!is_held(&bench));
}

#[test]
fn going_back_on_the_host_itself_is_a_rollback_by_hand() {
    let known = |number| KnownSystem {
        path: system(number),
        generation: None,
        commit: None,
        installed_at: None,
        outcome: None,
    };
    for (to, reason) in [(1, Reason::Rollback), (7, Reason::ByHand)] {
        let mut bench = Bench::idle();
        bench.handle(Event::Reported(Box::new(HostReport {
            systems: vec![known(2), known(1)],
            ..report(2, 2)
        })));
        bench.handle(Event::Reported(Box::new(report(2, to))));
        assert_eq!(bench.host.decisions.wanted().unwrap().reason, reason);
        assert_eq!(is_held(&bench), reason == Reason::Rollback);
    }
}

#[test]
fn a_preview_does_not_hide_failed_units_and_mending_them_ends_the_failure() {
    let mut bench = Bench::running(PullSwitch);
    bench.emit([JobEvent::Ready { guard_seconds: None }, JobEvent::Activated]);
    let failed_units = vec![FailedUnit { name: "web.service".to_owned(), log: Vec::new() }];
    let result = JobResult { activation: Activation::UnitsFailed, failed_units, ..activated(2) };
    bench.complete(result, with_failed(&["web.service"]), true);
    bench.is(State::Partial, Code::UnitsFailed);

    bench.request(Request::new(Build));
    bench.complete(
        JobResult { activation: Activation::NotAttempted, ..activated(2) },
        with_failed(&["web.service"]),
        false,
    );
    bench.is(State::Success, Code::GoalAchieved);
    bench.restart_dashboard(seconds(1));
    assert!(bench.host.needs_attention());
    bench.handle(Event::Reported(Box::new(with_failed(&[]))));
    assert!(!bench.host.needs_attention());
}

#[test]
fn a_failed_preview_does_not_make_a_sound_host_fail() {
    let mut bench = Bench::running(Build);
    bench.complete(
        JobResult { exit_code: 1, failure: Some(failure()), ..JobResult::default() },
        report(2, 1),
        false,
    );
    bench.is(State::Failed, Code::ExitNonzero);
    assert!(!bench.host.needs_attention());
}

#[test]
fn a_failed_update_outlasts_the_mending_of_an_earlier_one() {
    let mut bench = Bench::running(PullSwitch);
    bench.emit([JobEvent::Ready { guard_seconds: None }, JobEvent::Activated]);
    let sick = || with_failed(&["web.service"]);
    bench.complete(JobResult { activation: Activation::UnitsFailed, ..activated(2) }, sick(), true);
    bench.request(Request { commit: Some(commit(3)), ..Request::new(PullSwitch) });
    let failed = JobResult { exit_code: 1, failure: Some(failure()), ..JobResult::default() };
    bench.complete(failed, sick(), false);
    bench.handle(Event::Reported(Box::new(with_failed(&[]))));
    assert_eq!(bench.host.decisions.setback().unwrap().code, Code::ExitNonzero);
}

#[test]
fn a_switch_by_hand_during_a_job_is_the_newest_decision() {
    let mut bench = Bench::running(PullSwitch);
    let failed = JobResult { exit_code: 1, failure: Some(failure()), ..JobResult::default() };
    bench.complete(failed, report(2, 7), false);
    assert_eq!(bench.host.decisions.wanted().unwrap().reason, Reason::ByHand);
    assert!(!bench.host.needs_attention());
}

#[test]
fn a_system_that_failed_and_was_then_rolled_back_counts_as_undone() {
    let mut bench = Bench::running(PullSwitch);
    bench.emit([JobEvent::Ready { guard_seconds: None }, JobEvent::Activated]);
    let failed = JobResult { activation: Activation::UnitsFailed, ..activated(2) };
    bench.complete(failed, with_failed(&["web.service"]), true);
    assert_eq!(bench.host.outcomes.undone().count(), 0);
    bench.request(back_to(1));
    bench.complete(JobResult { commit: None, ..activated(1) }, report(2, 1), true);
    let undone: Vec<_> = bench.host.outcomes.undone().map(|(it, _)| it.clone()).collect();
    assert_eq!(undone, [system(2)]);
}
