//! A host's five compartments, and the word that sums them up.

use nixfleet_core::host::{
    identity::{AgentIdentity, ExpectedAgent},
    report::{HostReport, Specialisation, TestRun},
    status::{Health::*, *},
};

use crate::fixtures::*;

/// The status of a host that is current at commit 1, but for `change`.
fn status(change: impl FnOnce(&mut HostReport)) -> HostStatus {
    let mut report = report(1, 1);
    change(&mut report);
    HostStatus::of(&report, &agent(1), &Target::At(commit(1)))
}

#[track_caller]
fn is(compartment: Compartment, health: Health, says: &str) {
    assert!(compartment.status == health && compartment.message.contains(says), "{compartment:?}");
}

#[test]
fn git_is_ok_only_at_the_target() {
    is(status(|_| {}).git, Ok, "at 0101010");
    is(status(|it| it.commit = Some(commit(2))).git, Outdated, "the target is 0101010");
    is(status(|it| it.commit = None).git, Outdated, "not pulled");
    is(
        status(|it| (it.commit, it.git_error) = (None, Some("corrupt".into()))).git,
        Error,
        "corrupt",
    );
    let against = |target| facts(report(1, 1)).status(&target).git;
    is(against(Target::Unknown), Unknown, "no target");
    is(against(Target::Unreachable("denied".into())), Error, "denied");
}

#[test]
fn system_needs_both_the_running_system_and_the_boot_profile() {
    is(status(|_| {}).system, Ok, "runs 0101010");
    is(status(|it| it.boot_system = Some(system(2))).system, Outdated, "but the boot profile is");
    is(status(|it| it.running_system = None).system, Outdated, "but nothing is running");
    is(status(|it| *it = report(1, 2)).system, Outdated, "system-2 is running");
}

#[test]
fn a_specialisation_counts_only_as_its_own_parent() {
    for (parent, health, says) in [(1, Ok, "specialisation gaming"), (2, Outdated, "system-9")] {
        let status = status(|it| {
            it.running_system = Some(system(9));
            it.specialisation =
                Some(Specialisation { name: "gaming".into(), parent: system(parent) });
        });
        is(status.system, health, says);
    }
}

#[test]
fn system_is_ok_on_the_target_wherever_the_clone_is() {
    is(status(|it| it.commit = None).system, Ok, "runs 0101010");
    is(
        status(|it| *it = HostReport { running_commit: Some(commit(1)), ..report(2, 1) }).system,
        Ok,
        "runs 0101010",
    );
}

#[test]
fn system_is_not_ok_without_an_evaluation_of_this_commit() {
    let behind = |clone| status(|it| *it = HostReport { commit: clone, ..report(3, 3) }).system;
    is(behind(None), Unknown, "no commit");
    is(behind(Some(commit(2))), Unknown, "0202020 has not been evaluated");
    for (error, says) in [(Some("infinite recursion"), "infinite recursion"), (None, "no reason")] {
        let status = status(|it| {
            let evaluation = it.evaluation.as_mut().unwrap();
            (evaluation.system, evaluation.error) = (None, error.map(str::to_owned));
        });
        is(status.system, Error, says);
    }
}

#[test]
fn agent_is_the_one_that_the_running_system_expects() {
    let expecting = |expected| status(|it| it.expected_agent = expected).agent;
    is(expecting(Some(expects(1))), Ok, "expected");
    is(expecting(Some(expects(2))), Outdated, "expects 00000000-agent-2");
    is(expecting(Some(ExpectedAgent { store_path: None, ..expects(2) })), Outdated, "source-2");
    is(expecting(Some(ExpectedAgent { store_path: None, ..expects(1) })), Ok, "expected");
    is(expecting(None), Unknown, "names no agent");
    let anonymous = HostStatus::of(&report(1, 1), &AgentIdentity::default(), &Target::Unknown);
    is(anonymous.agent, Unknown, "neither");
}

fn tested(on: u8, exit_codes: &[i32]) -> HostStatus {
    let (system, results) = (Some(system(on)), scripts(exit_codes));
    status(|it| it.tests = Some(TestRun { system, finished_at: Default::default(), results }))
}

#[test]
fn tests_count_only_on_the_system_that_is_running() {
    is(tested(1, &[0, 0]).tests, Ok, "2 passed");
    is(tested(1, &[1, 0]).tests, Error, "failed: t0");
    is(tested(2, &[0]).tests, Outdated, "not run on this system");
    is(tested(1, &[]).tests, Unknown, "no test scripts");
    is(status(|_| {}).tests, Unknown, "not run yet");
}

#[test]
fn the_worst_compartment_sums_a_host_up() {
    let current = status(|_| {});
    assert_eq!(current.standing(true, false), Standing::Current);
    assert_eq!(current.standing(false, true), Standing::Offline);
    assert_eq!(current.standing(true, true), Standing::Failing);
    for (status, standing) in [
        (tested(1, &[1]), Standing::Failing),
        (facts(report(1, 1)).status(&Target::Unreachable(String::new())), Standing::Failing),
        (status(|it| *it = report(1, 2)), Standing::Behind),
        (status(|it| it.evaluation = None), Standing::Unknown),
        (facts(report(1, 1)).status(&Target::Unknown), Standing::Unknown),
    ] {
        assert_eq!(status.standing(true, false), standing, "{status:?}");
    }
}

#[test]
fn a_trial_is_named_as_one_even_at_the_target() {
    let trial = |boot| {
        status(|it| {
            (it.running_system, it.boot_system) = (Some(system(2)), Some(system(boot)));
            (it.running_commit, it.on_trial) = (Some(commit(1)), true);
        })
    };
    is(trial(1).system, Outdated, "runs 0101010 on trial; a reboot starts 0101010");
    assert_eq!(trial(2).system.message, "runs 0101010 on trial");
    assert!(!trial(2).is_deployed());
}

#[test]
fn only_branches_that_match_a_pattern_may_be_tried() {
    let report = HostReport { try_branches: vec!["try/*".into(), "next".into()], ..report(1, 1) };
    let may_try = |branch: &str| report.may_try(&branch.parse().unwrap());
    assert!(["try/a", "try/a/b", "next"].into_iter().all(may_try));
    assert!(!["main", "try", "x/try/a", "next2"].into_iter().any(may_try));
    assert!(!HostReport::default().may_try(&"main".parse().unwrap()));
}
