//! Load, memory and disk. Only Linux gives the first two without a subprocess.

use std::{fs, path::Path};

use nixfleet_core::host::report::Vitals;
use rustix::fs::statvfs;

pub fn read() -> Vitals {
    Vitals { load: load(), memory_percent: memory_percent(), disk_percent: disk_percent() }
}

/// What a process without root's reserve could still write beside `path`.
pub fn free_bytes(path: &Path) -> Option<u64> {
    statvfs(path).ok().map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}

fn load() -> Option<f32> {
    fs::read_to_string("/proc/loadavg").ok()?.split(' ').next()?.parse().ok()
}

fn memory_percent() -> Option<u8> {
    let text = fs::read_to_string("/proc/meminfo").ok()?;
    let field = |name| text.split_once(name)?.1.split_whitespace().next()?.parse::<u64>().ok();
    let total = field("MemTotal:")?;
    percent(total.checked_sub(field("MemAvailable:")?)?, total)
}

fn disk_percent() -> Option<u8> {
    let disk = statvfs(super::store::directory()).ok()?;
    let used = disk.f_blocks.checked_sub(disk.f_bfree)?;
    percent(used, used.saturating_add(disk.f_bavail))
}

fn percent(part: u64, whole: u64) -> Option<u8> {
    part.saturating_mul(100).checked_div(whole)?.try_into().ok()
}
