//! One job as the daemon sees it: whether its runner lives, and how much the dashboard has heard.

use std::{
    fs, io,
    process::Child,
    thread,
    time::{Duration, Instant},
};

use nixfleet_core::{
    command::job::{Activation, Ending, JobEvent, JobResult},
    diagnosis::failure::{Cause, Failure},
    host::report::HostReport,
    model::names::CommandId,
    text::one_line,
};
use nixfleet_protocol::agent::{CommandComplete, FromAgent};

use super::{forward::Forward, jobs::cannot_start, launch::Launcher, link::Sender};
use crate::{
    clock::Uptime,
    job::{
        JobDir, Mark,
        events::{Journal, Milestones},
    },
    keeper::Kept,
    process::{self, KILL_GRACE},
};

/// How much of an event file is read before the link gets its turn.
const SCAN_BYTES: u64 = 8 << 20;
/// How long a runner may take to show itself, and how old a job may be that is first started late.
const START_PATIENCE: Duration = Duration::from_secs(30);
const MOST_LAUNCHES: u32 = 4;
const BETWEEN_LAUNCHES: Duration = Duration::from_secs(1);
/// A runner that has not acted on a kill by then is stuck or stopped itself.
const KILL_PATIENCE: Duration = KILL_GRACE.saturating_add(Duration::from_secs(4));

pub struct Tracked {
    job: JobDir,
    seen: Milestones,
    closed: bool,
    /// Set from a launch until the runner has shown itself.
    launched_at: Option<Instant>,
    launches: u32,
    launch_error: Option<io::Error>,
    next_launch: Instant,
    child: Option<Child>,
    kill_asked_at: Option<Instant>,
    /// How far the present link has got.
    forward: Option<Forward>,
}

impl Tracked {
    pub fn new(job: JobDir) -> Self {
        Self {
            seen: Milestones::default(),
            closed: job.has(Mark::Closed),
            launched_at: None,
            launches: 0,
            launch_error: None,
            next_launch: Instant::now(),
            child: None,
            kill_asked_at: job.is_to_be_killed().then(Instant::now),
            forward: None,
            job,
        }
    }

    pub fn is_closed(&self) -> bool {
        self.closed
    }

    pub fn is_finished(&self) -> bool {
        self.seen.result.is_some()
    }

    pub fn is_running(&self) -> bool {
        let has_runner = || self.launched_at.is_some() || matches!(self.job.try_lock(), Ok(None));
        !self.is_finished() && (has_runner() || self.is_activating())
    }

    pub fn is_forwarded(&self) -> bool {
        self.forward.as_ref().is_none_or(|it| it.stored >= self.seen.count())
    }

    pub fn has_activated_since(&self, moment: &Uptime) -> bool {
        self.seen.activations.last().is_some_and(|activation| moment.precedes(activation))
    }

    pub async fn launch(&mut self, launcher: &Launcher) -> io::Result<()> {
        self.launches += 1;
        self.reap();
        self.child = launcher.launch(&self.job).await?;
        self.launched_at = Some(Instant::now());
        Ok(())
    }

    pub fn forward_from(&mut self, stored: u64) {
        self.forward = (!self.closed).then(|| Forward::resuming_at(stored));
    }

    pub fn forward_unless_forwarding(&mut self) {
        if self.forward.is_none() {
            self.forward_from(0);
        }
    }

    pub fn stored(&mut self, next_seq: u64) {
        if let Some(forward) = &mut self.forward {
            forward.answered(next_seq);
        }
    }

    pub fn kill(&mut self, force: bool) {
        self.kill_asked_at.get_or_insert_with(Instant::now);
        self.mark(if force { Mark::ForceKill } else { Mark::Kill });
    }

    pub fn close(&mut self) {
        (self.closed, self.forward) = (true, None);
        self.mark(Mark::Closed);
    }

    pub fn note_contact(&self) {
        if self.seen.ready.is_some() && self.seen.activations.is_empty() && !self.is_finished() {
            self.mark(Mark::Contact);
        }
    }

    /// Reads what the runner has written, and steps in if it is gone. Says whether all is read.
    pub async fn watch(&mut self, launcher: &Launcher) -> bool {
        if self.is_finished() {
            return true;
        }
        // In this order, so that a runner which writes its result and exits is not taken for lost.
        let has_runner = matches!(self.job.try_lock(), Ok(None));
        let known = self.seen.count();
        if matches!(self.seen.catch_up(&self.job.events(), SCAN_BYTES), Ok(false)) {
            return false;
        }
        let has_exited = self.child.as_mut().is_some_and(|it| !matches!(it.try_wait(), Ok(None)));
        let is_overdue = self.launched_at.is_some_and(|at| at.elapsed() > START_PATIENCE);
        if has_runner || has_exited || is_overdue || self.seen.count() > known {
            self.launched_at = None;
        }
        if has_runner {
            self.enforce_kill();
        } else if !self.is_finished() && self.launched_at.is_none() && self.seen.count() == known {
            self.step_in(launcher).await;
        }
        true
    }

    pub fn forward(&mut self, id: &CommandId, link: &Sender) {
        let Some(forward) = &mut self.forward else { return };
        while let Some(events) = forward.next_batch(&self.job.events()) {
            link.send(&FromAgent::JobEvents { id: id.clone(), events });
        }
    }

