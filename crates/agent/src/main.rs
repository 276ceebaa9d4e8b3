use std::{env, fs, process::ExitCode};

fn main() -> ExitCode {
    let packaged = packaged_stamp();
    let stamps = [
        packaged.as_deref().map(str::trim),
        option_env!("NIXFLEET_SOURCE_COMMIT"),
        option_env!("NIXFLEET_GIT_COMMIT"),
    ];
    let stamp = stamps.into_iter().flatten().find(|stamp| !stamp.is_empty());
    nixfleet_agent::cli::main(stamp.unwrap_or("unknown"))
}

/// The Nix package keeps the commit beside the program, so that a new commit needs no compiler.
fn packaged_stamp() -> Option<String> {
    let executable = env::current_exe().ok()?.canonicalize().ok()?;
    let package = executable.parent()?.parent()?;
    fs::read_to_string(package.join("share/nixfleet-agent/source-commit")).ok()
}
