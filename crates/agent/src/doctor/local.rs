//! What a job needs: the repository, Nix and room on disk.

use std::{
    process::{Output, Stdio},
    time::Duration,
};

use nixfleet_core::{
    diagnosis::classify::{Step, classify},
    model::time::spoken,
};
use nixfleet_support::git::GitAccess;
use tokio::process::Command;

use super::report::Fault;
use crate::{
    config::Config,
    os::{process::Group, store, vitals::free_bytes},
    platform,
};

pub const LONGEST_WAIT: Duration = Duration::from_secs(40);
const OLDEST_NIX: (u32, u32) = (2, 8);
const MIB: u64 = 1 << 20;
/// `git ls-remote --exit-code` reached the repository, and no ref matched.
const NO_SUCH_REF: i32 = 2;

pub async fn repository(config: &Config, access: &GitAccess) -> Result<String, Fault> {
    let branch = &config.repo.branch;
    let mut git = Command::new("git");
    git.args(["ls-remote", "--exit-code", "--", access.url.for_git()]);
    git.arg(format!("refs/heads/{branch}")).envs(access.env().map_err(Fault::explained)?);

    // A job would be called stalled after the grace period.
    let patience = config.watchdog.grace.0.min(LONGEST_WAIT);
    let output = run(&mut git, patience).await?.ok_or_else(|| {
        let cause = format!("{} gave no answer within {}", access.url, spoken(patience));
        Fault::new(cause, "Check `repo.url`, the git server, and any firewall or proxy on the way.")
    })?;
    match output.status.code() {
        Some(0) => {
            let tip: String = String::from_utf8_lossy(&output.stdout).chars().take(7).collect();
            Ok(format!("{branch} of {} is at {tip}", access.url))
        }
        Some(NO_SUCH_REF) => Err(Fault::new(
            format!("{} has no branch {branch}", access.url),
            "Set `repo.branch` to a branch that it has.",
        )),
        exit => {
            let stderr = String::from_utf8_lossy(&output.stderr);
            Err(classify(Step::Fetch, exit, &access.redactor().apply(&stderr)).into())
        }
    }
}

pub async fn nix_works() -> Result<String, Fault> {
    let version = nix(&["--version"], "Repair or reinstall Nix.").await?;
    if release(&version).is_some_and(|release| release < OLDEST_NIX) {
        return Err(Fault::new(format!("{version} is too old"), "Install Nix 2.8 or newer."));
    }
    let fix = "Check that the Nix daemon runs, and that its `allowed-users` covers this user.";
    nix(&["--extra-experimental-features", "nix-command", "store", "ping"], fix).await?;
    Ok(format!("{version}, and its store answers"))
}

pub fn disk(config: &Config) -> Result<String, Fault> {
    let (store, limits) = (store::directory(), &config.preflight);
    let mut places = vec![
        (
            &*store,
            limits.min_free_store_mib,
            "Run `nix-collect-garbage`, or lower `preflight.min_free_store_mib`.",
        ),
        (&*config.state_dir, 1, "Make room on that disk, or move `state_dir`."),
    ];
    let boot = platform::of(config).boot_partition(None);
    if let Some(boot) = &boot {
        let remedy = "Delete old generations, or lower `preflight.min_free_boot_mib`.";
        places.push((&boot.path, limits.min_free_boot_mib, remedy));
    }
    let mut found = Vec::new();
    for (place, needed, remedy) in places {
        // A directory that is yet to be made will be on its parent's disk.
        let free = place.ancestors().find_map(free_bytes).unwrap_or(0) / MIB;
        let said = format!("{} has {free} MiB free", place.display());
        if free < needed {
            return Err(Fault::new(format!("{said}, and needs {needed} MiB"), remedy));
        }
        found.push(said);
    }
    Ok(found.join("; "))
}

/// The first line that Nix prints.
async fn nix(arguments: &[&str], fix: &str) -> Result<String, Fault> {
    Ok(nix_output(arguments, fix).await?.lines().next().unwrap_or_default().to_owned())
}

pub async fn nix_output(arguments: &[&str], fix: &str) -> Result<String, Fault> {
    let output = run(Command::new("nix").args(arguments), LONGEST_WAIT).await?;
    let output = output.ok_or_else(|| Fault::new("nix does not answer", fix))?;
    if !output.status.success() {
        return Err(Fault::new(
            format!("nix says: {}", String::from_utf8_lossy(&output.stderr)),
            fix,
        ));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Forks put their own name and number first, and the Nix release that they match last.
fn release(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version.rsplit(' ').next()?.split(|c: char| !c.is_ascii_digit());
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

/// `None` if it did not end in time.
pub async fn run(command: &mut Command, patience: Duration) -> Result<Option<Output>, Fault> {
    let program = command.as_std().get_program().to_string_lossy().into_owned();
    let failed = |error| {
        let path = std::env::var("PATH").unwrap_or_default();
        let fix = format!("Put it on the agent's PATH, as `extraPackages` does. That is: {path}");
        Fault::new(format!("cannot run {program}: {error}"), fix)
    };
    command.current_dir("/").process_group(0);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = command.spawn().map_err(failed)?;
    let _group = Group::led_by(child.id());
    let output = tokio::time::timeout(patience, child.wait_with_output()).await;
    output.ok().transpose().map_err(failed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releases_are_read_from_nix_and_its_forks() {
        let cases = [
            ("nix (Nix) 2.3.16", Some((2, 3))),
            ("nix (Nix) 2.36pre20260101_abcdef", Some((2, 36))),
            ("nix (Lix, like Nix) 2.91.1", Some((2, 91))),
            ("nix (Determinate Nix 3.1.0) 2.26.3", Some((2, 26))),
            ("", None),
        ];
        for (version, expected) in cases {
            assert_eq!(release(version), expected, "{version}");
        }
    }
}
