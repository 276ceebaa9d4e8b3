//! Any order of requests, results, heartbeats, disconnects, restarts and operator actions.
//!
//! The bench checks at each step that a host has one active command at most, that a final state
//! never changes, that each transition is logged, and that a command has a deadline or is waiting
//! for a person. This file adds what needs to know the input: evidence, and what may be sent.

use std::collections::HashSet;

use nixfleet_core::{
    command::{
        job::*,
        lifecycle::{Command, Effect, Event},
        request::{CommandKind, Request},
        state::{Action, State},
    },
    host::{facts::HostFacts, report::HostReport, status::Target},
};
use proptest::{
    bool::weighted, collection::vec, option, prelude::*, sample::select, strategy::ValueTree,
    test_runner::TestRunner,
};

use super::bench::Bench;
use crate::fixtures::*;

#[derive(Debug, Clone)]
enum Input {
    Request(CommandKind, bool),
    TargetMoves(u8),
    Act(Action, bool),
    Register {
        report: HostReport,
        agent: u8,
        holds_job: bool,
        wiped: bool,
    },
    Disconnect,
    Heartbeat(HostReport),
    Acknowledge,
    Refuse,
    /// Events that start this far before the next one that is due, so that some are repeats.
    Events(u64, Vec<JobEvent>),
    Complete(Box<JobResult>, HostReport, bool),
    Wait(u64),
    RestartDashboard(u64),
}

/// Mostly the usual value, so that long happy runs are among the cases.
fn mostly<T: Clone + std::fmt::Debug + 'static>(
    usual: T,
    others: &[T],
) -> impl Strategy<Value = T> + use<T> {
    prop_oneof![3 => Just(usual), 1 => select(others.to_vec())]
}

fn host_report() -> impl Strategy<Value = HostReport> {
    let number = || mostly(2, &[1, 3]);
    (number(), number(), number(), mostly(1, &[2]), weighted(0.3)).prop_map(
        |(pulled, running, boot, agent, rebooted)| HostReport {
            boot_system: Some(system(boot)),
            previous_system: Some(system(1)),
            expected_agent: Some(expects(agent)),
            boot_id: Some(rebooted.to_string()),
            ..report(pulled, running)
        },
    )
}

fn job_result() -> impl Strategy<Value = JobResult> {
    let rollback = select(RollbackReason::ALL)
        .prop_map(|reason| GuardRollback { reason, system: Some(system(1)) });
    let (ending, activation) =
        (mostly(Ending::Completed, Ending::ALL), mostly(Activation::Activated, Activation::ALL));
    (
        mostly(0, &[1]),
        ending,
        activation,
        option::weighted(0.15, rollback),
        vec(mostly(0, &[1]), 0..3),
    )
        .prop_map(|(exit_code, ending, activation, rollback, tests)| JobResult {
            exit_code,
            ending,
            activation,
            rollback,
            tests: scripts(&tests),
            ..activated(2)
        })
}

fn job_event() -> impl Strategy<Value = JobEvent> {
    let span = || select(&[0, 5, 120, u64::MAX][..]);
    let detail = String::new;
    prop_oneof![
        span().prop_map(|grace_seconds| JobEvent::Started { grace_seconds }),
        span().prop_map(move |quiet_seconds| JobEvent::Heartbeat {
            phase: Phase::Building,
            detail: detail(),
            quiet_seconds
        }),
        select(Phase::ALL).prop_map(move |phase| JobEvent::Phase { phase, detail: detail() }),
        option::of(span()).prop_map(|guard_seconds| JobEvent::Ready { guard_seconds }),
        Just(JobEvent::Activated),
        Just(JobEvent::Confirmed),
        Just(JobEvent::RollingBack { reason: RollbackReason::NoContact }),
        Just(JobEvent::Result { result: Box::new(activated(2)) }),
    ]
}

fn inputs() -> impl Strategy<Value = Vec<Input>> {
    let kind = prop_oneof![Just(CommandKind::PullSwitch), select(CommandKind::ALL)];
    let input = prop_oneof![
        6 => (kind, any::<bool>()).prop_map(|(kind, force)| Input::Request(kind, force)),
        1 => mostly(2, &[3]).prop_map(Input::TargetMoves),
        4 => (select(Action::ALL), any::<bool>()).prop_map(|(it, force)| Input::Act(it, force)),
        5 => (host_report(), mostly(1, &[2]), weighted(0.8), weighted(0.1))
            .prop_map(|(report, agent, holds_job, wiped)| Input::Register { report, agent, holds_job, wiped }),
        2 => Just(Input::Disconnect),
        2 => host_report().prop_map(Input::Heartbeat),
        2 => Just(Input::Acknowledge),
        1 => Just(Input::Refuse),
        5 => (mostly(0, &[1, 2]), vec(job_event(), 0..4)).prop_map(|(back, it)| Input::Events(back, it)),
        5 => (job_result(), host_report(), weighted(0.7))
            .prop_map(|(result, report, restarted)| Input::Complete(Box::new(result), report, restarted)),
        5 => prop_oneof![0..100u64, 0..3000u64].prop_map(Input::Wait),
        1 => (0..5000u64).prop_map(Input::RestartDashboard),
    ];
    vec(input, 0..80)
}

