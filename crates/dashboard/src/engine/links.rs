//! The engine's end of each agent's connection.

use std::sync::atomic::{AtomicU64, Ordering};

use nixfleet_core::{
    command::{
        lifecycle::{Effect, Event, Host},
        log::{Level, LogEntry},
        state::Code,
    },
    host::facts::HostFacts,
    model::names::{CommandId, HostName},
};
use nixfleet_protocol::agent::{self, Resume, ToAgent};
use tokio::sync::{mpsc, oneshot};

use super::{AgentLogin, Engine};
use crate::{
    problem::{self, Problem},
    store::Result,
};

/// An agent that leaves this many messages unread is cut off, and resumes when it returns.
const OUTBOX_MESSAGES: usize = 256;

/// Boxed, because a channel allocates room for 32 messages even while it is empty.
pub(super) type Outbox = mpsc::Sender<Box<ToAgent>>;

/// Tells a connection from an earlier one of the same host, whose last messages may arrive late.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LinkId(u64);

/// Dropping it closes the connection.
pub struct Link {
    id: LinkId,
    outbox: Outbox,
    questions: Vec<(CommandId, oneshot::Sender<bool>)>,
}

impl Link {
    pub fn open() -> (Self, LinkId, mpsc::Receiver<Box<ToAgent>>) {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let id = LinkId(NEXT.fetch_add(1, Ordering::Relaxed));
        let (outbox, messages) = mpsc::channel(OUTBOX_MESSAGES);
        (Self { id, outbox, questions: Vec::new() }, id, messages)
    }
}

pub(super) fn message_for(effect: Effect) -> ToAgent {
    match effect {
        Effect::Welcome { resume } => ToAgent::Registered {
            protocol: agent::VERSION,
            capabilities: Vec::new(),
            resume: resume.into_iter().map(|(id, next_seq)| Resume { id, next_seq }).collect(),
        },
        Effect::Run { id, request } => ToAgent::RunCommand { id, request },
        Effect::Stored { id, next_seq } => ToAgent::EventsStored { id, next_seq },
        Effect::Kill { id, force } => ToAgent::KillCommand { id, force },
        Effect::Close { id } => ToAgent::CommandClosed { id },
    }
}

impl Engine {
    pub fn register(
        &mut self,
        login: &AgentLogin,
        facts: HostFacts,
        jobs: Vec<CommandId>,
        link: Link,
    ) -> problem::Result<()> {
        self.enrol(login)?;
        let name = &login.name;
        self.hang_up(name, "another agent has connected with this host's credential");
        // After a restart of the dashboard every host returns, which is not news about any of them.
        let is_news =
            self.hosts.get(name).is_none_or(|it| it.offline_since > Some(self.upkeep.started));
        let message =
            format!("connected from {}, with agent {}", login.address, facts.identity.version);

        // Unlike what was parsed, a copy has no spare capacity, and it is kept for days.
        let kept = Box::new(facts.clone());
        let entry = self.hosts.add(Host::new(name.clone(), facts));
        (entry.link, entry.offline_since, entry.absence_reported) = (Some(link), None, false);
        self.batch.hosts.insert(name.clone());
        if is_news {
            self.record(
                LogEntry::new(self.now, Level::Info, "LINK", Code::Connected, message).on(name),
            )?;
        }
        Ok(self.handle(name, Event::Registered { facts: kept, jobs })?)
    }

    /// An event from a host's agent. It can only ever reach that host.
    pub fn heard(&mut self, name: &HostName, link: LinkId, event: Event) -> problem::Result<()> {
        self.current_link(name, link)?;
        Ok(self.handle(name, event)?)
    }

    pub fn heard_liveness(
        &mut self,
        name: &HostName,
        link: LinkId,
        job: &CommandId,
        running: bool,
    ) -> problem::Result<()> {
        for (_, asker) in
            self.current_link(name, link)?.questions.extract_if(.., |(id, _)| id == job)
        {
            // The asker may have given up.
            let _ = asker.send(running);
        }
        Ok(())
    }

    pub fn link_ended(&mut self, name: &HostName, link: LinkId, why: &str) -> Result<()> {
        if self.current_link(name, link).is_ok() { self.disconnect(name, why) } else { Ok(()) }
    }

    /// Asks a host whether a job is running. `None` if it is offline.
    pub(super) fn ask_liveness(
        &mut self,
        name: &HostName,
        job: &CommandId,
    ) -> Option<oneshot::Receiver<bool>> {
        let questions = &mut self.hosts.get_mut(name)?.link.as_mut()?.questions;
        questions.retain(|(_, asker)| !asker.is_closed());
        let (asker, answer) = oneshot::channel();
        questions.push((job.clone(), asker));
        self.send(name, ToAgent::QueryJob { id: job.clone() });
        Some(answer)
    }

    pub(super) fn disconnect(&mut self, name: &HostName, why: &str) -> Result<()> {
        self.hang_up(name, why);
        let Some(entry) = self.hosts.get_mut(name).filter(|it| it.host.online()) else {
            return Ok(());
        };
        entry.offline_since = Some(self.now);
        self.batch.hosts.insert(name.clone());
        let message = format!("offline: {why}");
        self.record(
            LogEntry::new(self.now, Level::Info, "LINK", Code::Disconnected, message).on(name),
        )?;
        self.handle(name, Event::Disconnected)
    }

    /// Queues a message for after the commit.
    pub(super) fn send(&mut self, name: &HostName, message: ToAgent) {
        if let Some(link) = self.hosts.get(name).and_then(|entry| entry.link.as_ref()) {
            self.batch.messages.push((name.clone(), link.outbox.clone(), message));
        }
    }

    pub(super) fn deliver(&mut self, name: &HostName, outbox: &Outbox, message: ToAgent) {
        if let Err(mpsc::error::TrySendError::Full(_)) = outbox.try_send(Box::new(message)) {
            self.upkeep.deaf_hosts.insert(name.clone());
        }
    }

    fn hang_up(&mut self, name: &HostName, why: &str) {
        self.send(name, ToAgent::Goodbye { message: why.to_owned() });
        if let Some(entry) = self.hosts.get_mut(name) {
            entry.link = None;
        }
    }

    fn current_link(&mut self, name: &HostName, id: LinkId) -> problem::Result<&mut Link> {
        let link = self.hosts.get_mut(name).and_then(|entry| entry.link.as_mut());
        link.filter(|link| link.id == id)
            .ok_or_else(|| Problem::conflict("link_closed", "the dashboard has closed this link"))
    }
}
