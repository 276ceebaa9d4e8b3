//! The fault run: real switches, each hit by one fault, and each judged by what is on the host.
//!
//! A switch's seed decides all that is done to it, so one seed repeats one switch. Only the
//! machine's scheduling differs between runs.

mod judge;
mod plan;
mod tally;
mod trial;

use std::{
    ops::Range,
    panic::{self, AssertUnwindSafe},
    sync::Mutex,
    thread,
};

pub use judge::{Aftermath, Miss, Target};
pub use plan::{Change, Fault, Landmark, Plan};
pub use tally::Tally;
pub use trial::Trial;

use crate::{Fleet, os::process::lock};

/// Runs one switch for each seed, on several fleets at once, and tells `progress` of each.
pub fn run(seeds: Range<u64>, fleets: usize, progress: impl Fn(&Trial) + Sync) -> Tally {
    let (seeds, tally) = (Mutex::new(seeds), Mutex::new(Tally::default()));
    let next_seed = || lock(&seeds).next();
    thread::scope(|scope| {
        for _ in 0..fleets {
            scope.spawn(|| {
                let mut fleet = None;
                while let Some(seed) = next_seed() {
                    let trial = try_on(&mut fleet, Plan::from_seed(seed));
                    progress(&trial);
                    lock(&tally).add(trial);
                }
            });
        }
    });
    std::mem::take(&mut lock(&tally))
}

/// A fleet serves switch after switch, until a miss leaves it in a state that nobody knows.
fn try_on(slot: &mut Option<Fleet>, plan: Plan) -> Trial {
    let attempt = || {
        let fleet = slot.take().unwrap_or_else(|| Fleet::of(["host"]));
        let trial = Trial::run(&fleet, plan);
        if trial.misses.is_empty() {
            *slot = Some(fleet);
        } else {
            fleet.print_history();
            fleet.sandbox.print_logs();
        }
        trial
    };
    panic::catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|_| Trial::abandoned(plan))
}
