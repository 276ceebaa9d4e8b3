//! Freezes: a person's word that some hosts are to stay as they are.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::model::{
    names::{FreezeId, HostName, Tag},
    selection::{Choice, Matcher},
    time::Moment,
};

/// This is stored, so it may only grow.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Freeze {
    pub id: FreezeId,
    /// A host that matches this later is frozen too. The whole fleet is `hosts: ["*"]`.
    #[serde(flatten)]
    pub choice: Choice,
    /// The choice in words.
    pub scope: String,
    pub reason: String,
    pub by: String,
    pub created_at: Moment,
    /// Absent if it lasts until it is thawed.
    pub until: Option<Moment>,
    /// A rollback made it. It stops following alone, and the next update that a person asks for ends it.
    #[serde(default)]
    pub after_rollback: bool,
}

impl Freeze {
    pub fn in_words(&self) -> String {
        format!("frozen by {}: {}", self.by, self.reason)
    }

    /// For each of the hosts that it covers, which it may name by the thousand.
    pub fn without_choice(&self) -> Self {
        let Self { id, choice: _, scope, reason, by, created_at, until, after_rollback } = self;
        Self {
            id: id.clone(),
            choice: Choice::default(),
            scope: scope.clone(),
            reason: reason.clone(),
            by: by.clone(),
            created_at: *created_at,
            until: *until,
            after_rollback: *after_rollback,
        }
    }
}

/// Those that people have asked for, oldest first. A rollback's is part of what its host wants.
#[derive(Debug, Clone, Default)]
pub struct Freezes(Vec<(Freeze, Matcher)>);

impl Freezes {
    pub fn add(&mut self, freeze: Freeze) {
        let at = self.0.partition_point(|(it, _)| it.created_at <= freeze.created_at);
        let matcher = freeze.choice.matcher();
        self.0.insert(at, (freeze, matcher));
    }

    pub fn remove(&mut self, id: &FreezeId) -> Option<Freeze> {
        let at = self.0.iter().position(|(it, _)| it.id == *id)?;
        Some(self.0.remove(at).0)
    }

    pub fn all(&self) -> impl DoubleEndedIterator<Item = &Freeze> {
        self.0.iter().map(|(freeze, _)| freeze)
    }

    /// The newest one that covers a host.
    pub fn of(&self, host: &HostName, tags: &[Tag]) -> Option<&Freeze> {
        self.0.iter().rfind(|(_, matcher)| matcher.matches(host, tags)).map(|(freeze, _)| freeze)
    }

    pub fn next_end(&self) -> Option<Moment> {
        self.all().filter_map(|it| it.until).min()
    }

    /// One whose time is up.
    pub fn over(&self, now: Moment) -> Option<&Freeze> {
        self.all().find(|it| it.until.is_some_and(|until| until <= now))
    }
}
