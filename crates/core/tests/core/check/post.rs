//! Each row of the post-check table. The host starts at commit 1, and commit 2 is pinned.

use nixfleet_core::{
    command::{
        check::{
            post,
            post::{Evidence, Verdict},
        },
        job::*,
        request::{CommandKind, CommandKind::*, Request},
        state::{Code, State},
    },
    diagnosis::failure::Failure,
    host::{cleaning::Cleaned, health::CheckState, identity::AgentIdentity, report::HostReport},
};

use crate::fixtures::*;

const SWITCHES: [CommandKind; 2] = [Switch, PullSwitch];
const ACTIVATIONS: [CommandKind; 3] = [Switch, PullSwitch, Rollback];

struct Case {
    request: Request,
    before: HostReport,
    result: JobResult,
    report: HostReport,
    identity: AgentIdentity,
}

/// A command that went well, but for `change`.
fn after(command: CommandKind, change: impl FnOnce(&mut Case)) -> Verdict {
    let mut case = Case {
        request: Request {
            commit: command.takes_commit().then(|| commit(2)),
            ..Request::new(command)
        },
        before: report(1, 1),
        result: activated(2),
        report: report(2, 2),
        identity: agent(1),
    };
    change(&mut case);
    let Case { request, before, result, report, identity } = &case;
    let before = &facts(before.clone()).snapshot();
    post::judge(&Evidence { request, before, result, report, identity })
}

impl Case {
    fn fails(&mut self, activation: Activation) {
        (self.result.exit_code, self.result.failure) = (1, Some(failure()));
        self.result.activation = activation;
    }
}

#[track_caller]
fn is(verdict: Verdict, state: State, code: Code, says: &str) {
    assert_eq!((verdict.state, verdict.code), (state, code), "{verdict:?}");
    assert!(verdict.message.contains(says), "{verdict:?}");
    assert_eq!(verdict.as_check().valid, state == State::Success);
}

#[test]
fn pull_exit_not_zero() {
    is(after(Pull, |it| it.result.exit_code = 128), State::Failed, Code::ExitNonzero, "128");
}

#[test]
fn pull_at_the_pinned_commit() {
    is(after(Pull, |_| {}), State::Success, Code::GoalAchieved, "0202020");
}

#[test]
fn pull_moved_but_not_to_it() {
    is(after(Pull, |it| it.report = report(3, 1)), State::Partial, Code::Partial, "0303030");
}

#[test]
fn pull_did_not_move() {
    for report in [report(1, 1), HostReport::default()] {
        is(after(Pull, |it| it.report = report), State::Partial, Code::GoalNotAchieved, "not move");
    }
}

#[test]
fn pull_with_no_pin_is_judged_against_the_tip_that_the_host_fetched() {
    is(after(Pull, |it| it.request.commit = None), State::Success, Code::GoalAchieved, "0202020");
    let nothing = after(Pull, |it| {
        (it.request.commit, it.result.commit, it.report.commit) = (None, None, None)
    });
    is(nothing, State::Partial, Code::GoalNotAchieved, "tip");
}

#[test]
fn the_guard_went_back() {
    for command in ACTIVATIONS {
        for (reason, code, says) in [
            (RollbackReason::NoContact, Code::NoContact, "did not reach the dashboard"),
            (RollbackReason::ActivationFailed, Code::ActivationFailed, "it broke"),
            (RollbackReason::UnitsFailed, Code::UnitsFailed, "units"),
            (RollbackReason::TestsFailed, Code::TestsFailed, "t1"),
            (RollbackReason::ChecksFailed, Code::Unhealthy, "it broke"),
            (RollbackReason::Interrupted, Code::Interrupted, "before it was confirmed"),
        ] {
            let running = |number| {
                after(command, |it| {
                    it.fails(Activation::Activated);
                    it.result.tests = scripts(&[0, 1]);
                    it.result.rollback = Some(GuardRollback { reason, system: Some(system(1)) });
                    it.report = report(2, number);
                })
            };
            is(running(1), State::RolledBack, code, says);
            is(running(2), State::Failed, Code::RollbackFailed, "system-2 is running");
        }
    }
}

