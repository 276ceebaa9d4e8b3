//! Which agent is running, and which one a system expects.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::model::store_path::StorePath;

/// The three layers that identify an agent. A layer that is absent is no evidence either way.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct AgentIdentity {
    pub version: String,
    /// Stamped at build time. It may end in `-dirty`, or be `unknown`.
    pub source_commit: String,
    /// The store path that holds the executable.
    pub store_path: Option<StorePath>,
    /// The executable's SHA-256 in hex, taken at start-up.
    pub binary_hash: String,
}

/// The contents of a system's `expected-agent.json`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct ExpectedAgent {
    pub store_path: Option<StorePath>,
    pub source_commit: String,
}

impl AgentIdentity {
    /// Whether this is the expected agent, going by the layers that both sides know.
    pub fn is(&self, expected: &ExpectedAgent) -> Option<bool> {
        let layers = [self.path_matches(expected), self.commit_matches(expected)];
        layers.into_iter().flatten().reduce(|path, commit| path && commit)
    }

    /// `None` where either side does not know.
    pub fn path_matches(&self, expected: &ExpectedAgent) -> Option<bool> {
        Some(self.store_path.as_ref()? == expected.store_path.as_ref()?)
    }

    /// `None` where either side does not know.
    pub fn commit_matches(&self, expected: &ExpectedAgent) -> Option<bool> {
        Some(known(&self.source_commit)? == known(&expected.source_commit)?)
    }
}

/// A layer's value, unless it is empty or `unknown`.
pub(crate) fn known(layer: &str) -> Option<&str> {
    (!matches!(layer, "" | "unknown")).then_some(layer)
}
