//! Following an activation, whether this runner started it or an earlier one did.

use std::{
    fs::File,
    io::{self, Read},
    process::{Child, Command},
    thread,
    time::{Duration, Instant},
};

use nixfleet_core::{
    command::job::{JobEvent, Phase},
    switch::guard::Guard,
    text::{LineSplitter, plain},
};
use nixfleet_protocol::limits::LINE_BYTES;

use super::{
    Halt, POLL, Runner,
    exec::{Ran, Tail},
    reporter::Reporter,
    watchdog::Watch,
};
use crate::{
    host,
    job::{Mark, events::Cursor},
    keeper::Kept,
    parse::nixos::{Outcome, Transcript},
    process::{self, KILL_GRACE, Session},
    state::read_json,
};

const CHUNK: u64 = 256 << 10;
/// Asking whether another runner's keeper lives takes a subprocess on macOS.
const LOOK_FOR_KEEPER: Duration = Duration::from_millis(250);
const LOCK_PAUSE: Duration = Duration::from_secs(1);

/// What may end an activation before its time.
#[derive(Debug, Clone, Copy)]
pub enum Urgency {
    /// A forced kill, or the guard if there is one.
    Trial(Option<Guard>),
    /// Only a forced kill that finds it stalled. The dashboard repeats a kill on every new link, and
    /// it is often the way back that brings the link up.
    MustFinish,
    /// The same, or the guard, which still has a reboot to try.
    WayBack(Guard),
}

pub struct Ended {
    pub ran: Ran,
    /// `None` if it was cut off by a kill, a crash or a power cut.
    pub outcome: Option<Outcome>,
    /// The guard ended it, because it hung with the host out of reach.
    pub abandoned: bool,
    pub transcript: Transcript,
    /// The output up to the end of NixOS's activation script, if that failed.
    pub failed_script: Option<String>,
}

/// Reads an activation's log as it grows.
struct Follower {
    log: File,
    lines: LineSplitter,
    heard: Heard,
}

#[derive(Default)]
struct Heard {
    /// Lines that an earlier runner has already reported.
    reported: usize,
    transcript: Transcript,
    tail: Tail,
    failed_script: Option<String>,
}

impl Follower {
    /// Says whether there was anything new.
    fn read(&mut self, out: &mut Reporter) -> bool {
        let mut bytes = Vec::new();
        let _ = (&self.log).take(CHUNK).read_to_end(&mut bytes);
        self.lines.push(&bytes, |line| self.heard.take(line, out));
        !bytes.is_empty()
    }

    fn finish(mut self, out: &mut Reporter) -> Heard {
        while self.read(out) {}
        self.lines.finish(|line| self.heard.take(line, out));
        self.heard
    }
}

impl Heard {
    fn take(&mut self, line: &str, out: &mut Reporter) {
        self.transcript.read(&plain(line));
        if self.transcript.script_failed && self.failed_script.is_none() {
            self.failed_script = Some(self.tail.text().to_owned());
        }
        self.tail.push(line);
        match self.reported.checked_sub(1) {
            Some(left) => self.reported = left,
            None => out.line(line),
        }
    }
}

impl Runner {
    /// Runs the activation called `name`, unless it has been started before: then it is only
    /// followed to its end. That is what keeps any activation from running twice.
    pub(super) fn activate(
        &mut self,
        name: &str,
        command: &Command,
        urgency: Urgency,
    ) -> Result<Ended, Halt> {
        let kept = Kept::new(&self.job, name);
        let failed = |error| Halt::io("start the activation in", &kept.log(), &error);
        let first_event = self.job.file(&format!("{name}.json"));
        let (keeper, reported) = if kept.session().is_some() {
            (None, self.lines_since(read_json(&first_event).unwrap_or(0)).map_err(failed)?)
        } else {
            self.job.save(&first_event, &self.out.flush()).map_err(failed)?;
            (Some(kept.start(&self.job, command).map_err(failed)?), 0)
        };
        let mut follower = Follower {
            log: File::open(kept.log()).map_err(failed)?,
            lines: LineSplitter::new(LINE_BYTES),
            heard: Heard { reported, ..Heard::default() },
        };
        let sessions = Vec::from_iter(kept.session());
        let abandoned = self.follow(&kept, keeper, &sessions, &mut follower, urgency);
        let exit = kept.exit_code();
        if exit.is_none() {
            // Nothing of it may still be at work when the next step begins.
            process::terminate(&sessions, KILL_GRACE);
        }
        let Heard { transcript, tail, failed_script, .. } = follower.finish(&mut self.out);

        let outcome = exit.map(|code| match code {
            _ if self.host.driver.is_nixos() => transcript.outcome(Some(code)),
            0 => Outcome::Done,
            _ => Outcome::Failed,
        });
        let ran = Ran { exit, exit_code: exit.unwrap_or(1), tail, stdout: String::new() };
        Ok(Ended { ran, outcome, abandoned, transcript, failed_script })
    }