#[test]
fn only_a_reboot_can_apply_it() {
    for command in ACTIVATIONS {
        let boots = |number| {
            after(command, |it| {
                it.result.activation = Activation::Staged;
                it.report = HostReport { boot_system: Some(system(number)), ..report(2, 1) };
            })
        };
        is(boots(2), State::Partial, Code::RebootRequired, "next boot");
        is(boots(1), State::Partial, Code::GoalNotAchieved, "boot profile");
    }
}

#[test]
fn the_build_failed_or_nothing_was_activated() {
    for command in [Switch, Rollback] {
        let broken = after(command, |it| it.fails(Activation::NotAttempted));
        is(broken, State::Failed, Code::ExitNonzero, "it broke; nothing was activated");
        let idle = after(command, |it| it.result.activation = Activation::NotAttempted);
        is(idle, State::Failed, Code::ExitNonzero, "nothing was activated");
    }
}

#[test]
fn activation_reported_an_error_although_the_system_moved() {
    for command in ACTIVATIONS {
        for activation in [Activation::Failed, Activation::Activated, Activation::Unknown] {
            is(
                after(command, |it| it.fails(activation)),
                State::Failed,
                Code::ActivationFailed,
                "it broke",
            );
        }
    }
}

#[test]
fn units_newly_failed() {
    for command in ACTIVATIONS {
        let verdict = after(command, |it| {
            it.fails(Activation::UnitsFailed);
            it.result.failure = None;
            it.result.failed_units = vec![FailedUnit { name: "db.service".into(), log: vec![] }];
        });
        is(verdict, State::Partial, Code::UnitsFailed, "db.service");
    }
}

#[test]
fn failed_units_do_not_hide_a_later_error() {
    for command in ACTIVATIONS {
        let verdict = after(command, |it| it.fails(Activation::UnitsFailed));
        is(verdict, State::Failed, Code::ActivationFailed, "it broke");
    }
}

#[test]
fn a_system_whose_activation_failed_is_never_a_success() {
    let verdict = |broken| {
        after(CommandKind::Switch, |it| it.report.failed_activation = Some(system(broken)))
    };
    is(verdict(2), State::Partial, Code::GoalNotAchieved, "switch again");
    assert_eq!(verdict(1).state, State::Success);
}

#[test]
fn system_ok_and_the_agent_updated() {
    for command in ACTIVATIONS {
        let verdict = after(command, |it| {
            (it.identity, it.report.expected_agent) = (agent(2), Some(expects(2)))
        });
        is(verdict, State::Success, Code::GoalAchievedWithAgent, "new agent");
    }
}

#[test]
fn system_ok() {
    for command in ACTIVATIONS {
        is(after(command, |_| {}), State::Success, Code::GoalAchieved, "verified");
        let unnamed = after(command, |it| it.report.expected_agent = None);
        is(unnamed, State::Success, Code::GoalAchieved, "verified");
    }
}

#[test]
fn system_ok_is_no_success_without_a_fresh_agent() {
    for command in ACTIVATIONS {
        let expecting_2 = |identity| {
            after(command, |it| {
                (it.identity, it.report.expected_agent) = (identity, Some(expects(2)))
            })
        };
        is(expecting_2(agent(1)), State::StaleBinary, Code::StaleBinaryDetected, "service");
        let cached = AgentIdentity { store_path: agent(2).store_path, ..agent(1) };
        is(expecting_2(cached), State::StaleBinary, Code::StaleBinaryDetected, "another commit");
        let restamped = AgentIdentity { source_commit: agent(2).source_commit, ..agent(1) };
        is(expecting_2(restamped), State::Suspicious, Code::SuspiciousAgent, "new commit");
        let unasked = after(command, |it| it.identity = agent(2));
        is(unasked, State::Suspicious, Code::SuspiciousAgent, "expects the same");
    }
}

