//! What the agent owes a job: a runner that lives, and the dashboard's word.
//!
//! The agent may be replaced at any moment, so none of this is stored.

use std::time::Duration;

use super::Signal;

/// How long a runner may take to show itself, and how old a job may be that is first started late.
const START_PATIENCE: Duration = Duration::from_secs(30);
const MOST_LAUNCHES: u32 = 4;
const BETWEEN_LAUNCHES: Duration = Duration::from_secs(1);
/// A runner that has not acted on a kill by then is stuck or stopped itself.
const KILL_PATIENCE: Duration = Duration::from_secs(9);
/// A runner that lives shows it at least every 5 s, unless it is ending processes that resist.
const SHORTEST_SILENCE: Duration = Duration::from_secs(15);

/// An unfinished job, as its directory shows it.
#[derive(Debug, Clone, Copy, Default)]
pub struct JobNow {
    pub has_runner: bool,
    /// Its runner has done something since the last look.
    pub showed_life: bool,
    /// The runner that was launched last is known to have exited.
    pub has_exited: bool,
    pub has_events: bool,
    /// Its switch is on record, so an activation may have begun.
    pub is_switching: bool,
    pub is_activating: bool,
    pub is_closed: bool,
    /// `None` if it dates from an earlier boot.
    pub age: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Duty {
    /// Start a runner, and tell [`Oversight::launched`] how that went.
    Launch,
    /// End the runner and all that it has started.
    EndJob,
    /// End the runner alone. Its activation goes on, and another runner takes the switch up.
    ReplaceRunner,
    /// End an activation that has no runner, and will get none.
    EndActivation,
    /// Write the job's result in place of the runner.
    RecordLoss,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Launch {
    Started,
    Failed,
    /// That passes, so it is no reason to give a guard up.
    NoRoom,
}

#[derive(Debug, Clone)]
pub struct Oversight {
    /// For a runner that shows no sign of life during a switch.
    patience: Duration,
    /// Set from a launch until the runner has shown itself.
    launched_at: Option<Duration>,
    launches: u32,
    /// Since a forced kill was first asked for, if one was.
    failed_launches: u32,
    next_launch: Duration,
    last_life: Duration,
    kill_asked_at: Option<Duration>,
    is_forced: bool,
}

impl Oversight {
    /// `grace` is the watchdog's, and `now` the time awake.
    pub fn new(grace: Duration, now: Duration) -> Self {
        Self {
            patience: grace.max(SHORTEST_SILENCE),
            launched_at: None,
            launches: 0,
            failed_launches: 0,
            next_launch: now,
            last_life: now,
            kill_asked_at: None,
            is_forced: false,
        }
    }

    pub fn is_launching(&self) -> bool {
        self.launched_at.is_some()
    }

    pub fn is_to_be_killed(&self) -> bool {
        self.kill_asked_at.is_some()
    }

    pub fn kill_asked(&mut self, force: bool, now: Duration) {
        self.kill_asked_at.get_or_insert(now);
        if force && !self.is_forced {
            (self.is_forced, self.failed_launches) = (true, 0);
        }
    }

    pub fn launched(&mut self, launch: Launch, now: Duration) {
        self.launches += u32::from(launch == Launch::Started);
        self.failed_launches += u32::from(launch == Launch::Failed);
        self.launched_at = (launch == Launch::Started).then_some(now);
        (self.next_launch, self.last_life) = (now + BETWEEN_LAUNCHES, now);
    }

    pub fn look(&mut self, job: &JobNow, now: Duration) -> Option<Duty> {
        if job.showed_life || !job.has_runner {
            self.last_life = now;
        }
        let is_overdue = self.launched_at.is_some_and(|at| now - at > START_PATIENCE);
        if job.has_runner || job.has_exited || job.showed_life || is_overdue {
            self.launched_at = None;
        }
        if job.has_runner {
            self.check_on_runner(job, now)
        } else if self.is_launching() || job.showed_life {
            None
        } else {
            self.step_in(job, now)
        }
    }

    fn check_on_runner(&mut self, job: &JobNow, now: Duration) -> Option<Duty> {
        if !job.is_switching {
            let is_ignored = self.kill_asked_at.is_some_and(|at| now - at > KILL_PATIENCE);
            return is_ignored.then_some(Duty::EndJob);
        }
        // The guard is in that runner, and nobody may be able to reach the host to ask for this.
        let patience = if self.is_forced { KILL_PATIENCE } else { self.patience };
        (now - self.last_life > patience).then(|| {
            (self.launches, self.last_life) = (0, now);
            Duty::ReplaceRunner
        })
    }

    /// The runner is gone and has left no result.
    fn step_in(&self, job: &JobNow, now: Duration) -> Option<Duty> {
        let never_began = !(job.has_events || job.is_closed || self.is_to_be_killed())
            && job.age.is_some_and(|age| age < START_PATIENCE);
        // While systemd shuts down or reloads, nothing starts. That must not cost an armed guard.
        let keeps_trying = job.is_switching && !self.is_forced;
        let has_tries =
            self.launches < MOST_LAUNCHES && (keeps_trying || self.failed_launches < MOST_LAUNCHES);
        if (job.is_switching || never_began) && has_tries {
            (self.next_launch <= now).then_some(Duty::Launch)
        } else if job.is_activating {
            self.is_forced.then_some(Duty::EndActivation)
        } else {
            Some(Duty::RecordLoss)
        }
    }
}

/// What a registered agent knows of an unfinished job and of the dashboard's view of it.
#[derive(Debug, Clone, Copy)]
pub struct Registration {
    pub has_activated: bool,
    /// This agent started after the job's last activation.
    pub has_restarted: bool,
    /// It has the name under which the job was accepted, and is at the dashboard that asked for it.
    pub is_same_host: bool,
    pub has_go_ahead: bool,
}

impl Registration {
    /// What the agent may tell the job's runner.
    pub fn signal(self) -> Option<Signal> {
        match self {
            Self { is_same_host: false, .. } => None,
            Self { has_activated: true, .. } => self.has_restarted.then_some(Signal::Confirmed),
            Self { has_go_ahead, .. } => has_go_ahead.then_some(Signal::GoAhead),
        }
    }
}
