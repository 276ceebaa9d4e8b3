//! Figures, the targets that they are held against, and the Markdown for both.

use std::{collections::BTreeMap, fmt};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Setting {
    RealAgent,
    Hosts(u16),
    YearOfHistory(u16),
}

impl Setting {
    pub fn hosts(self) -> usize {
        match self {
            Self::RealAgent => 1,
            Self::Hosts(hosts) | Self::YearOfHistory(hosts) => hosts.into(),
        }
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RealAgent => write!(f, "real agent"),
            Self::Hosts(hosts) => write!(f, "{hosts} hosts"),
            Self::YearOfHistory(hosts) => write!(f, "{hosts} hosts, a year of history"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    AgentMemory,
    AgentSize,
    OutputRate,
    LinesLost,
    DatabaseSize,
    Memory,
    Cpu,
    DiskWrites,
    BrowserTraffic,
    HistoryPage,
    Restart,
    LatencyMedian,
    LatencyP99,
    PinnedLatencyMedian,
    CommandsLost,
    RolloutTime,
    RolloutCpu,
    RolloutMemory,
}

impl Measure {
    /// Its title, its unit and how many decimals it deserves.
    fn wording(self) -> (&'static str, &'static str, usize) {
        match self {
            Self::AgentMemory => ("Idle memory", " MiB", 1),
            Self::AgentSize => ("Stripped binary", " MB", 2),
            Self::OutputRate => ("Output to a browser's route", " lines/s", 0),
            Self::LinesLost => ("Lines lost, repeated or out of order", "", 0),
            Self::DatabaseSize => ("Database", " MB", 0),
            Self::Memory => ("Dashboard memory", " MiB", 0),
            Self::Cpu => ("Dashboard CPU, steady", "% of a core", 1),
            Self::DiskWrites => ("Disk writes, steady", " MB/s", 3),
            Self::BrowserTraffic => ("Traffic to one browser, steady", " kB/s", 1),
            Self::HistoryPage => ("A host's history, median", " ms", 1),
            Self::Restart => ("All agents back after a restart", " s", 2),
            Self::LatencyMedian => ("Request to agent, median", " ms", 1),
            Self::LatencyP99 => ("Request to agent, p99", " ms", 1),
            Self::PinnedLatencyMedian => ("The same with a look at the branch, median", " ms", 1),
            Self::CommandsLost => ("Commands missing after `kill -9`", "", 0),
            Self::RolloutTime => ("Rollout to every host", " s", 1),
            Self::RolloutCpu => ("Dashboard CPU for each host of it", " ms", 2),
            Self::RolloutMemory => ("Dashboard memory at its peak in it", " MiB", 0),
        }
    }

    fn show(self, value: f64) -> String {
        let (_, unit, decimals) = self.wording();
        format!("{value:.decimals$}{unit}")
    }
}

#[derive(Clone, Copy)]
enum Target {
    AtMost(f64),
    AtLeast(f64),
}

const TARGETS: [(Measure, Setting, Target); 12] = [
    (Measure::AgentMemory, Setting::RealAgent, Target::AtMost(5.0)),
    (Measure::AgentSize, Setting::RealAgent, Target::AtMost(4.5)),
    (Measure::Memory, Setting::Hosts(10_000), Target::AtMost(150.0)),
    (Measure::Cpu, Setting::Hosts(10_000), Target::AtMost(10.0)),
    (Measure::DiskWrites, Setting::Hosts(10_000), Target::AtMost(0.1)),
    (Measure::BrowserTraffic, Setting::Hosts(10_000), Target::AtMost(20.0)),
    (Measure::LatencyP99, Setting::Hosts(1000), Target::AtMost(5.0)),
    (Measure::CommandsLost, Setting::Hosts(1000), Target::AtMost(0.0)),
    (Measure::Restart, Setting::Hosts(1000), Target::AtMost(1.5)),
    (Measure::Restart, Setting::Hosts(10_000), Target::AtMost(10.0)),
    (Measure::OutputRate, Setting::RealAgent, Target::AtLeast(250_000.0)),
    (Measure::LinesLost, Setting::RealAgent, Target::AtMost(0.0)),
];

#[derive(Default)]
pub struct Report {
    settings: Vec<Setting>,
    figures: BTreeMap<Measure, BTreeMap<Setting, f64>>,
}

impl Report {
    pub fn add(&mut self, setting: Setting, measure: Measure, value: f64) {
        eprintln!("{setting}: {}: {}", measure.wording().0, measure.show(value));
        self.figures.entry(measure).or_default().insert(setting, value);
        if setting != Setting::RealAgent && !self.settings.contains(&setting) {
            self.settings.push(setting);
        }
    }

    fn write_scaling(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let heading: String = self.settings.iter().map(|it| format!(" {it} |")).collect();
        writeln!(f, "| Measure |{heading}\n|---|{}", "---|".repeat(self.settings.len()))?;
        for (measure, values) in &self.figures {
            if !values.contains_key(&Setting::RealAgent) {
                let cell = |setting| values.get(setting).map(|&it| measure.show(it));
                let cells = self.settings.iter().map(|it| cell(it).unwrap_or_default());
                let cells: String = cells.map(|cell| format!(" {cell} |")).collect();
                writeln!(f, "| {} |{cells}", measure.wording().0)?;
            }
        }
        writeln!(f)
    }
}

/// The table of targets comes last, so that `scripts/bench` can add its own rows to it.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.settings.is_empty() {
            self.write_scaling(f)?;
        }
        writeln!(f, "| Measure | Target | Measured | Met |\n|---|---|---|---|")?;
        for (measure, setting, target) in TARGETS {
            let Some(&value) = self.figures.get(&measure).and_then(|it| it.get(&setting)) else {
                continue;
            };
            let (title, unit, _) = measure.wording();
            let (target, met) = match target {
                Target::AtMost(0.0) => ("none".to_owned(), value == 0.0),
                Target::AtMost(limit) => (format!("at most {limit}{unit}"), value <= limit),
                Target::AtLeast(limit) => (format!("at least {limit}{unit}"), value >= limit),
            };
            let (value, met) = (measure.show(value), if met { "yes" } else { "no" });
            writeln!(f, "| {title} ({setting}) | {target} | {value} | {met} |")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_is_held_only_against_the_target_of_its_own_setting() {
        let mut report = Report::default();
        report.add(Setting::Hosts(500), Measure::Restart, 0.5);
        report.add(Setting::Hosts(1000), Measure::Restart, 1.6);
        report.add(Setting::RealAgent, Measure::OutputRate, 250_000.0);
        let expected = "\
| Measure | 500 hosts | 1000 hosts |
|---|---|---|
| All agents back after a restart | 0.50 s | 1.60 s |

| Measure | Target | Measured | Met |
|---|---|---|---|
| All agents back after a restart (1000 hosts) | at most 1.5 s | 1.60 s | no |
| Output to a browser's route (real agent) | at least 250000 lines/s | 250000 lines/s | yes |
";
        assert_eq!(report.to_string(), expected);
    }
}
