//! `[[follow]]`: a tag whose hosts get each new commit by a rollout.

use std::{fmt::Display, str::FromStr};

use jiff::{civil::Time, tz::TimeZone};
use nixfleet_core::{
    model::names::Tag,
    rollout::{Day, Follow, Group, OnFailure, Plan, Reboots, Window},
};
use nixfleet_support::config::Span;
use serde::{Deserialize, Deserializer, de::Error as _};

use super::group;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FollowConfig {
    pub tag: Tag,
    #[serde(default)]
    plan: PlanConfig,
    window: Option<WindowConfig>,
    after: Option<Tag>,
    #[serde(default)]
    approval: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PlanConfig {
    canaries: Option<u32>,
    canary_hosts: Vec<String>,
    wave_size: Option<u32>,
    max_parallel: Option<u32>,
    soak: Option<Span>,
    test: bool,
    max_failures: Option<u32>,
    #[serde(deserialize_with = "known_word")]
    on_failure: OnFailure,
    #[serde(deserialize_with = "known_word")]
    reboot: Reboots,
}

/// On the wire a word of a later version is `unknown`. Here it is a slip.
fn known_word<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(from: D) -> Result<T, D::Error> {
    String::deserialize(from)?.parse().map_err(D::Error::custom)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WindowConfig {
    #[serde(default)]
    days: Vec<Day>,
    from: TimeOfDay,
    to: TimeOfDay,
    time_zone: Zone,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct TimeOfDay(Time);

impl TryFrom<String> for TimeOfDay {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Time::strptime("%H:%M", &text).map(Self).map_err(|_| {
            format!("{text:?} is not a time of day; write it from \"00:00\" to \"23:59\"")
        })
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Zone(TimeZone);

impl TryFrom<String> for Zone {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        // A build sandbox or a small container has no time zone files.
        let zone =
            TimeZone::get(&name).or_else(|_| jiff::tz::TimeZoneDatabase::bundled().get(&name));
        zone.map(Self).map_err(|_| {
            format!("{name:?} is not a time zone; use a name such as \"Europe/Vienna\" or \"UTC\"")
        })
    }
}

impl FollowConfig {
    pub fn follow(&self) -> Follow {
        let window = self
            .window
            .as_ref()
            .map(|it| Window::new(it.days.clone(), it.from.0, it.to.0, it.time_zone.0.clone()));
        Follow {
            tag: self.tag.clone(),
            plan: self.plan(),
            on_failure: self.plan.on_failure,
            reboot: self.plan.reboot,
            window,
            after: self.after.clone(),
            approval: self.approval,
        }
    }

    fn plan(&self) -> Plan {
        let (given, default) = (&self.plan, Plan::default());
        Plan {
            canaries: given.canaries.unwrap_or(default.canaries),
            canary_hosts: given.canary_hosts.clone(),
            wave_size: given.wave_size,
            max_parallel: given.max_parallel.unwrap_or(default.max_parallel),
            soak_seconds: given.soak.map_or(default.soak_seconds, |soak| soak.0.as_secs()),
            test: given.test,
            max_failures: given.max_failures.unwrap_or(default.max_failures),
        }
    }
}

/// The first key that cannot work, with the reason.
pub(super) fn flaw(follows: &[Follow]) -> Option<(&'static str, String)> {
    let alone = follows.iter().enumerate().find_map(|(at, Follow { tag, plan, after, .. })| {
        if follows[..at].iter().any(|it| it.tag == *tag) {
            Some(("follow", "names a tag twice; keep one table for each tag".to_owned()))
        } else if let Some(after) =
            after.as_ref().filter(|&it| follows.iter().all(|other| other.tag != *it))
        {
            let problem =
                format!("names {after}, which does not follow the branch; add a [[follow]] for it");
            Some(("follow.after", problem))
        } else {
            Some(("follow.plan", plan.flaw()?))
        }
    });
    let order = follows.iter().map(|it| Group {
        tag: it.tag.clone(),
        max_unavailable: None,
        after: it.after.iter().cloned().collect(),
    });
    alone.or_else(|| Some(("follow.after", group::cycle(&Vec::from_iter(order))?)))
}
