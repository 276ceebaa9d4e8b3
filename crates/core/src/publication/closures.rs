//! What published systems are made of. It is not signed, as it only informs people.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{host::diff::Closure, model::store_path::StorePath};

/// Systems share most of their paths, so each path is listed once.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Closures {
    /// Each with its size in bytes.
    pub paths: Vec<(StorePath, u64)>,
    pub systems: Vec<ListedSystem>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ListedSystem {
    pub system: StorePath,
    /// Places in [`Closures::paths`].
    pub members: Vec<u32>,
    /// What only a reboot applies, such as the kernel.
    pub boot_parts: Vec<String>,
}

/// One system.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contents {
    pub closure: Closure,
    pub boot_parts: Vec<String>,
}

impl Closures {
    pub fn contents(&self, listed: &ListedSystem) -> Contents {
        let paths = listed.members.iter().filter_map(|&at| self.paths.get(at as usize));
        Contents { closure: paths.cloned().collect(), boot_parts: listed.boot_parts.clone() }
    }
}
