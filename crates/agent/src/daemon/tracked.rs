//! One job as the daemon sees it: whether its runner lives, and how much the dashboard has heard.

use std::{
    fs, io,
    process::Child,
    thread,
    time::{Duration, SystemTime},
};

use nixfleet_core::{
    command::job::{Activation, Ending, JobEvent, JobResult},
    diagnosis::{
        failure::{Cause, Failure},
        halt::is_disk_full,
    },
    host::health::CheckReport,
    model::names::CommandId,
    switch::{
        Signal,
        oversight::{Duty, JobNow, Launch, Oversight, Registration},
    },
    text::one_line,
};
use nixfleet_protocol::agent::{CommandComplete, FromAgent};

use super::{
    forward::Forward,
    launch::{Launcher, cannot_start},
    owner::Owner,
    status::Status,
};
use crate::{
    config::Config,
    health::{Monitor, Upheaval},
    host::Host,
    job::{
        JobDir,
        events::{Journal, Milestones},
        keeper::KeptRun,
    },
    link::Sender,
    os::{
        clock::{self, Uptime},
        files::read_json,
        process,
    },
};

/// How much of an event file is read before the link gets its turn.
const SCAN_BYTES: u64 = 8 << 20;

/// This agent's process, and its link.
pub struct Connected<'a> {
    pub link: &'a Sender,
    pub started: &'a Uptime,
    /// The dashboard has no message for the go-ahead: storing the `ready` event stands for it.
    pub implies_go_ahead: bool,
}

pub struct Tracked {
    job: JobDir,
    pub owner: Owner,
    seen: Milestones,
    last_pulse: Option<SystemTime>,
    closed: bool,
    oversight: Oversight,
    launch_error: Option<io::Error>,
    child: Option<Child>,
    /// How far the present link has got.
    forward: Option<Forward>,
    /// What the runner has been told of the checks.
    checks: Vec<CheckReport>,
    /// The job has ended, and health is being measured for its verdict.
    has_asked_for_health: bool,
}

impl Tracked {
    pub fn new(job: JobDir, config: &Config) -> Self {
        let grace = Config::load(&job.config()).as_ref().unwrap_or(config).watchdog.grace.0;
        let mut oversight = Oversight::new(grace, clock::awake());
        if job.has(Signal::Kill) || job.has(Signal::ForceKill) {
            oversight.kill_asked(job.has(Signal::ForceKill), clock::awake());
        }
        Self {
            owner: Owner::of(&job, config),
            seen: Milestones::default(),
            last_pulse: job.last_pulse(),
            closed: job.has(Signal::Closed),
            oversight,
            launch_error: None,
            child: None,
            forward: None,
            checks: Vec::new(),
            has_asked_for_health: false,
            job,
        }
    }

    pub fn is_closed(&self) -> bool {
        self.closed
    }

    pub fn is_finished(&self) -> bool {
        self.seen.result.is_some()
    }

    pub fn is_switching(&self) -> bool {
        self.job.switch_file().exists()
    }

    pub fn is_running(&self) -> bool {
        let has_runner = || self.oversight.is_launching() || self.has_runner();
        !self.is_finished() && (has_runner() || KeptRun::any_is_running(&self.job))
    }

    pub fn is_forwarded(&self) -> bool {
        self.forward.as_ref().is_none_or(|it| it.stored >= self.seen.count())
    }

    pub fn has_activated_since(&self, moment: &Uptime) -> bool {
        self.seen.activations.last().is_some_and(|activation| moment.precedes(activation))
    }

    pub fn upheaval(&self, started: &Uptime) -> Upheaval {
        if self.is_finished() || !self.is_switching() {
            Upheaval::None
        } else if self.seen.activations.is_empty()
            || self.has_activated_since(started)
            || KeptRun::any_is_running(&self.job)
        {
            Upheaval::Activating
        } else {
            Upheaval::Deciding
        }
    }

    /// A job that has put a system in place is judged by the host's health after its end.
    pub fn note_end(&mut self, id: &CommandId, health: &mut Monitor) {
        let Some(result) = self.seen.result.as_ref().filter(|_| !self.has_asked_for_health) else {
            return;
        };
        let switch = match result.activation {
            Activation::NotAttempted | Activation::Staged => return,
            Activation::Adopted => None,
            _ => read_json(&self.job.switch_file()).ok(),
        };
        health.after_job(id, switch.as_ref(), result);
        self.has_asked_for_health = true;
    }

