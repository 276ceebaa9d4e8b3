//! Whether a host works now, by its own checks and by the units that newly fail on it.

use crate::host::report::HostReport;
pub use crate::host::report::{CheckReport, CheckState, HealthReport};

/// How many checks a host may declare, and how many failed units it names.
pub const MOST_LISTED: usize = 64;
/// The longest message of a check.
pub const MESSAGE_CHARS: usize = 200;
/// A sentence names this many things, and counts the rest.
const MOST_NAMED: usize = 3;

/// What the guard, a soak and a host's standing all go by.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fitness {
    /// Nothing is known to be wrong, and nothing is awaited.
    Well,
    /// A check has no result yet. The agent gives it one within a bounded time.
    Unproven,
    /// It holds a short sentence that says what is wrong.
    Sick(String),
}

/// A host whose agent knows nothing of health is well.
pub fn fitness(report: &HostReport) -> Fitness {
    report.health.as_ref().map_or(Fitness::Well, HealthReport::fitness)
}

impl HealthReport {
    pub fn fitness(&self) -> Fitness {
        let checks = complaint(&Vec::from_iter(self.checks_in(CheckState::Failing)));
        let units = match &self.failed_units[..] {
            [] => None,
            [unit] => Some(format!("{unit} has failed")),
            units => Some(format!("{} have failed", listed(units.iter().map(String::as_str)))),
        };
        match Vec::from_iter(checks.into_iter().chain(units)).join("; ") {
            why if !why.is_empty() => Fitness::Sick(why),
            _ if self.checks_in(CheckState::Pending).next().is_some() => Fitness::Unproven,
            _ => Fitness::Well,
        }
    }

    pub fn checks_in(&self, state: CheckState) -> impl Iterator<Item = &CheckReport> {
        self.checks.iter().filter(move |check| check.state == state)
    }
}

/// Says that these checks fail, unless there are none.
pub(crate) fn complaint(checks: &[&CheckReport]) -> Option<String> {
    let names = listed(checks.iter().map(|check| check.name.as_str()));
    match checks {
        [] => None,
        [check] => Some(format!("the check {names} fails: {}", check.message)),
        [first, ..] => Some(format!("the checks {names} fail ({}: {})", first.name, first.message)),
    }
}

/// `a`, `a and b`, or `a, b, c and 2 more`.
pub(crate) fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    match &Vec::from_iter(names)[..] {
        all if all.len() > MOST_NAMED => {
            format!("{} and {} more", all[..MOST_NAMED].join(", "), all.len() - MOST_NAMED)
        }
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        few => few.concat(),
    }
}
