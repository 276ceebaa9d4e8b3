//! The launchd jobs that a nix-darwin system installs, and the files that it displaces in `/etc`.

use std::{
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::Command,
};

use nixfleet_core::model::store_path::StorePath;

use super::files::{leaves, restore};
use crate::os::files;

/// It may have replaced the Nix installer's, and without either the Mac can build nothing.
const NIX_DAEMON: &str = "org.nixos.nix-daemon.plist";
const NIX_SETTINGS: [&str; 2] = ["etc/nix/nix.conf", "etc/nix/machines"];

pub struct Job {
    pub plist: PathBuf,
    /// Whose session it runs in, if it is a user's.
    user: Option<u32>,
}

impl Job {
    pub fn unload(&self) -> Command {
        let mut command = Command::new("launchctl");
        match self.user {
            Some(user) => command.args(["bootout", &format!("gui/{user}")]),
            None => command.arg("unload"),
        };
        command.arg(&self.plist);
        command
    }
}

/// The jobs that are installed as `system` has them, and that `kept` does not have.
pub fn jobs(system: &StorePath, kept: &StorePath) -> Vec<Job> {
    let shared = ["Library/LaunchDaemons", "Library/LaunchAgents"];
    let shared = shared.map(|part| (part, Path::new("/").join(part), None));
    let personal = files::entries(Path::new("/Users")).into_iter().filter_map(|home| {
        let user = home.metadata().ok()?.uid();
        Some(("user/Library/LaunchAgents", home.join("Library/LaunchAgents"), Some(user)))
    });
    let mut jobs = Vec::new();
    for (part, directory, user) in shared.into_iter().chain(personal) {
        for source in files::entries(&system.as_path().join(part)) {
            let name = files::name(&source);
            let plist = directory.join(name);
            let is_kept = name == NIX_DAEMON || kept.as_path().join(part).join(name).exists();
            if !is_kept && is_copy(&plist, &source) {
                jobs.push(Job { plist, user });
            }
        }
    }
    jobs
}

/// nix-darwin renames a stock file that is in its way, and leaves it so when it drops its own.
pub fn restore_etc(system: &StorePath) -> io::Result<()> {
    let names = leaves(&system.as_path().join("etc"));
    let restored = names.iter().map(|it| restore(&Path::new("/etc").join(it), "before-nix-darwin"));
    restored.fold(Ok(()), Result::and)
}

/// Whether `/etc` is that of `system`, and not that of `other`.
pub fn shows(system: &StorePath, other: &StorePath) -> bool {
    let etc = |system: &StorePath| system.as_path().join("etc").canonicalize().ok();
    etc(system) != etc(other) && etc(system) == Path::new("/etc/static").canonicalize().ok()
}

/// What makes a Nix daemon that has read the settings of `system` read those of `kept`, if any.
pub fn nix_reload(system: &StorePath, kept: &StorePath) -> Option<Command> {
    let settings = |it: &StorePath| NIX_SETTINGS.map(|file| fs::read(it.as_path().join(file)).ok());
    let (stale, wanted) = (settings(system), settings(kept));
    (wanted[0].is_some() && stale != wanted).then(|| {
        let mut command = Command::new("launchctl");
        command.args(["kill", "HUP", "system/org.nixos.nix-daemon"]);
        command
    })
}

/// A user may have put anything at `file`, so it is read only if it could be a copy.
fn is_copy(file: &Path, source: &Path) -> bool {
    let Ok(text) = fs::read(source) else { return false };
    file.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() == text.len() as u64)
        && fs::read(file).is_ok_and(|it| it == text)
}
