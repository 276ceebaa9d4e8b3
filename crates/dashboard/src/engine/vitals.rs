//! Load, memory and disk figures on their way to the engine.
//!
//! They are not stored and are not urgent, so they wait for its next turn instead of waking it.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use nixfleet_core::{host::report::Vitals, model::names::HostName};

use super::Engine;

#[derive(Clone, Default)]
pub(super) struct VitalsInbox(Arc<Mutex<HashMap<HostName, Vitals>>>);

impl VitalsInbox {
    pub fn newest(&self) -> MutexGuard<'_, HashMap<HostName, Vitals>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Engine {
    pub fn heard_vitals(&mut self, name: &HostName, vitals: Vitals) {
        if let Some(entry) = self.hosts.get_mut(name).filter(|entry| entry.vitals != vitals) {
            entry.vitals = vitals;
            self.feed.add_vitals(name);
        }
    }

    pub(super) fn collect_vitals(&mut self) {
        let newest = std::mem::take(&mut *self.vitals.newest());
        newest.into_iter().for_each(|(name, vitals)| self.heard_vitals(&name, vitals));
    }
}
