//! All that a runner says goes through here: redacted, gathered into events and appended.
//!
//! Reporting never fails and never blocks, because the guard must act even on a full disk.

use std::{
    collections::VecDeque,
    mem, thread,
    time::{Duration, Instant},
};

use nixfleet_core::{
    command::job::{JobEvent, JobResult, Phase, Progress},
    diagnosis::failure::Failure,
    text,
    text::{LineSplitter, Redactor},
};
use nixfleet_protocol::limits::{HEARTBEAT_EVERY, LINE_BYTES, OUTPUT_EVENT_BYTES};

use super::{JobDir, events::Journal};
use crate::{config::Config, os::vitals::free_bytes};

/// Output is gathered for this long, so that a chatty program does not make an event per line.
const GATHER: Duration = Duration::from_millis(20);
const PROGRESS_EVERY: Duration = Duration::from_millis(250);
/// A program that prints for ever must not fill the host's disk.
const MOST_BYTES: u64 = 1 << 30;
/// After a full disk, output is kept again once there is this much room.
const ROOM_BYTES: u64 = 1 << 20;
const PULSE_EVERY: Duration = Duration::from_secs(1);
const NOTICE_CHARS: usize = 1000;

pub struct Reporter {
    job: JobDir,
    journal: Journal,
    redactor: Redactor,
    grace: Duration,
    phase: Phase,
    detail: String,
    quiet: Duration,
    activations: usize,
    text: String,
    progress: Option<Progress>,
    /// Events that the disk has had no room for yet.
    backlog: VecDeque<JobEvent>,
    lost_lines: usize,
    wrote_text: Instant,
    wrote_progress: Instant,
    wrote_heartbeat: Instant,
    pulsed: Instant,
}

impl Reporter {
    pub fn new(job: JobDir, journal: Journal, activations: usize, config: &Config) -> Self {
        let now = Instant::now();
        Self {
            job,
            journal,
            redactor: config.redactor(),
            grace: config.watchdog.grace.0,
            phase: Phase::Checking,
            detail: String::new(),
            quiet: Duration::ZERO,
            activations,
            text: String::new(),
            progress: None,
            backlog: VecDeque::new(),
            lost_lines: 0,
            wrote_text: now,
            wrote_progress: now.checked_sub(PROGRESS_EVERY).unwrap_or(now),
            wrote_heartbeat: now,
            pulsed: now,
        }
    }

    /// One line from a [`LineSplitter`].
    pub fn line(&mut self, line: &str) {
        let line = self.redactor.apply(line);
        if self.text.len() + line.len() >= OUTPUT_EVENT_BYTES {
            self.write_text();
        }
        self.text.push_str(&line);
        self.text.push('\n');
    }

    /// Any text, as output.
    pub fn say(&mut self, text: &str) {
        let mut lines = LineSplitter::new(LINE_BYTES);
        lines.push(text.as_bytes(), |line| self.line(line));
        lines.finish(|line| self.line(line));
    }

    /// Lines that a full disk took before they came here.
    pub fn count_as_lost(&mut self, lines: usize) {
        self.lost_lines += lines;
    }

    pub fn notice(&mut self, message: &str) {
        self.emit(JobEvent::Notice { message: self.sentence(message) });
    }

    pub fn phase(&mut self, phase: Phase, detail: &str) {
        (self.phase, self.detail) = (phase, self.sentence(detail));
        self.emit(JobEvent::Phase { phase, detail: self.detail.clone() });
    }

    pub fn progress(&mut self, progress: Progress) {
        let description = self.sentence(&progress.description);
        self.progress = Some(Progress { description, ..progress });
    }

    /// Says that the job's `nth` activation has ended, unless an earlier runner has said so.
    pub fn activated(&mut self, nth: usize) {
        if self.activations < nth {
            self.activations = nth;
            self.emit(JobEvent::Activated);
        }
    }

    pub fn emit(&mut self, event: JobEvent) {
        self.flush();
        self.backlog.push_back(event);
        self.write_backlog();
    }

    /// Writes all that is pending, and gives the number of the next event.
    pub fn flush(&mut self) -> u64 {
        self.write_text();
        self.write_progress();
        self.journal.next_seq()
    }

    /// Call this often. `quiet` is how long the step at hand has shown no sign of life.
    pub fn tick(&mut self, quiet: Duration) {
        self.quiet = quiet;
        if self.pulsed.elapsed() >= PULSE_EVERY {
            self.pulsed = Instant::now();
            self.job.pulse();
        }
        if self.wrote_text.elapsed() >= GATHER {
            self.write_text();
        }
        if self.wrote_progress.elapsed() >= PROGRESS_EVERY {
            self.write_progress();
        }
        if self.wrote_heartbeat.elapsed() >= HEARTBEAT_EVERY.min(self.grace / 3) {
            self.wrote_heartbeat = Instant::now();
            let (phase, detail) = (self.phase, self.detail.clone());
            self.write_if_room(&JobEvent::Heartbeat {
                phase,
                detail,
                quiet_seconds: quiet.as_secs(),
            });
        }
    }

    pub fn is_stalled(&self) -> bool {
        self.quiet >= self.grace
    }

    /// A result is worth waiting for room.
    pub fn finish(mut self, result: JobResult) {
        self.flush();
        self.own_up_to_losses();
        self.emit(JobEvent::Result { result: Box::new(result) });
        while !self.write_backlog() && self.job.path().exists() {
            self.job.pulse();
            thread::sleep(PROGRESS_EVERY);
        }
    }

    /// Fit for one line of a log.
    pub fn sentence(&self, text: &str) -> String {
        text::one_line(&self.redactor.apply(text), NOTICE_CHARS)
    }

    pub fn redacted(&self, result: JobResult) -> JobResult {
        let failure = result.failure.map(|failure| {
            let lines = failure.lines.iter().map(|line| self.redactor.apply(line).into_owned());
            Failure { message: self.sentence(&failure.message), lines: lines.collect(), ..failure }
        });
        JobResult { failure, ..result }
    }

    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    fn write_text(&mut self) {
        self.write_backlog();
        if self.text.is_empty() {
            return;
        }
        self.wrote_text = Instant::now();
        let text = mem::take(&mut self.text);
        let lines = text.matches('\n').count();
        let has_room = self.journal.bytes() < MOST_BYTES
            && (self.lost_lines == 0 || free_bytes(self.job.path()) >= Some(ROOM_BYTES));
        if has_room {
            self.own_up_to_losses();
        }
        if !(has_room && self.write_if_room(&JobEvent::Output { text })) {
            self.lost_lines += lines;
        }
    }

    fn write_progress(&mut self) {
        if let Some(progress) = self.progress.take() {
            self.wrote_progress = Instant::now();
            self.write_if_room(&JobEvent::Progress { progress });
        }
    }

    fn own_up_to_losses(&mut self) {
        let lost = mem::take(&mut self.lost_lines);
        if lost > 0 {
            let why = if self.journal.bytes() < MOST_BYTES {
                "the host's disk was full"
            } else {
                "a job keeps at most 1 GiB"
            };
            let message = format!("{lost} lines of output were not kept: {why}");
            self.backlog.push_back(JobEvent::Notice { message });
        }
    }

    /// For events that a job can do without. They never use up the reserve.
    fn write_if_room(&mut self, event: &JobEvent) -> bool {
        self.write_backlog() && self.journal.append(event).is_ok()
    }

    fn write_backlog(&mut self) -> bool {
        while let Some(event) = self.backlog.front() {
            if self.job.with_reserve(|| self.journal.append(event)).is_err() {
                return false;
            }
            self.backlog.pop_front();
        }
        true
    }
}
