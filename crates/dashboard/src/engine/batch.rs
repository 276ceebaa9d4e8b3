//! What a transaction has done so far, held back until it commits.

use std::collections::BTreeSet;

use nixfleet_core::{
    command::{log::LogEntry, state::Code},
    model::names::{CommandId, HostName},
};
use nixfleet_protocol::agent::ToAgent;

use super::{Engine, feed::Changes, links::Outbox};
use crate::{metrics::Ended, notify::Notification, problem::Problem, store::Result};

#[derive(Default)]
pub(super) struct Batch {
    pub failure: Option<Problem>,
    /// Hosts whose stored state has changed.
    pub hosts: BTreeSet<HostName>,
    /// Commands with a new revision or new output.
    pub commands: BTreeSet<CommandId>,
    pub changes: Changes,
    pub messages: Vec<(HostName, Outbox, ToAgent)>,
    pub notifications: Vec<Notification>,
    pub ended: Vec<Ended>,
}

impl Engine {
    pub(super) fn record(&mut self, entry: LogEntry) -> Result<()> {
        // A host decides how often these happen, with no command to bound them.
        if matches!(entry.code, Code::Connected | Code::Disconnected | Code::Drift)
            && let Some(host) = entry.host_id.as_ref().and_then(|name| self.hosts.get_mut(name))
            && !host.may_log(self.now)
        {
            return Ok(());
        }
        self.store.append_log(&entry)?;
        self.batch.changes.log.push(entry);
        Ok(())
    }

    /// Carries out the effects of a batch that has been committed.
    pub(super) fn release(&mut self) {
        let batch = std::mem::take(&mut self.batch);
        if !batch.hosts.is_empty() && std::mem::take(&mut self.upkeep.storage_failing) {
            tracing::info!("the database accepts writes again");
        }
        for (host, outbox, message) in batch.messages {
            self.deliver(&host, &outbox, message);
        }
        self.watchers.wake(&batch.commands);
        self.feed.add(batch.hosts, batch.changes);
        batch.notifications.into_iter().for_each(|it| self.notifier.send(it));
        batch.ended.into_iter().for_each(|it| self.metrics.command_ended(&it));
    }

    /// Forgets a batch that could not be stored. Its agents get the error, and resume later.
    pub(super) fn undo(&mut self, problem: &Problem) {
        let batch = std::mem::take(&mut self.batch);
        self.metrics.storage_failed();
        if !std::mem::replace(&mut self.upkeep.storage_failing, true) {
            tracing::error!("{problem}");
        }
        self.upkeep.rest(self.now);
        let mut read_back = || {
            self.store.roll_back()?;
            batch.hosts.iter().try_for_each(|name| self.reload_host(name))?;
            self.load_rollouts()
        };
        if let Err(error) = read_back() {
            // Memory now holds what the disk does not. Starting afresh is the only safe way on.
            tracing::error!("cannot read the database back, so the dashboard stops: {error}");
            std::process::exit(1);
        }
        self.feed.add(batch.hosts, Changes::default());
    }
}
