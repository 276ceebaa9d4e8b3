//! Finds the commit to stamp into the agent when `NIXFLEET_SOURCE_COMMIT` does not give it.
//!
//! `main.rs` reads that variable itself. Watching it here would rebuild the library for each stamp.

use std::{env, path::Path, process::Command};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("NIXFLEET_SOURCE_COMMIT").is_some_and(|stamp| !stamp.is_empty()) {
        // Cargo does not run this again when the variable goes, so no commit is better than an old one.
        return;
    }
    // A copy of these sources inside someone else's repository must not take that one's commit.
    let Some(commit) =
        git(&["ls-files", "--error-unmatch", "build.rs"]).and(git(&["rev-parse", "HEAD"]))
    else {
        return;
    };
    println!("cargo::rustc-env=NIXFLEET_GIT_COMMIT={commit}");
    for moves_with_head in ["HEAD", "logs/HEAD"] {
        let path = git(&["rev-parse", "--git-path", moves_with_head]);
        if let Some(path) = path.filter(|path| Path::new(path).exists()) {
            println!("cargo::rerun-if-changed={path}");
        }
    }
}

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
