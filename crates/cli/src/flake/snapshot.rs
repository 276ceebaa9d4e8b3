//! A commit's files, checked out afresh and shown to Nix as that commit.
//!
//! Nix's own reading of a commit runs no filter, leaves out submodules, and refuses the shallow
//! clone that most CI makes. This gives the source that a host's agent evaluates.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, utimensat};
use serde_json::json;
use tokio::process::Command;

use super::{
    checkout::{Checkout, Commit},
    git::Git,
    nix::nix,
};
use crate::{
    error::{Error, Result},
    tool::Scratch,
};

/// The git attribute of a path that no system needs.
const AS_STORED: &str = "nixfleet-as-stored";
const SUBMODULE_MODE: &str = "160000";

pub struct Snapshot {
    pub commit: Commit,
    /// The flake's, below the top.
    pub directory: String,
    scratch: Scratch,
}

/// A repository, and the commit of it that belongs at `path` in the snapshot.
struct Tree {
    path: PathBuf,
    commit: String,
}

impl Snapshot {
    pub async fn of(checkout: &Checkout, commit: Commit) -> Result<Self> {
        let mut trees = vec![Tree { path: PathBuf::new(), commit: commit.id.to_string() }];
        let this =
            Self { commit, directory: checkout.directory.clone(), scratch: Scratch::create()? };
        while let Some(tree) = trees.pop() {
            trees.extend(this.check_out(checkout.top(), &tree).await?);
        }
        date(&this.files(), this.commit.committed_at)
            .and_then(|()| fs::write(this.registry(), this.registry_entry()))
            .map_err(|error| Error::io("write in", &this.scratch.path, &error))?;
        Ok(this)
    }

    /// The top of the repository.
    pub fn files(&self) -> PathBuf {
        self.scratch.path.join("files")
    }

    /// A file beside flake.nix.
    pub fn file(&self, name: &str) -> PathBuf {
        self.files().join(&self.directory).join(name)
    }

    /// `nix eval` of a function of one of the flake's outputs.
    pub fn evaluation(&self, output: &str, function: &str) -> Command {
        let mut command = nix(&["eval", "--json", "--no-update-lock-file", "--apply", function]);
        // It would serve nothing here, and evaluators would wait for each other's lock on it.
        command.args(["--option", "eval-cache", "false"]);
        command.arg("--flake-registry").arg(self.registry());
        command.arg(format!("flake:{}#{output}", self.name()));
        command
    }

    fn name(&self) -> String {
        format!("commit-{}", self.commit.id)
    }

    /// A `path:` URL would be simpler, but Nix 2.8 takes neither a space nor a `dir` in one.
    fn registry(&self) -> PathBuf {
        self.scratch.path.join("registry.json")
    }

    fn registry_entry(&self) -> String {
        let name = json!({ "type": "indirect", "id": self.name() });
        let flake = json!({
            "type": "path",
            "path": self.files().to_string_lossy(),
            "dir": self.directory,
            "rev": self.commit.id,
            "revCount": self.commit.count,
            "lastModified": self.commit.committed_at,
        });
        json!({ "version": 2, "flakes": [{ "from": name, "to": flake }] }).to_string()
    }

    /// Returns the submodules that are left to fill in.
    async fn check_out(&self, top: &Path, tree: &Tree) -> Result<Vec<Tree>> {
        let (from, to) = (top.join(&tree.path), self.files().join(&tree.path));
        let index = self.scratch.path.join("index");
        let _ = fs::remove_file(&index);
        let git = Git::with_index(&from, index);
        let is_there = from.join(".git").exists() || tree.path.as_os_str().is_empty();
        if !is_there || git.find(&["cat-file", "-e", &tree.commit]).await?.is_none() {
            let fix = "run `git submodule update --init --recursive`";
            return Err(lacking(&tree.path, fix));
        }
        git.run(&["read-tree", &tree.commit]).await?;

        let listed = git.run(&["ls-files", "-z", "--stage"]).await?;
        let entries: Vec<_> = listed.split('\0').filter_map(|it| it.split_once('\t')).collect();
        let paths: String = entries.iter().flat_map(|(_, path)| [*path, "\0"]).collect();
        let query = ["check-attr", "--cached", "-z", "--stdin", "filter", AS_STORED];
        let answers = git.feed(&query, &paths).await?;
        // Each answer is the path, the attribute and the value.
        let values: Vec<_> = answers.split('\0').skip(2).step_by(3).collect();

        let (mut submodules, mut filters) = (Vec::new(), Vec::new());
        for ((about, path), [filter, as_stored]) in entries.iter().zip(values.as_chunks::<2>().0) {
            if !matches!(*as_stored, "unspecified" | "unset") {
                continue;
            }
            let path = tree.path.join(path);
            if let Some(rest) = about.strip_prefix(SUBMODULE_MODE) {
                let commit = rest.split_whitespace().next().unwrap_or_default().to_owned();
                submodules.push(Tree { path, commit });
            } else if !filters.contains(filter) {
                filters.push(*filter);
                require_filter(&git, filter, &path).await?;
            }
        }

        fs::create_dir_all(&to).map_err(|error| Error::io("create", &to, &error))?;
        let prefix = format!("--prefix={}/", to.display());
        git.run(&["checkout-index", "--all", &prefix]).await?;
        Ok(submodules)
    }
}

/// Where a filter is not set up, git hands out the pointer or the ciphertext without a word.
async fn require_filter(git: &Git, filter: &str, path: &Path) -> Result<()> {
    let fix = match filter {
        "lfs" => "run `git lfs install`",
        _ if filter.starts_with("git-crypt") => "run `git-crypt unlock`",
        _ => return Ok(()),
    };
    let smudge = git.find(&["config", "--get", &format!("filter.{filter}.smudge")]).await?;
    smudge.filter(|it| !it.is_empty()).map(drop).ok_or_else(|| lacking(path, fix))
}

fn lacking(path: &Path, fix: &str) -> Error {
    let path = path.display();
    Error::Failed(format!(
        "cannot get the real content of {path}: {fix}. If no system needs it, give it the \
         attribute `{AS_STORED}` in .gitattributes"
    ))
}

/// Nix 2.8 insists that `lastModified` is the time of the newest file.
fn date(path: &Path, seconds: i64) -> io::Result<()> {
    if path.symlink_metadata()?.is_dir() {
        for entry in path.read_dir()? {
            date(&entry?.path(), seconds)?;
        }
    }
    let time = Timespec { tv_sec: seconds, tv_nsec: 0 };
    let times = Timestamps { last_access: time, last_modification: time };
    Ok(utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)?)
}
