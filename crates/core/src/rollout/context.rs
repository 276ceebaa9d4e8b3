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
    /// It has a job, if only one whose command was ignored.
    pub busy: bool,
    pub report: &'a HostReport,
    pub identity: &'a AgentIdentity,
    /// A commit that the guard had to undo there.
    pub blamed: Option<&'a CommitId>,
}

impl HostState<'_> {
    /// Whether the system that it runs or would boot is that of `commit`.
    pub(super) fn is_at(&self, commit: &CommitId) -> bool {
        let systems = [self.report.whole_system(), self.report.boot_system.as_ref()];
        systems.into_iter().flatten().any(|it| self.report.commit_of(it) == Some(commit))
    }

    pub(super) fn is_current(&self, commit: &CommitId) -> bool {
        self.report.has_deployed(commit)
            && status::agent(self.report, self.identity).status != Health::Outdated
    }

    pub(super) fn system(&self) -> Option<StorePath> {
        self.report.whole_system().cloned()
    }

    /// What it runs, unless that is a repair by hand or anything else but `commit`'s system.
    pub(super) fn system_from(&self, commit: &CommitId) -> Option<StorePath> {
        self.system().filter(|_| self.report.running_commit() == Some(commit))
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
