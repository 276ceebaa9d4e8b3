//! Deciding when to notify. Each alert follows from a stored change, so it is raised once.

use std::time::Duration;

use nixfleet_core::{
    command::{lifecycle::Command, state::Code},
    model::{
        names::{CommitId, HostName, RolloutId},
        time::spoken,
    },
};

use super::Engine;
use crate::{
    notify::{Event, Notification},
    store::Result,
};

/// How long hosts get to return after the dashboard itself has been away.
const START_UP_GRACE: Duration = Duration::from_secs(60);

impl Engine {
    pub(super) fn alert_about(&mut self, command: &Command) {
        let Some(event) = Event::of(command.state, command.code) else { return };
        // A host that flags the reboot itself is reported when its flag goes up.
        if command.code == Code::RebootRequired && self.flags_reboot(&command.host) {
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
        self.batch.notifications.push(Notification {
            host: Some(command.host.clone()),
            command: Some(command.id.clone()),
            rollout: command.rollout.clone(),
            ..self.notification(event, title, message, &format!("commands/{}", command.id))
        });
    }

    pub(super) fn alert_if_reboot_needed(&mut self, name: &HostName) {
        if self.flags_reboot(name) {
            let message = "The system that it would boot cannot be fully applied while it runs.";
            self.alert_about_host(name, Event::RebootNeeded, "needs a reboot", message.to_owned());
        }
    }

    pub(super) fn alert_about_halt(
        &mut self,
        rollout: RolloutId,
        commit: &CommitId,
        message: String,
    ) {
        let title = format!("the rollout of {} has halted", commit.short());
        let alert =
            self.notification(Event::RolloutHalted, title, message, &format!("rollouts/{rollout}"));
        self.batch.notifications.push(Notification { rollout: Some(rollout), ..alert });
    }

    pub(super) fn alert_about_absences(&mut self) -> Result<()> {
        let (now, limit) = (self.now, self.config.offline_after.0);
        if self.config.notify.is_empty()
            || now.since(self.upkeep.started) < limit.min(START_UP_GRACE)
        {
            return Ok(());
        }
        let overdue = self.hosts.names(|entry| {
            !entry.absence_reported
                && entry.offline_since.is_some_and(|since| now.since(since) >= limit)
        });
        for name in overdue {
            if let Some(entry) = self.hosts.get_mut(&name) {
                entry.absence_reported = true;
            }
            self.save_host(&name)?;
            let message = format!("Its agent has not been connected for {}.", spoken(limit));
            self.alert_about_host(&name, Event::HostOffline, "is offline", message);
        }
        Ok(())
    }

    fn flags_reboot(&self, name: &HostName) -> bool {
        self.hosts.get(name).is_some_and(|entry| entry.host.facts.report.reboot_needed)
    }

    fn alert_about_host(&mut self, name: &HostName, event: Event, what: &str, message: String) {
        let alert =
            self.notification(event, format!("{name} {what}"), message, &format!("hosts/{name}"));
        self.batch.notifications.push(Notification { host: Some(name.clone()), ..alert });
    }

    fn notification(
        &self,
        event: Event,
        title: String,
        message: String,
        route: &str,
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
            timestamp: self.now,
        }
    }
}
