//! Runs one activation, and keeps its output and its exit code on disk.
//!
//! An activation must not die with its runner, nor lose its pipe: half a switch is worse than
//! either system. Nor can it write to a file directly, since `echo >/dev/stderr` would truncate that.

use std::{
    collections::VecDeque,
    ffi::OsString,
    fs::File,
    io::{self, BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
    process::{Child, Command, ExitCode, Stdio},
};

use nixfleet_core::{diagnosis::halt::Halt, switch::Purpose, text::LineSplitter};
use nixfleet_protocol::limits::LINE_BYTES;
use nixfleet_support::files::create_private_dir;

use super::JobDir;
use crate::{
    identity,
    os::{
        files::{self, read_json},
        pipe::{Piped, Stream},
        process::{Session, exit_code},
    },
};

const GO: &[u8] = b"go";
/// What a shell exits with when it cannot start a program.
pub const CANNOT_START: i32 = 127;
/// An activation that prints for ever must not fill the disk. Past this, only its end is kept.
const LOG_BYTES: usize = 32 << 20;
const LAST_BYTES: usize = 256 << 10;

/// The files of one activation, in a directory of its job.
#[derive(Clone)]
pub struct KeptRun(PathBuf);

impl KeptRun {
    pub fn new(job: &JobDir, purpose: Purpose) -> Self {
        Self(job.file(match purpose {
            Purpose::Trial => "activation",
            Purpose::BootLoader => "boot-loader",
            Purpose::WayBack => "rollback",
            Purpose::WayBackAgain => "rollback-again",
            Purpose::BootPrevious => "last-resort",
        }))
    }

    pub fn any_is_running(job: &JobDir) -> bool {
        Self::all_of(job).any(|kept| kept.is_running())
    }

    /// Every activation that `job` has begun.
    pub fn all_of(job: &JobDir) -> impl Iterator<Item = Self> {
        files::entries(job.path()).into_iter().map(Self).filter(|kept| kept.session().is_some())
    }

    /// The keeper holds still until its session is on record, so nothing ever runs unrecorded.
    pub fn start(&self, job: &JobDir, activation: &Command) -> io::Result<Child> {
        create_private_dir(&self.0)?;
        File::create(self.log())?;
        let mut command = Command::new(identity::executable());
        command.arg("keep-activation").arg(&self.0).arg("--");
        command.arg(activation.get_program()).args(activation.get_args());
        command.envs(activation.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let mut keeper = command.stdin(Stdio::piped()).spawn()?;
        let go = keeper.stdin.take();
        job.save(&self.0.join("session.json"), &Session::led_by(keeper.id()))?;
        go.map_or(Ok(()), |mut go| go.write_all(GO))?;
        Ok(keeper)
    }

    pub fn session(&self) -> Option<Session> {
        read_json(&self.0.join("session.json")).ok()
    }

    pub fn log(&self) -> PathBuf {
        self.0.join("log")
    }

    /// It is recorded after the last of the output.
    pub fn exit_code(&self) -> Option<i32> {
        read_json(&self.0.join("exit.json")).ok()
    }

    pub fn is_running(&self) -> bool {
        self.session().is_some_and(|it| it.leader_lives()) && self.exit_code().is_none()
    }

    /// The number of the job's first event after it was started.
    pub fn first_event_file(&self) -> PathBuf {
        self.0.with_extension("json")
    }

    /// The files that home-manager was about to move out of its way.
    pub fn backups_file(&self) -> PathBuf {
        self.0.with_file_name(format!("{}-backups.json", files::name(&self.0)))
    }

    pub fn each_line(&self, mut read: impl FnMut(&str)) {
        let Ok(mut log) = File::open(self.log()).map(BufReader::new) else { return };
        let mut lines = LineSplitter::new(LINE_BYTES);
        while let Some(bytes) = log.fill_buf().ok().filter(|bytes| !bytes.is_empty()) {
            let taken = bytes.len();
            lines.push(bytes, &mut read);
            log.consume(taken);
        }
        lines.finish(read);
    }

    pub fn forget(&self) -> Result<(), Halt> {
        files::remove(&self.0).map_err(|error| Halt::io("remove", &self.0, &error))
    }
}

/// On a full disk the output is lost, and the activation still finishes.
struct CappedLog<W> {
    file: W,
    room: usize,
    /// The end of what found no room.
    last: VecDeque<u8>,
}

impl<W: Write> CappedLog<W> {
    fn push(&mut self, bytes: &[u8]) {
        let (fits, rest) = bytes.split_at(bytes.len().min(self.room));
        self.room -= fits.len();
        let _ = self.file.write_all(fits);
        if self.last.is_empty() && !rest.is_empty() {
            let _ = writeln!(self.file, "\n[the log is full: of the rest, only the end is kept]");
        }
        self.last.extend(rest);
        self.last.drain(..self.last.len().saturating_sub(LAST_BYTES));
    }

    fn finish(mut self) {
        let _ = io::copy(&mut self.last, &mut self.file);
    }
}

pub fn run(directory: &Path, command: &[OsString]) -> ExitCode {
    Session::start();
    match keep(directory, command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("cannot keep the activation in {}: {error}", directory.display());
            ExitCode::FAILURE
        }
    }
}

fn keep(directory: &Path, command: &[OsString]) -> io::Result<()> {
    let mut word = Vec::new();
    io::stdin().read_to_end(&mut word)?;
    let (GO, [program, arguments @ ..], Some(job)) = (&word[..], command, directory.parent())
    else {
        return Ok(());
    };
    let mut log = File::options().append(true).open(KeptRun(directory.to_owned()).log())?;
    let record = |code: i32| JobDir::at(job).save(&directory.join("exit.json"), &code);

    let mut activation = Command::new(program);
    activation.args(arguments);
    let mut piped = match Piped::spawn(activation, None, Stream::Log) {
        Ok(piped) => piped,
        Err(error) => {
            writeln!(log, "cannot start {}: {error}", program.display())?;
            return record(CANNOT_START);
        }
    };
    let mut log = CappedLog { file: log, room: LOG_BYTES, last: VecDeque::new() };
    let status = loop {
        if let Some(status) = piped.pump(|_, bytes| log.push(bytes))? {
            break status;
        }
    };
    log.finish();
    record(exit_code(status))?;
    // A daemon that the activation started would die of SIGPIPE at its first word.
    piped.drain();
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_log_keeps_its_beginning_and_its_end() {
        let mut file = Vec::new();
        let mut log = CappedLog { file: &mut file, room: 8, last: VecDeque::new() };
        log.push(b"first\n");
        (0..LAST_BYTES).for_each(|_| log.push(b"again\n"));
        log.push(b"last\n");
        log.finish();

        let text = String::from_utf8(file).unwrap();
        assert!(text.starts_with("first\nag\n[the log is full") && text.ends_with("again\nlast\n"));
        assert!(text.len() < LAST_BYTES + 100);
    }
}
