//! The agent's own clone. Nothing in it is precious, so a pull overwrites whatever it finds.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use nixfleet_core::{
    command::job::Phase,
    diagnosis::{
        classify::Step,
        failure::{Cause, Failure},
        halt::Halt,
    },
    model::names::CommitId,
};

use super::{GitFlake, checked_out};
use crate::{
    job::program::{Kind, Program, Ran},
    os::{files, store::nix},
    source::{Revision, retries::Retrying},
};

/// Settings that neither the user's own git config nor a stray change to the clone may override.
const SETTINGS: &[&str] = &[
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "core.autocrlf=false",
    "core.eol=lf",
    "core.symlinks=true",
    "core.attributesFile=/dev/null",
    "submodule.recurse=false",
    "fetch.recurseSubmodules=false",
    // LFS files are downloaded in a step of their own, and only those that are needed.
    "filter.lfs.process=",
    "filter.lfs.smudge=",
    "filter.lfs.clean=",
    "filter.lfs.required=false",
    // A collection in the background would outlive the job, and hold locks against the next one.
    "gc.autoDetach=false",
    "maintenance.autoDetach=false",
];

/// What an interrupted command leaves in `.git`, besides locks. Without the index, git also forgets
/// which files it was told to overlook, and reads every object of the commit afresh.
const LEFTOVERS: [&str; 6] =
    ["index", "rebase-apply", "rebase-merge", "sequencer", "info/grafts", "info/attributes"];

const SHA256_DIGITS: usize = 64;

/// A work tree with its `.git`.
pub struct Repo(pub(super) PathBuf);

impl Repo {
    /// Names both directories, so that a damaged clone is never mistaken for a repository above it.
    pub fn git(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.current_dir(&self.0).args(["--git-dir=.git", "--work-tree=."]);
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(arguments);
        command.envs([
            ("LC_ALL", "C"),
            ("GIT_NO_REPLACE_OBJECTS", "1"),
            // The status reads HEAD without running git.
            ("GIT_DEFAULT_REF_FORMAT", "files"),
        ]);
        command
    }

    fn tidy(&self) -> Result<(), Halt> {
        let git_dir = self.0.join(".git");
        let mut doomed: Vec<_> = LEFTOVERS.iter().map(|name| git_dir.join(name)).collect();
        let mut directories = vec![git_dir];
        while let Some(directory) = directories.pop() {
            for path in files::entries(&directory) {
                let name = files::name(&path);
                let holds_loose_objects = name.len() == 2 && directory.ends_with("objects");
                if name.ends_with(".lock") {
                    doomed.push(path);
                } else if !holds_loose_objects && !path.is_symlink() && path.is_dir() {
                    directories.push(path);
                }
            }
        }
        doomed.iter().try_for_each(|path| remove(path))
    }
}

