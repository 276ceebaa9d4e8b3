//! The sum of a fault run.

use std::{collections::BTreeMap, fmt};

use super::{Miss, Target, Trial};

#[derive(Debug, Default)]
pub struct Tally(Vec<Trial>);

impl Tally {
    pub(super) fn add(&mut self, trial: Trial) {
        self.0.push(trial);
    }

    pub fn is_clean(&self) -> bool {
        self.0.iter().all(|it| it.misses.is_empty())
    }

    fn count(&self, counts: impl Fn(&Trial) -> bool) -> usize {
        self.0.iter().filter(|it| counts(it)).count()
    }

    /// How many of the switches that were hit have each value, as `a 3, b 1`.
    fn spread(&self, value: impl Fn(&Trial) -> String) -> String {
        let mut counts = BTreeMap::<_, usize>::new();
        for trial in self.0.iter().filter(|it| it.hit) {
            *counts.entry(value(trial)).or_default() += 1;
        }
        let counts: Vec<_> =
            counts.iter().map(|(value, count)| format!("{value} {count}")).collect();
        counts.join(", ")
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (all, hit) = (self.0.len(), self.count(|it| it.hit));
        writeln!(f, "{all} switches; {hit} were hit, and {} ended before their fault", all - hit)?;
        writeln!(f, "faults:   {}", self.spread(|it| format!("{:?}", it.plan.fault)))?;
        let state = |it: &Trial| it.state.map_or("none", |state| state.as_str()).to_owned();
        writeln!(f, "verdicts: {}", self.spread(state))?;
        let slowest = self.0.iter().map(|it| it.back_after).max().unwrap_or_default();
        writeln!(f, "slowest return of an agent: {slowest:.1?}\n")?;
        for target in Target::ALL {
            let missed = self.count(|it| it.misses.iter().any(|miss| miss.target == target));
            writeln!(f, "{missed:>5}  {}", target.miss_name())?;
        }
        for trial in &self.0 {
            for Miss { target, detail } in &trial.misses {
                writeln!(f, "\n{}\n  {}: {detail}", trial.plan, target.miss_name())?;
            }
        }
        let failed = self.count(|it| !it.misses.is_empty());
        write!(f, "\n{} passed, {failed} failed", all - failed)
    }
}
