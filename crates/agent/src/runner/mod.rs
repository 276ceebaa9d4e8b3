//! The process that carries out one command, from its job's directory and with no link of its own.

mod activation;
mod build;
mod checkout;
mod exec;
mod leftovers;
mod nixos;
mod preflight;
mod profile;
mod reporter;
mod scripts;
mod switch;
mod trust;
mod units;
mod watchdog;

use std::{
    error::Error,
    fs::File,
    io,
    path::Path,
    process::{Command, ExitCode},
    thread,
    time::{Duration, Instant},
};

use nixfleet_core::{
    command::{
        job::{Ending, JobEvent, JobResult, Phase},
        request::CommandKind,
    },
    diagnosis::failure::{Cause, Failure},
};

use crate::{
    config::Config,
    host::Host,
    job::{JobDir, Mark, Order, events::Journal},
    local_network,
    process::Session,
    state::{Facts, is_disk_full},
};
use exec::Task;
use reporter::Reporter;

/// How often a runner that waits looks for a mark. Two such waits are part of every switch.
const POLL: Duration = Duration::from_millis(10);
/// The daemon takes the job's lock for an instant whenever it looks for a runner.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

struct Runner {
    config: Config,
    host: Host,
    job: JobDir,
    order: Order,
    session: Session,
    out: Reporter,
    /// Filled in step by step, so that a failure still reports what came before it.
    result: JobResult,
    /// Set once an activation may have begun. From then on a kill never ends the runner itself.
    spared: bool,
}

/// Why a job stops short.
#[derive(Debug)]
enum Halt {
    Killed,
    Failed { exit_code: i32, failure: Failure },
}

pub fn run(directory: &Path) -> ExitCode {
    Session::start();
    let job = JobDir::at(directory);
    match take_up(&job) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            log!("cannot run the job in {}: {error}", directory.display());
            ExitCode::FAILURE
        }
    }
}

fn take_up(job: &JobDir) -> Result<(), Box<dyn Error>> {
    let Some(_lock) = lock(job)? else { return Ok(()) };
    let (journal, so_far) = Journal::open(&job.events())?;
    let resuming = job.switch_file().exists();
    // A job runs once. Only its switch can be taken up again, to be seen through or undone.
    if so_far.result.is_some() || (so_far.count() > 0 && !resuming) {
        return Ok(());
    }
    let session = Session::own();
    job.record_runner(&session)?;
    let config = Config::load(&job.config())?;
    let mut runner = Runner {
        host: Host::new(&config),
        order: job.order()?,
        out: Reporter::new(job.clone(), journal, so_far.activations.len(), &config),
        job: job.clone(),
        result: JobResult::default(),
        spared: resuming,
        session,
        config,
    };
    let outcome = if resuming { runner.resume_switch() } else { runner.carry_out() };
    runner.finish(outcome);
    Ok(())
}

fn lock(job: &JobDir) -> io::Result<Option<File>> {
    let began = Instant::now();
    loop {
        match job.try_lock()? {
            None if began.elapsed() < LOCK_PATIENCE => thread::sleep(POLL),
            lock => return Ok(lock),
        }
    }
}

impl Runner {
    fn carry_out(&mut self) -> Result<(), Halt> {
        self.out.emit(JobEvent::Started { grace_seconds: self.config.watchdog.grace.0.as_secs() });
        for warning in &self.config.warnings {
            self.out.notice(warning);
        }
        match self.order.request.command {
            CommandKind::Pull => {
                let checkout = self.pull()?;
                self.evaluate_for_status(&checkout)
            }
            CommandKind::Switch => {
                let checkout = self.pull_if_needed()?;
                self.switch_to(checkout)
            }
            CommandKind::PullSwitch => {
                let checkout = self.pull()?;
                self.switch_to(checkout)
            }
            CommandKind::Build => {
                let checkout = self.pull()?;
                let system = self.build(&checkout)?;
                self.preview(&system)
            }
            CommandKind::Test => self.test(),
            CommandKind::Rollback => self.roll_back_on_request(),
            CommandKind::RestartAgent => {
                self.out.say("restarting the agent");
                self.out.activated(1);
                Ok(())
            }
            CommandKind::Reboot => self.reboot(),
            CommandKind::Unknown => Err(Halt::new(
                Cause::NotAllowed,
                "this agent does not know the command",
                "Update the host's agent.",
            )),
        }
    }