#[test]
fn exit_zero_and_the_system_not_ok() {
    let half = |running, boot| HostReport { boot_system: Some(system(boot)), ..report(2, running) };
    for command in [Switch, Rollback] {
        for report in [half(1, 1), half(2, 1), half(1, 2), report(3, 3)] {
            is(
                after(command, |it| it.report = report),
                State::Partial,
                Code::GoalNotAchieved,
                "did not take",
            );
        }
    }
}

#[test]
fn pull_switch_the_pull_failed() {
    let verdict = after(PullSwitch, |it| {
        it.fails(Activation::NotAttempted);
        it.result.commit = None;
    });
    is(verdict, State::Failed, Code::ExitNonzero, "it broke");
}

#[test]
fn pull_switch_pulled_but_the_build_failed_or_the_switch_did_not_take() {
    let broken = after(PullSwitch, |it| it.fails(Activation::NotAttempted));
    is(broken, State::Partial, Code::PartialGitOnly, "it broke");
    let not_taken = after(PullSwitch, |it| it.report = report(2, 1));
    is(not_taken, State::Partial, Code::PartialGitOnly, "system-1 is running");
}

#[test]
fn pull_switch_system_ok_and_git_not() {
    let verdict = after(PullSwitch, |it| it.report = report(3, 3));
    is(verdict, State::Partial, Code::PartialSystemOnly, "not at 0202020");
}

#[test]
fn pull_switch_neither() {
    let verdict = after(PullSwitch, |it| it.report = report(3, 1));
    is(verdict, State::Partial, Code::GoalNotAchieved, "neither");
}

#[test]
fn test_any_script_failed() {
    let verdict = after(Test, |it| it.result.tests = scripts(&[1, 0, 2, 0]));
    is(verdict, State::Failed, Code::TestFailed, "2 of 4 failed: t0, t2");
}

#[test]
fn test_there_are_no_scripts() {
    is(after(Test, |_| {}), State::Partial, Code::NoTests, "no test scripts");
    is(after(Test, |it| it.result.exit_code = 1), State::Failed, Code::ExitNonzero, "exit code 1");
}

#[test]
fn test_all_passed() {
    is(
        after(Test, |it| it.result.tests = scripts(&[0, 0])),
        State::Success,
        Code::TestPassed,
        "2 of 2",
    );
}

#[test]
fn an_interrupted_job_fails_and_says_what_is_running() {
    for &command in CommandKind::ALL {
        let verdict = after(command, |it| it.result.ending = Ending::Interrupted);
        is(verdict, State::Failed, Code::Interrupted, "system-2 is running now");
    }
}

#[test]
fn a_rollback_is_judged_against_the_system_that_was_asked_for() {
    let elsewhere = after(Rollback, |it| it.request.system = Some(system(5)));
    is(elsewhere, State::Partial, Code::GoalNotAchieved, "system-2 is running");
    let nowhere = after(Rollback, |it| it.result.system = None);
    is(nowhere, State::Partial, Code::GoalNotAchieved, "did not take");
}

#[test]
fn a_cleaning_must_say_what_it_freed() {
    let cleaned = Cleaned { generations: 1, store_paths: 2, freed_bytes: 3 << 19 };
    let verdict = after(CommandKind::Clean, |it| it.result.cleaned = Some(cleaned));
    is(
        verdict,
        State::Success,
        Code::GoalAchieved,
        "1 generation and 2 store paths, which freed 1.5",
    );
    is(after(CommandKind::Clean, |_| {}), State::Partial, Code::GoalNotAchieved, "does not say");
}

