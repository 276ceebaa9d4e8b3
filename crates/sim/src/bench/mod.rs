//! The measurements behind `scripts/bench`.
//!
//! They stand on the end-to-end harness, so whatever goes wrong panics with the logs of every
//! process, and nothing outlives the run.

mod history;
mod load;
mod real_agent;
mod report;

use clap::{Args, ValueEnum};
use nixfleet_e2e::Fleet;
use nixfleet_support::config::Span;

use report::{Report, Setting};

const MB: f64 = 1e6;

#[derive(Args)]
pub struct Options {
    /// What to measure [default: everything]
    rows: Vec<Row>,
    /// Hosts in the small fleet
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u16).range(1..))]
    small: u16,
    /// Hosts in the large fleet
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u16).range(1..))]
    large: u16,
    /// How long to watch a steady fleet
    #[arg(long, value_name = "DURATION", default_value = "15s")]
    window: Span,
    /// Lines of output to send through
    #[arg(long, default_value_t = 1_000_000)]
    lines: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Row {
    /// A real agent's memory when idle, and its size
    Agent,
    /// Output from a real agent to a browser's route
    Output,
    /// The dashboard's memory, CPU, disk writes and traffic to one browser
    Steady,
    /// All agents back after `kill -9` of the dashboard
    Restart,
    /// From a request to the agent's receipt of it
    Latency,
    /// One rollout over the whole fleet
    Rollout,
    /// The four rows above, on the small fleet with a year of history
    History,
}

const FLEET_ROWS: [Row; 4] = [Row::Steady, Row::Restart, Row::Latency, Row::Rollout];

pub fn run(options: Options) -> Result<(), String> {
    if let Some(why) = nixfleet_e2e::missing_prerequisite() {
        return Err(why);
    }
    let wanted = |row: &Row| options.rows.is_empty() || options.rows.contains(row);
    let mut report = Report::default();
    if wanted(&Row::Agent) {
        real_agent::footprint(&mut report);
    }
    if wanted(&Row::Output) {
        real_agent::output(&mut report, options.lines);
    }

    let chosen: Vec<_> = FLEET_ROWS.into_iter().filter(wanted).collect();
    let with_history: &[Row] = if wanted(&Row::History) { &FLEET_ROWS } else { &[] };
    for (setting, rows) in [
        (Setting::Hosts(options.small), chosen.as_slice()),
        (Setting::YearOfHistory(options.small), with_history),
        (Setting::Hosts(options.large), &chosen),
    ] {
        if !rows.is_empty() {
            measure_fleet(&mut report, setting, rows, &options);
        }
    }
    print!("{report}");
    Ok(())
}

fn measure_fleet(report: &mut Report, setting: Setting, rows: &[Row], options: &Options) {
    let fleet = Fleet::builder().simulated(setting.hosts()).start();
    if let Setting::YearOfHistory(_) = setting {
        history::add_a_year(&fleet);
    }
    for row in rows {
        let figures = match row {
            Row::Steady => load::steady(&fleet, options.window.0),
            Row::Restart => load::restart(&fleet),
            Row::Latency => load::latency(&fleet),
            Row::Rollout => load::rollout(&fleet),
            Row::Agent | Row::Output | Row::History => continue,
        };
        figures.into_iter().for_each(|(measure, value)| report.add(setting, measure, value));
    }
}
