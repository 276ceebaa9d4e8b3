//! Deleting old generations and collecting garbage, as far as the host's own settings allow.

use std::{process::Command, time::Duration};

use nixfleet_core::{
    command::job::{Activation, JobResult, Phase},
    diagnosis::{classify::Step, halt::Halt},
    host::cleaning::{AFTER_A_SWITCH, Cleaned, surplus},
    model::store_path::StorePath,
    switch::Switch,
};

use super::Runner;
use crate::{
    job::program::Program,
    os::{files, store},
    parse,
};

pub fn on_request(runner: &mut Runner, result: &mut JobResult) -> Result<(), Halt> {
    clean(runner, result.cleaned.insert(Cleaned::default()), Duration::MAX)
}

/// The switch stands, whatever becomes of this.
pub fn after_switch(runner: &mut Runner, switch: &Switch) -> Option<Cleaned> {
    let JobResult { exit_code, activation, rollback, .. } = &switch.result;
    let is_kept = matches!(activation, Activation::Activated | Activation::Staged)
        && *exit_code == 0
        && rollback.is_none();
    let is_update = switch.release.is_some() && !switch.is_temporary;
    runner.config.clean.as_ref().filter(|it| it.after_switch && is_kept && is_update)?;
    // Nothing is left that a kill could harm.
    runner.work.kill_needs_force = false;
    let mut cleaned = Cleaned::default();
    let outcome = clean(runner, &mut cleaned, AFTER_A_SWITCH);
    runner.work.mention(outcome);
    runner.work.out.notice(&cleaned.to_string());
    Some(cleaned)
}

/// Takes a step, and if the store has no room for it, cleans and takes it once more.
pub fn with_room<T>(
    runner: &mut Runner,
    mut step: impl FnMut(&mut Runner) -> Result<T, Halt>,
) -> Result<T, Halt> {
    match step(runner) {
        Err(halt) if halt.is_for_want_of_room() && may_make_room(runner) => {
            let mut cleaned = Cleaned::default();
            let outcome = clean(runner, &mut cleaned, Duration::MAX);
            runner.work.mention(outcome);
            runner.work.out.notice(&format!("{}; {cleaned}", halt.why()));
            step(runner)
        }
        outcome => outcome,
    }
}

/// Before a switch that the boot partition has no room for. Its generation will be among the kept
/// ones, so one more may go now.
pub fn make_room_to_boot(runner: &mut Runner, system: &StorePath) -> Result<(), Halt> {
    let mut deleted = 0;
    if let Some(keep) = generations_to_keep(runner).filter(|_| may_make_room(runner)) {
        let mut needed = needed_systems(runner);
        // A rollback needs only the previous system, which has a root besides its generation.
        let rooted = store::resolve(&runner.host.state.previous_root());
        needed.extend(previous(runner).filter(|it| Some(it) != rooted.as_ref()));
        deleted = delete_generations(runner, keep - 1, &needed)?;
    }
    if deleted > 0 {
        runner.work.out.notice(&format!("old generations deleted for room to boot: {deleted}"));
    }
    let partition = runner.host.platform.boot_partition(Some(system));
    if is_menu_stale(runner) || partition.is_some_and(|it| it.is_tidied_last()) {
        renew_boot_menu(runner)?;
    }
    Ok(())
}

fn clean(runner: &mut Runner, cleaned: &mut Cleaned, limit: Duration) -> Result<(), Halt> {
    runner.work.out.phase(Phase::Cleaning, "");
    let mut needed = needed_systems(runner);
    needed.extend(previous(runner));
    // Nearly always each has a root already, so a disk that has no room for more stops nothing.
    if !needed.is_empty() {
        let held = runner.work.hold(&runner.work.job.roots().join("needed"), &needed);
        runner.work.mention(held);
    }
    // If this fails for want of room, that is one more reason to collect.
    let renewed = (|| {
        if let Some(keep) = generations_to_keep(runner) {
            cleaned.generations = delete_generations(runner, keep, &needed)?;
        }
        if is_menu_stale(runner) { renew_boot_menu(runner) } else { Ok(()) }
    })();
    let mut collect = Command::new("nix-store");
    collect.arg("--gc");
    let ran = runner.work.run(Program::query(collect).at_low_priority(true).within(limit))?;
    (cleaned.store_paths, cleaned.freed_bytes) = parse::collector::totals(&ran.stdout);
    ran.answer(Step::Build).and(renewed)
}

/// Says how many.
fn delete_generations(
    runner: &mut Runner,
    keep: usize,
    needed: &[StorePath],
) -> Result<usize, Halt> {
    let generations = runner.host.platform.generations();
    let Some(current) = generations.current() else { return Ok(0) };
    let listed = Vec::from_iter(generations.list().into_iter().map(|it| (it.number, it.system)));
    let doomed = surplus(&listed, current, keep, needed);
    let Some(first) = doomed.first() else { return Ok(0) };
    let systems = listed.iter().filter(|it| doomed.contains(&it.0)).map(|it| &it.1);
    runner.work.hold(&runner.host.state.unlisted_roots().join(first.to_string()), systems)?;
    generations.delete(&mut runner.work, &doomed).map(|()| doomed.len())
}

fn is_menu_stale(runner: &Runner) -> bool {
    runner.host.state.unlisted_roots().exists()
}

/// Takes deleted generations out of the menu, and their kernels off the partition. Only then may
/// their systems be collected.
fn renew_boot_menu(Runner { host, work, .. }: &mut Runner) -> Result<(), Halt> {
    let installed = host.platform.generations().system();
    if let Some(command) = installed.and_then(|it| host.platform.boot_loader_installer(&it)) {
        work.run_to_its_end(Program::query(command))?.answer(Step::Activate)?;
    }
    let roots = host.state.unlisted_roots();
    files::remove(&roots).map_err(|error| Halt::io("remove", &roots, &error))
}

/// What runs, what was booted, what a trial returns to, and what the last commit gives.
fn needed_systems(Runner { host, .. }: &Runner) -> Vec<StorePath> {
    let facts = host.state.facts();
    let systems = [
        host.running().map(|it| it.system),
        host.platform.booted_system(),
        host.trial().map(|it| it.returns_to),
        facts.evaluated.as_ref().and_then(|it| it.evaluation.system.clone()),
    ];
    let present = systems.into_iter().flatten().filter(|it| it.as_path().exists());
    present.map(|it| host.whole_system(&it, &facts)).collect()
}

fn previous(Runner { host, .. }: &Runner) -> Option<StorePath> {
    let facts = host.state.facts();
    let previous = facts.history.previous.as_ref().filter(|it| it.as_path().exists());
    previous.map(|it| host.whole_system(it, &facts))
}

fn generations_to_keep(runner: &Runner) -> Option<usize> {
    Some(runner.config.clean.as_ref()?.keep_generations?.get())
}

fn may_make_room(runner: &Runner) -> bool {
    runner.config.clean.as_ref().is_some_and(|it| it.when_full)
}
