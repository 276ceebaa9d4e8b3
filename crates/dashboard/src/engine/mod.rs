//! The engine: one thread that owns the fleet's state and the database's writer.
//!
//! It takes whatever work is waiting, runs it in one transaction, and only after the commit sends
//! messages, publishes changes and answers its callers. If the commit fails, it reads back what the
//! work had touched, so memory is never ahead of the disk.

mod alerts;
mod batch;
mod commands;
mod enrolment;
mod feed;
mod handle;
mod hosts;
mod links;
mod rollouts;
mod target;
mod upkeep;
mod views;
mod vitals;
mod watchers;

use std::{collections::BTreeMap, sync::Arc};

pub use enrolment::{Admission, AgentLogin};
pub use handle::Handle;
pub use links::{Link, LinkId};
use nixfleet_core::{
    model::{names::HostName, time::Moment},
    rollout::Rollouts,
};
use nixfleet_protocol::api::NameConflict;
use nixfleet_support::clock;
pub use rollouts::{rollout_summary, rollout_view};
pub use target::BranchTip;

use self::{
    batch::Batch, feed::Feed, hosts::Hosts, target::Branch, upkeep::Upkeep, vitals::VitalsInbox,
    watchers::Watchers,
};
use crate::{
    access::Actor,
    config::Config,
    metrics::Metrics,
    notify::Notifier,
    store::{Result, Store},
};

pub struct Engine {
    pub store: Store,
    /// The time of the current batch.
    pub now: Moment,
    config: Arc<Config>,
    admission: Admission,
    hosts: Hosts,
    rollouts: Rollouts,
    branch: Branch,
    conflicts: BTreeMap<HostName, NameConflict>,
    batch: Batch,
    upkeep: Upkeep,
    feed: Feed,
    vitals: VitalsInbox,
    watchers: Watchers,
    notifier: Notifier,
    metrics: Metrics,
}

impl Engine {
    /// Loads the fleet, and takes up every command and rollout where it was left.
    pub fn load(
        store: Store,
        config: Arc<Config>,
        admission: Admission,
        notifier: Notifier,
        metrics: Metrics,
    ) -> Result<Self> {
        let now = clock::now();
        let mut engine = Self {
            store,
            now,
            config,
            admission,
            hosts: Hosts::default(),
            rollouts: Rollouts::new(None, Vec::new(), now),
            branch: Branch::default(),
            conflicts: BTreeMap::new(),
            batch: Batch::default(),
            upkeep: Upkeep::new(now),
            feed: Feed::new(),
            vitals: VitalsInbox::default(),
            watchers: Watchers::default(),
            notifier,
            metrics,
        };
        engine.store.begin()?;
        engine.take_up()?;
        engine.store.commit()?;
        engine.release();
        Ok(engine)
    }

    pub fn host_count(&self) -> usize {
        self.hosts.iter().count()
    }

    /// Records who did what, in the same transaction as the deed.
    pub fn audit(&self, actor: &Actor, action: &str, subject: impl ToString) -> Result<()> {
        self.store.append_audit(&actor.did(action, subject, self.now))
    }
}
