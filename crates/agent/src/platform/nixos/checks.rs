//! What a system can say before it is activated: its own checks, and a dry run.

use std::{env, fs, process::Command};

use nixfleet_core::{
    diagnosis::{classify::Step, halt::Halt},
    host::diff::SystemDiff,
    model::store_path::StorePath,
    text::plain,
};

use super::program;
use crate::{
    job::{
        Work,
        program::{Program, Ran},
    },
    parse::nixos::{Outcome, Transcript, pre_switch_checks},
};

/// Runs the system's pre-switch checks.
pub fn needs_reboot(work: &mut Work, system: &StorePath) -> Result<bool, Halt> {
    let (ran, transcript) = rehearse(work, system, "check")?;
    let outcome = transcript.outcome(ran.exit);
    if outcome != Outcome::UnknownAction {
        work.out.say(&ran.stdout);
        work.out.say(ran.tail.text());
    }
    match outcome {
        Outcome::Done | Outcome::UnknownAction => Ok(false),
        Outcome::NeedsReboot => Ok(true),
        _ => Err(ran.halt(Step::Activate)),
    }
}

/// The guard makes a switch of `test` and `boot`. A check that refuses only the action `switch`
/// would refuse neither, so the checks are asked about that too.
pub fn ask_for_veto(work: &mut Work, system: &StorePath) -> Result<(), Halt> {
    // NixOS's own way to skip the checks, which the runner has from the agent's service.
    if env::var_os("NIXOS_NO_CHECK").is_some_and(|value| value == "1") {
        return Ok(());
    }
    let wrapper = fs::read_to_string(program::path(system)).unwrap_or_default();
    // An old NixOS has neither the wrapper nor the checks.
    let Some(checks) = pre_switch_checks(&wrapper) else { return Ok(()) };
    let mut command = Command::new(checks);
    command.args([system.as_str(), "switch"]).env("NIXOS_ACTION", "switch");
    let ran = work.run(Program::query(command))?;
    if !ran.succeeded() {
        work.out.say(ran.tail.text());
    }
    ran.answer(Step::Activate).map(drop)
}

pub fn plan_units(work: &mut Work, system: &StorePath, diff: &mut SystemDiff) -> Result<(), Halt> {
    let (ran, transcript) = rehearse(work, system, "dry-activate")?;
    work.out.say(ran.tail.text());
    match transcript.outcome(ran.exit) {
        Outcome::Done => diff.units = Some(transcript.units),
        Outcome::NeedsReboot => diff.reboot_needed = true,
        _ => work.out.notice("the dry run failed, so it is not known which units would restart"),
    }
    Ok(())
}

/// For the actions that change nothing.
fn rehearse(work: &mut Work, system: &StorePath, action: &str) -> Result<(Ran, Transcript), Halt> {
    let ran = work.run(Program::query(program::command(system, action)))?;
    let mut transcript = Transcript::default();
    for text in [&ran.stdout, ran.tail.text()] {
        plain(text).lines().for_each(|line| transcript.read(line));
    }
    Ok((ran, transcript))
}
