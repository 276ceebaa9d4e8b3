//! A completed work tree, shown to Nix as if it were the commit.
//!
//! Nix's own reading of a commit runs no filter, and depends on its version: 2.8 drops what is
//! marked `export-ignore`, and 2.26 converts no line ends.

use std::{
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use nixfleet_core::diagnosis::{failure::Cause, halt::Halt};
use nixfleet_support::files::create_private_dir;
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, utimensat};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{GitFlake, clone::remove};
use crate::{os::files, source::Revision};

/// A directory that lasts for one evaluation.
pub struct Snapshot(PathBuf);

impl Snapshot {
    /// A flake registry whose one entry is the files. A `path:` URL would be simpler, but Nix 2.8
    /// takes neither a space nor a `dir` in one.
    pub fn registry(&self) -> PathBuf {
        self.0.join("registry.json")
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        let _ = files::remove(&self.0);
    }
}

impl GitFlake<'_> {
    /// Its name in that registry. It changes with every setting that bears on the files.
    pub(super) fn snapshot_name(&self, revision: &Revision) -> String {
        let repo = &self.config.repo;
        let settings = format!("{:?}", (&repo.directory, repo.submodules, &repo.as_stored));
        format!("commit-{}-{}", revision.commit, hex::encode(&Sha256::digest(settings)[..4]))
    }

    /// It checks the commit out afresh, so that no edit in the clone can reach a system.
    pub(super) fn snapshot(&mut self, revision: &Revision) -> Result<Snapshot, Halt> {
        let repo = self.repo();
        self.reset(&repo, &revision.commit)?;
        let committed = self.complete(&repo, &repo)?;
        let commits = self.git(&repo, &["rev-list", "--count", revision.commit.as_str()])?;

        let snapshot = Snapshot(repo.0.with_extension("snapshot"));
        let files = snapshot.0.join("files");
        let flake = json!({
            "type": "path",
            "path": files.to_string_lossy(),
            "dir": self.flake_directory(),
            "rev": revision.commit,
            "revCount": commits.trim().parse::<u64>().unwrap_or_default(),
            "lastModified": revision.committed_at,
        });
        let name = json!({ "type": "indirect", "id": self.snapshot_name(revision) });
        let registry = json!({ "version": 2, "flakes": [{ "from": name, "to": flake }] });
        remove(&snapshot.0)?;
        let linked = create_private_dir(&snapshot.0)
            .and_then(|()| fs::write(snapshot.registry(), registry.to_string()))
            .and_then(|()| link(&repo.0, &files, revision.committed_at))
            .map_err(|error| Halt::io("write", &snapshot.0, &error))?;
        if linked != committed {
            let message = format!("the commit has {committed} files, and its checkout {linked}");
            let hint =
                "Rename the files whose names differ only in case: this host cannot hold both.";
            return Err(Halt::new(Cause::MissingFile, message, hint));
        }
        Ok(snapshot)
    }
}

/// Mirrors a work tree without git's own files, and counts the others.
fn link(from: &Path, to: &Path, committed_at: i64) -> io::Result<usize> {
    let mut count = 1;
    if from.is_symlink() {
        symlink(from.read_link()?, to)?;
    } else if from.is_dir() {
        fs::create_dir(to)?;
        count = 0;
        for entry in from.read_dir()? {
            let name = entry?.file_name();
            if name != ".git" {
                count += link(&from.join(&name), &to.join(&name), committed_at)?;
            }
        }
    } else {
        fs::hard_link(from, to)?;
    }
    // Nix 2.8 insists that `lastModified` is the time of the newest file.
    let time = Timespec { tv_sec: committed_at, tv_nsec: 0 };
    let times = Timestamps { last_access: time, last_modification: time };
    utimensat(CWD, to, &times, AtFlags::SYMLINK_NOFOLLOW)?;
    Ok(count)
}
