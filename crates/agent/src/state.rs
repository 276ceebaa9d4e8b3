//! The state directory. Earlier and later agents read it too, so its files only ever gain fields.

use std::{
    io,
    path::{Path, PathBuf},
};

use nixfleet_core::{
    host::{
        history::History,
        report::{Evaluation, TestRun},
    },
    model::names::{CommitId, StateId},
};
use nixfleet_support::secret::{Secret, random};
use serde::{Deserialize, Serialize};

use crate::os::files::{read_json, write_json};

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
    #[serde(flatten)]
    pub history: History,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Evaluated {
    /// The flake reference and attribute, which hold the commit and every setting that matters.
    pub installable: String,
    /// The derivation and its output, as `nix-store --realise` takes them.
    pub derivation: Option<String>,
    pub evaluation: Evaluation,
}

impl Evaluated {
    /// It stands where a host from git has a flake reference, and so matches none.
    pub const BY_MANIFEST: &str = "manifest";
}

impl Facts {
    /// The commit that was pulled last, if that was from a manifest.
    pub fn commit_by_manifest(&self) -> Option<CommitId> {
        let evaluated =
            self.evaluated.as_ref().filter(|it| it.installable == Evaluated::BY_MANIFEST);
        evaluated.map(|it| it.evaluation.commit.clone())
    }
}

impl StateDir {
    pub fn new(path: &Path) -> Self {
        Self(path.to_owned())
    }

    pub fn repo(&self) -> PathBuf {
        self.0.join("repo")
    }

    /// A second clone, so that `try` leaves the first where it is.
    pub fn trial_repo(&self) -> PathBuf {
        self.0.join("trial")
    }

    /// The last manifest that was accepted for the host's own branch, as it was signed.
    pub fn manifest_file(&self) -> PathBuf {
        self.0.join("manifest.json")
    }

    /// What tells a manifest that is older than a release of this host.
    pub fn lineages_file(&self) -> PathBuf {
        self.0.join("lineages.json")
    }

    pub fn jobs(&self) -> PathBuf {
        self.0.join("jobs")
    }

    /// Garbage collector roots that outlast a job.
    pub fn roots(&self) -> PathBuf {
        self.0.join("roots")
    }

    /// That of the system that a plain rollback goes to.
    pub fn previous_root(&self) -> PathBuf {
        self.roots().join("previous")
    }

    /// Those of deleted generations that the boot menu may still list.
    pub fn unlisted_roots(&self) -> PathBuf {
        self.roots().join("unlisted")
    }

    /// Those that last as long as a trial.
    pub fn trial_roots(&self) -> PathBuf {
        self.roots().join("trial")
    }

    /// The update that the host is putting off.
    pub fn pending_file(&self) -> PathBuf {
        self.0.join("pending.json")
    }

    pub fn reserve_file(&self) -> PathBuf {
        self.0.join("reserve")
    }

    pub fn health_file(&self) -> PathBuf {
        self.0.join("health.json")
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
