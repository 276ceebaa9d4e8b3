//! The stand-in for a service manager. Like `Restart=always`, it restarts the agent after any exit.

use std::{
    path::PathBuf,
    process::{Command, ExitStatus},
    sync::{Arc, Mutex, Weak},
    thread,
    time::Duration,
};

use crate::{
    os::{
        files::read_lossy,
        process::{Pid, Process, Signal, lock},
    },
    wait::wait_for,
};

const TICK: Duration = Duration::from_millis(25);
/// Keeps an agent that fails at once from using up a core.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(250);
const RESTART_ME: i32 = 101;

pub struct Service(Arc<Mutex<Unit>>);

struct Unit {
    command: Command,
    log: PathBuf,
    process: Option<Process>,
    enabled: bool,
    exits: Vec<ExitStatus>,
}

impl Service {
    pub(crate) fn new(command: Command, log: PathBuf) -> Self {
        let unit = Unit { command, log, process: None, enabled: false, exits: Vec::new() };
        let unit = Arc::new(Mutex::new(unit));
        let weak = Arc::downgrade(&unit);
        thread::spawn(move || supervise(&weak));
        Self(unit)
    }

    /// Starts the agent unless it runs, and keeps it running.
    pub fn start(&self) {
        let mut unit = lock(&self.0);
        unit.enabled = true;
        unit.launch();
    }

    /// The same, by another command from now on.
    pub fn start_as(&self, command: Command) {
        lock(&self.0).command = command;
        self.start();
    }

    /// Leaves the agent running, but does not restart it until [`Self::start`].
    pub fn disable(&self) {
        lock(&self.0).enabled = false;
    }

    /// `kill -9`, and no restart until [`Self::start`].
    pub fn stop(&self) {
        self.disable();
        self.kill();
    }

    /// `kill -9`. The agent is dead when this returns, and is then restarted.
    pub fn kill(&self) {
        let mut unit = lock(&self.0);
        if let Some(mut process) = unit.process.take() {
            process.pid().signal(Signal::KILL);
            unit.exits.push(process.exits());
        }
    }

    /// Returns the process that got the signal, if one was running.
    pub fn signal(&self, signal: Signal) -> Option<Pid> {
        lock(&self.0).process.as_ref().map(Process::pid).filter(|it| it.signal(signal))
    }

    pub fn pid(&self) -> Option<Pid> {
        lock(&self.0).process.as_ref().map(Process::pid)
    }

    /// The exit code of each agent that has ended; `None` for a signal.
    pub fn exits(&self) -> Vec<Option<i32>> {
        lock(&self.0).exits.iter().map(ExitStatus::code).collect()
    }

    /// Waits until `count` agents have ended, and returns the exit code of the last of those.
    #[track_caller]
    pub fn has_exited(&self, count: usize) -> Option<i32> {
        wait_for("the agent to exit", || self.exits().get(count - 1).copied())
    }

    /// What all its agents have printed.
    pub fn log(&self) -> String {
        read_lossy(&lock(&self.0).log)
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Unit {
    fn launch(&mut self) {
        if self.enabled && self.process.is_none() {
            self.process = Some(Process::start(&mut self.command, self.log.clone()));
        }
    }

    /// Returns how long to wait before the next look.
    fn tend(&mut self) -> Duration {
        if let Some(status) = self.process.as_mut().and_then(Process::status) {
            self.process = None;
            self.exits.push(status);
            if status.code() != Some(RESTART_ME) {
                return PAUSE_AFTER_FAILURE;
            }
        }
        self.launch();
        TICK
    }
}

fn supervise(unit: &Weak<Mutex<Unit>>) {
    while let Some(pause) = unit.upgrade().map(|unit| lock(&unit).tend()) {
        thread::sleep(pause);
    }
}
