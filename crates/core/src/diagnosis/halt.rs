//! Why a job stops short.

use std::{io, path::Path};

use super::failure::{Cause, Failure};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Halt {
    Killed,
    Failed { exit_code: i32, failure: Failure },
}

impl Halt {
    pub fn new(cause: Cause, message: impl Into<String>, hint: impl Into<String>) -> Self {
        let failure =
            Failure { cause, message: message.into(), hint: Some(hint.into()), lines: Vec::new() };
        Self::Failed { exit_code: 1, failure }
    }

    pub fn io(verb: &str, path: &Path, error: &io::Error) -> Self {
        let message = format!("cannot {verb} {}: {error}", path.display());
        if is_disk_full(error) {
            Self::new(Cause::DiskFull, message, "Free some space on the host, then ask again.")
        } else {
            Self::new(Cause::Unknown, message, "Check that path's owner and mode on the host.")
        }
    }

    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Killed => None,
            Self::Failed { failure, .. } => Some(failure),
        }
    }

    pub fn is_for_want_of_room(&self) -> bool {
        self.failure().is_some_and(|failure| failure.cause == Cause::DiskFull)
    }

    /// For use in a sentence.
    pub fn why(&self) -> &str {
        self.failure().map_or("it was killed", |failure| &failure.message)
    }
}

pub fn is_disk_full(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}
