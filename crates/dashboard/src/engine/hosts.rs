//! The hosts in memory, and the one path by which a host's state changes.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use nixfleet_core::{
    command::lifecycle::{Command, Event, Host, Reaction},
    host::report::Vitals,
    model::{names::HostName, selection::Selection, time::Moment},
};
use nixfleet_protocol::api::CommandSummary;
use nixfleet_support::config::nearest;

use super::{Engine, Link, links, views};
use crate::{
    metrics::Ended,
    problem::{self, Problem},
    store::{Result, StoreError, StoredHost},
};

/// For a host's comings, goings and drift.
const LOG_ENTRIES_PER_HOUR: u32 = 240;

pub(super) struct Entry {
    pub host: Host,
    pub link: Option<Link>,
    pub offline_since: Option<Moment>,
    pub absence_reported: bool,
    pub vitals: Vitals,
    /// Its latest command that has ended, other than a refused one.
    pub last: Option<LastCommand>,
    /// Its key in [`Hosts::alarms`].
    alarm: Option<Moment>,
    /// When its current hour began, and how often it has logged in it.
    logged: (Moment, u32),
}

impl Entry {
    pub fn may_log(&mut self, now: Moment) -> bool {
        let (since, count) = &mut self.logged;
        if now.since(*since) >= Duration::from_hours(1) {
            (*since, *count) = (now, 0);
        }
        *count = count.saturating_add(1);
        *count <= LOG_ENTRIES_PER_HOUR
    }
}

pub(super) struct LastCommand {
    pub summary: CommandSummary,
    pub needs_attention: bool,
}

impl LastCommand {
    fn of(command: &Command) -> Self {
        Self { summary: views::summary(command), needs_attention: command.needs_attention() }
    }
}

#[derive(Default)]
pub(super) struct Hosts {
    /// Boxed, because a B-tree's nodes are half empty.
    entries: BTreeMap<HostName, Box<Entry>>,
    alarms: BTreeSet<(Moment, HostName)>,
}

impl Hosts {
    pub fn get(&self, name: &HostName) -> Option<&Entry> {
        self.entries.get(name).map(AsRef::as_ref)
    }

    pub fn get_mut(&mut self, name: &HostName) -> Option<&mut Entry> {
        self.entries.get_mut(name).map(AsMut::as_mut)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.entries.values().map(AsRef::as_ref)
    }

    pub fn names(&self, keep: impl Fn(&Entry) -> bool) -> Vec<HostName> {
        self.iter().filter(|entry| keep(entry)).map(|entry| entry.host.name.clone()).collect()
    }

    pub fn add(&mut self, host: Host) -> &mut Entry {
        self.entries.entry(host.name.clone()).or_insert_with(|| {
            Box::new(Entry {
                host,
                link: None,
                offline_since: None,
                absence_reported: false,
                vitals: Vitals::default(),
                last: None,
                alarm: None,
                logged: Default::default(),
            })
        })
    }

    pub fn remove(&mut self, name: &HostName) -> Option<Box<Entry>> {
        let entry = self.entries.remove(name)?;
        if let Some(at) = entry.alarm {
            self.alarms.remove(&(at, name.clone()));
        }
        Some(entry)
    }

    pub fn next_alarm(&self) -> Option<&(Moment, HostName)> {
        self.alarms.first()
    }

    fn set_alarm(&mut self, name: &HostName) {
        let Some(entry) = self.entries.get_mut(name) else { return };
        if let Some(at) = std::mem::replace(&mut entry.alarm, entry.host.deadline()) {
            self.alarms.remove(&(at, name.clone()));
        }
        self.alarms.extend(entry.alarm.map(|at| (at, name.clone())));
    }

    pub fn find(&self, name: &str) -> problem::Result<&Entry> {
        self.entries.get(name).map(AsRef::as_ref).ok_or_else(|| {
            Problem::not_found(match nearest(name, self.entries.keys().map(HostName::as_str)) {
                Some(near) => format!("there is no host {name}; did you mean {near}?"),
                None => format!("there is no host {name}"),
            })
        })
    }

    /// A plain name that matches nothing is a mistake, and so is choosing no host at all.
    pub fn select(&self, selection: &Selection) -> problem::Result<Vec<HostName>> {
        if selection.is_empty() {
            return Err(Problem::bad_request("give `hosts` or `tags`; the whole fleet is [\"*\"]"));
        }
        selection.names().try_for_each(|name| self.find(name).map(drop))?;
        let matches = selection.matcher();
        let chosen = self.names(|entry| matches(&entry.host.name, &entry.host.facts.tags));
        if chosen.is_empty() { Err(Problem::not_found("no host matches")) } else { Ok(chosen) }
    }
}

