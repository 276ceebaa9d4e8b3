//! What a published commit would change on hosts, against what each of them runs.

use std::{collections::VecDeque, sync::Arc};

use nixfleet_core::{
    command::lifecycle::Host,
    model::{selection::Choice, store_path::StorePath},
    publication::{
        closures::{Closures, Contents},
        index::Publication,
        plan::{BrokenHost, FleetPlan},
    },
};

use crate::{
    state::HostRecord,
    store::{Result, Store, UploadId},
};

/// An upload may have many megabytes, and a fleet may run systems from a hundred of them.
const UPLOADS_IN_MEMORY: usize = 4;

/// An empty `choice` is every host.
pub fn plan(
    publication: &Publication,
    choice: &Choice,
    records: &[Arc<HostRecord>],
    store: &Store,
) -> Result<FleetPlan> {
    let mut plan = FleetPlan::new(publication.commit.clone(), None);
    let mut changes = Vec::new();
    for host in chosen(publication, choice, records) {
        let (name, report) = (host.name.to_string(), &host.facts.report);
        match publication.entry(report).map(|it| &it.system) {
            None => plan.unknown.push(name),
            Some(Err(why)) => plan.broken.push(BrokenHost { host: name, error: why.clone() }),
            Some(Ok(after)) => {
                let before = report.whole_system();
                let of_before = before.map(|it| store.upload_of(it)).transpose()?.flatten();
                changes.push(((store.upload_of(after)?, of_before), name, before, after));
            }
        }
    }
    // In this order each upload is read about once.
    changes.sort();
    let mut uploads = Uploads { store, recent: VecDeque::new() };
    for (_, name, before, after) in changes {
        let mut failure = None;
        plan.add(name, before, Some(after), |system| {
            uploads.contents(system).map_err(|error| failure = Some(error)).ok().flatten()
        });
        if let Some(failure) = failure {
            return Err(failure);
        }
    }
    plan.unknown.sort();
    Ok(plan)
}

/// Those on the commit's branch. If that has none, as a pull request's does not, it is for all.
fn chosen<'a>(
    publication: &Publication,
    choice: &Choice,
    records: &'a [Arc<HostRecord>],
) -> Vec<&'a Host> {
    let matcher = choice.matcher();
    let hosts = records.iter().map(|it| &it.host);
    let mut hosts: Vec<_> =
        hosts.filter(|it| choice.is_empty() || matcher.matches(&it.name, &it.facts.tags)).collect();
    if hosts.iter().any(|it| it.facts.report.branch.as_ref() == Some(&publication.branch)) {
        hosts.retain(|it| publication.is_on_branch_of(&it.facts.report));
    }
    hosts
}

struct Uploads<'a> {
    store: &'a Store,
    /// The one that was used last comes first.
    recent: VecDeque<(UploadId, Closures)>,
}

impl Uploads<'_> {
    fn contents(&mut self, system: &StorePath) -> Result<Option<Contents>> {
        let Some(id) = self.store.upload_of(system)? else { return Ok(None) };
        let at = self.recent.iter().position(|(it, _)| *it == id);
        let closures = match at.and_then(|at| self.recent.remove(at)) {
            Some((_, closures)) => closures,
            None => self.store.closures(id)?.unwrap_or_default(),
        };
        let listed = closures.systems.iter().find(|it| it.system == *system);
        let contents = listed.map(|it| closures.contents(it));
        self.recent.push_front((id, closures));
        self.recent.truncate(UPLOADS_IN_MEMORY);
        Ok(contents)
    }
}
