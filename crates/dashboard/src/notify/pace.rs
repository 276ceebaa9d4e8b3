//! How often a person is written to.

use std::time::Duration;

use tokio::time::Instant;

/// What happens together is sent together.
const GATHER: Duration = Duration::from_secs(1);
const GAP: Duration = Duration::from_secs(30);
/// One message is earned this often, and so many can be saved up: at most 248 in any day, where
/// ntfy's free service takes 250.
const EARNED_EVERY: Duration = Duration::from_mins(6);
const SAVED_UP: u32 = 8;

pub struct Pace {
    /// When all that has been spent will have been earned again.
    repaid: Instant,
    next: Instant,
}

impl Pace {
    pub fn new(now: Instant) -> Self {
        Self { repaid: now, next: now }
    }

    /// How long news that is noticed `now` waits.
    pub fn delay(&self, now: Instant) -> Duration {
        let until_earned = (self.repaid - now).saturating_sub(EARNED_EVERY * (SAVED_UP - 1));
        until_earned.max(self.next - now).max(GATHER)
    }

    pub fn spend(&mut self, now: Instant) {
        (self.repaid, self.next) = (self.repaid.max(now) + EARNED_EVERY, now + GAP);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn news_without_end_stays_within_a_days_allowance_and_rest_restores_promptness() {
        let start = Instant::now();
        let (mut pace, mut now, mut sent) = (Pace::new(start), start, Vec::new());
        while now + pace.delay(now) <= start + Duration::from_hours(24) + GATHER {
            now += pace.delay(now);
            pace.spend(now);
            sent.push((now - start).as_secs());
        }
        assert_eq!(sent[..10], [1, 31, 61, 91, 121, 151, 181, 211, 361, 721]);
        assert_eq!(sent.len(), 248);
        assert_eq!(pace.delay(now + EARNED_EVERY), GATHER);
    }
}
