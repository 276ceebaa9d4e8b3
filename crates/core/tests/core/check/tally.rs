//! How the runs of one check add up.

use std::time::Duration;

use nixfleet_core::{
    host::{
        health::{CheckState, CheckState::*},
        tally::{Pace, Sample, Tally},
    },
    model::time::Moment,
};

use crate::fixtures::*;

const PACE: Pace = Pace { interval: Duration::from_secs(30), failures: 3 };

fn started(pace: Pace, remembered: Option<CheckState>, time_to_come_up: u64) -> Tally {
    let remembered = remembered.map(|state| checks(&[("web", state)]).checks.remove(0));
    Tally::new("web", pace, remembered, seconds(time_to_come_up), (seconds(0), Moment::default()))
}

/// Runs it when it is due, and gives that time and the state afterwards. No message is like another.
fn run(tally: &mut Tally, passed: bool) -> (u64, CheckState) {
    let at = tally.due();
    let (message, date) = (format!("at {at:?}"), Moment::from_seconds(1) + at);
    tally.record(Sample { passed, message, began: at, ended: at, date });
    (at.as_secs(), tally.report().state)
}

fn fail_until_answered(tally: &mut Tally) -> (u64, CheckState) {
    std::iter::repeat_with(|| (run(tally, false), tally.has_answered())).find(|it| it.1).unwrap().0
}

#[test]
fn only_failures_in_a_row_count_and_one_pass_mends() {
    let tally = &mut started(PACE, None, 0);
    let states = [true, false, false, true, false, false, false, true].map(|it| run(tally, it));
    assert!(states[..6].iter().all(|it| it.1 == Passing), "{states:?}");
    assert_eq!(states[6..], [(180, Failing), (210, Passing)]);
}

#[test]
fn the_report_changes_only_with_the_state() {
    let tally = &mut started(Pace { failures: 1, ..PACE }, None, 0);
    for passed in [true, false] {
        run(tally, passed);
        let first = tally.report().clone();
        run(tally, passed);
        assert_eq!(*tally.report(), first);
    }
}

#[test]
fn a_check_is_without_a_result_for_a_bounded_time() {
    let lazy = Pace { interval: seconds(3600), failures: u32::MAX };
    for (pace, time_to_come_up, decided) in [(PACE, 0, 2), (PACE, 45, 45), (lazy, 0, 60)] {
        let tally = &mut started(pace, Some(Passing), time_to_come_up);
        assert_eq!(tally.report().state, Pending);
        assert_eq!(fail_until_answered(tally), (decided, Failing));
    }
}

#[test]
fn a_service_that_has_come_up_gets_no_more_time_for_that() {
    let tally = &mut started(Pace { failures: 1, ..PACE }, None, 600);
    assert_eq!(
        [false, true, false].map(|it| run(tally, it)),
        [(0, Pending), (1, Passing), (31, Failing)]
    );
}

#[test]
fn a_restart_keeps_a_failure_and_the_date_of_a_state() {
    let failing = &mut started(PACE, Some(Failing), 45);
    assert_eq!((failing.report().state, run(failing, false).1), (Failing, Failing));
    assert_eq!(fail_until_answered(failing), (45, Failing));
    let passing = &mut started(PACE, Some(Passing), 0);
    run(passing, true);
    assert_eq!([failing.report().since, passing.report().since], [Moment::default(); 2]);
}

#[test]
fn a_question_is_answered_only_by_a_run_that_began_after_it() {
    let tally = &mut started(PACE, None, 0);
    run(tally, true);
    tally.ask(seconds(5));
    let (message, date) = (String::new(), Moment::default());
    tally.record(Sample { passed: true, message, began: seconds(4), ended: seconds(6), date });
    assert!(!tally.has_answered());
    assert_eq!((run(tally, false), tally.latest().state), ((6, Passing), Failing));
    assert_eq!(fail_until_answered(tally), (8, Failing));
}
