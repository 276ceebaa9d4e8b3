//! What changes between the running system and a new one.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct SystemDiff {
    pub added: Vec<PackageChange>,
    pub removed: Vec<PackageChange>,
    /// Packages whose versions differ.
    pub changed: Vec<PackageChange>,
    /// How many packages keep their version and have another store path.
    pub rebuilt: u32,
    /// Closure sizes in bytes.
    pub size_before: u64,
    pub size_after: u64,
    /// Absent where the platform cannot tell in advance.
    pub units: Option<UnitChanges>,
    pub reboot_needed: bool,
}

/// A package with its versions on each side. A path with no version has an empty one.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct PackageChange {
    pub name: String,
    pub before: Vec<String>,
    pub after: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct UnitChanges {
    pub stop: Vec<String>,
    pub start: Vec<String>,
    pub restart: Vec<String>,
    pub reload: Vec<String>,
}
