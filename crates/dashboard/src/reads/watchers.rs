//! Requests that wait for a command to change.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use nixfleet_core::model::names::CommandId;
use tokio::sync::watch;

#[derive(Clone, Default)]
pub struct Watchers(Arc<Mutex<HashMap<CommandId, watch::Sender<()>>>>);

pub struct Watch {
    command: CommandId,
    changes: watch::Receiver<()>,
    watchers: Watchers,
}

impl Watchers {
    pub fn watch(&self, command: &CommandId) -> Watch {
        let changes = self.senders().entry(command.clone()).or_default().subscribe();
        Watch { command: command.clone(), changes, watchers: self.clone() }
    }

    pub fn wake(&self, commands: &BTreeSet<CommandId>) {
        let senders = self.senders();
        commands.iter().filter_map(|id| senders.get(id)).for_each(|sender| sender.send_replace(()));
    }

    fn senders(&self) -> MutexGuard<'_, HashMap<CommandId, watch::Sender<()>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Watch {
    pub async fn changed(&mut self) {
        // The sender stays in the map for as long as any watch does.
        let _ = self.changes.changed().await;
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut senders = self.watchers.senders();
        if senders.get(&self.command).is_some_and(|sender| sender.receiver_count() == 1) {
            senders.remove(&self.command);
        }
    }
}
