//! Running one program to its end: its output, its signs of life, and a kill.

use std::{
    io, mem,
    process::Command,
    slice,
    time::{Duration, Instant},
};

use nixfleet_core::{
    diagnosis::{
        classify::{Step, classify},
        failure::Cause,
    },
    model::time::spoken,
    text,
    text::LineSplitter,
};
use nixfleet_protocol::limits::LINE_BYTES;
use rustix::process::{Pid, setpriority_process};

use super::{Halt, Runner, reporter::Reporter, watchdog::Watch};
use crate::{
    config::StallPolicy,
    keeper,
    parse::{
        self,
        nix::{Log, Said},
    },
    pipe::{Piped, Stream},
    process::{self, KILL_GRACE},
};

/// One of Nix's JSON lines holds a whole error, with its trace.
const NIX_LINE_BYTES: usize = 4 << 20;
const STDOUT_BYTES: usize = 32 << 20;
const TAIL_BYTES: usize = 64 << 10;
const LOW_PRIORITY: i32 = 10;

/// How a program's output is read, and when its silence means that the network has stalled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    /// A question: nothing is shown, and the answer is on standard output.
    Query,
    /// Everything is shown as it comes.
    Shown,
    GitFetch,
    NixEvaluate,
    NixBuild,
}

pub struct Task {
    pub command: Command,
    pub manner: Manner,
    pub low_priority: bool,
    /// After this it is killed, and counts as a program that failed.
    pub limit: Option<Duration>,
}

impl Task {
    pub fn new(command: Command, manner: Manner) -> Self {
        Self { command, manner, low_priority: false, limit: None }
    }

    pub fn query(command: Command) -> Self {
        Self::new(command, Manner::Query)
    }

    pub fn shown(command: Command) -> Self {
        Self::new(command, Manner::Shown)
    }
}

#[derive(Debug, Default)]
pub struct Ran {
    /// `None` if a signal ended it.
    pub exit: Option<i32>,
    /// As a shell would report it.
    pub exit_code: i32,
    pub stdout: String,
    pub tail: Tail,
}

impl Ran {
    pub fn succeeded(&self) -> bool {
        self.exit == Some(0)
    }

    pub fn halt(&self, step: Step) -> Halt {
        Halt::Failed { exit_code: self.exit_code, failure: classify(step, self.exit, &self.tail.0) }
    }

    /// Its standard output, or why it failed.
    pub fn answer(self, step: Step) -> Result<String, Halt> {
        if self.succeeded() { Ok(self.stdout) } else { Err(self.halt(step)) }
    }
}

/// The end of what a person would have seen.
#[derive(Debug, Default)]
pub struct Tail(String);

impl Tail {
    pub fn push(&mut self, line: &str) {
        if self.0.len() > 2 * TAIL_BYTES {
            self.0.drain(..self.0.ceil_char_boundary(self.0.len() - TAIL_BYTES));
        }
        self.0.push_str(line);
        self.0.push('\n');
    }

    pub fn text(&self) -> &str {
        &self.0
    }
}

impl Halt {
    /// Adds a program's exit code and last lines to a failure whose cause is already known.
    pub(super) fn quoting(mut self, ran: &Ran) -> Self {
        if let Self::Failed { exit_code, failure } = &mut self {
            *exit_code = ran.exit_code.max(1);
            failure.lines = classify(Step::Activate, ran.exit, ran.tail.text()).lines;
        }
        self
    }
}

impl Runner {
    /// A program that runs and fails is not an error here.
    pub(super) fn exec(&mut self, task: Task) -> Result<Ran, Halt> {
        let Task { command, manner, low_priority, limit } = task;
        // After an activation, the short steps that put things in order are never cut.
        let killable = !self.spared || manner == Manner::Shown;
        if killable && self.is_killed() {
            return Err(Halt::Killed);
        }
        let program = command.get_program().display().to_string();
        let stdout = if manner == Manner::Shown { Stream::Log } else { Stream::Stdout };
        let mut piped = Piped::spawn(command, stdout).map_err(|it| cannot_run(&program, &it))?;
        if low_priority {
            let _ = setpriority_process(Some(Pid::from_child(&piped.child)), LOW_PRIORITY);
        }

        let mut listener = Listener::new(manner);
        let mut watch = Watch::new(self.config.watchdog.grace.0);
        let mut cut_short = None;
        let began = Instant::now();
        let status = loop {
            let pumped = piped.pump(|stream, bytes| listener.hear(stream, bytes, &mut self.out));
            if let Some(status) = pumped.map_err(|it| cannot_run(&program, &it))? {
                break status;
            }
            if limit.is_some_and(|limit| began.elapsed() > limit) {
                let _ = piped.child.kill();
            }
            if mem::take(&mut listener.reading.stirred) {
                watch.saw_life();
            }
            let sessions = slice::from_ref(&self.session);
            let quiet = watch.quiet(sessions, listener.reading.nix.is_building());
            self.out.tick(quiet);
            if cut_short.is_none() {
                cut_short = if killable && self.is_killed() {
                    Some(Halt::Killed)
                } else {
                    self.gives_up_on(&listener).then(|| {
                        let message = format!("{program} heard nothing for {}", spoken(quiet));
                        Halt::new(Cause::Stalled, message, STALLED_HINT)
                    })
                };
                if cut_short.is_some() {
                    process::terminate(slice::from_ref(&self.session), KILL_GRACE);
                }
            }
        };
        let (stdout, tail) = listener.finish(&mut self.out);
        let ran = Ran { exit: status.code(), exit_code: keeper::exit_code(status), stdout, tail };
        match cut_short {
            Some(halt) => Err(halt.quoting(&ran)),
            None => Ok(ran),
        }
    }

