//! Deciding when to notify. Each alert follows from a stored change, so it is raised once.

use std::{sync::Arc, time::Duration};

use nixfleet_core::{
    command::{
        lifecycle::{Command, Host},
        state::Code,
    },
    model::{
        names::{CommitId, HostName, RolloutId},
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
    pub fn about_command(&self, command: &Command, host: Option<&Host>, batch: &mut Batch) {
        let Some(event) = Event::of(command.state, command.code) else { return };
        // A host that flags the reboot itself is reported when its flag goes up.
        if command.code == Code::RebootRequired
            && host.is_some_and(|it| it.facts.report.reboot_needed)
        {
            return;
        }
        let title = format!(
            "{}: {} {}",
            command.host,
            command.request.command,
            command.wording().0.to_lowercase()
        );
        let message = match &command.hint {
            Some(hint) => format!("{}\n{hint}", command.message),
            None => command.message.clone(),
        };
        let route = format!("commands/{}", command.id);
        batch.notify(Notification {
            host: Some(command.host.clone()),
            command: Some(command.id.clone()),
            rollout: command.rollout.clone(),
            ..self.notification(event, title, message, &route, batch.now())
        });
    }

    pub fn about_reboot(&self, name: &HostName, batch: &mut Batch) {
        let message = "The system that it would boot cannot be fully applied while it runs.";
        self.about_host(name, Event::RebootNeeded, "needs a reboot", message.to_owned(), batch);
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

    pub fn about_absence(&self, name: &HostName, batch: &mut Batch) {
        let limit = spoken(self.config.offline_after.0);
        let message = format!("Its agent has not been connected for {limit}.");
        self.about_host(name, Event::HostOffline, "is offline", message, batch);
    }

    fn about_host(
        &self,
        name: &HostName,
        event: Event,
        what: &str,
        message: String,
        batch: &mut Batch,
    ) {
        let (title, route) = (format!("{name} {what}"), format!("hosts/{name}"));
        let alert = self.notification(event, title, message, &route, batch.now());
        batch.notify(Notification { host: Some(name.clone()), ..alert });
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
            command: None,
            rollout: None,
            title,
            message,
            link,
            timestamp,
        }
    }
}
