//! `[defer]`: when the host puts a rollout's update off, and for how long at most.

use std::time::Duration;

use nixfleet_core::host::deferral::Delays;
use nixfleet_support::config::Span;
use serde::Deserialize;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Defer {
    on_battery: Option<Span>,
    on_metered: Option<Span>,
    until_accepted: Option<Span>,
}

impl Defer {
    pub fn delays(&self) -> Delays {
        Delays {
            on_battery: self.on_battery.map(Duration::from),
            on_metered: self.on_metered.map(Duration::from),
            until_accepted: self.until_accepted.map(Duration::from),
        }
    }
}
