//! The command line of the fault run.

use std::{num::NonZeroUsize, process::ExitCode};

use clap::Parser;
use nixfleet_e2e::{faults, missing_prerequisite};

/// Hits real switches with one fault each, and judges every verdict by what is on the host.
///
/// The binaries under test come from $NIXFLEET_TEST_BIN (default: target/test-bin).
#[derive(Parser)]
struct Arguments {
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u64).range(1..))]
    switches: u64,
    /// The first switch's seed; the others count up from it. Repeat one with `--switches 1`
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many fleets to run at once, since much of a switch is waiting
    #[arg(long, default_value = "8")]
    fleets: NonZeroUsize,
}

fn main() -> ExitCode {
    let Arguments { switches, seed, fleets } = Arguments::parse();
    if let Some(why) = missing_prerequisite() {
        eprintln!("error: {why}");
        return ExitCode::FAILURE;
    }
    let tally = faults::run(seed..seed.saturating_add(switches), fleets.get(), |trial| {
        let mark = if trial.misses.is_empty() { "ok  " } else { "MISS" };
        let state = trial.state.map_or("none", |it| it.as_str());
        eprintln!("{mark} {} → {state}", trial.plan);
    });
    println!("\n{tally}");
    if tally.is_clean() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
