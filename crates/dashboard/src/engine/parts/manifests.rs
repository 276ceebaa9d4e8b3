//! Published manifests: keeping them, finding the one that a command needs, and letting them go.

use std::{
    collections::{BTreeSet, HashSet},
    time::Duration,
};

use nixfleet_core::{
    command::{lifecycle::Effect, request::CommandKind},
    host::report::HostReport,
    model::{names::CommitId, store_path::StorePath, time::Moment},
    publication::{
        index::Publications,
        manifest::{Manifest, SignedManifest},
    },
};
use nixfleet_protocol::agent::ToAgent;

use crate::{engine::batch::Batch, store::Result};

/// Closures arrive before the manifests that name their systems.
const CLOSURE_GRACE: Duration = Duration::from_hours(1);

#[derive(Default)]
pub struct Manifests {
    publications: Publications,
    /// The time of the last batch that added any.
    changed_at: Option<Moment>,
}

impl Manifests {
    pub fn publications(&self) -> &Publications {
        &self.publications
    }

    /// Whether memory is ahead of the disk, should this batch fail.
    pub fn has_changed_in(&self, batch: &Batch) -> bool {
        self.changed_at == Some(batch.now())
    }

    /// Replaces what memory has with what is stored.
    pub fn load(&mut self, batch: &Batch) -> Result<()> {
        self.publications = Publications::default();
        for it in batch.store().manifests()? {
            match serde_json::from_str(&it.text) {
                Ok(manifest) => {
                    self.publications.add(it.id, manifest, &it.published_by, it.stored_at)
                }
                Err(error) => tracing::warn!("a stored manifest cannot be read: {error}"),
            }
        }
        Ok(())
    }

    pub fn add(
        &mut self,
        signed: &SignedManifest,
        manifest: Manifest,
        by: &str,
        batch: &Batch,
    ) -> Result<()> {
        self.changed_at = Some(batch.now());
        let id = batch.store().add_manifest(signed, by, batch.now())?;
        self.publications.add(id, manifest, by, batch.now());
        Ok(())
    }

    /// Drops old commits, manifests that later runs have replaced, and closures that nothing has.
    pub fn expire<'a>(
        &mut self,
        needed: &BTreeSet<CommitId>,
        running: impl Iterator<Item = &'a StorePath>,
        batch: &Batch,
    ) -> Result<()> {
        self.publications.expire(|it| needed.contains(it));
        let mut manifests = BTreeSet::new();
        let mut systems: HashSet<&str> = running.map(StorePath::as_str).collect();
        for entry in self.publications.all().flat_map(|it| it.entries.values()) {
            manifests.insert(entry.manifest);
            systems.extend(entry.system.iter().map(StorePath::as_str));
        }
        batch.store().remove_manifests_but(|id| manifests.contains(&id))?;
        batch.store().expire_closures(batch.now().minus(CLOSURE_GRACE), |it| systems.contains(it))
    }

    /// What has to reach the host before `effect` does.
    pub fn before(
        &self,
        effect: &Effect,
        host: &HostReport,
        batch: &Batch,
    ) -> Result<Option<ToAgent>> {
        let (id, request, trial) = match effect {
            Effect::Run { id, request } => (id, request, None),
            Effect::Try { id, request, branch } => (id, request, Some(branch)),
            _ => return Ok(None),
        };
        // A host that has just left git has no manifest to take its tests from.
        let tested = host.commit.as_ref().filter(|_| request.command == CommandKind::Test);
        let commit = request.commit.as_ref().or(tested);
        let Some(entry) = commit.and_then(|it| self.publications.relayed(host, it, trial)) else {
            return Ok(None);
        };
        let manifest = batch.store().manifest(entry.manifest)?;
        Ok(manifest.map(|manifest| ToAgent::Manifest { id: id.clone(), manifest }))
    }
}
