//! What a person reads: one event in full, or a summary of several.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    time::Duration,
};

use nixfleet_core::model::time::{Moment, spoken};

use super::event::{Event, Gist};

/// Above 4 KiB, ntfy makes an attachment.
const MESSAGE_BYTES: usize = 4000;
/// More different things than this are told by kind, and not one by one.
const MOST_LINES: usize = 10;
const MOST_NAMED: usize = 10;
/// Older news says how old it is. The pace alone delays nothing for this long.
const LATE: Duration = Duration::from_mins(10);

#[derive(Debug, PartialEq, Eq)]
pub struct Note {
    pub title: String,
    pub message: String,
    pub link: Option<String>,
    pub is_urgent: bool,
}

impl Note {
    /// `events` are oldest first.
    pub fn of(events: &[&Gist], now: Moment) -> Self {
        let age = events.first().map(|it| now.since(it.timestamp)).filter(|&age| age > LATE);
        let (title, message) = match events {
            [only] => {
                let age = age.map(|it| format!(" ({} ago)", spoken(it))).unwrap_or_default();
                (format!("{}{age}", only.title), only.message.clone())
            }
            _ => {
                let span = age.map(|it| format!(" in the last {}", spoken(it))).unwrap_or_default();
                let lines = one_by_one(events).unwrap_or_else(|| by_kind(events));
                (format!("{} events{span}: {}", events.len(), tally(events)), fitted(&lines))
            }
        };
        let is_urgent = events.iter().any(|it| it.event.is_some_and(Event::is_urgent));
        Self { title, message, link: shared_link(events), is_urgent }
    }
}

fn tally(events: &[&Gist]) -> String {
    let counts =
        kinds(events).into_iter().map(|(kind, all)| format!("{} {}", all.len(), word(kind)));
    counts.collect::<Vec<_>>().join(", ")
}

/// Repeats share the line of the latest, so a host's last line says how it is now.
fn one_by_one(events: &[&Gist]) -> Option<Vec<String>> {
    let mut times = HashMap::<_, usize>::new();
    events.iter().for_each(|it| *times.entry(&it.title).or_default() += 1);
    if times.len() > MOST_LINES {
        return None;
    }
    let line = |it: &&Gist| match times.remove(&it.title)? {
        1 => Some(format!("{}. {}", it.title, it.message)),
        count => Some(format!("{} ({count} times). {}", it.title, it.message)),
    };
    let mut lines: Vec<_> = events.iter().rev().filter_map(line).collect();
    lines.reverse();
    Some(lines)
}

/// A host is listed as unhealthy or as recovered, whichever came last.
fn by_kind(events: &[&Gist]) -> Vec<String> {
    let mut seen = HashSet::new();
    let is_latest = |it: &&Gist| {
        let topic = it.event.map(|it| if it == Event::Recovered { Event::Unhealthy } else { it });
        seen.insert((topic, subject(it).to_owned()))
    };
    let latest: Vec<_> = events.iter().copied().rev().filter(is_latest).collect();
    let line = |(kind, all): (_, Vec<&Gist>)| {
        let mut names: Vec<_> = all.into_iter().map(subject).collect();
        names.sort_unstable();
        let (named, rest) = names.split_at(names.len().min(MOST_NAMED));
        let more =
            if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        format!("{}: {}{more}", word(kind), named.join(", "))
    };
    kinds(&latest).into_iter().map(line).collect()
}

fn kinds<'a>(events: &[&'a Gist]) -> BTreeMap<Option<Event>, Vec<&'a Gist>> {
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    events.iter().for_each(|&it| kinds.entry(it.event).or_default().push(it));
    kinds
}

fn subject(event: &Gist) -> &str {
    event.host.as_ref().map_or(&event.title, |host| host.as_str())
}

