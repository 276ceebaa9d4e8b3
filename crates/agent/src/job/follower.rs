//! Following an activation, whether this runner started it or an earlier one did.

use std::{
    fs::File,
    io::{self, Read},
    process::{Child, Command},
    thread,
    time::{Duration, Instant},
};

use nixfleet_core::{
    command::job::JobEvent,
    diagnosis::halt::Halt,
    switch::{Purpose, Signals},
    text::LineSplitter,
};
use nixfleet_protocol::limits::LINE_BYTES;

use super::{
    Work,
    events::Cursor,
    keeper::KeptRun,
    program::{Ran, Tail},
    reporter::Reporter,
    watchdog::Watch,
    work::POLL,
};
use crate::os::{
    files::read_json,
    process::{self, KILL_GRACE, Session},
};

const CHUNK: u64 = 256 << 10;
/// Asking whether another runner's keeper lives takes a subprocess on macOS.
const LOOK_FOR_KEEPER: Duration = Duration::from_millis(250);

pub struct Follower {
    kept: KeptRun,
    /// Absent if an earlier runner started it.
    keeper: Option<Child>,
    sessions: Vec<Session>,
    log: File,
    lines: LineSplitter,
    output: Output,
    watch: Watch,
    looked_for_keeper: Instant,
}

#[derive(Default)]
struct Output {
    /// Lines that an earlier runner has already reported.
    reported: usize,
    tail: Tail,
}

impl Follower {
    /// Starts the run, unless it has been started before: then it is only followed to its end.
    pub fn start(work: &mut Work, purpose: Purpose, command: &Command) -> Result<Self, Halt> {
        let kept = KeptRun::new(&work.job, purpose);
        Self::open(work, kept.clone(), command).map_err(|error| {
            process::terminate(&Vec::from_iter(kept.session()), KILL_GRACE);
            Halt::io("start the activation in", &kept.log(), &error)
        })
    }

    fn open(work: &mut Work, kept: KeptRun, command: &Command) -> io::Result<Self> {
        let (keeper, reported) = if kept.session().is_some() {
            (None, lines_since(work, read_json(&kept.first_event_file()).unwrap_or(0))?)
        } else {
            work.job.save(&kept.first_event_file(), &work.out.flush())?;
            (Some(kept.start(&work.job, command)?), 0)
        };
        Ok(Self {
            keeper,
            sessions: Vec::from_iter(kept.session()),
            log: File::open(kept.log())?,
            lines: LineSplitter::new(LINE_BYTES),
            output: Output { reported, ..Output::default() },
            watch: Watch::new(work.watchdog.grace.0),
            looked_for_keeper: Instant::now(),
            kept,
        })
    }

    /// Passes output on until a kill comes or the time is up, and then says how long the run has been
    /// quiet. `None` means that it has ended.
    pub fn follow(&mut self, work: &mut Work, at_most: Duration) -> Option<Duration> {
        let began = Instant::now();
        while self.kept.exit_code().is_none() && !self.has_lost_its_keeper() {
            if self.read(&mut work.out) {
                self.watch.saw_life();
            } else {
                thread::sleep(POLL / 2);
            }
            let quiet = self.watch.quiet(&self.sessions, false);
            work.out.tick(quiet);
            if began.elapsed() >= at_most || work.job.signals().has_any(Signals::KILLS) {
                return Some(quiet);
            }
        }
        None
    }

    /// Ends what is left of the run. It has no `exit` if it was cut off.
    pub fn finish(mut self, work: &mut Work) -> Ran {
        let exit = self.kept.exit_code();
        if exit.is_none() {
            // Nothing of it may still be at work when the next step begins.
            process::terminate(&self.sessions, KILL_GRACE);
        }
        while self.read(&mut work.out) {}
        self.lines.finish(|line| self.output.take(line, &mut work.out));
        work.out.count_as_lost(self.kept.lost_lines());
        Ran { exit, exit_code: exit.unwrap_or(1), tail: self.output.tail, ..Ran::default() }
    }

    fn has_lost_its_keeper(&mut self) -> bool {
        match &mut self.keeper {
            Some(keeper) => !matches!(keeper.try_wait(), Ok(None)),
            None if self.looked_for_keeper.elapsed() < LOOK_FOR_KEEPER => false,
            None => {
                self.looked_for_keeper = Instant::now();
                !self.kept.is_running()
            }
        }
    }

    /// Says whether there was anything new.
    fn read(&mut self, out: &mut Reporter) -> bool {
        let mut bytes = Vec::new();
        let _ = (&self.log).take(CHUNK).read_to_end(&mut bytes);
        self.lines.push(&bytes, |line| self.output.take(line, out));
        !bytes.is_empty()
    }
}

impl Output {
    fn take(&mut self, line: &str, out: &mut Reporter) {
        self.tail.push(line);
        match self.reported.checked_sub(1) {
            Some(left) => self.reported = left,
            None => out.line(line),
        }
    }
}

fn lines_since(work: &Work, first_event: u64) -> io::Result<usize> {
    let mut cursor = Cursor::default();
    let mut lines = 0;
    loop {
        let events = cursor.read(&work.job.events(), first_event, CHUNK as usize)?;
        if events.is_empty() {
            return Ok(lines);
        }
        for numbered in events {
            if let JobEvent::Output { text } = numbered.event {
                lines += text.matches('\n').count();
            }
        }
    }
}
