//! Points in time that callers hand in. Arithmetic saturates, because peers choose some of the inputs.

use std::{
    fmt,
    ops::Add,
    time::{Duration, SystemTime},
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A point in time, written as RFC 3339.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
)]
#[schema(value_type = String, format = DateTime)]
pub struct Moment(Timestamp);

impl Moment {
    pub fn from_millis(millis: i64) -> Self {
        let nearest = if millis < 0 { Timestamp::MIN } else { Timestamp::MAX };
        Self(Timestamp::from_millisecond(millis).unwrap_or(nearest))
    }

    pub fn from_seconds(seconds: i64) -> Self {
        Self::from_millis(seconds.saturating_mul(1000))
    }

    pub fn millis(self) -> i64 {
        self.0.as_millisecond()
    }

    pub fn timestamp(self) -> Timestamp {
        self.0
    }

    /// How long after `earlier` this is; zero if it is not after it.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(u64::try_from(self.millis() - earlier.millis()).unwrap_or(0))
    }

    pub fn minus(self, span: Duration) -> Self {
        Self::from_millis(self.millis().saturating_sub(millis(span)))
    }
}

impl Add<Duration> for Moment {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self::from_millis(self.millis().saturating_add(millis(span)))
    }
}

impl From<SystemTime> for Moment {
    fn from(time: SystemTime) -> Self {
        Self::default() + time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

fn millis(span: Duration) -> i64 {
    i64::try_from(span.as_millis()).unwrap_or(i64::MAX)
}

/// A span as a person says it: `45 s`, `2 min 30 s`, `3 h 5 min`, `12 d`.
pub fn spoken(span: Duration) -> String {
    let pair = |large, large_unit, small, small_unit| match small {
        0 => format!("{large} {large_unit}"),
        _ => format!("{large} {large_unit} {small} {small_unit}"),
    };
    match span.as_secs() {
        s @ 0..=99 => format!("{s} s"),
        s @ 100..3600 => pair(s / 60, "min", s % 60, "s"),
        s @ 3600..172_800 => pair(s / 3600, "h", s % 3600 / 60, "min"),
        s => format!("{} d", s / 86_400),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arithmetic_saturates() {
        let end = Moment::default() + Duration::MAX;
        assert_eq!(end + Duration::MAX, end);
        assert_eq!(Moment::default().since(end), Duration::ZERO);
        assert!(end.since(end.minus(Duration::MAX)) > Duration::from_secs(1 << 38));
    }

    #[test]
    fn spans_read_naturally() {
        let said = [90, 120, 150, 11_100, 1_036_800].map(|s| spoken(Duration::from_secs(s)));
        assert_eq!(said, ["90 s", "2 min", "2 min 30 s", "3 h 5 min", "12 d"]);
    }
}
