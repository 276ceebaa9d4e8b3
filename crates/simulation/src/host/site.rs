//! What a simulated runner can touch: its job's files, and the machine.

use std::{collections::VecDeque, time::Duration};

use fastrand::Rng;
use nixfleet_core::{
    command::job::{JobEvent, Phase},
    diagnosis::{failure::Cause, halt::Halt},
    host::{
        history::Note,
        report::{TestResult, TestRun},
    },
    model::time::Moment,
    switch::Signals,
};

use super::{
    Flaw, Settings,
    job::Job,
    os::{Disk, Os},
};

pub struct Site<'a> {
    pub os: &'a mut Os,
    pub job: &'a mut Job,
    pub settings: &'a Settings,
    pub rng: &'a mut Rng,
    pub now: Moment,
    pub awake: Duration,
    /// Events that the disk has had no room for yet.
    pub backlog: &'a mut VecDeque<JobEvent>,
}

/// When a runner goes on.
pub struct Pause(pub Duration, pub Signals);

impl Pause {
    pub const BRIEFLY: Self = Self::of(Duration::from_millis(1));

    pub const fn of(time: Duration) -> Self {
        Self(time, Signals::NONE)
    }
}

impl Site<'_> {
    pub fn emit(&mut self, event: JobEvent) {
        self.backlog.push_back(event);
        self.flush();
    }

    pub fn flush(&mut self) {
        while self.os.disk != Disk::Hogged
            && let Some(event) = self.backlog.pop_front()
        {
            self.job.append(event, self.now, (self.os.boot, self.awake));
        }
    }

    pub fn phase(&mut self, phase: Phase, detail: impl Into<String>) {
        self.emit(JobEvent::Phase { phase, detail: detail.into() });
    }

    /// For a job's own small files.
    pub fn can_write(&self) -> Result<(), Halt> {
        if self.os.disk == Disk::Hogged { Err(disk_full()) } else { Ok(()) }
    }

    /// For Nix and git, which have no reserve.
    pub fn has_room(&self) -> Result<(), Halt> {
        if self.os.disk == Disk::HasRoom { Ok(()) } else { Err(disk_full()) }
    }

    pub fn remember(&mut self, note: Note) -> Result<(), Halt> {
        self.can_write().map(|()| self.os.history.note(note))
    }

    pub fn run_tests(&mut self) -> Vec<TestResult> {
        self.phase(Phase::Testing, "tests");
        let run = test_run(self.os, self.settings, self.now);
        self.os.tests.insert(run).results.clone()
    }

    /// A share of the time that a whole job takes.
    pub fn some_time(&mut self, percent: u32) -> Duration {
        self.settings.job_time * percent * self.rng.u32(50..150) / 10_000
    }
}

pub fn test_run(os: &Os, settings: &Settings, finished_at: Moment) -> TestRun {
    let fails = settings.always_fails || os.applied.flaw == Flaw::TestsFail;
    let scripts =
        [("10-services", false, 240), ("20-http", fails, 1130), ("30-backup", false, 410)];
    let result = |(name, fails, duration_ms): (&str, bool, _)| TestResult {
        name: name.to_owned(),
        exit_code: fails.into(),
        duration_ms,
    };
    TestRun { system: os.running(), finished_at, results: scripts.map(result).into() }
}

pub fn disk_full() -> Halt {
    Halt::new(Cause::DiskFull, "the disk is full", "Free some space.")
}
