//! A sandbox's own Nix store.

use std::{fs, os::unix::fs::symlink};

use nixfleet_core::model::store_path::StorePath;

use crate::os::{process::CommandExt, programs::Stamp, sandbox::Sandbox};

/// Builds run unsandboxed, so that they can use the machine's shell and wait at a gate.
pub(crate) fn configure(sandbox: &Sandbox) {
    let registry = sandbox.write("nix/etc/registry.json", r#"{"version":2,"flakes":[]}"#);
    let settings = format!(
        "experimental-features = nix-command flakes\n\
         flake-registry = {}\n\
         build-users-group =\n\
         substituters =\n\
         sandbox = false\n\
         fsync-metadata = false\n\
         gc-reserved-space = 0\n",
        registry.display()
    );
    sandbox.write("nix/etc/nix.conf", settings);
}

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
