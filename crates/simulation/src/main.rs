//! `nixfleet-simulation`: runs seeds until enough switches are done.

use std::process::ExitCode;

use clap::Parser;
use nixfleet_simulation::world::{self, Tally};

#[derive(Parser)]
#[command(about)]
struct Arguments {
    /// The first seed
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Go on to further seeds until this many switches are done
    #[arg(long, default_value_t = 10_000)]
    switches: u64,
    /// Stop after this many misses
    #[arg(long, default_value_t = 20)]
    most_misses: usize,
    /// Run the one seed, and print all that happens in it
    #[arg(long)]
    replay: bool,
}

fn main() -> ExitCode {
    let Arguments { seed, switches, most_misses, replay } = Arguments::parse();
    let (mut tally, mut misses) = (Tally::default(), 0);
    for seed in seed.. {
        match world::run(seed, replay) {
            Ok(more) => tally.add(more),
            Err(miss) => {
                println!("MISS: {miss}");
                misses += 1;
            }
        }
        if replay || tally.total() >= switches || misses >= most_misses {
            break;
        }
    }
    println!("{tally}\n{misses} misses");
    if misses == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
