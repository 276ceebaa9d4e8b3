//! Which manifests this host accepts. The dashboard has no say in it, not even with `force`.

use nixfleet_core::{
    diagnosis::{failure::Cause, halt::Halt},
    model::names::CommitId,
    publication::manifest::{Manifest, SignedManifest},
};

use super::Manifests;
use crate::os::files::read_json;

const ACCEPTED: &str = "accepted.json";

impl Manifests<'_> {
    /// Nothing in a manifest is read before its signature has passed, or used before all has.
    pub(super) fn accept(
        &mut self,
        signed: &SignedManifest,
        pinned: Option<&CommitId>,
    ) -> Result<Manifest, Halt> {
        self.check_signature(signed)?;
        let manifest: Manifest = serde_json::from_str(&signed.text).map_err(|error| {
            let message = format!("the manifest is well signed, but cannot be read: {error}");
            let hint = "Publish with the version of `nixfleet` that the host's agent has.";
            Halt::new(Cause::Unknown, message, hint)
        })?;
        let attribute = self.wanted.attribute.as_str();
        let names_host =
            manifest.systems.contains_key(attribute) || manifest.errors.contains_key(attribute);
        if !names_host || pinned.is_some_and(|it| *it != manifest.commit) {
            return Err(self.missing(pinned));
        }
        self.check_branch(&manifest)?;
        if !self.config.allows_older_commits() {
            self.check_age(&manifest)?;
        }
        self.save(&self.scratch(ACCEPTED), &manifest).map(|()| manifest)
    }

    /// What this job has accepted, perhaps in an earlier runner.
    pub(super) fn accepted(&self) -> Result<Manifest, Halt> {
        let file = self.scratch(ACCEPTED);
        read_json(&file).map_err(|error| Halt::io("read", &file, &error))
    }

    pub(super) fn missing(&self, pinned: Option<&CommitId>) -> Halt {
        let (attribute, branch) = (&self.wanted.attribute, self.branch());
        let commit = pinned.map_or("any commit", CommitId::short);
        let message = format!("the dashboard sent no manifest of {commit} that names {attribute}");
        let hint = format!(
            "Run `nixfleet publish` for that commit of {branch}, with this attribute among those \
             that it publishes, and ask again."
        );
        Halt::new(Cause::MissingManifest, message, hint)
    }

    fn check_branch(&self, manifest: &Manifest) -> Result<(), Halt> {
        let (commit, theirs, ours) = (manifest.commit.short(), &manifest.branch, self.branch());
        if theirs == ours {
            return Ok(());
        }
        let message = format!("{commit} was published for branch {theirs}, not for {ours}");
        let hint = format!("Merge it into {ours}, and publish it from there.");
        Err(Halt::new(Cause::NotOnBranch, message, hint))
    }

    /// An old manifest keeps its good signature, and may hold a flaw that has been fixed since.
    fn check_age(&self, manifest: &Manifest) -> Result<(), Halt> {
        let Some(deployed) = &self.wanted.deployed else { return Ok(()) };
        if !self.lineage(manifest).precedes(&self.lineages().of(deployed)) {
            return Ok(());
        }
        let (asked, current) = (manifest.commit.short(), deployed.commit.short());
        let message = if manifest.commit == deployed.commit {
            format!("this manifest of {asked} is older than the one that was deployed")
        } else {
            format!("the manifest of {asked} is older than the deployed {current}")
        };
        let hint = match &self.wanted.trial {
            Some(trial) => {
                format!("Rebase {trial} on {}, and publish it.", self.config.repo.branch)
            }
            None => "Publish a new commit that reverts the change, or set `allow_older_commits = \
                     true` in the host's own config. If nobody asked for this, check the dashboard."
                .to_owned(),
        };
        Err(Halt::new(Cause::ReplayedManifest, message, hint))
    }
}
