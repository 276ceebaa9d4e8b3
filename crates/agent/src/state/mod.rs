//! The state directory. Earlier and later agents read it too, so its files only ever gain fields.

#[cfg(test)]
pub mod fixture;

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use nixfleet_core::{
    host::report::{Evaluation, TestRun},
    model::{
        names::{CommitId, StateId},
        store_path::StorePath,
    },
};
use nixfleet_support::{
    files::write_atomic,
    secret::{Secret, random},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

const REMEMBERED_SYSTEMS: usize = 50;

#[derive(Debug, Clone)]
pub struct StateDir(PathBuf);

/// Who this host is to the dashboard. It is written once, before the first connection.
#[derive(Serialize, Deserialize)]
pub struct Enrolment {
    pub state_id: StateId,
    credential: String,
}

/// What jobs have learned, for the status and for later jobs. Only a runner writes it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    /// Why the last fetch failed.
    pub git_error: Option<String>,
    pub evaluated: Option<Evaluated>,
    pub tests: Option<TestRun>,
    /// What ran before the last activation that was kept.
    pub previous: Option<StorePath>,
    /// The last system whose activation failed, until one succeeds.
    pub failed_activation: Option<StorePath>,
    /// The system that was last installed without being activated.
    pub staged: Option<StorePath>,
    /// Where each system came from, newest first.
    pub origins: Vec<Origin>,
    /// The `profile` platform has no link to its running system. Absent until the first switch.
    pub activated: Option<Activated>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Evaluated {
    /// The flake reference and attribute, which hold the commit and every setting that matters.
    pub installable: String,
    /// The derivation and its output, as `nix-store --realise` takes them.
    pub derivation: Option<String>,
    pub evaluation: Evaluation,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Origin {
    pub system: StorePath,
    pub commit: CommitId,
    /// The committer's date, in seconds since 1970.
    pub committed_at: i64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Activated {
    pub system: Option<StorePath>,
}

impl StateDir {
    pub fn new(path: &Path) -> Self {
        Self(path.to_owned())
    }

    pub fn repo(&self) -> PathBuf {
        self.0.join("repo")
    }

    pub fn jobs(&self) -> PathBuf {
        self.0.join("jobs")
    }

    /// Garbage collector roots that outlast a job.
    pub fn roots(&self) -> PathBuf {
        self.0.join("roots")
    }

    pub fn facts_file(&self) -> PathBuf {
        self.0.join("facts.json")
    }

    /// Facts can all be learned again, so a file that is missing or damaged counts as empty.
    pub fn facts(&self) -> Facts {
        read_json(&self.facts_file()).unwrap_or_default()
    }

    pub fn enrolment_file(&self) -> PathBuf {
        self.0.join("enrolment.json")
    }

    pub fn enrol(&self) -> io::Result<Enrolment> {
        let path = self.enrolment_file();
        if path.try_exists()? {
            return read_json(&path);
        }
        let credential = Secret::generate("nfc_").expose().to_owned();
        let enrolment = Enrolment { state_id: random().into(), credential };
        write_json(&path, &enrolment)?;
        Ok(enrolment)
    }
}

impl Enrolment {
    pub fn credential(&self) -> Secret {
        Secret::new(self.credential.clone())
    }
}

impl Facts {
    pub fn origin_of(&self, system: &StorePath) -> Option<&Origin> {
        self.origins.iter().find(|origin| origin.system == *system)
    }

    pub fn remember(&mut self, origin: Origin) {
        self.origins.retain(|known| known.system != origin.system);
        self.origins.insert(0, origin);
        self.origins.truncate(REMEMBERED_SYSTEMS);
    }
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> io::Result<T> {
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}

pub fn write_json(path: &Path, value: &impl Serialize) -> io::Result<()> {
    write_atomic(path, &serde_json::to_vec(value)?)
}

pub fn is_disk_full(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

/// Removes whatever is at `path`, if anything.
pub fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

/// The entries of a directory in name order; none if it cannot be read.
pub fn entries(directory: &Path) -> Vec<PathBuf> {
    let listed = fs::read_dir(directory).into_iter().flatten().flatten();
    let mut paths: Vec<_> = listed.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The last part of a path, or nothing if that is not text.
pub fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