fn word(kind: Option<Event>) -> &'static str {
    match kind {
        Some(Event::Failure) => "failed",
        Some(Event::Rollback) => "rolled back",
        Some(Event::StaleAgent) => "with a stale agent",
        Some(Event::RebootNeeded) => "to reboot",
        Some(Event::RolloutHalted) => "halted",
        Some(Event::HostOffline) => "offline",
        Some(Event::Unhealthy) => "unhealthy",
        Some(Event::Recovered) => "recovered",
        Some(Event::ApprovalWanted) => "to approve",
        Some(Event::RolloutCompleted) => "completed",
        None => "other",
    }
}

/// Each line gets an equal share of the room.
fn fitted(lines: &[String]) -> String {
    let room = MESSAGE_BYTES / lines.len().max(1) - "…\n".len();
    let fit = |line: &String| match line.split_at(line.floor_char_boundary(room)) {
        (whole, "") => whole.to_owned(),
        (start, _) => format!("{start}…"),
    };
    lines.iter().map(fit).collect::<Vec<_>>().join("\n")
}

/// The page that all of them lead to, or else the front page.
fn shared_link(events: &[&Gist]) -> Option<String> {
    let link = events.last()?.link.as_deref()?;
    let is_shared = events.iter().all(|it| it.link.as_deref() == Some(link));
    Some(if is_shared { link } else { link.split('#').next()? }.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn event(event: Event, host: &str) -> Gist {
        Gist {
            event: Some(event),
            host: host.parse().ok(),
            title: format!("{host} is {}", word(Some(event))),
            message: "Why.".to_owned(),
            link: Some(format!("https://fleet.example.org/#/hosts/{host}")),
            ..Gist::default()
        }
    }

    fn note(events: &[Gist], minutes_later: i64) -> Note {
        Note::of(&events.iter().collect::<Vec<_>>(), Moment::from_seconds(minutes_later * 60))
    }

    #[test]
    fn a_host_that_flaps_takes_two_lines_and_the_last_is_true() {
        let turns = [Event::Unhealthy, Event::Recovered].into_iter().cycle().take(41);
        let note = note(&turns.map(|it| event(it, "web")).collect::<Vec<_>>(), 6);
        let expected = Note {
            title: "41 events: 21 unhealthy, 20 recovered".to_owned(),
            message: "web is recovered (20 times). Why.\nweb is unhealthy (21 times). Why.".into(),
            link: Some("https://fleet.example.org/#/hosts/web".to_owned()),
            is_urgent: true,
        };
        assert_eq!(note, expected);
    }

    #[test]
    fn many_hosts_are_told_by_kind() {
        let offline = (0..5000).map(|it| event(Event::HostOffline, &format!("h{it:04}")));
        let health =
            [(Event::Unhealthy, "db"), (Event::Unhealthy, "web"), (Event::Recovered, "db")];
        let note =
            note(&offline.chain(health.map(|(it, on)| event(it, on))).collect::<Vec<_>>(), 0);
        assert_eq!(note.title, "5003 events: 5000 offline, 2 unhealthy, 1 recovered");
        assert!(note.message.starts_with("offline: h0000, h0001, "), "{note:?}");
        assert!(note.message.ends_with("h0009 and 4990 more\nunhealthy: web\nrecovered: db"));
        assert_eq!(note.link.as_deref(), Some("https://fleet.example.org/"));
    }

    #[test]
    fn late_news_says_so() {
        let offline = event(Event::HostOffline, "web");
        let (one, two) = ([offline.clone()], [offline.clone(), offline]);
        assert_eq!(note(&one, 6).title, "web is offline");
        assert_eq!(note(&one, 180).title, "web is offline (3 h ago)");
        assert_eq!(note(&two, 180).title, "2 events in the last 3 h: 2 offline");
        assert!(!note(&two, 0).is_urgent);
    }

    #[test]
    fn a_summary_is_never_an_attachment() {
        let long =
            |it| Gist { message: "𝄞".repeat(1000), ..event(Event::Failure, &format!("h{it}")) };
        for count in 2..=MOST_LINES {
            let message = note(&(0..count).map(long).collect::<Vec<_>>(), 0).message;
            assert!(message.len() <= 4096 && message.lines().count() == count, "{count}");
        }
    }
}
