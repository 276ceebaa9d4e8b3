//! The guard and the new system's checks.

use nixfleet_core::{
    command::job::{JobResult, RollbackReason},
    host::health::CheckState::*,
};

use super::bench::*;
use crate::fixtures::*;

#[track_caller]
fn assert_undone(bench: &Bench, result: JobResult, why: &str) {
    assert_eq!(result.rollback.unwrap().reason, RollbackReason::ChecksFailed);
    assert_eq!(result.failure.unwrap().message, why);
    assert_eq!((&bench.running, &bench.profile), (&system(1), &system(1)));
}

#[test]
fn a_service_gets_time_to_come_up_and_no_more() {
    let slow = || Bench {
        checks: |time| {
            checks(&[("web", if time < seconds(59) { Failing } else { Passing })]).checks
        },
        ..Bench::new(NIXOS)
    };
    let mut bench = slow();
    assert_eq!(bench.switch(2).rollback, None);
    assert_eq!((bench.profile, bench.took), (system(2), seconds(59)));

    let mut hasty = slow();
    hasty.guard.checks_deadline = Some(seconds(58));
    let result = hasty.switch(2);
    assert_undone(&hasty, result, "the check web fails: HTTP 502");
    assert_eq!(hasty.took, seconds(58));
}

#[test]
fn a_check_that_never_gives_a_result_has_not_passed() {
    let mut bench = Bench { checks: |_| checks(&[("web", Pending)]).checks, ..Bench::new(NIXOS) };
    let result = bench.try_out(2);
    assert_undone(&bench, result, "the check web fails: HTTP 502");
}

#[test]
fn a_check_that_failed_before_excuses_itself_and_no_other() {
    let sick = || Bench { failing_before: vec!["db".into()], ..Bench::new(NIXOS) };
    let mut bench = Bench { checks: |_| checks(&[("db", Failing)]).checks, ..sick() };
    assert_eq!((bench.switch(2).exit_code, bench.profile), (0, system(2)));

    let mut bench =
        Bench { checks: |_| checks(&[("db", Failing), ("web", Failing)]).checks, ..sick() };
    let result = bench.switch(2);
    assert_undone(&bench, result, "the check web fails: HTTP 502");
}

#[test]
fn neither_a_rollback_nor_an_unguarded_switch_waits_for_checks() {
    let mut bench = Bench { checks: |_| panic!("nobody is to ask"), ..Bench::new(NIXOS) };
    assert_eq!((bench.roll_back().exit_code, &bench.running), (0, &system(0)));
    bench.guard.enable = false;
    assert_eq!((bench.switch(2).exit_code, &bench.running), (0, &system(2)));
}
