//! Each row of the pre-check table, for every status that it covers.

use nixfleet_core::{
    command::{
        check::{Check, pre, pre::Situation},
        request::{CommandKind, CommandKind::*, Request},
        state::{Alternative, Code},
    },
    host::{
        facts::HostFacts,
        report::{HostReport, SystemOutcome},
        status::{Health, HostStatus, Target},
    },
};

use crate::fixtures::*;

const OK: &[Health] = &[Health::Ok];
const OUTDATED: &[Health] = &[Health::Outdated];
const UNSURE: &[Health] = &[Health::Unknown, Health::Error];
const NOT_OK: &[Health] = &[Health::Outdated, Health::Unknown, Health::Error];
const NOT_OUTDATED: &[Health] = &[Health::Ok, Health::Unknown, Health::Error];
const ANY: &[Health] = &[Health::Ok, Health::Outdated, Health::Unknown, Health::Error];

struct Case {
    request: Request,
    online: bool,
    busy_with: Option<CommandKind>,
    facts: HostFacts,
}

fn asking(command: CommandKind) -> Case {
    Case {
        request: Request::new(command),
        online: true,
        busy_with: None,
        facts: facts(report(1, 1)),
    }
}

fn forcing(command: CommandKind) -> Case {
    Case { request: Request { force: true, ..Request::new(command) }, ..asking(command) }
}

impl Case {
    /// Checks every combination of these for Git, System and Agent.
    #[track_caller]
    fn gives(&self, [gits, systems, agents]: [&[Health]; 3], valid: bool, code: Code) {
        let pairs = gits.iter().flat_map(|git| systems.iter().map(move |system| (git, system)));
        let agents = agents.iter().filter(|&&it| it != Health::Error);
        for ((git, system), agent) in
            pairs.flat_map(|pair| agents.clone().map(move |it| (pair, it)))
        {
            let (facts, target) = self.showing([*git, *system, *agent]);
            let check = self.check(&facts, &target, None);
            let status = facts.status(&target);
            assert_eq!((check.valid, check.code), (valid, code), "{:?}, {status:?}", self.request);
            assert!(!check.message.is_empty());
        }
    }

    fn check(
        &self,
        facts: &HostFacts,
        target: &Target,
        destination: Option<SystemOutcome>,
    ) -> Check {
        let Self { online, busy_with, .. } = *self;
        pre::check(
            &self.request,
            &Situation {
                online,
                busy_with,
                facts,
                target,
                destination,
                freeze: None,
                trial: None,
                publications: &Default::default(),
            },
        )
    }

    /// The host and the target, changed until Git, System and Agent show these.
    fn showing(&self, wanted: [Health; 3]) -> (HostFacts, Target) {
        let mut facts = self.facts.clone();
        let report = &mut facts.report;
        let target = match wanted[0] {
            Health::Ok => Target::At(commit(1)),
            Health::Outdated => Target::At(commit(2)),
            Health::Error => Target::Unreachable("no route".to_owned()),
            Health::Unknown => Target::Unknown,
        };
        match (wanted[1], &mut report.evaluation) {
            (Health::Outdated, Some(evaluation)) => evaluation.system = Some(system(9)),
            (Health::Error, Some(evaluation)) => evaluation.system = None,
            (Health::Unknown, evaluation) => *evaluation = None,
            _ => {}
        }
        match wanted[2] {
            Health::Outdated => report.expected_agent = Some(expects(2)),
            Health::Unknown => report.expected_agent = None,
            _ => {}
        }
        let HostStatus { git, agent, .. } = facts.status(&target);
        assert_eq!([git.status, agent.status], [wanted[0], wanted[2]]);
        (facts, target)
    }
}

fn every_request() -> impl Iterator<Item = Case> {
    CommandKind::ALL.iter().flat_map(|&command| [asking(command), forcing(command)])
}

#[test]
fn an_offline_host_is_refused_first_even_with_force() {
    for case in every_request() {
        Case { online: false, busy_with: Some(Test), ..case }.gives(
            [ANY; 3],
            false,
            Code::HostOffline,
        );
    }
}

#[test]
fn a_busy_host_is_refused_even_with_force() {
    for case in every_request() {
        Case { busy_with: Some(Test), ..case }.gives([ANY; 3], false, Code::CommandPending);
    }
}

#[test]
fn force_skips_every_other_row() {
    CommandKind::ALL.iter().for_each(|&it| forcing(it).gives([ANY; 3], true, Code::Forced));
}

#[test]
fn pull_with_git_ok() {
    asking(Pull).gives([OK, ANY, ANY], false, Code::AlreadyCurrent);
}

#[test]
fn pull_with_git_unknown_or_in_error() {
    asking(Pull).gives([UNSURE, ANY, ANY], true, Code::UnknownState);
}

#[test]
fn pull_otherwise() {
    asking(Pull).gives([OUTDATED, ANY, ANY], true, Code::Outdated);
}

