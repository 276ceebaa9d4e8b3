//! Maintenance windows, which follow the wall clock of a time zone.

use std::time::Duration;

use jiff::{
    ToSpan,
    civil::{Date, Time},
    tz::TimeZone,
};

use crate::model::time::Moment;

words! {
    pub enum Day {
        Monday = "mon",
        Tuesday = "tue",
        Wednesday = "wed",
        Thursday = "thu",
        Friday = "fri",
        Saturday = "sat",
        Sunday = "sun",
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Window {
    days: Vec<Day>,
    from: Time,
    to: Time,
    zone: TimeZone,
}

impl Window {
    /// Opens at `from` on each of `days`, or daily if there are none. It closes at `to`, which is
    /// on the next day unless it is later than `from`.
    pub fn new(days: Vec<Day>, from: Time, to: Time, zone: TimeZone) -> Self {
        Self { days, from, to, zone }
    }

    pub fn contains(&self, now: Moment) -> bool {
        self.next_open(now) == now
    }

    /// The first moment from `now` on at which it is open.
    pub fn next_open(&self, now: Moment) -> Moment {
        let today = self.zone.to_datetime(now.timestamp()).date();
        // Yesterday's may still be open, and a change of the clocks can swallow one week's.
        let dates = today.yesterday().unwrap_or(today).series(1.day()).take(16);
        dates
            .filter_map(|date| self.opening_on(date))
            .find(|&(opens, closes)| opens < closes && now < closes)
            .map_or(now + Duration::MAX, |(opens, _)| opens.max(now))
    }

    fn opening_on(&self, date: Date) -> Option<(Moment, Moment)> {
        let day = Day::ALL.get(usize::try_from(date.weekday().to_monday_zero_offset()).ok()?)?;
        if !self.days.is_empty() && !self.days.contains(day) {
            return None;
        }
        let last = if self.to > self.from { date } else { date.tomorrow().ok()? };
        Some((self.moment(date, self.from)?, self.moment(last, self.to)?))
    }

    /// A time that the clocks skip counts as an hour later, and one that they repeat as the first.
    fn moment(&self, date: Date, time: Time) -> Option<Moment> {
        let timestamp = self.zone.to_timestamp(date.to_datetime(time)).ok()?;
        Some(Moment::from_millis(timestamp.as_millisecond()))
    }
}
