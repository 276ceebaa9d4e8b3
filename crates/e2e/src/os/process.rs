//! Running programs, and signalling the ones that a test started.

use std::{
    fs,
    io::{Read, Seek},
    os::unix::process::CommandExt as _,
    path::PathBuf,
    process::{Child, Command, ExitStatus},
    sync::{Mutex, MutexGuard, PoisonError},
};

pub use rustix::process::Signal;

use crate::{
    os::files::{append_to, read_lossy},
    wait::{PATIENCE, poll, wait_for, wait_until},
};

/// Locks a mutex even while a failed test unwinds.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pid(pub u32);

impl Pid {
    /// Returns whether there was such a process.
    pub fn signal(self, signal: Signal) -> bool {
        let pid = i32::try_from(self.0).ok().and_then(rustix::process::Pid::from_raw);
        pid.is_some_and(|pid| rustix::process::kill_process(pid, signal).is_ok())
    }

    /// A zombie is not.
    pub fn is_alive(self) -> bool {
        self.stat().first().is_some_and(|state| state != "Z")
    }

    pub fn parent(self) -> Option<Self> {
        self.stat().get(1)?.parse().ok().map(Self)
    }

    pub fn arguments(self) -> Vec<String> {
        self.strings("cmdline")
    }

    pub fn environment(self) -> Vec<String> {
        self.strings("environ")
    }

    pub fn executable(self) -> Option<PathBuf> {
        fs::read_link(self.file("exe")).ok()
    }

    pub(crate) fn all() -> impl Iterator<Item = Self> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|it| it.file_name().to_str()?.parse().ok()).map(Self)
    }

    /// The fields after the program's name, which may itself hold spaces.
    pub(super) fn stat(self) -> Vec<String> {
        let stat = read_lossy(&self.file("stat"));
        let fields = stat.rsplit_once(')').map_or("", |(_, fields)| fields);
        fields.split_whitespace().map(str::to_owned).collect()
    }

    fn strings(self, name: &str) -> Vec<String> {
        read_lossy(&self.file(name)).split_terminator('\0').map(str::to_owned).collect()
    }

    pub(super) fn file(self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.0).into()
    }
}

/// A program that runs in the background, and is killed when this is dropped.
pub struct Process {
    child: Child,
    log: PathBuf,
    log_start: usize,
}

impl Process {
    pub(crate) fn start(command: &mut Command, log: PathBuf) -> Self {
        let log_start = fs::read(&log).map_or(0, |it| it.len());
        let child = command
            .stdout(append_to(&log))
            .stderr(append_to(&log))
            .process_group(0)
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start {:?}: {error}", command.get_program()));
        Self { child, log, log_start }
    }

    pub fn pid(&self) -> Pid {
        Pid(self.child.id())
    }

    /// What it has printed so far, on either stream.
    pub fn log(&self) -> String {
        let bytes = fs::read(&self.log).unwrap_or_default();
        String::from_utf8_lossy(bytes.get(self.log_start..).unwrap_or_default()).into_owned()
    }

    #[track_caller]
    pub fn prints(&self, text: &str) {
        wait_until(&format!("{text:?} in {}", self.log.display()), || self.log().contains(text));
    }

    /// `None` while it runs.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().expect("it is our child")
    }

    #[track_caller]
    pub fn exits(&mut self) -> ExitStatus {
        wait_for(&format!("the writer of {} to exit", self.log.display()), || self.status())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// How a program ended.
#[derive(Debug)]
pub struct Outcome {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "wrong exit code after:\n{}", self.text());
        self
    }

    /// Both streams.
    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }
}

pub trait CommandExt {
    /// Runs it to its end.
    fn outcome(&mut self) -> Outcome;

    /// Runs it, expects exit code 0, and returns its trimmed standard output.
    #[track_caller]
    fn succeeds(&mut self) -> String {
        self.outcome().exits(0).stdout.trim().to_owned()
    }
}

impl CommandExt for Command {
    #[track_caller]
    fn outcome(&mut self) -> Outcome {
        // Files, unlike pipes, neither fill up nor wait for a grandchild that keeps them open.
        let files = [(); 2].map(|()| tempfile::tempfile().expect("room on disk"));
        let [stdout, stderr] = files.each_ref().map(|it| it.try_clone().expect("a descriptor"));
        let mut child = self
            .stdout(stdout)
            .stderr(stderr)
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start {:?}: {error}", self.get_program()));
        let status = poll(PATIENCE, || child.try_wait().expect("it is our child"));
        let _ = child.kill();
        let _ = child.wait();
        let [stdout, stderr] = files.map(|mut file| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).expect("it is our file");
            String::from_utf8_lossy(&bytes).into_owned()
        });
        let Some(status) = status else { panic!("{self:?} did not end:\n{stdout}{stderr}") };
        Outcome { code: status.code(), stdout, stderr }
    }
}
