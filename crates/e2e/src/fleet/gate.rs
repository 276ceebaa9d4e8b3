//! Gates let a test decide when a job goes on.

use std::{fs::File, path::PathBuf};

use crate::{
    os::files::{append_to, read_lossy},
    wait::wait_until,
};

/// A step of a job that is counted, and that can be held.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Any `git` call that names `fetch` or `clone`.
    Fetch,
    /// Any `nix` call that names an attribute of a flake, whether or not Nix has it cached.
    Evaluate,
    /// Inside the system's builder, after its first line of output.
    Build,
    /// Inside `bin/activate`, before anything has changed.
    Activate,
    /// As the system that ran before is given its root, which is the last act of keeping a switch.
    Keep,
    /// Wherever a test's own script runs [`Host::step`](crate::Host::step).
    Test,
}

impl Stage {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Fetch => "fetch",
            Self::Evaluate => "evaluate",
            Self::Build => "build",
            Self::Activate => "activate",
            Self::Keep => "keep",
            Self::Test => "test",
        }
    }
}

/// A job waits here, using no CPU, until the gate is opened or dropped.
#[must_use = "a gate opens when it is dropped"]
pub struct Gate {
    lock: File,
    log: PathBuf,
    arrivals_before: usize,
}

impl Gate {
    pub(crate) fn close(log: PathBuf) -> Self {
        let lock = append_to(&log.with_extension("gate"));
        lock.lock().expect("the file system has locks");
        Self { arrivals_before: read_lossy(&log).lines().count(), lock, log }
    }

    pub fn is_reached(&self) -> bool {
        read_lossy(&self.log).lines().count() > self.arrivals_before
    }

    /// Waits until a job has arrived.
    #[track_caller]
    pub fn reached(&self) {
        wait_until(&format!("a job to reach {}", self.log.display()), || self.is_reached());
    }

    pub fn open(self) {}
}

impl Drop for Gate {
    fn drop(&mut self) {
        let _ = self.lock.unlock();
    }
}
