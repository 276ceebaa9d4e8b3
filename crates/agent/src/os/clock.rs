//! Time that can be compared between processes, and that setting the date does not move.

use std::{fs, process::Command, sync::OnceLock, time::Duration};

use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

use crate::parse;

#[cfg(target_os = "linux")]
const SINCE_BOOT: ClockId = ClockId::Boottime;
#[cfg(not(target_os = "linux"))]
const SINCE_BOOT: ClockId = ClockId::Monotonic;

/// The longest believable time between a fork and `main`. Some sandboxes report no start time.
const SLOWEST_START: Duration = Duration::from_secs(60);

/// A moment within one boot of this machine.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Uptime {
    boot_id: Option<String>,
    micros: u64,
}

impl Uptime {
    pub fn now() -> Self {
        Self::at(since_boot())
    }

    /// When this process was made, which is before its executable was chosen. Call it early.
    pub fn process_start() -> Self {
        let now = since_boot();
        let forked = forked_at().filter(|&at| at <= now && now - at < SLOWEST_START);
        Self::at(forked.unwrap_or(now))
    }

    fn at(since_boot: Duration) -> Self {
        let micros = u64::try_from(since_boot.as_micros()).unwrap_or(u64::MAX);
        Self { boot_id: boot_id().map(str::to_owned), micros }
    }

    /// How long ago it was, or `None` if that was in an earlier boot.
    pub fn elapsed(&self) -> Option<Duration> {
        let now = Self::now();
        let micros = now.micros.checked_sub(self.micros).filter(|_| now.boot_id == self.boot_id)?;
        Some(Duration::from_micros(micros))
    }

    /// Whether this moment of the present boot came before `other`, or at the same time.
    pub fn precedes(&self, other: &Self) -> bool {
        other.elapsed().is_some() && self.micros <= other.micros
    }
}

pub fn boot_id() -> Option<&'static str> {
    static ID: OnceLock<Option<String>> = OnceLock::new();
    let read = || {
        let bytes = if cfg!(target_os = "linux") {
            fs::read("/proc/sys/kernel/random/boot_id").ok()?
        } else {
            Command::new("/usr/sbin/sysctl")
                .args(["-n", "kern.bootsessionuuid"])
                .output()
                .ok()?
                .stdout
        };
        Some(String::from_utf8(bytes).ok()?.trim().to_owned()).filter(|id| !id.is_empty())
    };
    ID.get_or_init(read).as_deref()
}

/// The time since the boot, without the time asleep. systemd stamps units and the journal with it.
pub fn awake() -> Duration {
    clock_gettime(ClockId::Monotonic).try_into().unwrap_or_default()
}

/// How long after the boot this process was forked, rounded down, where the system tells.
fn forked_at() -> Option<Duration> {
    let own = parse::process::stat(&fs::read_to_string("/proc/self/stat").ok()?)?;
    own.started.parse().ok().map(parse::process::ticks)
}

fn since_boot() -> Duration {
    clock_gettime(SINCE_BOOT).try_into().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_precedes_what_it_does_but_nothing_from_another_boot() {
        let start = Uptime::process_start();
        let activated = Uptime::now();
        assert!(start.precedes(&activated));

        let last_boot = Uptime { boot_id: Some("another".to_owned()), ..activated };
        assert!(!start.precedes(&last_boot));
        assert_eq!(last_boot.elapsed(), None);
    }
}
