//! Runs one activation, and keeps its output and its exit code on disk.
//!
//! An activation must not die with its runner, nor lose its pipe: half a switch is worse than
//! either system. Nor can it write to a file directly, since `echo >/dev/stderr` would truncate that.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::{self, Read, Write},
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    process::{Child, Command, ExitCode, ExitStatus, Stdio},
};

use nixfleet_support::files::create_private_dir;

use crate::{
    identity,
    job::JobDir,
    pipe::{Piped, Stream},
    process::Session,
    state::{self, read_json},
};

const GO: &[u8] = b"go";
/// What a shell exits with when it cannot start a program.
pub const CANNOT_START: i32 = 127;

/// The files of one activation, in a directory of its job.
pub struct Kept(PathBuf);

impl Kept {
    pub fn new(job: &JobDir, name: &str) -> Self {
        Self(job.file(name))
    }

    /// Every activation that `job` has begun.
    pub fn all_of(job: &JobDir) -> impl Iterator<Item = Self> {
        state::entries(job.path()).into_iter().map(Self).filter(|kept| kept.session().is_some())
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

    pub fn forget(&self) -> io::Result<()> {
        fs::remove_dir_all(&self.0)
    }
}

/// The code that a shell would report.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
}

pub fn run(directory: &Path, command: &[OsString]) -> ExitCode {
    Session::start();
    match keep(directory, command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            log!("cannot keep the activation in {}: {error}", directory.display());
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
    let mut log = File::options().append(true).open(Kept(directory.to_owned()).log())?;
    let record = |code: i32| JobDir::at(job).save(&directory.join("exit.json"), &code);

    let mut activation = Command::new(program);
    activation.args(arguments);
    let mut piped = match Piped::spawn(activation, Stream::Log) {
        Ok(piped) => piped,
        Err(error) => {
            writeln!(log, "cannot start {}: {error}", program.display())?;
            return record(CANNOT_START);
        }
    };
    let status = loop {
        // On a full disk the output is lost, and the activation still finishes.
        if let Some(status) = piped.pump(|_, bytes| drop(log.write_all(bytes)))? {
            break status;
        }
    };
    record(exit_code(status))?;
    // A daemon that the activation started would die of SIGPIPE at its first word.
    piped.drain();
    Ok(())
}