    fn gives_up_on(&self, listener: &Listener) -> bool {
        let nix = &listener.reading.nix;
        let awaits_network = match listener.reading.manner {
            Manner::Query | Manner::Shown => false,
            Manner::GitFetch => true,
            Manner::NixEvaluate => !nix.is_building(),
            Manner::NixBuild => nix.is_downloading() && !nix.is_building(),
        };
        awaits_network
            && self.out.is_stalled()
            && self.config.watchdog.stall_policy == StallPolicy::AutoRecover
    }
}

const STALLED_HINT: &str = "The other end took the connection and then went silent. Check that \
    server and the way to it with `nixfleet-agent doctor`, or raise `watchdog.grace`.";

fn cannot_run(program: &str, error: &io::Error) -> Halt {
    let message = format!("cannot run {program}: {error}");
    let hint = format!("Install {program} on the host, and put it on the agent's PATH.");
    Halt::new(Cause::MissingProgram, message, hint)
}

/// Takes a program's bytes.
struct Listener {
    lines: LineSplitter,
    stdout: Vec<u8>,
    reading: Reading,
}

/// Takes a program's lines.
struct Reading {
    manner: Manner,
    nix: Log,
    tail: Tail,
    stirred: bool,
    fell_back: bool,
}

impl Listener {
    fn new(manner: Manner) -> Self {
        let is_nix = matches!(manner, Manner::NixEvaluate | Manner::NixBuild);
        let (nix, tail) = Default::default();
        Self {
            lines: LineSplitter::new(if is_nix { NIX_LINE_BYTES } else { LINE_BYTES }),
            stdout: Vec::new(),
            reading: Reading { manner, nix, tail, stirred: false, fell_back: false },
        }
    }

    fn hear(&mut self, stream: Stream, bytes: &[u8], out: &mut Reporter) {
        match (stream, self.reading.manner) {
            (Stream::Stdout, _) => {
                self.stdout.extend(bytes.iter().take(STDOUT_BYTES - self.stdout.len()));
                return;
            }
            (_, Manner::NixEvaluate | Manner::NixBuild) => {}
            (_, Manner::GitFetch) => {
                // A meter redraws its line, so it has to be read before that line ends.
                let text = String::from_utf8_lossy(bytes);
                if let Some(progress) = text.rsplit(['\r', '\n']).find_map(parse::git::progress) {
                    out.progress(progress);
                }
                self.reading.stirred = true;
            }
            (_, Manner::Query | Manner::Shown) => self.reading.stirred = true,
        }
        self.lines.push(bytes, |line| self.reading.read(line, out));
    }

    fn finish(mut self, out: &mut Reporter) -> (String, Tail) {
        self.lines.finish(|line| self.reading.read(line, out));
        (String::from_utf8_lossy(&self.stdout).into_owned(), self.reading.tail)
    }
}

impl Reading {
    fn read(&mut self, line: &str, out: &mut Reporter) {
        match self.manner {
            Manner::Query => self.tail.push(line),
            Manner::GitFetch if parse::git::progress(line).is_some() => {}
            Manner::Shown | Manner::GitFetch => {
                self.tail.push(line);
                out.line(line);
            }
            Manner::NixEvaluate | Manner::NixBuild => self.read_nix(line, out),
        }
    }

    fn read_nix(&mut self, line: &str, out: &mut Reporter) {
        let text = match self.nix.read(line) {
            Said::Nothing => return,
            Said::Stirred => None,
            Said::Progress(progress) => {
                out.progress(progress);
                None
            }
            Said::Text(text) => Some(text),
            Said::Unreadable => {
                if !mem::replace(&mut self.fell_back, true) {
                    out.notice(
                        "some of Nix's progress cannot be read, and is shown as plain output",
                    );
                }
                Some(line.to_owned())
            }
        };
        self.stirred = true;
        if let Some(text) = text {
            self.tail.push(&text::clean(&text));
            out.say(&text);
        }
    }
}
