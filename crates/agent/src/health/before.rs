//! Which checks fail just before a switch, so that the new system is not blamed for them.

use std::{thread, time::Duration};

use nixfleet_core::{host::health::CheckState, switch::Signals};

use super::{memory::Memory, probe};
use crate::{config::Config, job::Work};

/// The runner runs them itself, since one may have broken after the agent's last look.
pub fn failing_checks(config: &Config, work: &mut Work) -> Vec<String> {
    if config.checks.is_empty() {
        return Vec::new();
    }
    let run = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
        let outcomes = runtime.block_on(probe::run_all(config));
        // A name lookup that was given up on may still be blocking its thread.
        runtime.shutdown_background();
        Some(outcomes)
    };
    let outcomes = thread::scope(|scope| {
        let running = thread::Builder::new().spawn_scoped(scope, run).ok()?;
        while !running.is_finished() {
            work.wait(Duration::from_millis(10), Signals::NONE);
        }
        running.join().ok()?
    });
    let now = outcomes.into_iter().flatten().filter(|(_, outcome)| outcome.is_err());
    let known = Memory::read(&work.state).checks.into_iter();
    let known = known.filter(|it| it.state == CheckState::Failing).map(|it| it.name);
    now.map(|(name, _)| name.to_string()).chain(known).collect()
}
