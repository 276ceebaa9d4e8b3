//! Deciding when to notify. Each alert follows from a stored change, so it is raised once.

use std::{sync::Arc, time::Duration};

use nixfleet_core::{
    command::{
        lifecycle::{Command, Host},
        state::Code,
    },
    host::health::{Fitness, fitness},
    model::{
        branches::Commit,
        names::{CommitId, RolloutId, Tag},
        time::{Moment, spoken},
    },
    rollout::Header,
};

use crate::{
    config::Config,
    engine::batch::Batch,
    notify::{Event, Notification, ReceiverId},
    store::Result,
};

/// How long hosts get to return after the dashboard itself has been away.
const START_UP_GRACE: Duration = Duration::from_secs(60);
const LONGEST_WAIT: Duration = Duration::from_hours(7 * 24);
/// A notification is dropped once this many have been stored after it, for all receivers together.
const MOST_STORED: u32 = 100_000;

pub struct Alerts {
    config: Arc<Config>,
    /// One for each `[[notify]]` table.
    receivers: Vec<ReceiverId>,
}

impl Alerts {
    pub fn new(config: Arc<Config>) -> Self {
        Self { receivers: ReceiverId::of_each(&config.notify), config }
    }

    /// At start-up. What was stored for a receiver that has gone is not sent anywhere else.
    pub fn take_up(&self, batch: &Batch) -> Result<()> {
        if let count @ 1.. = batch.store().drop_notifications_not_for(&self.receivers)? {
            tracing::warn!(
                "{count} notifications are dropped, as their `[[notify]]` table is gone"
            );
        }
        Ok(())
    }

    /// Keeps a receiver that never returns from filling the disk.
    pub fn expire(&self, batch: &Batch) -> Result<()> {
        let before = batch.now().minus(LONGEST_WAIT);
        if let count @ 1.. = batch.store().expire_notifications(before, MOST_STORED)? {
            tracing::warn!("{count} notifications are dropped, as they have waited too long");
        }
        Ok(())
    }

    /// The command has entered a new state.
    pub fn about_command(&self, command: &Command, host: &Host, batch: &mut Batch) -> Result<()> {
        let Some(event) = Event::of(command.state, command.code) else { return Ok(()) };
        // A host that flags the reboot itself is reported when its flag goes up.
        if command.code == Code::RebootRequired && host.facts.report.reboot_needed {
            return Ok(());
        }
        let title = format!(
            "{}: {} {}",
            command.host,
            command.request.command,
            command.wording().0.to_lowercase()
        );
        let hint = command.hint.as_ref().map(|hint| format!("\n{hint}")).unwrap_or_default();
        let message = format!("{}{hint}", command.message);
        let route = format!("commands/{}", command.id);
        let alert = Notification {
            command: Some(command.id.clone()),
            rollout: command.rollout.clone(),
            ..concerning(host, self.notification(event, title, message, &route, batch.now()))
        };
        self.raise(alert, batch)
    }

    pub fn about_reboot(&self, host: &Host, batch: &mut Batch) -> Result<()> {
        let message = "the system that it would boot cannot be fully applied while it runs.";
        self.about_host(host, Event::RebootNeeded, "needs a reboot", message.to_owned(), batch)
    }

    pub fn about_halt(
        &self,
        rollout: RolloutId,
        commit: &CommitId,
        message: String,
        batch: &mut Batch,
    ) -> Result<()> {
        let title = format!("the rollout of {} has halted", commit.short());
        let route = format!("rollouts/{rollout}");
        let alert = self.notification(Event::RolloutHalted, title, message, &route, batch.now());
        self.raise(Notification { rollout: Some(rollout), ..alert }, batch)
    }

    pub fn about_completion(&self, header: &Header, batch: &mut Batch) -> Result<()> {
        let title = format!("the rollout of {} has completed", header.commit.short());
        let (message, route) = (header.message.clone(), format!("rollouts/{}", header.id));
        let alert = self.notification(Event::RolloutCompleted, title, message, &route, batch.now());
        self.raise(Notification { rollout: Some(header.id.clone()), ..alert }, batch)
    }

