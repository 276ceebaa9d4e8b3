//! A publisher that is late, skips commits, has one run for each host, and does not always succeed.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use nixfleet_core::{
    command::request::CommandKind,
    model::{
        names::{Attribute, Branch, CommitId, HostName},
        time::Moment,
    },
    publication::manifest::Manifest,
};
use nixfleet_protocol::agent::ToAgent;

use super::{
    World,
    checks::{Checked, require},
};
use crate::{host::Flaw, names::valid};

/// Less than the time between two visits, so that a calm round has no wait of its own.
const LONGEST_RUN_MILLIS: u64 = 40_000;

#[derive(Default)]
pub struct Publisher {
    /// When each ends, and for which site.
    runs: BTreeSet<(Moment, usize)>,
    built: BTreeSet<(HostName, Branch, CommitId)>,
}

impl Publisher {
    pub fn deadline(&self) -> Option<Moment> {
        self.runs.first().map(|&(at, _)| at)
    }
}

impl World {
    pub(super) fn start_publishing(&mut self) {
        for at in 0..self.sites.len() {
            if self.sites[at].host.settings.takes_manifests() {
                let takes = Duration::from_millis(self.rng.u64(..LONGEST_RUN_MILLIS));
                self.publisher.runs.insert((self.now + takes, at));
            }
        }
    }

    /// A run publishes what is the tip by then.
    pub(super) fn end_publishing(&mut self) {
        while self.publisher.deadline().is_some_and(|due| due <= self.now)
            && let Some((_, at)) = self.publisher.runs.pop_first()
        {
            let tip = self.repository.borrow().recent().remove(0);
            self.publish(at, valid("main"), tip);
        }
    }

    pub(super) fn publish(&mut self, at: usize, branch: Branch, commit: CommitId) {
        let settings = self.sites[at].host.settings.clone();
        let (system, release) = settings.release_of(&commit);
        let attribute: Attribute = valid(settings.name.as_str());
        let (mut systems, mut errors) = (BTreeMap::new(), BTreeMap::new());
        if system.flaw != Flaw::None && self.chance(25) {
            errors.insert(attribute, "it does not evaluate".to_owned());
        } else {
            systems.insert(attribute, system.path);
            self.publisher.built.insert((settings.name.clone(), branch.clone(), commit.clone()));
        }
        self.trace(|| format!("{} is published for {}: {errors:?}", commit.short(), settings.name));
        let manifest = Manifest {
            commit,
            branch,
            committed_at: release.committed_at,
            ancestors: Vec::new(),
            subject: String::new(),
            published_at: self.now,
            systems,
            errors,
            tests: None,
            nixpkgs_date: None,
        };
        self.dashboard.publish(manifest, self.now);
    }

    /// A host that takes manifests is asked only for what was built for it, on that branch.
    pub(super) fn check_published(&mut self, name: &HostName, message: &ToAgent) -> Checked {
        let (request, branch) = match message {
            ToAgent::RunCommand { request, .. } => (request, valid::<Branch>("main")),
            ToAgent::RunTrial { request, branch, .. } => (request, branch.clone()),
            _ => return Ok(()),
        };
        let mut hosts = self.sites.iter().map(|it| &it.host.settings);
        let takes_manifests = hosts.any(|it| it.name == *name && it.takes_manifests());
        let Some(commit) = request.commit.clone().filter(|_| takes_manifests) else {
            return Ok(());
        };
        self.tally.count("a command that needs a manifest");
        self.tally.downloads += u64::from(request.command == CommandKind::Build);
        let is_built = self.publisher.built.contains(&(name.clone(), branch, commit));
        require(is_built, "it was asked for a commit that is not published for it")
    }
}