    fn finish(mut self, outcome: Result<(), Halt>) {
        if let Err(halt) = outcome {
            self.record(halt);
        }
        // Whatever must outlast the job has a root of its own by now.
        let _ = crate::state::remove(&self.job.roots());
        self.out.finish(self.result);
    }

    fn record(&mut self, halt: Halt) {
        match halt {
            Halt::Killed => (self.result.ending, self.result.exit_code) = (Ending::Killed, 1),
            Halt::Failed { exit_code, mut failure } => {
                if local_network::applies() {
                    local_network::add_hint(&mut failure);
                }
                self.result.exit_code = exit_code;
                self.result.failure = Some(self.out.redacted(failure));
            }
        }
    }

    fn reboot(&mut self) -> Result<(), Halt> {
        self.await_clearance(None)?;
        self.out.phase(Phase::Rebooting, "");
        let (program, arguments): (_, &[_]) = if Path::new("/run/systemd/system").exists() {
            ("systemctl", &["reboot"])
        } else {
            ("shutdown", &["-r", "now"])
        };
        let mut command = Command::new(program);
        command.args(arguments);
        let ran = self.exec(Task::shown(command))?;
        // The shutdown itself may be what ended the program.
        if ran.exit.is_none_or(|code| code == 0) {
            return Ok(());
        }
        let hint = "The agent must run as root to reboot, and nothing may inhibit a shutdown.";
        Err(Halt::new(Cause::Unknown, "the host would not reboot", hint).quoting(&ran))
    }

    /// Waits until the dashboard has stored a `ready` event, which proves that it can be reached.
    fn await_clearance(&mut self, guard: Option<Duration>) -> Result<(), Halt> {
        self.out.phase(Phase::Waiting, "for the dashboard");
        self.out.emit(JobEvent::Ready { guard_seconds: guard.map(|it| it.as_secs()) });
        loop {
            if self.is_killed() {
                return Err(Halt::Killed);
            } else if self.job.has(Mark::Closed) {
                let message = "the dashboard gave the command up, so the host was left as it is";
                return Err(Halt::new(Cause::NotAllowed, message, "Ask again if it is needed."));
            } else if self.job.has(Mark::Proceed) {
                return Ok(());
            }
            self.pause();
        }
    }

    fn pause(&mut self) {
        self.out.tick(Duration::ZERO);
        thread::sleep(POLL);
    }

    /// Whether to end the step at hand because an operator has asked for it.
    fn is_killed(&mut self) -> bool {
        if !self.spared {
            return self.job.is_to_be_killed();
        }
        if self.job.take(Mark::Kill) {
            self.out.notice("activation has begun, so the job is killed only with force");
        }
        let asked = self.job.take(Mark::ForceKill);
        if asked {
            self.result.ending = Ending::Killed;
        }
        asked
    }

    fn learn(&mut self, change: impl FnOnce(&mut Facts)) -> Result<(), Halt> {
        let mut facts = self.host.state.facts();
        change(&mut facts);
        let file = self.host.state.facts_file();
        self.job.save(&file, &facts).map_err(|error| Halt::io("write", &file, &error))
    }
}

impl Halt {
    fn new(cause: Cause, message: impl Into<String>, hint: impl Into<String>) -> Self {
        let failure =
            Failure { cause, message: message.into(), hint: Some(hint.into()), lines: Vec::new() };
        Self::Failed { exit_code: 1, failure }
    }

    fn io(verb: &str, path: &Path, error: &io::Error) -> Self {
        let message = format!("cannot {verb} {}: {error}", path.display());
        if is_disk_full(error) {
            Self::new(Cause::DiskFull, message, "Free some space on the host, then ask again.")
        } else {
            Self::new(Cause::Unknown, message, "Check that path's owner and mode on the host.")
        }
    }

    fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Killed => None,
            Self::Failed { failure, .. } => Some(failure),
        }
    }
}
