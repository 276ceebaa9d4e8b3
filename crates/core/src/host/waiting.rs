//! What a host, a rollout or a followed tag is waiting for.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::model::time::Moment;

words! {
    pub enum Wait {
        /// Its wave, or room in it.
        Turn = "turn",
        /// Its rollout is paused or halted.
        Resume = "resume",
        Window = "window",
        /// The tag that goes before has yet to pass the commit.
        After = "after",
        Approval = "approval",
        /// The commit to be published.
        Manifest = "manifest",
        Freeze = "freeze",
        /// A group's budget, or the hosts that go before it.
        Group = "group",
        /// The host to come back.
        Offline = "offline",
        /// The host to stop putting the update off.
        Deferred = "deferred",
        /// A command on the host to end.
        Command = "command",
        Reboot = "reboot",
        /// The first results of its health checks.
        Checks = "checks",
        /// Its trial to end.
        Trial = "trial",
        /// Nothing will happen unless someone asks for it.
        Person = "person",
    } else Unknown
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Waiting {
    #[serde(rename = "for")]
    pub wait: Wait,
    /// It names no time, so that a view can give `until` in the reader's own zone.
    pub message: String,
    pub until: Option<Moment>,
}

impl Wait {
    pub fn because(self, message: impl Into<String>) -> Waiting {
        Waiting { wait: self, message: message.into(), until: None }
    }
}

impl Waiting {
    pub fn until(self, until: Option<Moment>) -> Self {
        Self { until, ..self }
    }
}
