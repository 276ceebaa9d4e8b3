//! Telling a slow job from a frozen one.

use nixfleet_core::command::{
    job::{JobEvent, Phase, Progress},
    request::CommandKind::Build,
    state::{Code, State},
};

use super::bench::Bench;
use crate::fixtures::*;

fn heartbeat(quiet_seconds: u64) -> [JobEvent; 1] {
    [JobEvent::Heartbeat { phase: Phase::Building, detail: "llvm".to_owned(), quiet_seconds }]
}

fn building() -> Bench {
    let mut bench = Bench::running(Build);
    bench.emit([
        JobEvent::Started { grace_seconds: 90 },
        JobEvent::Phase { phase: Phase::Building, detail: String::new() },
        JobEvent::Progress { progress: Progress { current: 3, total: 9, ..Progress::default() } },
    ]);
    bench
}

#[test]
fn a_healthy_long_build_raises_no_alarm() {
    let mut bench = building();
    for _ in 0..29 * 12 {
        bench.wait(5);
        bench.emit(heartbeat(0));
    }
    bench.is(State::RunningWarning, Code::Slow);
    assert_eq!([Code::Stalled, Code::Stuck, Code::Orphaned].map(|it| bench.logged(it)), [0; 3]);
}

#[test]
fn silence_shows_since_when_and_in_which_phase_and_keeps_the_counters() {
    let mut bench = building();
    let last_sign = bench.now;
    bench.wait(90);
    let command = bench.command();
    assert_eq!((command.wording().0, command.job.stalled_since), ("Stalled", Some(last_sign)));
    assert!(command.message.contains("90 s while building"), "{}", command.message);
    assert_eq!(command.job.progress.as_ref().map(|it| it.current), Some(3));
    bench.emit(heartbeat(0));
    assert_eq!(
        (bench.command().wording().0, bench.command().job.stalled_since),
        ("Recovered", None)
    );
}

#[test]
fn a_living_runner_with_a_frozen_child_is_stalled_and_says_so_once() {
    let mut bench = building();
    let last_sign = bench.now;
    for quiet in (5..300).step_by(5) {
        bench.wait(5);
        bench.emit(heartbeat(quiet));
    }
    assert_eq!(
        (bench.logged(Code::Stalled), bench.command().job.stalled_since),
        (1, Some(last_sign))
    );
}

#[test]
fn a_retry_and_its_recovery_are_shown() {
    let mut bench = building();
    bench.emit([JobEvent::Retrying { attempt: 1, of: 3, reason: "the cache hung".to_owned() }]);
    assert_eq!(bench.command().wording().0, "Retrying");
    bench.emit([JobEvent::Recovered { attempts: 1 }]);
    bench.is(State::Running, Code::Recovered);
}

#[test]
fn a_question_for_the_operator_stays_on_top() {
    let mut bench = building();
    bench.wait(30 * 60);
    bench.emit([JobEvent::Phase { phase: Phase::Checking, detail: String::new() }]);
    bench.is(State::TimeoutPending, Code::HardTimeout);
    let building = &bench.command().job.phases[0];
    assert_eq!(building.ended_at, Some(building.started_at + seconds(30 * 60)));
}

#[test]
fn a_job_that_recovered_says_so_in_its_next_phase() {
    let mut bench = Bench::running(Build);
    let phase = JobEvent::Phase { phase: Phase::Evaluating, detail: String::new() };
    bench.emit([JobEvent::Recovered { attempts: 1 }, phase]);
    assert_eq!(bench.command().wording().0, "Recovered");
}

#[test]
fn a_job_cannot_fill_the_log() {
    let mut bench = Bench::running(Build);
    let noise =
        [JobEvent::Notice { message: "n".into() }, JobEvent::Activated, JobEvent::Confirmed];
    bench.emit(noise.iter().cycle().take(30_000).cloned());
    bench.emit([JobEvent::Output { text: "kept\n".into() }]);
    assert!(bench.log.len() < 2010, "{} entries", bench.log.len());
    assert_eq!(bench.output, "kept\n");
}
