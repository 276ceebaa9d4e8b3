//! What there is to tell, as it is raised and as it is read back for delivery.

use nixfleet_core::{
    command::state::{Code, State},
    model::{
        names::{CommandId, CommitId, HostName, RolloutId},
        time::Moment,
    },
    text,
};
use nixfleet_support::secret;
use serde::{Deserialize, Deserializer, Serialize};

const TITLE_CHARS: usize = 200;
/// At four bytes to a character this stays under 4 KiB, above which ntfy makes an attachment.
const MESSAGE_CHARS: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Failure,
    Rollback,
    StaleAgent,
    RebootNeeded,
    RolloutHalted,
    HostOffline,
    Unhealthy,
    Recovered,
    ApprovalWanted,
    RolloutCompleted,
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

    /// Whether something has gone wrong that a person should see now.
    pub(super) fn is_urgent(self) -> bool {
        use Event::{Failure, Rollback, RolloutHalted, StaleAgent, Unhealthy};
        matches!(self, Failure | Rollback | StaleAgent | RolloutHalted | Unhealthy)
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

/// What is stored, and also the body of a JSON webhook. The id stays the same across retries.
#[derive(Debug, Serialize)]
pub struct Envelope {
    id: String,
    #[serde(flatten)]
    notification: Notification,
}

impl From<Notification> for Envelope {
    fn from(mut notification: Notification) -> Self {
        notification.title = text::one_line(&notification.title, TITLE_CHARS);
        notification.message = text::one_line(&notification.message, MESSAGE_CHARS);
        Self { id: hex::encode(secret::random::<16>()), notification }
    }
}

/// A stored [`Envelope`] that a receiver has yet to get.
#[derive(Debug)]
pub struct Undelivered {
    pub seq: i64,
    /// As it was stored, so that what a newer dashboard wrote arrives whole.
    pub json: String,
    pub gist: Gist,
}

/// As much of an [`Envelope`] as a person is shown.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Gist {
    pub id: String,
    /// `None` for one that only a newer dashboard knows.
    #[serde(deserialize_with = "if_known")]
    pub event: Option<Event>,
    pub host: Option<HostName>,
    pub title: String,
    pub message: String,
    pub link: Option<String>,
    pub timestamp: Moment,
}

fn if_known<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Event>, D::Error> {
    serde_json::Value::deserialize(from).map(|word| Event::deserialize(word).ok())
}
