//! Which commits this host accepts. The dashboard has no say in it, not even with `force`.

use std::{
    fs::File,
    path::{Path, PathBuf},
    process::Command,
};

use nixfleet_core::{
    diagnosis::{classify::Step, failure::Cause, halt::Halt},
    model::{names::CommitId, release::Release},
};
use nixfleet_support::files::create_private_dir;

use super::{GitFlake, clone::Repo};
use crate::{config::Signing, job::program::Program, parse, source::Revision};

impl GitFlake<'_> {
    /// Nothing of a commit is checked out, evaluated or run before it has passed here.
    pub(super) fn accept(&mut self, repo: &Repo, commit: &CommitId) -> Result<Revision, Halt> {
        if !self.is_ancestor(repo, commit.as_str(), &self.tracking_ref())? {
            let message = format!("{} is not on branch {}", commit.short(), self.branch());
            let hint = "Push or merge it to that branch, in the repository that the host's \
                        `repo.url` names.";
            return Err(Halt::new(Cause::NotOnBranch, message, hint));
        }
        let object = self.git(repo, &["cat-file", "commit", commit.as_str()])?;
        let header = parse::git::commit_header(&object);
        if let Some(signing) = self.config.signing.clone() {
            if !header.signed {
                let message = format!("{} is not signed", commit.short());
                let hint =
                    "This host takes only signed commits. Push one made with `git commit -S`.";
                return Err(Halt::new(Cause::UnsignedCommit, message, hint));
            }
            self.check_signer(repo, commit, &signing)?;
        }
        let revision = Revision { commit: commit.clone(), committed_at: header.committed_at };
        if !self.config.allows_older_commits() {
            self.check_age(repo, &revision)?;
        }
        Ok(revision)
    }

    pub(super) fn comes_before(
        &mut self,
        repo: &Repo,
        revision: &Revision,
        release: &Release,
    ) -> Result<bool, Halt> {
        let (one, other) = (revision.commit.as_str(), release.commit.as_str());
        // After a force-push neither may descend from the other, and only their dates can tell.
        Ok(one != other
            && (self.is_ancestor(repo, one, other)?
                || (revision.committed_at < release.committed_at
                    && !self.is_ancestor(repo, other, one)?)))
    }

    /// A commit that the clone does not have is nobody's ancestor.
    fn is_ancestor(&mut self, repo: &Repo, older: &str, newer: &str) -> Result<bool, Halt> {
        let ran = self.ask_git(repo, &["merge-base", "--is-ancestor", older, newer])?;
        match ran.exit {
            Some(code) => Ok(code == 0),
            None => Err(ran.halt(Step::Fetch)),
        }
    }

    /// Both kinds of keys are always named, so that none of the user's own can vouch for a commit.
    fn check_signer(
        &mut self,
        repo: &Repo,
        commit: &CommitId,
        signing: &Signing,
    ) -> Result<(), Halt> {
        let keyring = self.keyring(signing.gpg_keys_file.as_deref())?;
        let signers = match &signing.ssh_allowed_signers_file {
            Some(file) => readable("signing.ssh_allowed_signers_file", file)?,
            None => Path::new("/dev/null"),
        };
        let setting = format!("gpg.ssh.allowedSignersFile={}", signers.display());
        let trust = "gpg.minTrustLevel=undefined";
        let mut command =
            repo.git(&["-c", &setting, "-c", trust, "verify-commit", commit.as_str()]);
        command.env("GNUPGHOME", keyring);
        let ran = self.work.run(Program::query(command))?;
        if ran.succeeded() {
            self.work.out.say(&format!("{} has a good signature", commit.short()));
            return Ok(());
        }
        let message = format!("{} is not signed by a key that this host trusts", commit.short());
        let hint = "Sign with a key from the host's [signing] files, or add this key to them in a \
                    commit that a trusted key has signed.";
        Err(ran.quoted_in(Halt::new(Cause::UnknownSigner, message, hint)))
    }

    /// A GnuPG home that holds `keys` and nothing else.
    fn keyring(&mut self, keys: Option<&Path>) -> Result<PathBuf, Halt> {
        let home = self.work.job.file("gnupg");
        create_private_dir(&home).map_err(|error| Halt::io("create", &home, &error))?;
        let Some(keys) = keys else { return Ok(home) };
        let mut command = Command::new("gpg");
        command.env("GNUPGHOME", &home).args(["--batch", "--no-autostart", "--import"]);
        command.arg(readable("signing.gpg_keys_file", keys)?);
        let ran = self.work.run(Program::query(command))?;
        if ran.succeeded() {
            return Ok(home);
        }
        let message = format!("`signing.gpg_keys_file`: gpg cannot import {}", keys.display());
        let hint = "Fill it with the output of `gpg --export --armor KEY`.";
        Err(ran.quoted_in(Halt::new(Cause::UnknownSigner, message, hint)))
    }

    /// An old commit keeps its good signature, and may hold a flaw that has been fixed since.
    fn check_age(&mut self, repo: &Repo, revision: &Revision) -> Result<(), Halt> {
        let Some(deployed) = self.wanted.deployed.clone() else { return Ok(()) };
        if !self.comes_before(repo, revision, &deployed)? {
            return Ok(());
        }
        let (asked, current) = (revision.commit.short(), deployed.commit.short());
        let hint = "Push a new commit that reverts the change, or set `allow_older_commits = true` \
                    in the host's own config.";
        Err(Halt::new(
            Cause::OlderCommit,
            format!("{asked} is older than the deployed {current}"),
            hint,
        ))
    }
}

fn readable<'a>(key: &str, file: &'a Path) -> Result<&'a Path, Halt> {
    File::open(file).map(|_| file).map_err(|error| {
        let message = format!("`{key}`: cannot read {}: {error}", file.display());
        Halt::new(Cause::UnknownSigner, message, "Put the trusted keys in that file on the host.")
    })
}
