//! What a run did, which is also its result in `--json`.

use nixfleet_core::model::{
    names::{Attribute, CommitId},
    store_path::StorePath,
};
use nixfleet_protocol::api::PublicationView;
use serde::Serialize;

#[derive(Serialize)]
pub struct Report {
    pub commit: CommitId,
    pub hosts: Vec<HostResult>,
    /// All the runs for this commit, as the dashboard sums them up. Absent if nothing was uploaded.
    pub publication: Option<PublicationView>,
}

#[derive(Serialize)]
pub struct HostResult {
    pub name: String,
    pub attribute: Attribute,
    pub system: Option<StorePath>,
    pub error: Option<String>,
    /// The cache had its system before this run.
    pub cached: bool,
}

impl Report {
    pub fn broken(&self) -> impl Iterator<Item = (&str, &str)> {
        self.hosts.iter().filter_map(|it| Some((it.name.as_str(), it.error.as_deref()?)))
    }
}
