//! Telling people what needs them, through a JSON webhook, ntfy or a Slack-style hook.
//!
//! Each receiver has a bounded queue and a task of its own, so a dead one slows neither the engine
//! nor the other receivers.

mod config;
mod receiver;
#[cfg(test)]
mod tests;

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use nixfleet_core::{
    command::state::{Code, State},
    model::{
        names::{CommandId, CommitId, HostName, RolloutId},
        time::Moment,
    },
    text,
};
use nixfleet_support::secret::{self, SecretError};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

pub use config::NotifyConfig;
use receiver::{Patience, Receiver};

const QUEUE_LENGTH: usize = 1000;
const TITLE_CHARS: usize = 200;
/// At four bytes to a character this stays under 4 KiB, above which ntfy makes an attachment.
const MESSAGE_CHARS: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Failure,
    Rollback,
    StaleAgent,
    RebootNeeded,
    RolloutHalted,
    HostOffline,
}

impl Event {
    /// What to announce when a command enters `state`. What a person did themselves is not news.
    pub fn of(state: State, code: Code) -> Option<Self> {
        match (state, code) {
            (State::RolledBack, _) => Some(Self::Rollback),
            (State::StaleBinary | State::Suspicious, _) => Some(Self::StaleAgent),
            (State::Partial, Code::RebootRequired) => Some(Self::RebootNeeded),
            (State::Partial, Code::NoTests) => None,
            (State::Failed | State::Partial | State::TimeoutPending | State::Timeout, _) => {
                Some(Self::Failure)
            }
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Notification {
    pub event: Event,
    pub host: Option<HostName>,
    /// What that host runs, as far as is known.
    pub running_commit: Option<CommitId>,
    pub command: Option<CommandId>,
    pub rollout: Option<RolloutId>,
    pub title: String,
    pub message: String,
    /// The page that shows more, if the dashboard knows its own address.
    pub link: Option<String>,
    pub timestamp: Moment,
}

/// The body of a JSON webhook. The id stays the same across retries.
#[derive(Debug, Serialize)]
struct Envelope {
    id: String,
    #[serde(flatten)]
    notification: Notification,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`[[notify]]` number {number}: {problem}")]
    Config { number: usize, problem: String },
    #[error(transparent)]
    Secret(#[from] SecretError),
}

#[derive(Clone)]
pub struct Notifier {
    queues: Arc<[Queue]>,
}

struct Queue {
    events: Option<Vec<Event>>,
    sender: mpsc::Sender<Arc<Envelope>>,
    /// How many did not fit. The receiver's task reports them, so that a flood is one log line.
    dropped: Arc<AtomicU64>,
}

impl Notifier {
    /// Reads the receivers' secrets and starts their tasks, on the current Tokio runtime.
    pub fn start(configs: &[NotifyConfig]) -> Result<Self, Error> {
        Self::with_patience(configs, Patience::default())
    }

    fn with_patience(configs: &[NotifyConfig], patience: Patience) -> Result<Self, Error> {
        let queues = configs.iter().zip(1..).map(|(config, number)| {
            let receiver = Receiver::new(config, number, patience)?;
            let (sender, inbox) = mpsc::channel(QUEUE_LENGTH);
            let dropped = Arc::<AtomicU64>::default();
            tokio::spawn(receiver.serve(inbox, dropped.clone()));
            Ok(Queue { events: config.events.clone(), sender, dropped })
        });
        Ok(Self { queues: queues.collect::<Result<_, Error>>()? })
    }

    /// Queues it for each receiver that wants it. This never waits, and works on any thread.
    pub fn send(&self, mut notification: Notification) {
        let event = notification.event;
        notification.title = text::one_line(&notification.title, TITLE_CHARS);
        notification.message = text::one_line(&notification.message, MESSAGE_CHARS);
        let envelope = Arc::new(Envelope { id: hex::encode(secret::random::<16>()), notification });
        for queue in self.queues.iter() {
            let wanted = queue.events.as_ref().is_none_or(|events| events.contains(&event));
            if wanted && queue.sender.try_send(envelope.clone()).is_err() {
                queue.dropped.fetch_add(1, Ordering::Relaxed);
            }
        }
    }
}
