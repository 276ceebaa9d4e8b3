//! A job's directory: all that the daemon and a runner know of each other.

pub mod events;

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
};

use nixfleet_core::{command::request::Request, model::names::CommandId};
use nixfleet_support::files::create_private_dir;
use serde::{Deserialize, Serialize};

use crate::{
    clock::Uptime,
    process::Session,
    state::{self, StateDir, is_disk_full, read_json, write_json},
};

/// Set aside when a job is made, so that it can still record its end on a full disk.
const RESERVE_BYTES: usize = 256 << 10;
/// A finished job keeps files up to this size, for a person on the host to read.
const KEPT_FILE_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Order {
    pub request: Request,
    pub received: Uptime,
}

/// An empty file whose presence is the message.
#[derive(Debug, Clone, Copy)]
pub enum Mark {
    /// The dashboard has stored the `ready` event.
    Proceed,
    /// The dashboard has accepted an agent that started after the activation.
    Confirmed,
    /// The dashboard was heard from since the runner last removed this.
    Contact,
    Kill,
    ForceKill,
    /// The dashboard wants to hear no more.
    Closed,
    /// Closed and finished: it is kept only so that its id is not run again.
    Retired,
}

#[derive(Debug, Clone)]
pub struct JobDir(PathBuf);

impl JobDir {
    pub fn at(path: &Path) -> Self {
        Self(path.to_owned())
    }

    pub fn of(state: &StateDir, id: &CommandId) -> Self {
        Self(state.jobs().join(id.as_str()))
    }

    /// The job appears whole or not at all, and is on disk when this returns.
    pub fn create(state: &StateDir, id: &CommandId, request: Request) -> io::Result<Self> {
        let (draft, job) = (Self(state.jobs().join(".draft")), Self::of(state, id));
        let made = state::remove(&draft.0).and_then(|()| {
            create_private_dir(&draft.0)?;
            fs::write(draft.file("reserve"), vec![0xff; RESERVE_BYTES])?;
            File::create(draft.events())?;
            File::create(draft.file("lock"))?;
            write_json(&draft.file("job.json"), &Order { request, received: Uptime::now() })?;
            fs::rename(&draft.0, &job.0)?;
            File::open(state.jobs())?.sync_all()
        });
        if made.is_err() {
            let _ = state::remove(&draft.0);
        }
        made.map(|()| job)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn order(&self) -> io::Result<Order> {
        read_json(&self.file("job.json"))
    }

    pub fn events(&self) -> PathBuf {
        self.file("events.jsonl")
    }

    pub fn config(&self) -> PathBuf {
        self.file("config.toml")
    }

    /// What the runner printed, which is nothing unless it crashed.
    pub fn runner_log(&self) -> PathBuf {
        self.file("runner.log")
    }

    /// Present from the moment that an activation may have begun.
    pub fn switch_file(&self) -> PathBuf {
        self.file("switch.json")
    }

    pub fn roots(&self) -> PathBuf {
        self.file("roots")
    }

    pub fn runner(&self) -> Option<Session> {
        read_json(&self.file("runner.json")).ok()
    }

    pub fn record_runner(&self, session: &Session) -> io::Result<()> {
        self.save(&self.file("runner.json"), session)
    }

    /// The sole right to append events, or `None` while another process has it.
    ///
    /// A runner holds it for life and the kernel releases it at death, so it is also the test of
    /// whether the runner lives. No launcher, leftover child or reused process id can fake that.
    pub fn try_lock(&self) -> io::Result<Option<File>> {
        let file = File::options().append(true).create(true).open(self.file("lock"))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub fn has(&self, mark: Mark) -> bool {
        self.marker(mark).exists()
    }

    pub fn set(&self, mark: Mark) -> io::Result<()> {
        self.insist(|| File::create(self.marker(mark)).map(drop))
    }

    /// Removes the mark, and says whether it was there.
    pub fn take(&self, mark: Mark) -> bool {
        fs::remove_file(self.marker(mark)).is_ok()
    }

    pub fn is_to_be_killed(&self) -> bool {
        self.has(Mark::Kill) || self.has(Mark::ForceKill)
    }

    /// Writes a small file that the job cannot do without.
    pub fn save(&self, path: &Path, value: &impl Serialize) -> io::Result<()> {
        self.insist(|| write_json(path, value))
    }

    /// If the disk is full, gives up the reserve and tries once more.
    pub fn insist(&self, mut write: impl FnMut() -> io::Result<()>) -> io::Result<()> {
        match write() {
            Err(error) if is_disk_full(&error) && fs::remove_file(self.file("reserve")).is_ok() => {
                write()
            }
            outcome => outcome,
        }
    }

    /// Frees what a closed and finished job no longer needs.
    pub fn retire(&self) -> io::Result<()> {
        self.set(Mark::Retired)?;
        let may_hold_secrets = ["config.toml", "environment"];
        for path in state::entries(&self.0) {
            let name = state::file_name(&path);
            let is_large = path.metadata().is_ok_and(|it| it.len() > KEPT_FILE_BYTES);
            if is_large || path.is_dir() || name == "reserve" || may_hold_secrets.contains(&name) {
                state::remove(&path)?;
            }
        }
        Ok(())
    }

    fn marker(&self, mark: Mark) -> PathBuf {
        self.file(match mark {
            Mark::Proceed => "proceed",
            Mark::Confirmed => "confirmed",
            Mark::Contact => "contact",
            Mark::Kill => "kill",
            Mark::ForceKill => "force-kill",
            Mark::Closed => "closed",
            Mark::Retired => "retired",
        })
    }
}