impl Engine {
    pub(super) fn handle(&mut self, name: &HostName, event: Event) -> Result<()> {
        self.change(name, |host, now| Ok::<_, StoreError>(host.handle(event, now)))
    }

    /// Gives the state machine one input, stores all that comes of it, and queues its effects.
    pub(super) fn change<E: From<StoreError>>(
        &mut self,
        name: &HostName,
        input: impl FnOnce(&mut Host, Moment) -> std::result::Result<Reaction, E>,
    ) -> std::result::Result<(), E> {
        let Some(entry) = self.hosts.get_mut(name) else { return Ok(()) };
        let before = entry.host.active().map(|it| (it.revision, it.state));
        let needed_reboot = entry.host.facts.report.reboot_needed;
        let Reaction { log, output, effects, ended } = input(&mut entry.host, self.now)?;
        self.save_host(name)?;
        self.hosts.set_alarm(name);

        log.into_iter().try_for_each(|entry| self.record(entry))?;
        effects.into_iter().for_each(|effect| self.send(name, links::message_for(effect)));
        if let Some(output) = output {
            let cap = u64::from(self.config.retention.output_per_command_mib) << 20;
            self.store.append_output(&output, cap, self.now)?;
            self.batch.commands.insert(output.command);
        }
        if let Some(command) = ended {
            self.command_ended(command)?;
        }
        if let Some(command) = self.hosts.get(name).and_then(|it| it.host.active()).cloned() {
            self.store.save_command(&command, None)?;
            if before.is_none_or(|(revision, _)| revision != command.revision) {
                self.announce(&command);
            }
            if before.is_none_or(|(_, state)| state != command.state) {
                self.state_changed(&command);
            }
        }
        if !needed_reboot {
            self.alert_if_reboot_needed(name);
        }
        self.rollouts.host_changed(name, &self.hosts, self.now);
        Ok(())
    }

    pub(super) fn save_host(&mut self, name: &HostName) -> Result<()> {
        self.batch.hosts.insert(name.clone());
        let Some(it) = self.hosts.get(name) else { return self.store.remove_host(name) };
        self.store.save_host(&it.host, it.offline_since, it.absence_reported)
    }

    fn command_ended(&mut self, mut command: Command) -> Result<()> {
        let diff = command.result.as_mut().and_then(|result| result.diff.take());
        self.store.save_command(&command, diff.as_ref())?;
        if let Some(entry) = self.hosts.get_mut(&command.host).filter(|_| command.pre_check.valid) {
            entry.last = Some(LastCommand::of(&command));
        }
        self.batch.ended.push(Ended::of(&command));
        self.announce(&command);
        self.state_changed(&command);
        Ok(())
    }

    fn announce(&mut self, command: &Command) {
        self.batch.commands.insert(command.id.clone());
        if self.feed.has_clients() {
            let view = self.command_view(command);
            self.batch.changes.commands.insert(command.id.clone(), view);
        }
    }

    fn state_changed(&mut self, command: &Command) {
        self.alert_about(command);
        self.tell_rollout(command);
    }

    /// Puts a stored host into memory. Without a link, it has been gone since `seen` at the latest.
    pub(super) fn load_host(
        &mut self,
        stored: StoredHost,
        link: Option<Link>,
        seen: Moment,
    ) -> Result<()> {
        let name = stored.host.name.clone();
        let (last, active) = match self.store.latest_command(&name)? {
            Some(command) if command.state.is_final() => (Some(LastCommand::of(&command)), None),
            active => (None, active),
        };
        let entry = self.hosts.add(stored.host.loaded(active, link.is_some()));
        entry.offline_since = link.is_none().then(|| stored.offline_since.unwrap_or(seen));
        (entry.link, entry.last, entry.absence_reported) = (link, last, stored.absence_reported);
        self.hosts.set_alarm(&name);
        Ok(())
    }

    pub(super) fn reload_host(&mut self, name: &HostName) -> Result<()> {
        let link = self.hosts.remove(name).and_then(|entry| entry.link);
        self.store.host(name)?.map_or(Ok(()), |stored| self.load_host(stored, link, self.now))
    }
}
