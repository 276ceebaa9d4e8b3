//! Agents that logged in and could not be served. Their hosts would otherwise only look offline.

use std::collections::BTreeMap;

use nixfleet_core::model::names::HostName;
use nixfleet_protocol::api::RefusedAgent;

use crate::engine::batch::Batch;

/// Every browser is sent the whole list whenever it changes.
const MOST_KEPT: usize = 100;

/// They are not stored: an agent keeps dialling, and so is refused again after a restart.
#[derive(Default)]
pub struct Refusals {
    by_name: BTreeMap<HostName, RefusedAgent>,
}

impl Refusals {
    pub fn all(&self) -> Vec<RefusedAgent> {
        self.by_name.values().cloned().collect()
    }

    pub fn has(&self, name: &HostName) -> bool {
        self.by_name.contains_key(name)
    }

    /// Returns whether this is the first since the host was last served.
    pub fn add(&mut self, name: &HostName, reason: &str, batch: &mut Batch) -> bool {
        let known = self.by_name.get(name);
        if known.map_or(self.by_name.len() >= MOST_KEPT, |it| it.reason == reason) {
            return false;
        }
        let first_seen = known.map_or(batch.now(), |it| it.first_seen);
        let refusal = RefusedAgent { name: name.clone(), reason: reason.to_owned(), first_seen };
        batch.fleet_changed();
        self.by_name.insert(name.clone(), refusal).is_none()
    }

    pub fn forget(&mut self, name: &HostName, batch: &mut Batch) {
        if self.by_name.remove(name).is_some() {
            batch.fleet_changed();
        }
    }
}
