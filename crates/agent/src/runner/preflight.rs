//! What a new system would change, and whether it is safe to try.

use std::path::Path;

use nixfleet_core::{
    diagnosis::{classify::Step, failure::Cause, halt::Halt},
    host::diff::{Closure, SystemDiff},
    model::store_path::StorePath,
    switch::{Preflight, Switch},
};

use super::{Runner, cleaning, host_name};
use crate::{
    job::{Work, program::Program},
    os::{store, vitals::free_bytes},
    parse,
};

const MIB: u64 = 1 << 20;

pub fn check(runner: &mut Runner, switch: &Switch, only_for_boot: bool) -> Result<Preflight, Halt> {
    let Switch { system, target, .. } = switch;
    // A rollback goes to a system that has run here, and must work on a full disk.
    if switch.release.is_some() {
        host_name::check(runner, system)?;
        cleaning::with_room(runner, |it| check_store(it))?;
        // A trial installs nothing.
        if !switch.is_temporary && check_boot_partition(runner, system).is_err() {
            let made = cleaning::make_room_to_boot(runner, system);
            runner.work.mention(made);
            check_boot_partition(runner, system)?;
        }
    }
    check_activatable(runner, target)?;
    let removes_agent = is_forced_to_remove_agent(runner, target)?;
    let diff = compare(runner, system)?;
    let Runner { host, work, .. } = runner;
    let needs_reboot = !only_for_boot && host.platform.needs_reboot_to_apply(work, target)?;
    if switch.is_temporary && !needs_reboot && host.platform.needs_reboot_for(system) {
        work.out.notice("the host goes on with the kernel that it booted, so that is not tried");
    }
    Ok(Preflight { diff, needs_reboot, removes_agent })
}

/// A diff is for the record, so a switch goes on without one.
pub fn compare(runner: &mut Runner, system: &StorePath) -> Result<Option<SystemDiff>, Halt> {
    let Runner { host, work, .. } = runner;
    let before = host.running().map_or_else(|| Ok(Closure::new()), |it| closure(work, it.whole()));
    match before.and_then(|before| Ok(SystemDiff::between(&before, &closure(work, system)?))) {
        Ok(diff) => {
            work.out.say(&describe(&diff));
            Ok(Some(SystemDiff { reboot_needed: host.platform.needs_reboot_for(system), ..diff }))
        }
        Err(Halt::Killed) => Err(Halt::Killed),
        Err(halt) => {
            work.out.notice(&format!("the systems cannot be compared: {}", halt.why()));
            Ok(None)
        }
    }
}

/// For a rollback. Otherwise the dashboard could have any path in the store run as root.
pub fn check_known(runner: &Runner, system: &StorePath) -> Result<(), Halt> {
    if !runner.host.platform.generations().list().iter().any(|it| it.system == *system) {
        let message = format!("{} is not a generation of this host's profile", system.short());
        let hint = "Choose one from the host's list of systems, or switch to its commit.";
        Err(Halt::new(Cause::UnknownSystem, message, hint))
    } else if runner.config.allows_older_commits() {
        Ok(())
    } else {
        let message = "this host rolls back only to the system that ran last";
        let hint = "Push a commit that reverts the change, or set `allow_older_commits = true` in \
                    the host's own config.";
        Err(Halt::new(Cause::OlderCommit, message, hint))
    }
}

fn check_activatable(runner: &Runner, system: &StorePath) -> Result<(), Halt> {
    let activator = runner.host.platform.activator(system);
    if activator.exists() {
        return Ok(());
    }
    let message = format!("{} does not exist, so this is no system", activator.display());
    let hint = "Check `platform` in the agent's config, and what the flake builds for this host.";
    Err(Halt::new(Cause::MissingProgram, message, hint))
}

/// A system that would remove the agent is an error without `force`.
fn is_forced_to_remove_agent(runner: &mut Runner, system: &StorePath) -> Result<bool, Halt> {
    let Runner { host, order, work, .. } = runner;
    let has_agent = |system: &StorePath| host.expected_agent(system).is_some();
    if has_agent(system) || !host.running().is_some_and(|it| has_agent(&it.system)) {
        Ok(false)
    } else if order.request.force {
        work.out.notice("the new system has no NixFleet agent, so force activates it unguarded");
        Ok(true)
    } else {
        let message = "the new system has no NixFleet agent, so the host would be lost";
        let hint = "Enable services.nixfleet-agent in it, or use force to remove the agent.";
        Err(Halt::new(Cause::RemovesAgent, message, hint))
    }
}

fn check_store(runner: &Runner) -> Result<(), Halt> {
    let needed = runner.config.preflight.min_free_store_mib.saturating_mul(MIB);
    has_room(&store::directory(), needed, "Free some with `nixfleet clean`", "min_free_store_mib")
}

fn check_boot_partition(runner: &Runner, system: &StorePath) -> Result<(), Halt> {
    let platform = &runner.host.platform;
    let spare = runner.config.preflight.min_free_boot_mib.saturating_mul(MIB);
    let Some(boot) = platform.boot_partition(Some(system)).filter(|_| spare > 0) else {
        return Ok(());
    };
    let generations = Vec::from_iter(platform.generations().list().into_iter().map(|it| it.system));
    let needed = spare.saturating_add(boot.bytes_to_install(system, &generations));
    let remedy = "Delete old generations, as `clean.keep_generations` would";
    has_room(&boot.path, needed, remedy, "min_free_boot_mib")
}

fn closure(work: &mut Work, system: &StorePath) -> Result<Closure, Halt> {
    let command = store::nix(&["path-info", "--offline", "--recursive", "--size", system.as_str()]);
    Ok(parse::nix::closure(&work.run(Program::query(command))?.answer(Step::Build)?))
}

fn has_room(place: &Path, needed: u64, remedy: &str, key: &str) -> Result<(), Halt> {
    let Some(free) = free_bytes(place).filter(|&free| free < needed) else { return Ok(()) };
    let (free, needed) = (free / MIB, needed.div_ceil(MIB));
    let message =
        format!("{} has {free} MiB free, and a switch needs {needed} MiB", place.display());
    Err(Halt::new(Cause::DiskFull, message, format!("{remedy}, or lower `preflight.{key}`.")))
}

fn describe(diff: &SystemDiff) -> String {
    let growth = (diff.size_after as f64 - diff.size_before as f64) / MIB as f64;
    format!(
        "packages: {} added, {} removed, {} changed, {} rebuilt; size {growth:+.1} MiB",
        diff.added.len(),
        diff.removed.len(),
        diff.changed.len(),
        diff.rebuilt,
    )
}
