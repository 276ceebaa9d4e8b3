//! What a publisher signs: the system that one commit gives each of some flake attributes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::model::{
    names::{Attribute, Branch, CommitId},
    store_path::StorePath,
    time::Moment,
};

/// A signature from another namespace, such as a commit's, is never a manifest's.
pub const NAMESPACE: &str = "nixfleet-manifest";
/// A host is sent the whole manifest that names it, so a larger fleet has several for each commit.
pub const MOST_ATTRIBUTES: usize = 200;
pub const MOST_ANCESTORS: usize = 100;
pub const MOST_BYTES: usize = 512 << 10;

/// This is signed and stored, so it may only grow.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    pub commit: CommitId,
    pub branch: Branch,
    /// The committer's date, in seconds since 1970.
    pub committed_at: i64,
    /// The nearest ones, newest first. They order commits whose dates do not.
    #[serde(default)]
    pub ancestors: Vec<CommitId>,
    #[serde(default)]
    pub subject: String,
    pub published_at: Moment,
    pub systems: BTreeMap<Attribute, StorePath>,
    /// Why each of these has no system.
    #[serde(default)]
    pub errors: BTreeMap<Attribute, String>,
    /// The commit's test scripts, laid out as in the repository.
    pub tests: Option<StorePath>,
    pub nixpkgs_date: Option<Moment>,
}

/// A manifest as it travels. Nothing in it is to be believed before its signature has been checked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SignedManifest {
    /// The very JSON of a [`Manifest`] that was signed.
    pub text: String,
    /// As `ssh-keygen -Y sign` writes it.
    pub signature: String,
}

words! {
    /// Where a host gets its releases.
    #[derive(Default)]
    pub enum SourceKind {
        #[default]
        Git = "git",
        Manifest = "manifest",
    } else Unknown
}
