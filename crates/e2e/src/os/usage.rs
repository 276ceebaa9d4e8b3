//! What a process has used, as Linux counts it.

use std::{fs, time::Duration};

use crate::os::process::Pid;

/// `/proc` counts time in hundredths of a second on every architecture that Nix runs on.
const TICK: Duration = Duration::from_millis(10);

impl Pid {
    /// The resident set, which includes the pages of the program and of shared libraries.
    pub fn resident_mib(self) -> f64 {
        self.field("status", "VmRSS:") / 1024.0
    }

    pub fn peak_resident_mib(self) -> f64 {
        self.field("status", "VmHWM:") / 1024.0
    }

    pub fn forget_peak(self) {
        fs::write(self.file("clear_refs"), "5").expect("the process is ours");
    }

    /// Bytes that it has caused to be sent to storage.
    pub fn bytes_written(self) -> f64 {
        self.field("io", "write_bytes:")
    }

    /// User and system time of all its threads, and of the children that it has waited for.
    pub fn cpu_time(self) -> Duration {
        let stat = self.stat();
        let ticks =
            stat.get(11..15).expect("the process is alive").iter().map(|it| it.parse::<u32>());
        TICK * ticks.sum::<Result<u32, _>>().expect("Linux prints numbers there")
    }

    fn field(self, file: &str, name: &str) -> f64 {
        let text = fs::read_to_string(self.file(file)).expect("the process is alive");
        let value =
            text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next());
        value.and_then(|it| it.parse().ok()).expect("Linux has that field")
    }
}
