//! May this command start? The first validator with an answer decides.

use super::Check;
use crate::{
    command::{
        request::{CommandKind, Request},
        state::{Alternative, Code},
    },
    host::{
        facts::HostFacts,
        status::{Health, HostStatus},
    },
};

/// All that a pre-check looks at.
pub struct Situation<'a> {
    pub online: bool,
    /// The host's active command.
    pub busy_with: Option<CommandKind>,
    pub facts: &'a HostFacts,
    /// Judged against the request's own commit, if it names one.
    pub status: &'a HostStatus,
}

pub fn check(request: &Request, host: &Situation) -> Check {
    offline(host)
        .or_else(|| busy(host))
        .or_else(|| unsupported(request, host))
        .or_else(|| forced(request))
        .unwrap_or_else(|| match request.command {
            CommandKind::Pull => pull(host.status),
            CommandKind::Switch => switch(host.status),
            CommandKind::PullSwitch => pull_switch(host.status),
            CommandKind::Rollback => rollback(request, host.facts),
            _ => Check::pass(Code::Ok, "the host is online and idle"),
        })
}

/// The ways on from a refusal.
pub fn alternatives(refusal: Code) -> Vec<Alternative> {
    match refusal {
        Code::GitOutdated => vec![Alternative::PullFirst, Alternative::Force, Alternative::Cancel],
        Code::AlreadyCurrent => vec![Alternative::Force, Alternative::Cancel],
        _ => vec![Alternative::Cancel],
    }
}

fn offline(host: &Situation) -> Option<Check> {
    (!host.online)
        .then(|| Check::fail(Code::HostOffline, "the host is offline; a rollout would wait for it"))
}

fn busy(host: &Situation) -> Option<Check> {
    host.busy_with.map(|active| {
        let message = format!("a {active} is still active there; wait for it, or kill it");
        Check::fail(Code::CommandPending, message)
    })
}

/// `force` does not skip this, because the host would refuse as well.
fn unsupported(request: &Request, host: &Situation) -> Option<Check> {
    let kind = request.command;
    if !host.facts.knows(kind) {
        let message = format!("its agent does not know `{kind}`; update the agent first");
        Some(Check::fail(Code::Unsupported, message))
    } else if !host.facts.allows(kind) {
        let message = "the host does not allow it; set `allow_reboot = true` in its agent's config";
        Some(Check::fail(Code::RebootNotAllowed, message))
    } else {
        None
    }
}

fn forced(request: &Request) -> Option<Check> {
    request.force.then(|| Check::pass(Code::Forced, "forced"))
}

fn pull(status: &HostStatus) -> Check {
    let git = &status.git;
    match git.status {
        Health::Ok => Check::fail(Code::AlreadyCurrent, format!("already {}", git.message)),
        Health::Outdated => Check::pass(Code::Outdated, summary(status)),
        Health::Unknown | Health::Error => Check::pass(Code::UnknownState, summary(status)),
    }
}

fn switch(status: &HostStatus) -> Check {
    if status.git.status == Health::Outdated {
        let message = format!("its clone is behind ({}); pull first", status.git.message);
        return Check::fail(Code::GitOutdated, message);
    }
    already_deployed(status).unwrap_or_else(|| match status.system.status {
        Health::Unknown | Health::Error => Check::pass(Code::UnknownState, summary(status)),
        Health::Ok | Health::Outdated => Check::pass(Code::Outdated, summary(status)),
    })
}

fn pull_switch(status: &HostStatus) -> Check {
    already_deployed(status)
        .filter(|_| status.git.status == Health::Ok)
        .unwrap_or_else(|| Check::pass(Code::Ok, summary(status)))
}

fn rollback(request: &Request, facts: &HostFacts) -> Check {
    let report = &facts.report;
    match request.system.as_ref().or(report.previous_system.as_ref()) {
        None => Check::fail(
            Code::NoPreviousSystem,
            "no previous system is recorded; name one that is still on the host",
        ),
        Some(system) if report.is_settled_on(system) => {
            Check::fail(Code::AlreadyCurrent, format!("already runs {}", system.short()))
        }
        Some(system) => Check::pass(Code::Ok, format!("going back to {}", system.short())),
    }
}

fn already_deployed(status: &HostStatus) -> Option<Check> {
    status
        .is_deployed()
        .then(|| Check::fail(Code::AlreadyCurrent, format!("already {}", status.system.message)))
}

fn summary(status: &HostStatus) -> String {
    let HostStatus { git, system, agent, .. } = status;
    format!("git {}, system {}, agent {}", git.status, system.status, agent.status)
}