    /// What only an agent that is registered, and newer than the job's last activation, may do.
    pub fn answer(&mut self, id: &CommandId, link: &Sender, report: impl FnOnce() -> HostReport) {
        let stored = self.forward.as_ref().map_or(0, |it| it.stored);
        let Some(result) = &self.seen.result else {
            if !self.seen.activations.is_empty() {
                self.mark(Mark::Confirmed);
            } else if self.seen.ready.is_some_and(|ready| ready < stored) {
                self.mark(Mark::Proceed);
            }
            return;
        };
        let Some(forward) = self.forward.as_mut().filter(|it| !it.completed) else { return };
        if forward.sent() >= self.seen.count() || !self.job.events().exists() {
            forward.completed = true;
            let (id, result) = (id.clone(), result.clone());
            let complete = CommandComplete { id, result, report: report(), restarted: true };
            link.send(&FromAgent::CommandComplete(Box::new(complete)));
        }
    }

    /// Says whether the job is over for good.
    pub fn retire(&mut self) -> bool {
        let is_over = self.closed && self.is_finished();
        if is_over {
            self.reap();
            if let Err(error) = self.job.retire() {
                log!("cannot tidy {}: {error}", self.job.path().display());
            }
        }
        is_over
    }

    fn is_activating(&self) -> bool {
        Kept::all_of(&self.job).any(|kept| kept.is_running())
    }

    fn enforce_kill(&mut self) {
        let is_ignored = self.kill_asked_at.is_some_and(|at| at.elapsed() > KILL_PATIENCE);
        if is_ignored && !self.job.switch_file().exists() {
            self.end_runners_processes();
        }
    }

    /// The runner is gone and has left no result.
    async fn step_in(&mut self, launcher: &Launcher) {
        let is_switching = self.job.switch_file().exists();
        let age = self.job.order().ok().and_then(|order| order.received.elapsed());
        let never_began = self.seen.count() == 0
            && self.kill_asked_at.is_none()
            && !self.closed
            && age.is_some_and(|age| age < START_PATIENCE);
        // While systemd shuts down or reloads, nothing starts. That must not cost an armed guard.
        let must_insist =
            is_switching && self.launch_error.is_some() && self.kill_asked_at.is_none();
        if must_insist || ((is_switching || never_began) && self.launches < MOST_LAUNCHES) {
            if self.next_launch <= Instant::now() {
                self.relaunch(launcher).await;
            }
        } else if !self.is_activating() {
            self.record_loss(is_switching);
        }
    }

    async fn relaunch(&mut self, launcher: &Launcher) {
        let error = self.launch(launcher).await.err();
        match (&error, &self.launch_error) {
            (None, _) => log!("{} had no runner; started one", self.job.path().display()),
            (Some(error), None) => log!("cannot resume {}: {error}", self.job.path().display()),
            (Some(_), Some(_)) => {}
        }
        (self.launch_error, self.next_launch) = (error, Instant::now() + BETWEEN_LAUNCHES);
    }

    fn record_loss(&mut self, was_switching: bool) {
        let lock = self.job.try_lock();
        if let Ok(None) = lock {
            return;
        }
        if !was_switching {
            self.end_runners_processes();
        }
        let result = JobResult {
            exit_code: 1,
            ending: if self.kill_asked_at.is_some() { Ending::Killed } else { Ending::Interrupted },
            activation: if was_switching { Activation::Failed } else { Activation::NotAttempted },
            failure: self.launch_error.as_ref().map(cannot_start).or_else(|| self.crash()),
            ..JobResult::default()
        };
        let event = JobEvent::Result { result: Box::new(result.clone()) };
        let written =
            Journal::open(&self.job.events()).and_then(|(mut journal, seen)| match seen.result {
                None => self.job.insist(|| journal.append(&event)),
                Some(_) => Ok(()),
            });
        let _ = self.seen.catch_up(&self.job.events(), u64::MAX);
        if let Err(error) = written {
            log!("cannot record the end of {}: {error}", self.job.path().display());
        }
        // The dashboard hears of it even if the disk would not take it.
        self.seen.result.get_or_insert(result);
    }

    fn crash(&self) -> Option<Failure> {
        let log = fs::read_to_string(self.job.runner_log()).ok().filter(|log| !log.is_empty())?;
        Some(Failure {
            cause: Cause::Unknown,
            message: "the job's runner failed".to_owned(),
            hint: None,
            lines: log.lines().take(20).map(|line| one_line(line, 500)).collect(),
        })
    }

    fn end_runners_processes(&self) {
        process::terminate(&Vec::from_iter(self.job.runner()), Duration::ZERO);
    }

    /// A runner that has written its result may take a moment more to exit.
    fn reap(&mut self) {
        if let Some(mut child) = self.child.take()
            && matches!(child.try_wait(), Ok(None))
        {
            let _ = thread::Builder::new().spawn(move || child.wait());
        }
    }

    fn mark(&self, mark: Mark) {
        if !self.job.has(mark) {
            // On a full disk the next look at the job tries again.
            let _ = self.job.set(mark);
        }
    }
}
