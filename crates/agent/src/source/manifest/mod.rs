//! Systems that a publisher has built, named in signed manifests that the dashboard relays.

mod accept;
mod download;
mod lineage;
mod signature;

use std::path::{Path, PathBuf};

use nixfleet_core::{
    command::job::Phase,
    diagnosis::{failure::Cause, halt::Halt},
    host::report::Evaluation,
    model::{
        names::{Branch, CommitId},
        release::Release,
        store_path::StorePath,
    },
    publication::manifest::{Manifest, SignedManifest},
};
use serde::Serialize;

use super::{Revision, Source, Wanted, retries::Retrying};
use crate::{config::Config, job::Work, os::files::read_json, state::Evaluated};
use lineage::{Lineage, Lineages};

pub struct Manifests<'a> {
    pub config: &'a Config,
    /// The allowed signers file.
    pub publishers: &'a Path,
    pub wanted: Wanted,
    pub work: &'a mut Work,
}

impl Source for Manifests<'_> {
    fn fetch(&mut self, pinned: Option<&CommitId>) -> Result<Revision, Halt> {
        self.take(self.relayed(), pinned)
    }

    fn fetch_if_needed(&mut self, pinned: Option<&CommitId>) -> Result<Revision, Halt> {
        let signed = match pinned {
            // A later run of the publisher may have mended what the kept one lacks.
            Some(_) => self.relayed().or_else(|| self.kept()),
            None => self.kept().or_else(|| self.relayed()),
        };
        self.take(signed, pinned)
    }

    fn at_hand(&mut self) -> Result<Option<Revision>, Halt> {
        let facts = self.work.state.facts();
        // The host has only just left git, and has kept no manifest of the commit that it is at.
        if let (Some(evaluated), None) = (&facts.evaluated, facts.commit_by_manifest()) {
            return self.take(self.relayed(), Some(&evaluated.evaluation.commit)).map(Some);
        }
        // Its key may have been taken off the list since.
        let manifest = self.kept().map(|signed| self.accept(&signed, None)).transpose()?;
        Ok(manifest.map(revision))
    }

    fn look_up(&mut self, _: &Revision) -> Result<Option<StorePath>, Halt> {
        let manifest = self.accepted()?;
        Ok(self.system_in(&manifest).inspect_err(|it| self.work.out.notice(it.why())).ok())
    }

    fn build(&mut self, _: &Revision) -> Result<StorePath, Halt> {
        let manifest = self.accepted()?;
        let system = self.system_in(&manifest)?;
        self.work.out.phase(Phase::Building, system.name());
        self.download(&system, "built")?;
        // The guard must not find the cache gone after the activation.
        if self.config.guard.on_failed_tests {
            self.files(&manifest.commit)?;
        }
        self.work.out.say(&format!("fetched {system}"));
        Ok(system)
    }

    fn files(&mut self, commit: &CommitId) -> Result<PathBuf, Halt> {
        let root = match self.accepted()?.tests {
            Some(tests) => self.download(&tests, "tests").map(|()| tests.as_path().to_owned())?,
            None => self.scratch("no-tests"),
        };
        // Only the usual directories are published unasked, and no tests would pass for good ones.
        let Some(missing) = self.config.chosen_tests_dir().filter(|it| !root.join(it).is_dir())
        else {
            return Ok(root);
        };
        let (commit, missing) = (commit.short(), missing.display());
        let message = format!("{commit} was published without {missing}, the host's `tests_dir`");
        let hint = format!("Run `nixfleet publish` again with `--tests-dir {missing}`.");
        Err(Halt::new(Cause::PublishFailed, message, hint))
    }

    fn is_older(&mut self, _: &Revision, than: &Release) -> Result<bool, Halt> {
        Ok(self.lineage(&self.accepted()?).precedes(&self.lineages().of(than)))
    }
}

impl Retrying for Manifests<'_> {
    fn work(&mut self) -> &mut Work {
        self.work
    }
}

impl Manifests<'_> {
    fn take(
        &mut self,
        signed: Option<SignedManifest>,
        pinned: Option<&CommitId>,
    ) -> Result<Revision, Halt> {
        let detail = format!("the manifest of {}", self.branch());
        self.work.out.phase(Phase::Fetching, &detail);
        let signed = signed.ok_or_else(|| self.missing(pinned))?;
        let manifest = self.accept(&signed, pinned)?;
        // The host's status is about its own branch.
        if self.wanted.trial.is_none() {
            self.keep(&signed, &manifest)?;
        }
        self.work.out.say(&format!("accepted the manifest of {}", manifest.commit));
        Ok(revision(manifest))
    }

    fn keep(&mut self, signed: &SignedManifest, manifest: &Manifest) -> Result<(), Halt> {
        let mut lineages = self.lineages();
        lineages.note(self.lineage(manifest), &self.work.state.facts().history);
        self.save(&self.work.state.lineages_file(), &lineages)?;
        self.save(&self.work.state.manifest_file(), signed)?;

        let system = self.system_in(manifest);
        let evaluation = Evaluation {
            commit: manifest.commit.clone(),
            error: system.as_ref().err().map(|it| self.work.out.sentence(it.why())),
            system: system.ok(),
            nixpkgs_date: manifest.nixpkgs_date,
        };
        let evaluated = Evaluated {
            installable: Evaluated::BY_MANIFEST.to_owned(),
            derivation: None,
            evaluation,
        };
        self.work.learn(|facts| facts.evaluated = Some(evaluated))
    }

    fn system_in(&self, manifest: &Manifest) -> Result<StorePath, Halt> {
        let attribute = self.wanted.attribute.as_str();
        manifest.systems.get(attribute).cloned().ok_or_else(|| {
            let why = manifest.errors.get(attribute).map_or("no reason was given", String::as_str);
            let message = format!("{} could not be published: {why}", manifest.commit.short());
            let hint = "The publisher's log has the whole error. Push a fix, or mend the publisher \
                        and run `nixfleet publish` again.";
            Halt::new(Cause::PublishFailed, message, hint)
        })
    }

    /// What came with this job's command.
    fn relayed(&self) -> Option<SignedManifest> {
        read_json(&self.work.job.manifest_file()).ok()
    }

    /// What was accepted last for the host's own branch.
    fn kept(&self) -> Option<SignedManifest> {
        read_json(&self.work.state.manifest_file()).ok()
    }

    fn lineage(&self, manifest: &Manifest) -> Lineage {
        Lineage::new(manifest, &self.wanted.attribute)
    }

    fn lineages(&self) -> Lineages {
        read_json(&self.work.state.lineages_file()).unwrap_or_default()
    }

    fn branch(&self) -> &Branch {
        self.wanted.trial.as_ref().unwrap_or(&self.config.repo.branch)
    }

    /// A file that goes when the job is retired.
    fn scratch(&self, name: &str) -> PathBuf {
        self.work.job.file("manifest").join(name)
    }

    fn save(&self, file: &Path, value: &impl Serialize) -> Result<(), Halt> {
        self.work.job.save(file, value).map_err(|error| Halt::io("write", file, &error))
    }
}

fn revision(manifest: Manifest) -> Revision {
    Revision { commit: manifest.commit, committed_at: manifest.committed_at }
}