impl GitFlake<'_> {
    pub(super) fn tracking_ref(&self) -> String {
        format!("refs/remotes/origin/{}", self.local_branch())
    }

    /// For git and Nix alone: it holds the repository's secrets.
    pub(super) fn remote_env(
        &self,
        settings: &[(String, String)],
    ) -> Result<Vec<(OsString, OsString)>, Halt> {
        self.access.env_with(settings).map_err(|error| {
            let hint = "Put the token in that file on the host, or remove the key.";
            Halt::new(Cause::GitAuthentication, error.to_string(), hint)
        })
    }

    pub(super) fn ask_git(&mut self, repo: &Repo, arguments: &[&str]) -> Result<Ran, Halt> {
        self.work.run(Program::query(repo.git(arguments)))
    }

    pub(super) fn git(&mut self, repo: &Repo, arguments: &[&str]) -> Result<String, Halt> {
        self.ask_git(repo, arguments)?.answer(Step::Fetch)
    }

    /// Brings the clone to the pinned commit, or else to the branch's tip.
    pub(super) fn pull(&mut self, pinned: Option<&CommitId>) -> Result<Revision, Halt> {
        let detail = format!("{} from {}", self.branch(), self.access.url);
        self.work.out.phase(Phase::Fetching, &detail);
        let pulled = self.pull_or_clone(pinned).map_err(|halt| self.with_trials_hint(halt));
        let failure = pulled.as_ref().err().and_then(Halt::failure);
        let error = failure
            .filter(|it| !is_refusal(it.cause))
            .map(|it| self.work.out.sentence(&it.message));
        if error != self.work.state.facts().git_error && !matches!(pulled, Err(Halt::Killed)) {
            // The pull's own failure matters more than one to note it down.
            let noted = self.learn(|facts| facts.git_error = error);
            if pulled.is_ok() {
                noted?;
            }
        }
        let revision = pulled?;
        if self.work.state.facts().commit_by_manifest().is_some() {
            self.learn(|facts| facts.evaluated = None)?;
        }
        self.work.out.say(&format!("checked out {}", revision.commit));
        Ok(revision)
    }

    /// Makes the work tree what the commit's author sees, whatever it was.
    pub(super) fn restore(&mut self, repo: &Repo, commit: &CommitId) -> Result<(), Halt> {
        self.reset(repo, commit)?;
        if !self.is_plain(repo, commit)? {
            self.complete(repo, repo)?;
        }
        Ok(())
    }

    /// Makes the work tree what git stores.
    pub(super) fn reset(&mut self, repo: &Repo, commit: &CommitId) -> Result<(), Halt> {
        repo.tidy()?;
        let branch = format!("refs/heads/{}", self.local_branch());
        // Git LFS finds its server by this, and a submodule's URL may be relative to it.
        let url = self.access.url.for_git().to_owned();
        self.git(repo, &["config", "--replace-all", "remote.origin.url", &url])?;
        self.git(repo, &["symbolic-ref", "HEAD", &branch])?;
        self.git(repo, &["reset", "--quiet", "--hard", commit.as_str()])?;
        self.git(repo, &["clean", "--quiet", "-ffdx"]).map(drop)
    }

    fn pull_or_clone(&mut self, pinned: Option<&CommitId>) -> Result<Revision, Halt> {
        let repo = self.repo();
        if repo.0.join(".git").is_dir() && !repo.0.join(".git/shallow").exists() {
            let pulled = repo.tidy().and_then(|()| self.pull_into(&repo, pinned));
            let is_sound = match pulled.as_ref().err().and_then(Halt::failure) {
                None => true,
                Some(failure) if failure.cause == Cause::Unknown || is_other_format(failure) => {
                    false
                }
                // Damage can look like anything, a broken connection included.
                Some(_) => self.ask_git(&repo, &["fsck", "--no-dangling"])?.succeeded(),
            };
            if is_sound {
                return pulled;
            }
            self.work
                .out
                .notice("the pull failed and the clone may be damaged, so it is made afresh");
        }
        // The old clone stays until there is a better one.
        let fresh = Repo(repo.0.with_extension("new"));
        let mut cloned = self.clone_into(&fresh, "--object-format=sha1", pinned);
        if cloned.as_ref().err().and_then(Halt::failure).is_some_and(is_other_format) {
            cloned = self.clone_into(&fresh, "--object-format=sha256", pinned);
        }
        remove(if cloned.is_ok() { &repo.0 } else { &fresh.0 })?;
        let revision = cloned?;
        fs::rename(&fresh.0, &repo.0).map_err(|error| Halt::io("replace", &repo.0, &error))?;
        Ok(revision)
    }

    /// Unless it is told the format, git takes the user's default, which may not be the remote's.
    fn clone_into(
        &mut self,
        repo: &Repo,
        format: &str,
        pinned: Option<&CommitId>,
    ) -> Result<Revision, Halt> {
        remove(&repo.0)?;
        fs::create_dir_all(&repo.0).map_err(|error| Halt::io("create", &repo.0, &error))?;
        self.git(repo, &["init", "--quiet", "--template=", format])?;
        self.pull_into(repo, pinned)
    }

    fn pull_into(&mut self, repo: &Repo, pinned: Option<&CommitId>) -> Result<Revision, Halt> {
        let url = self.access.url.for_git().to_owned();
        let tracking = self.tracking_ref();
        let refspec = format!("+refs/heads/{}:{tracking}", self.branch());
        self.seed(repo)?;
        self.download(repo, &["fetch", "--progress", "--no-tags", "--", &url, &refspec])?;

        // This walks the whole history, as Nix will, and so finds any hole in it.
        self.git(repo, &["rev-list", "--max-parents=0", &tracking, "--"])?;
        let commit = match pinned.cloned() {
            Some(pinned) => pinned,
            None => self.git(repo, &["rev-parse", &tracking])?.trim().parse().map_err(|error| {
                Halt::new(Cause::Unknown, format!("{error}"), "Check the host's version of git.")
            })?,
        };
        let revision = self.accept(repo, &commit)?;
        let before = checked_out(&repo.0).ok().flatten();
        if let Err(halt) = self.restore(repo, &commit) {
            // A commit whose files are not all there must not count as checked out.
            if let Some(before) = before {
                let _ = self.reset(repo, &before);
            }
            return Err(halt);
        }
        if commit.as_str().len() == SHA256_DIGITS {
            self.require_nix_to_read_sha256(repo, &commit)?;
        }
        Ok(revision)
    }

    /// Nix is asked, and not its version, so that one that has learnt the format simply works.
    fn require_nix_to_read_sha256(&mut self, repo: &Repo, commit: &CommitId) -> Result<(), Halt> {
        let read = format!(r#"(builtins.fetchGit {{ url = ./.; rev = "{commit}"; }}).rev"#);
        let mut command = nix(&["eval", "--impure", "--expr", &read]);
        command.current_dir(&repo.0);
        let ran = self.work.run(Program::query(command))?;
        // The evaluation will explain any other failure.
        if !["'sha1'", "object format"].iter().any(|words| ran.tail.text().contains(words)) {
            return Ok(());
        }
        Err(Halt::new(
            Cause::MissingRepository,
            "the repository names its commits by SHA-256, and this host's Nix reads only SHA-1",
            "Convert it: pipe `git fast-export --all` into `git fast-import` in a repository made \
             with `git init --object-format=sha1`.",
        ))
    }

    pub(super) fn download(&mut self, repo: &Repo, arguments: &[&str]) -> Result<(), Halt> {
        self.with_retries(|this| {
            let mut command = repo.git(arguments);
            command.envs(this.remote_env(&[])?);
            let mut ran = this.work.run(Program::new(command, Kind::GitFetch))?;
            // Git only warns of a source that is itself shallow, and fetches nothing.
            if ran.tail.text().contains("shallow roots are not allowed") {
                (ran.exit, ran.exit_code) = (Some(1), 1);
            }
            ran.answer(Step::Fetch).map(drop)
        })
    }
}

/// The clone and the remote name their objects by different hashes, in each protocol's words.
fn is_other_format(failure: &Failure) -> bool {
    let words = ["mismatched algorithms", "support this repository's object format"];
    failure.lines.iter().any(|line| words.iter().any(|it| line.contains(it)))
}

/// The fetch worked, and the host turned the commit down.
fn is_refusal(cause: Cause) -> bool {
    use Cause::{NotOnBranch, OlderCommit, UnknownSigner, UnsignedCommit};
    matches!(cause, NotOnBranch | UnsignedCommit | UnknownSigner | OlderCommit)
}

pub(super) fn remove(path: &Path) -> Result<(), Halt> {
    files::remove(path).map_err(|error| Halt::io("remove", path, &error))
}
