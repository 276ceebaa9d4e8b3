//! The Nix store, and the commands that reach it.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

use nixfleet_core::{diagnosis::halt::Halt, model::store_path::StorePath};
use nixfleet_support::files::create_private_dir;

pub const JSON_LOG: [&str; 2] = ["--log-format", "internal-json"];

pub fn directory() -> PathBuf {
    env::var_os("NIX_STORE_DIR").map_or_else(|| "/nix/store".into(), PathBuf::from)
}

/// The store path that a link leads to.
pub fn resolve(link: &Path) -> Option<StorePath> {
    StorePath::containing(&link.canonicalize().ok()?)
}

pub fn nix(arguments: &[&str]) -> Command {
    let mut command = Command::new("nix");
    command.args(["--extra-experimental-features", "nix-command flakes"]).args(arguments);
    command
}

/// Builds or fetches its further arguments, and keeps them for as long as `root` exists.
pub fn realise(root: &Path) -> Result<Command, Halt> {
    let directory = root.parent().unwrap_or(root);
    create_private_dir(directory).map_err(|error| Halt::io("create", directory, &error))?;
    let mut command = Command::new("nix-store");
    command.arg("--realise").arg("--add-root").arg(root);
    Ok(command)
}
