//! A state directory as version 0.1 left it, in the middle of a guarded switch. Every later version
//! must read it, so add a new fixture beside it and never change this one.

use std::path::Path;

use nixfleet_core::{
    command::{job::JobEvent, request::CommandKind},
    switch::{Signal, Stage, Switch},
};

use super::{
    JobDir,
    events::{Cursor, Milestones},
    keeper::KeptRun,
};
use crate::{os::files::read_json, state::StateDir};

fn state() -> StateDir {
    StateDir::new(&Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/state-0.1"))
}

fn switching_job() -> JobDir {
    JobDir::of(&state(), &"fb3e01b1ead735d580bd".parse().unwrap())
}

fn milestones(job: &JobDir) -> Milestones {
    let events = Cursor::default().read(&job.events(), 0, usize::MAX).unwrap();
    let is_lost = |event| matches!(event, JobEvent::Unknown | JobEvent::Notice { .. });
    assert!(!events.into_iter().any(|it| is_lost(it.event)));
    let mut milestones = Milestones::default();
    milestones.catch_up(&job.events(), u64::MAX).unwrap();
    milestones
}

#[test]
fn the_host_keeps_its_credential_and_what_it_knew() {
    assert_eq!(state().enrol().unwrap().credential().expose(), "nfc_fixture");

    let facts = state().facts();
    assert_eq!(facts.history.previous.unwrap().name(), "system-web-1");
    assert_eq!(facts.history.kept[0].system.name(), "system-web-2");
    assert_eq!(facts.history.activated.unwrap().system, facts.evaluated.unwrap().evaluation.system);
    assert_eq!(facts.tests.unwrap().results[0].name, "health");
}

#[test]
fn a_job_that_awaits_confirmation_is_understood() {
    let job = switching_job();
    assert_eq!(job.order().unwrap().request.command, CommandKind::PullSwitch);
    assert!(job.has(Signal::GoAhead) && !job.runner().unwrap().leader_lives());
    assert_eq!(Vec::from_iter(KeptRun::all_of(&job).map(|it| it.exit_code())), [Some(0)]);

    let seen = milestones(&job);
    assert!(seen.ready.is_some() && seen.activations.len() == 1 && seen.result.is_none());
}

#[test]
fn a_finished_job_is_understood() {
    let job = JobDir::of(&state(), &"32e02d544b13265eb025".parse().unwrap());
    assert!(job.has(Signal::Closed) && job.is_retired());
    assert_eq!(milestones(&job).result.unwrap().tests[0].exit_code, 0);
}

#[test]
fn a_guard_that_it_armed_can_be_resumed() {
    let switch: Switch = read_json(&switching_job().switch_file()).unwrap();
    assert_eq!((switch.stage, switch.guarded), (Stage::Deciding { cut_off: false }, true));
    assert_eq!(switch.before.running.unwrap().name(), "system-web-2");
}
