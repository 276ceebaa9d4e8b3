//! `[timeouts]`: for the fleet, a tag or a host.

use std::{collections::BTreeMap, time::Duration};

use nixfleet_core::{
    command::{
        lifecycle::{Limits, Timeouts},
        request::CommandKind,
    },
    model::names::{HostName, Tag},
};
use nixfleet_support::config::Span;
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TimeoutTable {
    pull: Override,
    switch: Override,
    pull_switch: Override,
    test: Override,
    build: Override,
    reconnect: Override,
    reboot: Override,
    tags: BTreeMap<Tag, Self>,
    hosts: BTreeMap<HostName, Self>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Override {
    warn: Option<Span>,
    hard: Option<Span>,
}

impl Override {
    fn flaw(self) -> Option<&'static str> {
        match (self.warn, self.hard) {
            (_, Some(hard)) if hard.0 < Duration::from_secs(1) => {
                Some("would time out at once; make `hard` at least 1s")
            }
            (Some(warn), Some(hard)) if warn.0 > hard.0 => {
                Some("warns after its hard limit; make `warn` the shorter")
            }
            _ => None,
        }
    }
}

impl TimeoutTable {
    /// A host's own value wins, then the longest among its tags, then the fleet's.
    pub fn resolve(&self, command: CommandKind, host: &HostName, tags: &[Tag]) -> Timeouts {
        let lookup = |value: &dyn Fn(&Self) -> Option<Span>| {
            let value = |table: &Self| value(table).map(Duration::from);
            let tagged = || tags.iter().filter_map(|tag| value(self.tags.get(tag)?)).max();
            self.hosts.get(host).and_then(value).or_else(tagged).or_else(|| value(self))
        };
        let limits = |pick: fn(&Self, CommandKind) -> Override, default: Limits| {
            let warn = lookup(&|table| pick(table, command).warn).unwrap_or(default.warn);
            let hard = lookup(&|table| pick(table, command).hard).unwrap_or(default.hard.max(warn));
            Limits { warn: warn.min(hard), hard }
        };
        let defaults = Timeouts::default_for(command);
        Timeouts {
            run: limits(Self::to_run, defaults.run),
            reconnect: limits(Self::to_reconnect, defaults.reconnect),
        }
    }

    fn to_run(&self, command: CommandKind) -> Override {
        match command {
            CommandKind::Pull => self.pull,
            CommandKind::Switch | CommandKind::Rollback => self.switch,
            CommandKind::PullSwitch | CommandKind::Try => self.pull_switch,
            CommandKind::Test => self.test,
            CommandKind::Build | CommandKind::Clean => self.build,
            _ => Override::default(),
        }
    }

    fn to_reconnect(&self, command: CommandKind) -> Override {
        if command == CommandKind::Reboot { self.reboot } else { self.reconnect }
    }

    pub(super) fn flaw(&self) -> Option<(String, String)> {
        let tags = self.tags.iter().map(|(tag, table)| (format!("timeouts.tags.{tag}"), table));
        let hosts =
            self.hosts.iter().map(|(name, table)| (format!("timeouts.hosts.{name}"), table));
        self.flawed_limits("timeouts").or_else(|| {
            tags.chain(hosts).find_map(|(key, table)| {
                if table.tags.is_empty() && table.hosts.is_empty() {
                    table.flawed_limits(&key)
                } else {
                    Some((key, "cannot hold `tags` or `hosts`; move them to [timeouts]".to_owned()))
                }
            })
        })
    }

    fn flawed_limits(&self, table: &str) -> Option<(String, String)> {
        let all = [
            ("pull", self.pull),
            ("switch", self.switch),
            ("pull_switch", self.pull_switch),
            ("test", self.test),
            ("build", self.build),
            ("reconnect", self.reconnect),
            ("reboot", self.reboot),
        ];
        all.into_iter()
            .find_map(|(key, limits)| Some((format!("{table}.{key}"), limits.flaw()?.to_owned())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(text: &str) -> TimeoutTable {
        nixfleet_support::config::parse(text, "timeouts.toml".as_ref()).unwrap()
    }

    #[test]
    fn the_most_specific_value_wins() {
        let table = table(
            r#"test = { warn = "1m", hard = "2m" }
               tags.slow.test.hard = "9m"
               tags.arm.test.hard = "7m"
               hosts."a.b".test.hard = "30s""#,
        );
        let seconds = |host: &str, tags: &[&str]| {
            let tags: Vec<Tag> = tags.iter().map(|tag| tag.parse().unwrap()).collect();
            let run = table.resolve(CommandKind::Test, &host.parse().unwrap(), &tags).run;
            (run.warn.as_secs(), run.hard.as_secs())
        };
        assert_eq!(seconds("x", &[]), (60, 120));
        assert_eq!(seconds("x", &["slow", "arm"]), (60, 540));
        assert_eq!(seconds("a.b", &["slow"]), (30, 30));
    }

    #[test]
    fn a_warning_after_the_hard_limit_is_refused() {
        let (key, _) = table(r#"tags.x.pull = { warn = "2m", hard = "1m" }"#).flaw().unwrap();
        assert_eq!(key, "timeouts.tags.x.pull");
    }

    #[test]
    fn a_hard_limit_of_zero_is_not_taken_for_none() {
        let (key, _) = table(r#"switch.hard = "0s""#).flaw().unwrap();
        assert_eq!(key, "timeouts.switch");
    }
}
