//! Which failed units make the host unhealthy, from one switch to the next. There is no I/O here.

use std::{collections::BTreeSet, time::Duration};

use nixfleet_core::{command::job::JobResult, model::names::CommandId, switch::Switch};
use serde::{Deserialize, Serialize};

use super::blame::CRASH_LOOP;
use crate::parse::systemd::{Unit, UnitState};

/// This is stored on the host, so it may only grow.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    /// Those that count now.
    pub failed: BTreeSet<String>,
    /// They failed before the last switch, and do not count until they have run steadily again.
    excused: BTreeSet<String>,
    /// A switch broke them, so no later switch excuses them.
    blamed: BTreeSet<String>,
    /// The last switch started them. If one dies, that switch is to blame.
    started: BTreeSet<String>,
    /// The job of the last switch, and in which boot and when it began.
    job: Option<CommandId>,
    boot_id: Option<String>,
    switched_at: Duration,
}

/// When units were seen.
#[derive(Clone, Copy)]
pub struct Now<'a> {
    pub boot_id: Option<&'a str>,
    pub awake: Duration,
}

impl Ledger {
    /// For a host that nobody has watched yet. What fails there is not new.
    pub fn excusing(units: &[Unit]) -> Self {
        let failed = units.iter().filter(|unit| unit.state == UnitState::Failed);
        Self { excused: failed.map(|unit| unit.name.clone()).collect(), ..Self::default() }
    }

    pub fn note_switch(&mut self, job: &CommandId, switch: &Switch, result: &JobResult, now: Now) {
        if self.job.replace(job.clone()).as_ref() == Some(job) {
            return;
        }
        let before = &switch.before;
        // A switch that was undone has changed nothing, so it excuses nothing that counted.
        let (has_stayed, old) = (result.rollback.is_none(), before.failing_units.iter());
        if has_stayed {
            self.blamed.extend(result.failed_units.iter().map(|unit| unit.name.clone()));
            self.failed.clone_from(&self.blamed);
            self.started = switch.watched.iter().cloned().collect();
            self.excused.clear();
        }
        self.excused.extend(old.filter(|&name| !self.failed.contains(name)).cloned());
        self.boot_id = now.boot_id.map(str::to_owned);
        self.switched_at = before.baseline.unwrap_or_default().taken_at.min(now.awake);
    }

    /// The units to ask about even if systemd does not list them as failed. A user's units are
    /// watched only while a switch is to blame for them.
    pub fn of_interest(&self) -> BTreeSet<String> {
        let excused = self.excused.iter().filter(|name| !name.contains('/'));
        self.failed.iter().chain(&self.blamed).chain(excused).cloned().collect()
    }

    /// Says whether mere time could change the result, so that it is worth looking again soon.
    pub fn update(&mut self, units: &[Unit], is_ignored: impl Fn(&str) -> bool, now: Now) -> bool {
        let is_young = |unit: &Unit| {
            matches!(unit.state, UnitState::Running | UnitState::Queued)
                && now.awake.saturating_sub(unit.tried_at) < CRASH_LOOP
        };
        let counts = |unit: &&Unit| {
            let name = &unit.name;
            let fails = match unit.state {
                UnitState::Failed => !unit.transient && !name.ends_with(".target"),
                // One that keeps crashing is running at most moments.
                _ if is_young(unit) => unit.restarts > 0 && self.failed.contains(name),
                _ => self.blamed.contains(name) && self.cannot_start(unit, now),
            };
            fails && !self.excused.contains(name) && !is_ignored(name)
        };
        self.failed = units.iter().filter(counts).map(|unit| unit.name.clone()).collect();

        let is = |name: &String, test: &dyn Fn(&Unit) -> bool| {
            units.iter().any(|unit| unit.name == *name && test(unit))
        };
        self.blamed.extend(self.failed.intersection(&self.started).cloned());
        self.blamed.retain(|name| self.failed.contains(name) || is(name, &is_young));
        self.excused.retain(|name| !is(name, &|unit| unit.is_active && !is_young(unit)));
        !self.failed.is_empty() || self.blamed.union(&self.excused).any(|name| is(name, &is_young))
    }

    /// A switch also blames units that never come to fail, as they are not even started.
    fn cannot_start(&self, unit: &Unit, now: Now) -> bool {
        let is_wanted = !unit.wanted_by.is_empty() || !unit.required_by.is_empty();
        let has_rebooted = self.boot_id.as_deref() != now.boot_id;
        let since = if has_rebooted { Duration::ZERO } else { self.switched_at };
        match unit.state {
            UnitState::Unusable => is_wanted,
            UnitState::Missing => !unit.required_by.is_empty(),
            UnitState::Inactive => is_wanted && unit.tried_at <= since,
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests;