#[test]
fn switch_with_git_outdated() {
    asking(Switch).gives([OUTDATED, ANY, ANY], false, Code::GitOutdated);
}

#[test]
fn switch_with_system_ok_and_the_agent_not_outdated() {
    asking(Switch).gives([NOT_OUTDATED, OK, NOT_OUTDATED], false, Code::AlreadyCurrent);
}

#[test]
fn switch_with_system_unknown_or_in_error() {
    asking(Switch).gives([NOT_OUTDATED, UNSURE, ANY], true, Code::UnknownState);
}

#[test]
fn switch_otherwise() {
    asking(Switch).gives([NOT_OUTDATED, OUTDATED, ANY], true, Code::Outdated);
    asking(Switch).gives([NOT_OUTDATED, OK, OUTDATED], true, Code::Outdated);
}

#[test]
fn pull_switch_with_nothing_to_do() {
    asking(PullSwitch).gives([OK, OK, NOT_OUTDATED], false, Code::AlreadyCurrent);
}

#[test]
fn pull_switch_otherwise() {
    for status in [[NOT_OK, ANY, ANY], [ANY, NOT_OK, ANY], [ANY, ANY, OUTDATED]] {
        asking(PullSwitch).gives(status, true, Code::Ok);
    }
}

#[test]
fn the_other_commands_need_no_particular_status() {
    for command in [Test, Build, RestartAgent, Reboot] {
        asking(command).gives([ANY; 3], true, Code::Ok);
    }
}

#[test]
fn what_the_host_would_refuse_cannot_be_forced() {
    let mut case = forcing(Reboot);
    case.facts.reboot_allowed = false;
    case.gives([ANY; 3], false, Code::RebootNotAllowed);
    case.facts.commands.clear();
    case.gives([ANY; 3], false, Code::Unsupported);
}

#[test]
fn a_rollback_needs_somewhere_else_to_go() {
    let mut case = asking(Rollback);
    case.gives([ANY; 3], false, Code::NoPreviousSystem);
    case.facts.report.previous_system = Some(system(5));
    case.gives([ANY; 3], true, Code::Ok);
    case.request.system = Some(system(1));
    case.gives([ANY; 3], false, Code::AlreadyCurrent);
    case.facts.report = HostReport { boot_system: Some(system(2)), ..report(1, 1) };
    case.gives([ANY; 3], true, Code::Ok);
}

#[test]
fn a_failed_pull_never_makes_a_host_current() {
    let stuck = facts(HostReport { git_error: Some("no route".to_owned()), ..report(1, 1) });
    let check = asking(Switch).check(&stuck, &Target::At(commit(2)), None);
    assert_eq!((check.valid, check.code), (false, Code::GitOutdated));
    assert!(check.message.ends_with("its last pull failed: no route"), "{}", check.message);
    assert!(asking(PullSwitch).check(&stuck, &Target::At(commit(2)), None).valid);
}

#[test]
fn being_current_goes_by_what_runs_and_not_by_the_clone() {
    let ahead = facts(HostReport { running_commit: Some(commit(1)), ..report(2, 1) });
    let code = |target| asking(Switch).check(&ahead, &Target::At(commit(target)), None).code;
    assert_eq!((code(1), code(2)), (Code::AlreadyCurrent, Code::Outdated));
}

#[test]
fn going_back_to_a_system_that_failed_needs_force() {
    let facts = facts(HostReport { previous_system: Some(system(5)), ..report(1, 1) });
    for &outcome in SystemOutcome::ALL {
        let code = |case: Case| case.check(&facts, &Target::Unknown, Some(outcome)).code;
        let is_sound = [SystemOutcome::Kept, SystemOutcome::Staged, SystemOutcome::Interrupted]
            .contains(&outcome);
        assert_eq!(code(asking(Rollback)), if is_sound { Code::Ok } else { Code::SystemFailed });
        assert_eq!(code(forcing(Rollback)), Code::Forced);
    }
    assert_eq!(pre::alternatives(Code::SystemFailed), [Alternative::Force, Alternative::Cancel]);
}

#[test]
fn a_refusal_offers_only_what_would_work() {
    use Alternative::*;
    assert_eq!(pre::alternatives(Code::GitOutdated), [PullFirst, Force, Cancel]);
    assert_eq!(pre::alternatives(Code::AlreadyCurrent), [Force, Cancel]);
    assert_eq!(pre::alternatives(Code::HostOffline), [Cancel]);
}

#[test]
fn an_option_that_does_not_apply_is_a_flaw() {
    let full = |command| Request { commit: Some(commit(1)), boot: true, ..Request::new(command) };
    assert_eq!(full(Switch).flaw(), None);
    for (request, names) in [
        (full(Test), "`commit`"),
        (full(Pull), "`boot`"),
        (Request { system: Some(system(1)), ..full(Switch) }, "`system`"),
        (Request::new(Unknown), "pull-switch"),
    ] {
        assert!(request.flaw().unwrap().contains(names), "{request:?}");
    }
}
