//! `nixfleet-sim`: load for a real dashboard on this machine.

mod agents;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(about)]
enum Cli {
    /// Run simulated agents that speak the real protocol to a dashboard on loopback
    Agents(agents::Options),
}

fn main() -> ExitCode {
    let result = match Cli::parse() {
        Cli::Agents(options) => agents::run(options),
    };
    result.map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("nixfleet-sim: {error}");
        ExitCode::FAILURE
    })
}
