//! Amounts of memory, and how much a process holds.

use std::{fmt, fs, process::Command, str::FromStr};

use crate::ui::words::size;

/// In bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Size(pub u64);

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "use a number with M or G, such as 512M or 1.5G";
        let text = text.trim().to_ascii_uppercase();
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).ok_or(EXPECTED)?);
        let unit: u64 = match unit {
            "M" | "MB" | "MIB" => 1 << 20,
            "G" | "GB" | "GIB" => 1 << 30,
            "T" | "TB" | "TIB" => 1 << 40,
            _ => return Err(EXPECTED),
        };
        let number = number.trim().parse::<f64>().ok().filter(|it| *it > 0.0).ok_or(EXPECTED)?;
        Ok(Self((number * unit as f64) as u64))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&size(self.0))
    }
}

/// The bytes that a process has in RAM; `None` if it has ended. A limit on its address space would
/// be simpler, but Nix reserves far more than it uses.
pub fn resident(process: u32) -> Option<u64> {
    let kibibytes = if cfg!(target_os = "linux") {
        let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
        status.lines().find_map(|it| it.strip_prefix("VmRSS:"))?.replace("kB", "")
    } else {
        let ps = Command::new("/bin/ps").args(["-o", "rss=", "-p", &process.to_string()]).output();
        String::from_utf8(ps.ok()?.stdout).ok()?
    };
    kibibytes.trim().parse::<u64>().ok().map(|it| it << 10)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_has_a_unit() {
        assert_eq!("512M".parse::<Size>(), Ok(Size(512 << 20)));
        assert_eq!("1.5 GiB".parse::<Size>(), Ok(Size(3 << 29)));
        for bad in ["", "4096", "G", "0G", "-1G", "infG", "4 Gé"] {
            assert!(bad.parse::<Size>().is_err(), "{bad:?}");
        }
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn memory_that_is_in_use_is_seen() {
        let held = std::hint::black_box(vec![1_u8; 64 << 20]);
        let seen = resident(std::process::id()).unwrap();
        assert!((held.len() as u64..8 << 30).contains(&seen), "{seen}");
    }
}