    pub async fn launch(&mut self, launcher: &Launcher) -> io::Result<()> {
        self.reap();
        let launched = launcher.launch(&self.job).await;
        let launch = match &launched {
            Ok(_) => Launch::Started,
            Err(error) if is_disk_full(error) => Launch::NoRoom,
            Err(_) => Launch::Failed,
        };
        self.oversight.launched(launch, clock::awake());
        launched.map(|child| self.child = child)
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

    pub fn go_ahead(&mut self) {
        if let Some(forward) = &mut self.forward {
            forward.has_go_ahead = true;
        }
    }

    pub fn kill(&mut self, force: bool) {
        self.oversight.kill_asked(force, clock::awake());
        self.signal(if force { Signal::ForceKill } else { Signal::Kill });
    }

    pub fn close(&mut self) {
        (self.closed, self.forward) = (true, None);
        self.signal(Signal::Closed);
    }

    pub fn note_contact(&self) {
        let is_activating = self.seen.ready.is_some() && self.seen.activations.is_empty();
        if is_activating && !self.is_finished() && self.owner == Owner::ThisHost {
            self.signal(Signal::Contact);
        }
    }

    /// Reads what the runner has written, and steps in if it is gone. Says whether all is read.
    pub async fn watch(&mut self, launcher: &Launcher) -> bool {
        if self.is_finished() {
            return true;
        }
        // In this order, so that a runner which writes its result and exits is not taken for lost.
        let has_runner = self.has_runner();
        let known = (self.seen.count(), self.last_pulse);
        if matches!(self.seen.catch_up(&self.job.events(), SCAN_BYTES), Ok(false)) {
            return false;
        }
        self.last_pulse = self.job.last_pulse();
        let job = JobNow {
            has_runner,
            showed_life: known != (self.seen.count(), self.last_pulse),
            has_exited: self.child.as_mut().is_some_and(|it| !matches!(it.try_wait(), Ok(None))),
            has_events: self.seen.count() > 0,
            is_switching: self.is_switching(),
            is_activating: !has_runner && KeptRun::any_is_running(&self.job),
            is_closed: self.closed,
            age: self.job.order().ok().and_then(|order| order.received.elapsed()),
        };
        match self.oversight.look(&job, clock::awake()).filter(|_| !self.is_finished()) {
            Some(Duty::Launch) => self.relaunch(launcher).await,
            Some(Duty::EndJob) => self.end_runners_processes(),
            Some(Duty::ReplaceRunner) => {
                tracing::warn!("the runner in {} shows no life; ending it", self.job);
                self.job.runner().inspect(|runner| runner.kill_leader());
            }
            Some(Duty::EndActivation) => {
                let keepers = KeptRun::all_of(&self.job).filter(KeptRun::is_running);
                process::terminate(
                    &Vec::from_iter(keepers.filter_map(|it| it.session())),
                    Duration::ZERO,
                );
            }
            Some(Duty::RecordLoss) => self.record_loss(job.is_switching),
            None => {}
        }
        true
    }

    pub fn forward(&mut self, id: &CommandId, link: &Sender) {
        let Some(forward) = &mut self.forward else { return };
        while let Some(events) = forward.next_batch(&self.job.events()) {
            link.send(&FromAgent::JobEvents { id: id.clone(), events });
        }
    }

    /// Passes the dashboard's word on to the runner, or the job's result to the dashboard.
    pub fn answer(&mut self, id: &CommandId, agent: &Connected, status: &mut Status, host: &Host) {
        let restarted = !self.has_activated_since(agent.started);
        let Some(result) = &self.seen.result else {
            let is_cleared = |(forward, ready): (&Forward, u64)| {
                forward.has_go_ahead || (agent.implies_go_ahead && ready < forward.stored)
            };
            let registration = Registration {
                has_activated: !self.seen.activations.is_empty(),
                has_restarted: restarted,
                is_same_host: self.owner == Owner::ThisHost,
                has_go_ahead: self.forward.as_ref().zip(self.seen.ready).is_some_and(is_cleared),
            };
            return match registration.signal() {
                Some(Signal::Confirmed) => self.confirm(&mut status.health),
                signal => signal.into_iter().for_each(|signal| self.signal(signal)),
            };
        };
        // Whoever kills a job wants it over, and its verdict does not depend on health.
        let is_judged = self.has_asked_for_health && result.ending != Ending::Killed;
        if is_judged && !status.health.has_answered() {
            return;
        }
        let Some(forward) = self.forward.as_mut().filter(|it| !it.completed) else { return };
        if forward.sent() >= self.seen.count() || !self.job.events().exists() {
            forward.completed = true;
            let (id, result) = (id.clone(), result.clone());
            let complete =
                CommandComplete { id, result, report: status.fresh_report(host), restarted };
            agent.link.send(&FromAgent::CommandComplete(Box::new(complete)));
        }
    }

    /// Says whether the job is over for good.
    pub fn retire(&mut self) -> bool {
        let is_over = self.closed && self.is_finished();
        if is_over {
            self.reap();
            if let Err(error) = self.job.retire() {
                tracing::warn!("cannot tidy {}: {error}", self.job);
            }
        }
        is_over
    }

    /// The guard takes a confirmation with no word of checks to mean that there are none.
    fn confirm(&mut self, health: &mut Monitor) {
        let checks = health.for_the_guard();
        if checks == self.checks || self.job.save(&self.job.checks_file(), &checks).is_ok() {
            self.checks = checks;
            self.signal(Signal::Confirmed);
        }
    }

    fn has_runner(&self) -> bool {
        matches!(self.job.try_lock(), Ok(None))
    }

    async fn relaunch(&mut self, launcher: &Launcher) {
        let error = self.launch(launcher).await.err();
        match (&error, &self.launch_error) {
            (None, _) => tracing::info!("{} had no runner; started one", self.job),
            (Some(error), None) => tracing::warn!("cannot resume {}: {error}", self.job),
            (Some(_), Some(_)) => {}
        }
        self.launch_error = error;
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
            ending: if self.oversight.is_to_be_killed() {
                Ending::Killed
            } else {
                Ending::Interrupted
            },
            activation: if was_switching { Activation::Failed } else { Activation::NotAttempted },
            failure: self.launch_error.as_ref().map(cannot_start).or_else(|| self.crash()),
            ..JobResult::default()
        };
        let event = JobEvent::Result { result: Box::new(result.clone()) };
        let written =
            Journal::open(&self.job.events()).and_then(|(mut journal, seen)| match seen.result {
                None => self.job.with_reserve(|| journal.append(&event)),
                Some(_) => Ok(()),
            });
        let _ = self.seen.catch_up(&self.job.events(), u64::MAX);
        if let Err(error) = written {
            tracing::warn!("cannot record the end of {}: {error}", self.job);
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

    fn signal(&self, signal: Signal) {
        if !self.job.has(signal) {
            // On a full disk the next look at the job tries again.
            let _ = self.job.set(signal);
        }
    }
}
