//! How often an agent talks. The simulated agents of the benchmarks keep the same pace.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use nixfleet_core::host::report::Vitals;
use nixfleet_support::secret::random;

/// The least time between two reports of vitals.
pub const VITALS_EVERY: Duration = Duration::from_secs(30);
/// A link that ends sooner does not reset the back-off, so two agents with one name cannot spin.
pub const STEADY_LINK: Duration = Duration::from_secs(2);

/// The endless waits between attempts to connect: quick at first, and never above ten seconds.
pub fn back_off() -> impl Iterator<Item = Duration> + Send {
    ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(40))
        .with_factor(1.4)
        .with_max_delay(Duration::from_secs(5))
        // Jitter adds up to as much again.
        .with_jitter()
        .with_jitter_seed(u64::from_ne_bytes(random()))
        .without_max_times()
        .build()
}

/// Whether anyone would notice the difference. Ten thousand hosts should not report noise.
pub fn vitals_differ(old: &Vitals, new: &Vitals) -> bool {
    let apart = |old: Option<u8>, new: Option<u8>| old.unwrap_or(0).abs_diff(new.unwrap_or(0));
    let (old_load, new_load) = (old.load.unwrap_or(0.0), new.load.unwrap_or(0.0));
    (old_load - new_load).abs() >= (old_load / 4.0).max(0.5)
        || apart(old.memory_percent, new.memory_percent) >= 5
        || apart(old.disk_percent, new.disk_percent) >= 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retries_start_quick_stay_bounded_and_never_end() {
        let delays: Vec<_> = back_off().take(10_000).collect();
        assert_eq!(delays.len(), 10_000);
        assert!(delays[0] < Duration::from_millis(100));
        assert!(delays[30..].iter().all(|it| (5.0..=10.0).contains(&it.as_secs_f64())));
    }
}
