//! What a process has used, as Linux counts it.

use std::{fs, time::Duration};

use nixfleet_e2e::Pid;

pub const MB: f64 = 1e6;
/// `/proc` counts time in hundredths of a second on every architecture that Nix runs on.
const TICK: Duration = Duration::from_millis(10);

/// The resident set, which includes the pages of the program and of shared libraries.
pub fn resident_mib(pid: Pid) -> f64 {
    field(pid, "status", "VmRSS:") / 1024.0
}

pub fn peak_resident_mib(pid: Pid) -> f64 {
    field(pid, "status", "VmHWM:") / 1024.0
}

pub fn forget_peak(pid: Pid) {
    fs::write(format!("/proc/{}/clear_refs", pid.0), "5").expect("the process is ours");
}

/// Bytes that it has caused to be sent to storage.
pub fn bytes_written(pid: Pid) -> f64 {
    field(pid, "io", "write_bytes:")
}

/// User and system time of all its threads, and of the children that it has waited for.
pub fn cpu_time(pid: Pid) -> Duration {
    let stat = read(pid, "stat");
    let after_name = stat.rsplit(')').next().unwrap_or_default();
    let ticks = after_name.split_whitespace().skip(11).take(4).map(str::parse::<u32>);
    TICK * ticks.sum::<Result<u32, _>>().expect("Linux prints numbers there")
}

fn field(pid: Pid, file: &str, name: &str) -> f64 {
    let text = read(pid, file);
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next());
    value.and_then(|it| it.parse().ok()).expect("Linux has that field")
}

fn read(pid: Pid, file: &str) -> String {
    fs::read_to_string(format!("/proc/{}/{file}", pid.0)).expect("the process is alive")
}
