//! Times, sizes and counts as people read them.

use std::{fmt::Display, time::Duration};

use jiff::tz::TimeZone;
use nixfleet_core::{
    model::{
        names::CommitId,
        time::{Moment, spoken},
    },
    text,
};

pub const UNKNOWN_COMMIT: &str = "unknown";
/// As in git. Fewer digits would find commits by chance.
pub const SHORTEST_COMMIT: usize = 4;
/// Stands in a table for a value that is not there.
pub const NONE: &str = "-";

/// The commit that gives one of a host's systems. After a switch by hand, none may be known to.
pub fn host_commit(commit: Option<&CommitId>) -> &str {
    commit.map_or(UNKNOWN_COMMIT, CommitId::short)
}

/// Whether `start`, in lower case, is how the commit that a host runs begins, or the word for none.
pub fn is_start_of(start: &str, commit: Option<&CommitId>) -> bool {
    start.len() >= SHORTEST_COMMIT
        && commit.map_or(UNKNOWN_COMMIT, CommitId::as_str).starts_with(start)
}

pub fn or_none(value: Option<impl Display>) -> String {
    value.map_or_else(|| NONE.to_owned(), |it| it.to_string())
}

/// Text from elsewhere, made fit to be part of one line.
pub fn inline(foreign: &str) -> String {
    text::plain(foreign).replace(['\n', '\t'], " ")
}

pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|it| it.to_string()).collect::<Vec<_>>().join(", ")
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn ago(then: Moment, now: Moment) -> String {
    format!("{} ago", spoken(now.since(then)))
}

pub fn millis(millis: u64) -> String {
    match millis {
        0..10_000 => format!("{:.1} s", millis as f64 / 1000.0),
        _ => spoken(Duration::from_millis(millis)),
    }
}

pub fn date_and_time(moment: Moment) -> String {
    local(moment, "%F %T")
}

/// For a time that lies ahead. It names the reader's zone, as a window may be set in another.
pub fn with_zone(moment: Moment) -> String {
    local(moment, "%F %T %Z")
}

/// `text`, and when that ends if it is known to.
pub fn lasting(text: &str, until: Option<Moment>) -> String {
    let end = until.map(|it| format!(", until {}", with_zone(it)));
    inline(text) + &end.unwrap_or_default()
}

pub fn time_of_day(moment: Moment) -> String {
    local(moment, "%T")
}

fn local(moment: Moment, format: &str) -> String {
    moment.timestamp().to_zoned(TimeZone::system()).strftime(format).to_string()
}

pub fn size(bytes: u64) -> String {
    indicatif::HumanBytes(bytes).to_string()
}
