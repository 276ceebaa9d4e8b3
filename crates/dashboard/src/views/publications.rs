//! Published commits, as the API shows them.

use std::{collections::BTreeMap, sync::Arc};

use nixfleet_core::{
    host::report::HostReport,
    model::names::CommitId,
    publication::index::{Publication, Publications, takes_manifests},
};
use nixfleet_protocol::api::{PublicationView, PublishError, PublishedView};

use crate::state::HostRecord;

pub fn publication(publication: &Publication, records: &[Arc<HostRecord>]) -> PublicationView {
    let Publication { commit, branch, subject, published_at, published_by, entries, .. } =
        publication;
    let mut errors = BTreeMap::new();
    for (attribute, entry) in entries {
        if let Err(why) = &entry.system {
            let error = PublishError {
                attribute: attribute.clone(),
                hosts: Vec::new(),
                message: why.clone(),
            };
            errors.insert(attribute, error);
        }
    }
    let mut missing = Vec::new();
    for host in records.iter().map(|it| &it.host) {
        let report = &host.facts.report;
        if let Some(error) = report.attribute.as_ref().and_then(|it| errors.get_mut(it)) {
            error.hosts.push(host.name.clone());
        } else if takes_manifests(report)
            && publication.is_on_branch_of(report)
            && publication.entry(report).is_none()
        {
            missing.push(host.name.clone());
        }
    }
    PublicationView {
        commit: commit.clone(),
        branch: branch.clone(),
        subject: subject.clone(),
        published_at: *published_at,
        published_by: published_by.clone(),
        systems: u32::try_from(entries.len() - errors.len()).unwrap_or(u32::MAX),
        errors: errors.into_values().collect(),
        missing,
    }
}

pub fn published(
    publications: &Publications,
    host: &HostReport,
    commit: &CommitId,
) -> Option<PublishedView> {
    let system = publications.entry(host, commit)?.system.as_ref();
    Some(PublishedView {
        commit: commit.clone(),
        system: system.ok().cloned(),
        error: system.err().cloned(),
        unchanged: system.is_ok_and(|it| host.runs(it)),
    })
}
