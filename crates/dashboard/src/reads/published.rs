//! What the engine shares with the rest of the dashboard.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard},
};

use nixfleet_core::{
    model::{
        names::{Branch, HostName},
        time::Moment,
    },
    rollout::Header,
};
use nixfleet_protocol::api::FleetView;
use nixfleet_support::clock;
use tokio::sync::watch;

use super::{subscribers::Subscribers, vitals::VitalsTable, watchers::Watchers};
use crate::{
    config::Config,
    state::{FleetState, HostRecord},
    views,
};

pub struct Published {
    committed: RwLock<Committed>,
    pub started_at: Moment,
    pub vitals: VitalsTable,
    pub watchers: Watchers,
    pub subscribers: Subscribers,
    /// What the watcher of the repository is to look at, beside the main branch.
    pub branches_to_watch: watch::Sender<BTreeSet<Branch>>,
    /// Signalled after a commit that has stored any.
    pub new_notifications: watch::Sender<()>,
}

/// The engine's memory as of its last commit.
pub struct Committed {
    pub fleet: FleetView,
    pub state: Arc<FleetState>,
    /// The engine's own records. It copies one before it changes it.
    pub hosts: BTreeMap<HostName, Arc<HostRecord>>,
    /// Those that can still act, oldest first.
    pub rollouts: Vec<Header>,
}

impl Published {
    pub fn new(config: &Config) -> Self {
        let fleet = views::fleet(config.repo.as_ref(), Vec::new());
        let committed = Committed {
            fleet,
            state: Arc::default(),
            hosts: BTreeMap::new(),
            rollouts: Vec::new(),
        };
        Self {
            committed: RwLock::new(committed),
            started_at: clock::now(),
            vitals: VitalsTable::default(),
            watchers: Watchers::default(),
            subscribers: Subscribers::default(),
            branches_to_watch: watch::Sender::default(),
            new_notifications: watch::Sender::default(),
        }
    }

    /// This waits for a commit that is under way, so it is not for async code. The next commit
    /// waits for the guard: take what is needed, and work on it afterwards.
    pub fn read(&self) -> RwLockReadGuard<'_, Committed> {
        self.committed.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn write(&self) -> RwLockWriteGuard<'_, Committed> {
        self.committed.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Committed {
    pub fn set_rollout(&mut self, header: &Header) {
        self.rollouts.retain(|it| it.id != header.id);
        if header.is_live() {
            let at = self.rollouts.partition_point(|it| it.created_at <= header.created_at);
            self.rollouts.insert(at, header.clone());
        }
    }
}
