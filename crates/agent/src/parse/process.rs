//! The process table, from Linux's `/proc` or from `ps`.

use std::time::Duration;

/// The unit of the times in `/proc`, on every architecture that Nix runs on.
const TICK_MILLIS: u64 = 10;

/// The columns that [`ps_line`] expects.
pub const PS_COLUMNS: &str = "pid=,ppid=,state=,time=,lstart=,comm=";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Process {
    pub pid: i32,
    pub parent: i32,
    /// `ps` on macOS does not tell.
    pub session: Option<i32>,
    pub name: String,
    /// Tells a process from a later one with the same id. On Linux it counts ticks since the boot.
    pub started: String,
    /// Its own, and on Linux that of the children it has waited for.
    pub cpu: Duration,
    /// Running, or waiting for a processor or a disk.
    pub busy: bool,
    pub zombie: bool,
}

pub fn ticks(count: u64) -> Duration {
    Duration::from_millis(count.saturating_mul(TICK_MILLIS))
}

/// Reads `/proc/PID/stat`. A process chooses its own name, brackets and spaces included.
pub fn stat(text: &str) -> Option<Process> {
    let (pid, rest) = text.split_once(" (")?;
    let (name, rest) = rest.rsplit_once(") ")?;
    let fields: Vec<_> = rest.split(' ').collect();
    let [state, parent, _group, session, ..] = fields[..] else { return None };
    let times = fields.get(11..15)?.iter().filter_map(|time| time.parse().ok());
    Some(Process {
        pid: pid.parse().ok()?,
        parent: parent.parse().ok()?,
        session: Some(session.parse().ok()?),
        name: name.to_owned(),
        started: (*fields.get(19)?).to_owned(),
        cpu: ticks(times.fold(0, u64::saturating_add)),
        busy: matches!(state, "R" | "D"),
        zombie: matches!(state, "Z" | "X"),
    })
}

/// Reads a line of `ps -o` with [`PS_COLUMNS`], in the C locale.
pub fn ps_line(line: &str) -> Option<Process> {
    let fields: Vec<_> = line.split_whitespace().collect();
    let [pid, parent, state, time, ..] = fields[..] else { return None };
    let command = fields.get(9..)?.join(" ");
    Some(Process {
        pid: pid.parse().ok()?,
        parent: parent.parse().ok()?,
        session: None,
        name: command.rsplit('/').next()?.to_owned(),
        started: fields.get(4..9)?.join(" "),
        cpu: ps_time(time)?,
        busy: state.starts_with(['R', 'U', 'D']),
        zombie: state.starts_with('Z'),
    })
}

/// `[[days-]hours:]minutes:seconds`, where the seconds may have a fraction.
fn ps_time(text: &str) -> Option<Duration> {
    let parts = text.rsplit([':', '-']).zip([1.0, 60.0, 3600.0, 86_400.0]);
    let seconds: Option<f64> =
        parts.map(|(part, unit)| Some(part.parse::<f64>().ok()? * unit)).sum();
    Duration::try_from_secs_f64(seconds?).ok()
}
