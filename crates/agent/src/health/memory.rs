//! `health.json`: what one agent leaves to the next, so that a restart makes no host look well.

use nixfleet_core::{host::health::CheckReport, model::store_path::StorePath};
use serde::{Deserialize, Serialize};

use crate::{os::files::read_json, platform::Ledger, state::StateDir};

/// Only the daemon writes it. Earlier and later agents read it too, so it may only grow.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub checks: Vec<CheckReport>,
    /// Where the checks ran. Absent if there are none.
    pub setting: Option<Setting>,
    /// Absent until the units have been looked at.
    pub units: Option<Ledger>,
}

/// When this changes, services have been started anew.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Setting {
    pub boot_id: Option<String>,
    pub system: Option<StorePath>,
}

impl Memory {
    /// All of it is measured again, so a file that is missing or damaged counts as empty.
    pub fn read(state: &StateDir) -> Self {
        read_json(&state.health_file()).unwrap_or_default()
    }
}
