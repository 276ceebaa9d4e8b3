//! The wall clock, which `nixfleet-core` never reads for itself.

use std::time::SystemTime;

use nixfleet_core::model::time::Moment;

pub fn now() -> Moment {
    SystemTime::now().into()
}
