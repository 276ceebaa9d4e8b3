//! Deciding when to notify. Each alert follows from a stored change, so it is raised once.

use std::{sync::Arc, time::Duration};

use nixfleet_core::{
    command::{
        lifecycle::{Command, Host},
        state::Code,
    },
    model::{
        names::{CommitId, RolloutId},
        time::{Moment, spoken},
    },
};

use crate::{
    config::Config,
    engine::batch::Batch,
    notify::{Event, Notification},
};

/// How long hosts get to return after the dashboard itself has been away.
const START_UP_GRACE: Duration = Duration::from_secs(60);

pub struct Alerts {
    config: Arc<Config>,
}

impl Alerts {
    pub fn new(config: Arc<Config>) -> Self {
        Self { config }
    }

    /// The command has entered a new state.
    pub fn about_command(&self, command: &Command, host: &Host, batch: &mut Batch) {
        let Some(event) = Event::of(command.state, command.code) else { return };
        // A host that flags the reboot itself is reported when its flag goes up.
        if command.code == Code::RebootRequired && host.facts.report.reboot_needed {
            return;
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
        batch.notify(Notification {
            command: Some(command.id.clone()),
            rollout: command.rollout.clone(),
            ..concerning(host, self.notification(event, title, message, &route, batch.now()))
        });
    }

    pub fn about_reboot(&self, host: &Host, batch: &mut Batch) {
        let message = "the system that it would boot cannot be fully applied while it runs.";
        self.about_host(host, Event::RebootNeeded, "needs a reboot", message.to_owned(), batch);
    }

    pub fn about_halt(
        &self,
        rollout: RolloutId,
        commit: &CommitId,
        message: String,
        batch: &mut Batch,
    ) {
        let title = format!("the rollout of {} has halted", commit.short());
        let route = format!("rollouts/{rollout}");
        let alert = self.notification(Event::RolloutHalted, title, message, &route, batch.now());
        batch.notify(Notification { rollout: Some(rollout), ..alert });
    }

    /// How long a host may be offline before that is news. `None` while it never is.
    pub fn absence_limit(&self, started: Moment, now: Moment) -> Option<Duration> {
        let limit = self.config.offline_after.0;
        let hosts_are_back = now.since(started) >= limit.min(START_UP_GRACE);
        (hosts_are_back && !self.config.notify.is_empty()).then_some(limit)
    }

    pub fn about_absence(&self, host: &Host, batch: &mut Batch) {
        let limit = spoken(self.config.offline_after.0);
        let message = format!("its agent has not been connected for {limit}.");
        self.about_host(host, Event::HostOffline, "is offline", message, batch);
    }

    fn about_host(
        &self,
        host: &Host,
        event: Event,
        what: &str,
        message: String,
        batch: &mut Batch,
    ) {
        let (title, route) = (format!("{} {what}", host.name), format!("hosts/{}", host.name));
        let alert = self.notification(event, title, message, &route, batch.now());
        batch.notify(concerning(host, alert));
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