    /// For going back and for the boot loader, which must not be left undone: it makes up for an
    /// attempt that a crash cut off. `None` means that someone else's switch got in first, and that
    /// the caller must look at the host afresh.
    pub(super) fn activate_for_sure(
        &mut self,
        name: &str,
        command: &Command,
        urgency: Urgency,
    ) -> Result<Option<Ended>, Halt> {
        let kept = Kept::new(&self.job, name);
        let forget = || kept.forget().map_err(|error| Halt::io("remove", &kept.log(), &error));
        let is_inherited = kept.session().is_some();
        let mut ended = self.activate(name, command, urgency)?;
        if is_inherited && ended.outcome.is_none() && !ended.abandoned {
            forget()?;
            ended = self.activate(name, command, urgency)?;
        }
        if ended.outcome != Some(Outcome::LockHeld) {
            return Ok(Some(ended));
        }
        forget()?;
        thread::sleep(LOCK_PAUSE);
        if self.is_killed() { Err(Halt::Killed) } else { Ok(None) }
    }

    /// A person's repair restores the network before it moves the system link, so the guard acts
    /// only once that is over.
    pub(super) fn await_other_switch(&mut self) -> Result<(), Halt> {
        if !self.host.driver.is_nixos() || self.is_activating() || !host::is_being_switched() {
            return Ok(());
        }
        self.out.phase(Phase::Waiting, "for another switch on the host to end");
        while host::is_being_switched() {
            if self.is_killed() {
                return Err(Halt::Killed);
            }
            self.pause();
        }
        Ok(())
    }

    pub(super) fn is_activating(&self) -> bool {
        Kept::all_of(&self.job).any(|kept| kept.is_running())
    }

    /// Returns when the activation has ended or must be ended, and says whether it was abandoned.
    fn follow(
        &mut self,
        kept: &Kept,
        mut keeper: Option<Child>,
        sessions: &[Session],
        follower: &mut Follower,
        urgency: Urgency,
    ) -> bool {
        let mut watch = Watch::new(self.config.watchdog.grace.0);
        let (mut last_contact, mut last_look) = (Instant::now(), Instant::now());
        while kept.exit_code().is_none() {
            let is_gone = match &mut keeper {
                Some(keeper) => !matches!(keeper.try_wait(), Ok(None)),
                None if last_look.elapsed() < LOOK_FOR_KEEPER => false,
                None => {
                    last_look = Instant::now();
                    !kept.is_running()
                }
            };
            let yields = matches!(urgency, Urgency::Trial(_)) || self.out.is_stalled();
            if is_gone || (self.is_killed() && yields) {
                break;
            }
            if follower.read(&mut self.out) {
                watch.saw_life();
            } else {
                thread::sleep(POLL / 2);
            }
            // After the first activation, a connected agent keeps setting the other mark.
            let sign = match urgency {
                Urgency::WayBack(_) => Mark::Confirmed,
                Urgency::Trial(_) | Urgency::MustFinish => Mark::Contact,
            };
            if self.job.take(sign) {
                last_contact = Instant::now();
            }
            let quiet = watch.quiet(sessions, false);
            self.out.tick(quiet);
            if let Urgency::Trial(Some(guard)) | Urgency::WayBack(guard) = urgency
                && guard.abandons(quiet, last_contact.elapsed())
            {
                self.out
                    .notice("the activation hangs and the dashboard is out of reach; ending it");
                return true;
            }
        }
        false
    }

    fn lines_since(&self, first_event: u64) -> io::Result<usize> {
        let mut cursor = Cursor::default();
        let mut lines = 0;
        loop {
            let events = cursor.read(&self.job.events(), first_event, CHUNK as usize)?;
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
}
