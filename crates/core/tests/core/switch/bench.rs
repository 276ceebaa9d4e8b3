//! A host on which every activation works, and whose agent confirms at once.

use std::time::Duration;

use nixfleet_core::{
    command::job::JobResult,
    host::{
        health::CheckReport,
        history::{History, Note},
    },
    model::{release::Release, store_path::StorePath},
    switch::{guard::Guard, *},
};

use crate::fixtures::*;

pub const NIXOS: Abilities = Abilities { tries_first: true, reboots_back: true };

pub struct Bench {
    pub guard: Guard,
    pub abilities: Abilities,
    pub running: StorePath,
    pub profile: StorePath,
    pub history: History,
    pub preflight: Preflight,
    pub failing_before: Vec<String>,
    /// What the new system's agent says, by the time since the job began.
    pub checks: fn(Duration) -> Vec<CheckReport>,
    /// Of the last job.
    pub runs: Vec<(StorePath, Action)>,
    pub took: Duration,
}

fn release(number: u8) -> Release {
    Release { system: system(number), commit: commit(number), committed_at: number.into() }
}

impl Bench {
    /// It has gone from system 0 to system 1.
    pub fn new(abilities: Abilities) -> Self {
        let mut history = History::default();
        let (release, replaced) = (Some(release(1)), Some(system(0)));
        history.note(Note::Kept { release, replaced, staged: None });
        Self {
            guard: Guard::DEFAULT,
            abilities,
            running: system(1),
            profile: system(1),
            history,
            preflight: Preflight::default(),
            failing_before: Vec::new(),
            checks: |_| Vec::new(),
            runs: Vec::new(),
            took: Duration::ZERO,
        }
    }

    pub fn switch(&mut self, number: u8) -> JobResult {
        self.carry_out(system(number), Some(release(number)), false)
    }

    pub fn try_out(&mut self, number: u8) -> JobResult {
        self.carry_out(system(number), Some(release(number)), true)
    }

    pub fn roll_back(&mut self) -> JobResult {
        self.carry_out(self.previous(), None, false)
    }

    pub fn previous(&self) -> StorePath {
        self.history.previous_to(Some(&self.running)).unwrap().clone()
    }

    pub fn is_on_trial(&self) -> bool {
        self.history.trial_of(&self.running).is_some()
    }

    fn carry_out(
        &mut self,
        system: StorePath,
        release: Option<Release>,
        is_temporary: bool,
    ) -> JobResult {
        let proposal = Proposal {
            target: system.clone(),
            system,
            release,
            running: Some(self.running.clone()),
            profile: Some(self.profile.clone()),
            only_for_boot: false,
            is_temporary,
            may_adopt: true,
            result: JobResult::default(),
        };
        let mut machine = Machine::new(proposal, self.guard, self.abilities);
        (self.runs, self.took) = (Vec::new(), Duration::ZERO);
        let mut answer = Answer::Done;
        loop {
            match machine.advance(answer, &self.observe(), self.took).task {
                Task::Finish => return machine.switch().result.clone(),
                task => answer = self.perform(task),
            }
        }
    }

    fn observe(&self) -> Observation {
        Observation {
            running: Some(self.running.clone()),
            profile: Some(self.profile.clone()),
            returns_to: self.history.trial_of(&self.running).map(|it| it.returns_to.clone()),
            has_tried: !self.runs.is_empty(),
            signals: Signals::NONE.with(Signal::GoAhead).with(Signal::Confirmed),
            ..Observation::default()
        }
    }

    fn perform(&mut self, task: Task) -> Answer {
        match task {
            Task::Wait { at_most, until } if !self.observe().signals.has_any(until) => {
                self.took += at_most;
            }
            Task::Preflight { .. } => return Answer::Checked(self.preflight.clone()),
            Task::Prepare => {
                let Observation { running, profile, .. } = self.observe();
                let failing_checks = self.failing_before.clone();
                return Answer::Prepared(Before {
                    running,
                    profile,
                    failing_checks,
                    ..Before::default()
                });
            }
            Task::Record { notes, .. } => notes.into_iter().for_each(|it| self.history.note(it)),
            Task::MoveProfile {
                to: ProfileMove::Install(system) | ProfileMove::Return { system, .. },
                ..
            } => {
                self.profile = system;
            }
            Task::Start(Run { system, action, .. }) => {
                if action != Action::Boot {
                    self.running = system.clone();
                }
                self.runs.push((system, action));
            }
            Task::Follow { .. } => return Answer::Ended { cut_off: false },
            Task::Judge(run) if run.purpose == Purpose::Trial => {
                return Answer::Tried(Trial::Applied(Box::default()));
            }
            Task::Judge(_) => return Answer::Finished(Finished::Done { sound: true }),
            Task::Probe(Probe::Checks) => return Answer::Measured((self.checks)(self.took)),
            Task::Probe(_) => return Answer::Found(Finding::default()),
            _ => {}
        }
        Answer::Done
    }
}
