//! What a rollout can see of the fleet.

use std::collections::HashSet;

use super::{Effect, Follow};
use crate::{
    command::{
        log::{Level, LogEntry},
        state::Code,
    },
    host::{identity::AgentIdentity, report::HostReport, status, status::Health},
    model::{
        names::{CommitId, HostName},
        store_path::StorePath,
        time::Moment,
    },
};

pub trait Fleet {
    /// `None` for a host that has been removed.
    fn host(&self, name: &HostName) -> Option<HostState<'_>>;
}

#[derive(Debug, Clone, Copy)]
pub struct HostState<'a> {
    pub online: bool,
    /// It has an active command.
    pub busy: bool,
    pub report: &'a HostReport,
    pub identity: &'a AgentIdentity,
    /// A commit that the guard had to undo there.
    pub blamed: Option<&'a CommitId>,
}

impl HostState<'_> {
    pub(super) fn is_at(&self, commit: &CommitId) -> bool {
        self.report.commit.as_ref() == Some(commit)
    }

    pub(super) fn is_current(&self, commit: &CommitId) -> bool {
        self.is_at(commit)
            && status::system(self.report).status == Health::Ok
            && status::agent(self.report, self.identity).status != Health::Outdated
    }

    /// What a rollback would name to get back to here. A specialisation goes by its parent.
    pub(super) fn system(&self) -> Option<StorePath> {
        let parent = self.report.specialisation.as_ref().map(|it| &it.parent);
        parent.or(self.report.running_system.as_ref()).cloned()
    }
}

/// The time after a dashboard starts, in which a host that is offline may only be slow to redial.
#[derive(Debug, Clone)]
pub(super) struct Grace {
    pub until: Moment,
    /// Hosts whose absence does mean something: they have been back since, or were gone before.
    pub known: HashSet<HostName>,
}

/// The surroundings of one event.
pub(super) struct Context<'a> {
    pub now: Moment,
    pub fleet: &'a dyn Fleet,
    pub grace: Option<&'a Grace>,
    pub follows: &'a [Follow],
    pub effects: &'a mut Vec<Effect>,
}

impl Context<'_> {
    /// Until when this host's being offline says nothing about it.
    pub fn excused_until(&self, host: &HostName) -> Option<Moment> {
        self.grace.filter(|it| it.until > self.now && !it.known.contains(host)).map(|it| it.until)
    }

    pub fn log(&mut self, level: Level, host: Option<&HostName>, message: String) {
        let entry = LogEntry::new(self.now, level, "ROLLOUT", Code::Rollout, message);
        self.effects.push(Effect::Log(LogEntry { host_id: host.cloned(), ..entry }));
    }
}
