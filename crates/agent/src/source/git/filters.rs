//! Files that git stores through a filter: Git LFS, git-crypt, and any that the host's git knows.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Read},
    path::{self, Path},
    process::Command,
};

use nixfleet_core::diagnosis::{classify::Step, failure::Cause, halt::Halt};
use sha2::{Digest, Sha256};

use super::{
    GitFlake,
    clone::{Repo, remove},
    contents::{PATHS_AT_ONCE, lacking},
};
use crate::{job::program::Program, source::retries::Retrying};

/// Git LFS takes nothing longer for a pointer.
const HEAD_BYTES: u64 = 1024;
const ENCRYPTED: &[u8] = b"\0GITCRYPT\0";

#[derive(Clone, Copy)]
enum Filter<'a> {
    Lfs,
    /// Each of its keys has a filter of its own name.
    GitCrypt(&'a str),
    Other(&'a str),
}

impl<'a> Filter<'a> {
    fn named(name: &'a str) -> Self {
        match name {
            "lfs" => Self::Lfs,
            _ if name.starts_with("git-crypt") => Self::GitCrypt(name),
            _ => Self::Other(name),
        }
    }

    /// A file that was committed before its attribute was, or without the tool, is stored as it is.
    fn has_changed(self, file: &Path) -> bool {
        !file.is_symlink()
            && head(file).ok().is_none_or(|head| match self {
                Self::Lfs => lfs_hash(&head).is_some(),
                Self::GitCrypt(_) => head.starts_with(ENCRYPTED),
                Self::Other(_) => true,
            })
    }

    const fn cause(self) -> Cause {
        match self {
            Self::Lfs => Cause::LfsPointer,
            Self::GitCrypt(_) => Cause::EncryptedFile,
            Self::Other(_) => Cause::GitFilter,
        }
    }
}

impl GitFlake<'_> {
    /// Replaces what git stores for each of `files` with what its filter gives.
    pub(super) fn run_filters(
        &mut self,
        top: &Repo,
        repo: &Repo,
        files: &[&str],
    ) -> Result<(), Halt> {
        let mut by_filter = BTreeMap::<_, Vec<_>>::new();
        for (path, name) in files.iter().zip(self.attribute(repo, "filter", files)?) {
            if let Some(name) = name.filter(|it| Filter::named(it).has_changed(&repo.0.join(path)))
            {
                by_filter.entry(name).or_default().push(*path);
            }
        }
        for (name, paths) in &by_filter {
            let filter = Filter::named(name);
            for paths in self.needed(top, repo, paths)?.chunks(PATHS_AT_ONCE) {
                let outcome = match filter {
                    Filter::Lfs => self.download_from_lfs(repo, paths),
                    Filter::GitCrypt(name) => self.decrypt(repo, name, paths),
                    Filter::Other(name) => self.run_the_hosts_filter(repo, name, paths),
                };
                outcome.map_err(|halt| {
                    let culprit = culprit(&halt, paths).unwrap_or(paths[0]);
                    lacking(halt, filter.cause(), &top.name_of(repo, culprit))
                })?;
            }
        }
        Ok(())
    }

    fn download_from_lfs(&mut self, repo: &Repo, paths: &[&str]) -> Result<(), Halt> {
        if !self.ask_git(repo, &["lfs", "version"])?.succeeded() {
            let hint = "Add `pkgs.git-lfs` to `services.nixfleet-agent.extraPackages`, and deploy \
                        that before the first commit that needs it.";
            return Err(Halt::new(
                Cause::LfsPointer,
                "it is in Git LFS, and the host has no git-lfs",
                hint,
            ));
        }
        let pinned = |path: &&str| head(&repo.0.join(path)).ok().and_then(|head| lfs_hash(&head));
        let hashes: Vec<_> = paths.iter().map(pinned).collect();
        // A repository's .lfsconfig may spare a clone some files, or let their download fail.
        let settings = [
            "filter.lfs.process=git-lfs filter-process",
            "lfs.fetchinclude=",
            "lfs.fetchexclude=",
            "lfs.skipdownloaderrors=false",
        ];
        self.with_retries(|this| {
            let mut command = check_out_again(repo, "lfs", &settings, paths)?;
            command.envs(this.remote_env(&[])?).env_remove("GIT_LFS_SKIP_SMUDGE");
            this.work.run(Program::shown(command))?.answer(Step::Fetch)
        })?;

        // Git LFS checks a download, and from then on trusts its copy.
        let is_wrong =
            |(path, hash): &(&&str, Option<String>)| sha256(&repo.0.join(path)).ok() != *hash;
        let Some((path, _)) = paths.iter().zip(hashes).find(is_wrong) else { return Ok(()) };
        let copies = self.git(repo, &["rev-parse", "--git-path", "lfs/objects"])?;
        remove(&repo.0.join(copies.trim_end()))?;
        let message = format!("{path}: the host's copy is not the file that the commit names");
        Err(Halt::new(Cause::LfsPointer, message, "That copy has been deleted, so ask again."))
    }

    fn decrypt(&mut self, repo: &Repo, name: &str, paths: &[&str]) -> Result<(), Halt> {
        const HINT: &str = "Put the key from `git-crypt export-key` on the host, and name it in \
            `services.nixfleet-agent.gitCryptKeyFile` (the agent's `repo.git_crypt_key_file`).";
        let Some(key) = &self.config.repo.git_crypt_key_file else {
            return Err(Halt::new(Cause::EncryptedFile, "git-crypt has encrypted it", HINT));
        };
        let smudge = format!(r#"filter.{name}.smudge=git-crypt smudge --key-file="$NIXFLEET_KEY""#);
        let mut command = check_out_again(repo, name, &[&smudge], paths)?;
        command.env("NIXFLEET_KEY", path::absolute(key).as_ref().unwrap_or(key));
        let ran = self.work.run(Program::query(command))?;
        let halt = ran.halt(Step::Fetch);
        match halt.failure().map(|it| it.cause) {
            _ if ran.succeeded() => Ok(()),
            Some(Cause::Unknown) => {
                let message = format!("git-crypt cannot decrypt it with {}", key.display());
                Err(ran.quoted_in(Halt::new(Cause::EncryptedFile, message, HINT)))
            }
            _ => Err(halt),
        }
    }

    fn run_the_hosts_filter(
        &mut self,
        repo: &Repo,
        name: &str,
        paths: &[&str],
    ) -> Result<(), Halt> {
        for key in ["smudge", "process"] {
            if self.ask_git(repo, &["config", &format!("filter.{name}.{key}")])?.succeeded() {
                let command = check_out_again(repo, name, &[], paths)?;
                return self.work.run(Program::query(command))?.answer(Step::Fetch).map(drop);
            }
        }
        let message = format!("it is stored through the git filter {name:?}, which the host lacks");
        let hint = format!(
            "Define `filter.{name}.smudge` in the host's git config (`programs.git.config`), and \
             add its program to `services.nixfleet-agent.extraPackages`."
        );
        Err(Halt::new(Cause::GitFilter, message, hint))
    }
}

/// Unless a filter is required, git passes over its failure and leaves the file as it is stored.
fn check_out_again(
    repo: &Repo,
    filter: &str,
    settings: &[&str],
    paths: &[&str],
) -> Result<Command, Halt> {
    paths.iter().try_for_each(|path| remove(&repo.0.join(path)))?;
    let required = format!("filter.{filter}.required=true");
    let settings = settings.iter().copied().chain([required.as_str()]);
    let mut command = repo.git(&[]);
    command.args(settings.flat_map(|it| ["-c", it])).args(["checkout-index", "--"]).args(paths);
    Ok(command)
}

/// Git and the filters begin a complaint with the file's path and a colon.
fn culprit<'p>(halt: &Halt, paths: &[&'p str]) -> Option<&'p str> {
    let failure = halt.failure()?;
    let said = || failure.lines.iter().chain([&failure.message]);
    let is_named = |path: &&str| {
        said().any(|line| line.trim_start_matches("fatal: ").starts_with(&format!("{path}: ")))
    };
    paths.iter().copied().find(is_named)
}

fn head(file: &Path) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    File::open(file)?.take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok(head)
}

/// The SHA-256 of the file that an LFS pointer stands for.
fn lfs_hash(pointer: &[u8]) -> Option<String> {
    let pointer = str::from_utf8(pointer).ok().filter(|it| it.starts_with("version http"))?;
    pointer.lines().find_map(|line| line.strip_prefix("oid sha256:")).map(str::to_owned)
}

fn sha256(file: &Path) -> io::Result<String> {
    let (mut file, mut hash, mut chunk) = (File::open(file)?, Sha256::new(), vec![0; 64 << 10]);
    loop {
        match file.read(&mut chunk)? {
            0 => return Ok(hex::encode(hash.finalize())),
            read => hash.update(&chunk[..read]),
        }
    }
}
