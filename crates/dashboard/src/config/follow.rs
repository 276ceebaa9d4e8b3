//! `[[follow]]`: a tag whose hosts get each new commit by a rollout.

use jiff::{civil::Time, tz::TimeZone};
use nixfleet_core::{
    model::names::{CommitId, Tag},
    rollout::{Day, Follow, Plan, Window},
};
use nixfleet_support::config::Span;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FollowConfig {
    pub tag: Tag,
    #[serde(default)]
    plan: PlanConfig,
    window: Option<WindowConfig>,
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
    /// `last` is the commit that was last rolled out for this tag.
    pub fn follow(&self, last: Option<CommitId>) -> Follow {
        let window = self
            .window
            .as_ref()
            .map(|it| Window::new(it.days.clone(), it.from.0, it.to.0, it.time_zone.0.clone()));
        Follow { tag: self.tag.clone(), plan: self.plan(), window, last }
    }

    pub(super) fn flaw(&self) -> Option<String> {
        self.plan().flaw()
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