#[test]
fn a_build_needs_a_system_from_the_pinned_commit() {
    is(after(Build, |_| {}), State::Success, Code::GoalAchieved, "system-2");
    is(after(Build, |it| it.result.exit_code = 1), State::Failed, Code::ExitNonzero, "1");
    is(
        after(Build, |it| it.result.system = None),
        State::Partial,
        Code::GoalNotAchieved,
        "no system",
    );
    is(
        after(Build, |it| it.report = report(3, 1)),
        State::Partial,
        Code::GoalNotAchieved,
        "no system",
    );
}

#[test]
fn a_restarted_agent_must_be_the_expected_one() {
    is(after(RestartAgent, |_| {}), State::Success, Code::GoalAchieved, "restarted");
    let unnamed = after(RestartAgent, |it| it.report.expected_agent = None);
    is(unnamed, State::Success, Code::GoalAchieved, "restarted");
    let other = after(RestartAgent, |it| it.identity = agent(2));
    is(other, State::StaleBinary, Code::StaleBinaryDetected, "service");
    is(after(RestartAgent, |it| it.result.exit_code = 1), State::Failed, Code::ExitNonzero, "1");
}

#[test]
fn a_reboot_needs_a_new_boot_id_and_the_system_of_the_boot_profile() {
    let rebooted = |boot_system| {
        after(Reboot, |it| {
            (it.before.boot_system, it.report.boot_id) = (boot_system, Some("new".into()))
        })
    };
    is(rebooted(Some(system(2))), State::Success, Code::GoalAchieved, "system-2");
    is(rebooted(None), State::Success, Code::GoalAchieved, "system-2");
    is(
        rebooted(Some(system(3))),
        State::Partial,
        Code::GoalNotAchieved,
        "not into 00000000-system-3",
    );
    is(after(Reboot, |_| {}), State::Partial, Code::GoalNotAchieved, "boot id");
    is(
        after(Reboot, |it| it.report.boot_id = None),
        State::Partial,
        Code::GoalNotAchieved,
        "boot id",
    );
    is(after(Reboot, |it| it.result.exit_code = 1), State::Failed, Code::ExitNonzero, "1");
}

#[test]
fn a_command_from_a_later_version_is_never_green() {
    is(after(Unknown, |_| {}), State::Partial, Code::GoalNotAchieved, "cannot verify");
}

#[test]
fn the_classifiers_hint_comes_first() {
    for command in SWITCHES {
        let verdict = after(command, |it| {
            it.fails(Activation::UnitsFailed);
            it.result.failure =
                Some(Failure { hint: Some("Free some space.".into()), ..failure() });
        });
        assert_eq!(verdict.hint.as_deref(), Some("Free some space."));
    }
}

#[test]
fn nothing_that_activates_or_adopts_is_a_success_on_a_sick_host() {
    for command in [Switch, PullSwitch, Rollback, Try] {
        for activation in [Activation::Activated, Activation::Adopted] {
            let with = |state| {
                after(command, |it| {
                    it.result.activation = activation;
                    it.report.health = Some(checks(&[("web", state)]));
                })
            };
            let sick = with(CheckState::Failing);
            is(
                sick,
                State::Partial,
                Code::Unhealthy,
                "0202020 is running, but the check web fails",
            );
            is(with(CheckState::Passing), State::Success, Code::GoalAchieved, "0202020");
        }
    }
}

#[test]
fn a_trial_is_judged_by_what_runs_and_not_by_the_clone_or_the_profile() {
    let running = |number, running_commit| {
        after(Try, |it| {
            it.report = HostReport {
                running_system: Some(system(number)),
                running_commit: Some(commit(running_commit)),
                on_trial: true,
                ..report(1, 1)
            };
        })
    };
    is(running(2, 2), State::Success, Code::GoalAchieved, "0202020 is running on trial");
    is(running(1, 1), State::Partial, Code::GoalNotAchieved, "did not take");
    is(running(2, 3), State::Partial, Code::GoalNotAchieved, "did not take");
    let refused = after(Try, |it| it.fails(Activation::NotAttempted));
    is(refused, State::Failed, Code::ExitNonzero, "nothing was activated");
}
