//! What every step of a job needs: to run programs, report, remember, and be killed.

use std::{
    io, mem,
    path::Path,
    slice, thread,
    time::{Duration, Instant},
};

use nixfleet_core::{
    diagnosis::{classify::Step, failure::Cause, halt::Halt},
    host::history::Note,
    model::store_path::StorePath,
    switch::{Signal, Signals},
};

use super::{
    JobDir,
    program::{Program, Ran, Running},
    reporter::Reporter,
    watchdog::Watch,
};
use crate::{
    config::{Config, StallPolicy, Watchdog},
    os::{
        process::{self, KILL_GRACE, Session},
        store,
    },
    state::{Facts, StateDir},
};

/// How often a runner that waits looks for a signal. Two such waits are part of every switch.
pub const POLL: Duration = Duration::from_millis(10);

pub struct Work {
    pub job: JobDir,
    pub state: StateDir,
    pub out: Reporter,
    pub watchdog: Watchdog,
    /// Set once an activation may have begun.
    pub kill_needs_force: bool,
    session: Session,
}

impl Work {
    pub fn new(job: JobDir, out: Reporter, session: Session, config: &Config) -> Self {
        let (state, watchdog) = (StateDir::new(&config.state_dir), config.watchdog.clone());
        Self { job, state, out, watchdog, kill_needs_force: false, session }
    }

    /// A program that runs and fails is not an error here.
    pub fn run(&mut self, program: Program) -> Result<Ran, Halt> {
        // After an activation, the short steps that put things in order are never cut.
        let killable = !self.kill_needs_force || program.is_shown();
        if killable && self.is_killed() {
            return Err(Halt::Killed);
        }
        let mut running = Running::start(program)?;
        let mut watch = Watch::new(self.watchdog.grace.0);
        let mut cut_short = None;
        let status = loop {
            if let Some(status) = running.pump(&mut self.out)? {
                break status;
            }
            if running.showed_life() {
                watch.saw_life();
            }
            let quiet = watch.quiet(slice::from_ref(&self.session), running.is_building());
            self.out.tick(quiet);
            if cut_short.is_some() {
                continue;
            } else if killable && self.is_killed() {
                cut_short = Some(Halt::Killed);
            } else if running.awaits_network() && self.gives_up_on_a_stall() {
                cut_short = Some(running.stalled(quiet));
            }
            if cut_short.is_some() {
                process::terminate(slice::from_ref(&self.session), KILL_GRACE);
            }
        };
        let ran = running.finish(status, &mut self.out);
        let Some(halt) = cut_short else { return Ok(ran) };
        // Nix is as silent behind a lock as behind a dead server, but has said which lock.
        let own = ran.halt(Step::Evaluate);
        let is_locked_out = own.failure().is_some_and(|it| it.cause == Cause::StoreLocked);
        Err(if is_locked_out && halt != Halt::Killed { own } else { ran.quoted_in(halt) })
    }

    /// For a short step that must not be left half done.
    pub fn run_to_its_end(&mut self, program: Program) -> Result<Ran, Halt> {
        let before = mem::replace(&mut self.kill_needs_force, true);
        let ran = self.run(program);
        self.kill_needs_force = before;
        ran
    }

    /// Lets time pass, and returns the signals once it is up or one of `until` is set.
    pub fn wait(&mut self, at_most: Duration, until: Signals) -> Signals {
        let began = Instant::now();
        loop {
            let signals = self.job.signals();
            if signals.has_any(until) || began.elapsed() >= at_most {
                return signals;
            }
            self.out.tick(Duration::ZERO);
            thread::sleep(POLL);
        }
    }

    /// Whether to end the step at hand because an operator has asked for it.
    pub fn is_killed(&self) -> bool {
        self.job.has(Signal::ForceKill) || (!self.kill_needs_force && self.job.has(Signal::Kill))
    }

    pub fn learn(&mut self, change: impl FnOnce(&mut Facts)) -> Result<(), Halt> {
        let mut facts = self.state.facts();
        change(&mut facts);
        let file = self.state.facts_file();
        self.job.save(&file, &facts).map_err(|error| Halt::io("write", &file, &error))
    }

    pub fn remember(&mut self, note: Note) -> Result<(), Halt> {
        self.learn(|facts| facts.history.note(note))
    }

    /// Keeps `paths` from the garbage collector for as long as `root` and its numbered siblings exist.
    pub fn hold<'a>(
        &mut self,
        root: &Path,
        paths: impl IntoIterator<Item = &'a StorePath>,
    ) -> Result<(), Halt> {
        let mut command = store::realise(root)?;
        command.args(paths.into_iter().map(StorePath::as_str));
        self.run(Program::query(command))?.answer(Step::Build).map(drop)
    }

    /// For bookkeeping, whose failure must not stop a switch halfway.
    pub fn mention(&mut self, outcome: Result<(), Halt>) {
        if let Err(halt) = outcome {
            self.out.notice(halt.why());
        }
    }

    /// The same, for a change to a file.
    pub fn tidy(&mut self, what: &str, outcome: io::Result<()>) {
        if let Err(error) = outcome {
            self.out.notice(&format!("cannot {what}: {error}"));
        }
    }

    fn gives_up_on_a_stall(&self) -> bool {
        self.out.is_stalled() && self.watchdog.stall_policy == StallPolicy::AutoRecover
    }
}
