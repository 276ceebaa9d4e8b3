//! A sandbox's own Nix store.

use std::{fs, os::unix::fs::symlink};

use nixfleet_core::model::store_path::StorePath;

use crate::os::{process::CommandExt, programs::Stamp, sandbox::Sandbox};

impl Sandbox {
    /// The package of one of the agent's builds. It is added to the store when first asked for.
    pub fn agent_package(&self, stamp: Stamp) -> StorePath {
        let root = self.path(format!("nix/var/gcroots/agent-{stamp:?}"));
        if !root.exists() {
            let package = self.path("nixfleet-agent");
            fs::create_dir_all(package.join("bin"))
                .and_then(|()| fs::copy(stamp.program(), package.join("bin/nixfleet-agent")))
                .unwrap_or_else(|error| panic!("{}: {error}", stamp.program().display()));
            let added = self.command("nix-store").arg("--add").arg(&package).succeeds();
            fs::remove_dir_all(package).and_then(|()| symlink(added, &root)).expect("our files");
        }
        store_path_at(&root).expect("the root points into the store")
    }
}

/// The store path that a link leads to.
pub(crate) fn store_path_at(link: &std::path::Path) -> Option<StorePath> {
    StorePath::containing(&link.canonicalize().ok()?)
}