    /// Nothing but a person's approval keeps `commit` from the followed tag's `hosts`.
    pub fn about_approval(
        &self,
        tag: &Tag,
        commit: &Commit,
        hosts: u32,
        batch: &mut Batch,
    ) -> Result<()> {
        let (Commit { subject, author, .. }, short) = (commit, commit.id.short());
        let title = format!("{short} waits for approval to go to {tag}");
        let hosts = if hosts == 1 { "1 host".to_owned() } else { format!("{hosts} hosts") };
        let message = format!("\"{subject}\", by {author}, would go to {hosts}.");
        self.raise(self.notification(Event::ApprovalWanted, title, message, "", batch.now()), batch)
    }

    /// What was last announced is stored, so a check that starts afresh with its agent is no news.
    pub fn about_health(&self, host: &Host, batch: &mut Batch) -> Result<()> {
        match fitness(&host.facts.report) {
            Fitness::Sick(why) if batch.store().mark_unhealthy(&host.name)? => {
                self.about_host(host, Event::Unhealthy, "is unhealthy", why, batch)
            }
            Fitness::Well if batch.store().unmark_unhealthy(&host.name)? => {
                let message = "it is healthy again.".to_owned();
                self.about_host(host, Event::Recovered, "has recovered", message, batch)
            }
            Fitness::Sick(_) | Fitness::Well | Fitness::Unproven => Ok(()),
        }
    }

    /// How long a host may be offline before that is news. `None` while it never is.
    pub fn absence_limit(&self, started: Moment, now: Moment) -> Option<Duration> {
        let limit = self.config.offline_after.0;
        let hosts_are_back = now.since(started) >= limit.min(START_UP_GRACE);
        (hosts_are_back && !self.config.notify.is_empty()).then_some(limit)
    }

    pub fn about_absence(&self, host: &Host, batch: &mut Batch) -> Result<()> {
        let limit = spoken(self.config.offline_after.0);
        let message = format!("its agent has not been connected for {limit}.");
        self.about_host(host, Event::HostOffline, "is offline", message, batch)
    }

    fn about_host(
        &self,
        host: &Host,
        event: Event,
        what: &str,
        message: String,
        batch: &mut Batch,
    ) -> Result<()> {
        let (title, route) = (format!("{} {what}", host.name), format!("hosts/{}", host.name));
        let alert = self.notification(event, title, message, &route, batch.now());
        self.raise(concerning(host, alert), batch)
    }

    fn raise(&self, alert: Notification, batch: &mut Batch) -> Result<()> {
        let (event, envelope) = (alert.event, alert.into());
        let receivers = self.receivers.iter().zip(&self.config.notify);
        let mut wanting = receivers.filter(|(_, config)| config.wants(event));
        wanting.try_for_each(|(receiver, _)| batch.notify(receiver, &envelope))
    }

    fn notification(
        &self,
        event: Event,
        title: String,
        message: String,
        route: &str,
        timestamp: Moment,
    ) -> Notification {
        let config = &self.config;
        let link = config.public_url.is_some().then(|| config.link(config.listen, route));
        Notification {
            event,
            host: None,
            running_commit: None,
            command: None,
            rollout: None,
            title,
            message,
            link,
            timestamp,
        }
    }
}

/// The commit comes first in the message, as ntfy and Slack show no fields and a long one is cut.
fn concerning(host: &Host, alert: Notification) -> Notification {
    let commit = host.facts.report.running_commit();
    let runs = if host.online() { "Runs" } else { "Last ran" };
    let named = commit.map_or("no known commit", CommitId::short);
    Notification {
        host: Some(host.name.clone()),
        running_commit: commit.cloned(),
        message: format!("{runs} {named}: {}", alert.message),
        ..alert
    }
}
