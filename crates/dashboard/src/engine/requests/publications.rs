//! What a publisher uploads. Each is read and checked before it reaches the engine.

use nixfleet_core::{
    command::{
        log::{Level, LogEntry},
        state::Code,
    },
    model::{
        names::{Branch, CommitId},
        store_path::StorePath,
    },
    publication::{
        closures::Closures,
        manifest::{MOST_ANCESTORS, MOST_ATTRIBUTES, MOST_BYTES, Manifest, SignedManifest},
    },
};
use nixfleet_protocol::{api::PublishOrder, encode};

use crate::{
    access::Actor,
    engine::{batch::Batch, fleet::Fleet, request::Request},
    problem::{Problem, Result},
};

/// Several times what the largest key or certificate makes.
const SIGNATURE_BYTES: usize = 16 << 10;

/// The manifests of one run, which count all at once.
pub struct Publish {
    pub commit: CommitId,
    pub branch: Branch,
    manifests: Vec<(SignedManifest, Manifest)>,
    actor: Actor,
}

impl Publish {
    pub fn read(order: PublishOrder, actor: Actor) -> Result<Self> {
        let manifests = order.manifests.into_iter().map(read).collect::<Result<Vec<_>>>()?;
        let Some((_, first)) = manifests.first() else {
            return Err(Problem::bad_request("`manifests` is empty"));
        };
        let (commit, branch) = (first.commit.clone(), first.branch.clone());
        if manifests.iter().any(|(_, it)| it.commit != commit || it.branch != branch) {
            return Err(Problem::bad_request(
                "these manifests are of several commits or branches; upload each one's apart",
            ));
        }
        Ok(Self { commit, branch, manifests, actor })
    }
}

fn read(signed: SignedManifest) -> Result<(SignedManifest, Manifest)> {
    let refusal =
        |why: String| Problem::bad_request(format!("{why}; make it with `nixfleet publish`"));
    if signed.text.len() > MOST_BYTES || signed.signature.len() > SIGNATURE_BYTES {
        return Err(refusal(format!(
            "a manifest may have {MOST_BYTES} bytes, and its signature {SIGNATURE_BYTES}"
        )));
    }
    let manifest: Manifest = serde_json::from_str(&signed.text)
        .map_err(|error| refusal(format!("a manifest's `text` cannot be read ({error})")))?;
    let attributes = manifest.systems.len() + manifest.errors.len();
    if !(1..=MOST_ATTRIBUTES).contains(&attributes) || manifest.ancestors.len() > MOST_ANCESTORS {
        return Err(refusal(format!(
            "a manifest names from 1 to {MOST_ATTRIBUTES} attributes, and at most \
             {MOST_ANCESTORS} ancestors"
        )));
    }
    Ok((signed, manifest))
}

impl Request for Publish {
    type Answer = ();

    fn carry_out(self, fleet: &mut Fleet, batch: &mut Batch) -> Result<()> {
        let Self { commit, branch, manifests, actor } = self;
        let (mut systems, mut errors) = (0, 0);
        for (signed, manifest) in manifests {
            systems += manifest.systems.len();
            errors += manifest.errors.len();
            fleet.manifests.add(&signed, manifest, &actor.name, batch)?;
        }
        let subject = format!("{} of {branch}: {systems} built, {errors} failed", commit.short());
        let level = if errors == 0 { Level::Info } else { Level::Warning };
        let message = format!("{} has published {subject}", actor.name);
        batch.log(LogEntry::new(batch.now(), level, "PUBLISH", Code::Notice, message))?;
        batch.audit(&actor, "manifest.publish", subject)?;
        Ok(fleet.published(batch)?)
    }
}

pub struct AddClosures {
    json: String,
    systems: Vec<StorePath>,
}

impl AddClosures {
    pub fn read(closures: &Closures) -> Result<Self> {
        let is_listed = |&at: &u32| (at as usize) < closures.paths.len();
        if let Some(broken) = closures.systems.iter().find(|it| !it.members.iter().all(is_listed)) {
            let system = &broken.system;
            return Err(Problem::bad_request(format!("a member of {system} is not in `paths`")));
        }
        let systems = closures.systems.iter().map(|it| it.system.clone()).collect();
        Ok(Self { json: encode(closures), systems })
    }
}

impl Request for AddClosures {
    type Answer = ();

    fn carry_out(self, _: &mut Fleet, batch: &mut Batch) -> Result<()> {
        Ok(batch.store().add_closures(&self.json, &self.systems, batch.now())?)
    }
}
