//! Waiting for a dashboard that has gone away, as it does when its own host switches.

use std::time::{Duration, Instant};

use nixfleet_core::model::time::spoken;

use crate::error::{Error, Result};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub struct Outage {
    patience: Duration,
    since: Option<Instant>,
}

impl Outage {
    pub fn new(patience: Duration) -> Self {
        Self { patience, since: None }
    }

    /// Pauses before the next try, or hands the error back if trying again cannot help.
    pub async fn endure(&mut self, error: Error, tell: impl FnOnce(String)) -> Result<()> {
        let lasted = self.since.map_or(Duration::ZERO, |since| since.elapsed());
        if !error.is_transient() || lasted >= self.patience {
            return Err(error);
        }
        if self.since.is_none() {
            self.since = Some(Instant::now());
            tell(format!("{error}; trying again for up to {}", spoken(self.patience)));
        }
        tokio::time::sleep((lasted / 4).clamp(FIRST_PAUSE, LONGEST_PAUSE)).await;
        Ok(())
    }

    /// Records that the dashboard has answered.
    pub fn end(&mut self, tell: impl FnOnce(String)) {
        if self.since.take().is_some() {
            tell("the dashboard is back".to_owned());
        }
    }
}