fn apply(bench: &mut Bench, input: Input) {
    match input {
        Input::Request(kind, force) => bench.request(Request { force, ..Request::new(kind) }),
        Input::TargetMoves(number) => bench.target = Target::At(commit(number)),
        Input::Act(action, force) => {
            let (offered, needs_force) = bench.host.actions_on(bench.command());
            let kills = matches!(action, Action::Kill | Action::Abort);
            let allowed = offered.contains(&action) && (force || !kills || !needs_force);
            assert_eq!(bench.act(action, force).is_ok(), allowed);
        }
        Input::Register { report, agent: number, holds_job, wiped } => {
            let state_id =
                if wiped { id(bench.log.len() + 2) } else { bench.host.facts.state_id.clone() };
            let facts = HostFacts { identity: agent(number), state_id, ..facts(report) };
            bench.register(facts, holds_job && !wiped);
        }
        Input::Wait(count) => bench.wait(count),
        Input::RestartDashboard(downtime) => bench.restart_dashboard(seconds(downtime)),
        // The rest comes over the link.
        _ if !bench.host.online() => {}
        Input::Disconnect => bench.handle(Event::Disconnected),
        Input::Heartbeat(report) => bench.handle(Event::Reported(Box::new(report))),
        Input::Acknowledge => bench.handle(Event::Acknowledged(bench.id.clone())),
        Input::Refuse => bench.handle(Event::Refused(bench.id.clone(), failure())),
        Input::Events(back, events) => {
            bench.emit_from(bench.command().job.next_seq.saturating_sub(back), events)
        }
        Input::Complete(result, report, restarted) => bench.complete(*result, report, restarted),
    }
}

/// Says again, from the input alone and without the validators, what a success needs.
fn has_evidence(command: &Command, input: &Input, host: &HostFacts) -> bool {
    let agent_fits =
        host.report.expected_agent.as_ref().unwrap().store_path == host.identity.store_path;
    let (result, report, restarted) = match (command.request.command, input) {
        (CommandKind::Reboot, Input::Register { report, .. } | Input::Complete(_, report, _)) => {
            let before = &command.before;
            return report.boot_id != before.boot_id
                && report.running_system == before.boot_system
                && agent_fits;
        }
        (_, Input::Complete(result, report, restarted)) => (result, report, *restarted),
        _ => return false,
    };
    let clean =
        result.exit_code == 0 && result.ending == Ending::Completed && result.rollback.is_none();
    let pulled = report.commit == command.request.commit;
    let runs = |system: &Option<_>| {
        let is_activated = result.activation == Activation::Activated && restarted;
        let is_in_effect = is_activated || result.activation == Activation::Adopted;
        report.running_system == *system && is_in_effect && agent_fits
    };
    let switched_to = |system: &Option<_>| runs(system) && report.boot_system == *system;
    clean
        && match command.request.command {
            CommandKind::Pull | CommandKind::Build => pulled,
            CommandKind::Switch | CommandKind::PullSwitch => {
                pulled && switched_to(&report.evaluation.as_ref().unwrap().system)
            }
            CommandKind::Rollback => switched_to(&result.system),
            CommandKind::Try => result.commit == command.request.commit && runs(&result.system),
            CommandKind::Test => {
                !result.tests.is_empty() && result.tests.iter().all(|it| it.exit_code == 0)
            }
            CommandKind::RestartAgent => restarted && agent_fits,
            CommandKind::Clean => result.cleaned.is_some(),
            CommandKind::Reboot | CommandKind::Unknown => false,
        }
}

fn run(inputs: Vec<Input>) -> Bench {
    let mut bench = Bench::queued(CommandKind::PullSwitch);
    for input in inputs {
        let (ended, state_id) = (bench.ended.len(), bench.host.facts.state_id.clone());
        bench.effects.clear();
        apply(&mut bench, input.clone());
        for command in &bench.ended[ended..] {
            let proven =
                command.state != State::Success || has_evidence(command, &input, &bench.host.facts);
            assert!(proven, "success without evidence: {command:?}");
            let by_itself = matches!(
                input,
                Input::Wait(_)
                    | Input::RestartDashboard(_)
                    | Input::Disconnect
                    | Input::Heartbeat(_)
                    | Input::Events(..)
            );
            assert!(!by_itself, "{input:?} ended a command");
        }
        for effect in &bench.effects {
            if let Effect::Run { id, .. } = effect {
                let active = bench.host.active().unwrap();
                assert!(
                    active.id == *id
                        && active.state == State::Queued
                        && active.started_at.is_none()
                );
                assert!(bench.host.online() && bench.host.facts.state_id == state_id);
            }
        }
    }
    bench
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn the_rules_hold_in_any_order_and_silence_ends_in_a_question(inputs in inputs()) {
        let mut bench = run(inputs);
        bench.wait(7 * 86_400);
        prop_assert!(bench.host.active().is_none_or(|it| it.state.needs_person()), "{:?}", bench.command());
    }
}

/// Without this, the property above could pass by never getting anywhere.
#[test]
fn the_generated_cases_reach_every_state() {
    let mut runner = TestRunner::new(seeded(0));
    let mut missing: HashSet<_> = State::ALL.iter().copied().collect();
    for _ in 0..2000 {
        for entry in run(inputs().new_tree(&mut runner).unwrap().current()).log {
            missing.retain(|&it| entry.state != Some(it));
        }
        if missing.is_empty() {
            return;
        }
    }
    panic!("never reached: {missing:?}");
}
