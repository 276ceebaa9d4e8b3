//! Ending trials: back to the earlier system, or on for good once the commit is merged.

use std::collections::{BTreeMap, BTreeSet};

use super::{Effect, HostState, Rollout, context::Context};
use crate::{
    command::{
        lifecycle::Origin,
        log::Level,
        request::{CommandKind, Request},
    },
    host::waiting::{Wait, Waiting},
    model::{names::HostName, time::Moment},
    publication::index::Lack,
};

#[derive(Debug, Clone, Default)]
pub(super) struct Trials {
    hosts: BTreeSet<HostName>,
    /// Why those that are due to end cannot yet.
    delays: BTreeMap<HostName, Waiting>,
    /// When the next one runs out.
    pub wake: Option<Moment>,
}

impl Trials {
    /// `host` is absent once it has been removed.
    pub fn observe(&mut self, name: &HostName, host: Option<&HostState>) {
        if host.and_then(|it| it.wanted).is_some_and(|it| it.trial.is_some()) {
            self.hosts.insert(name.clone());
        } else {
            self.hosts.remove(name);
        }
    }

    pub fn delay(&self, host: &HostName) -> Option<Waiting> {
        self.delays.get(host).cloned()
    }

    /// This comes after the rollouts have moved, whose switch ends a trial as well.
    pub fn review(&mut self, live: &[Rollout], cx: &mut Context) {
        let fleet = cx.fleet;
        let hosts = || self.hosts.iter().filter_map(|it| fleet.host(it));
        let ends = hosts().filter_map(|it| it.wanted?.trial.as_ref()?.until);
        self.wake = ends.filter(|&until| until > cx.now).min();
        let mut delays = BTreeMap::new();
        for host in hosts().filter(|it| it.online && !it.busy) {
            let is_asked = |it: &Rollout| {
                it.roster.find(host.name).is_some_and(|at| it.roster[at].has_command())
            };
            if !live.iter().any(is_asked) {
                delays.extend(end_if_due(&host, cx).map(|it| (host.name.clone(), it)));
            }
        }
        if delays != self.delays {
            cx.around.affected.extend(delays.keys().chain(self.delays.keys()).cloned());
            self.delays = delays;
        }
    }
}

/// Returns what it has to wait for, if it is due and cannot end.
fn end_if_due(host: &HostState, cx: &mut Context) -> Option<Waiting> {
    let wanted = host.wanted?;
    let trial = wanted.trial.as_ref()?;
    let branches = &cx.around.branches;
    let merged =
        wanted.commit.clone().filter(|it| branches.behind(host.branch(branches), it).is_some());
    // The manifest of the branch on trial does not let a host keep the commit for good.
    let publications = &cx.around.publications;
    let lack = merged.as_ref().and_then(|it| publications.lack(host.report, it, None));
    let awaits_manifest = lack == Some(Lack::Manifest)
        && merged.as_ref().is_some_and(|it| !publications.has_skipped(host.report, it, branches));
    let back = Request { system: trial.returns_to.clone(), ..Request::new(CommandKind::Rollback) };
    let (request, why) = match &trial.ended_by {
        Some(by) => (back, format!("{by} has ended it")),
        None if merged.is_some() && lack.is_none() => {
            let keep = Request { commit: merged, ..Request::new(CommandKind::PullSwitch) };
            (keep, "its commit has been merged, and stays".to_owned())
        }
        None if trial.until.is_some_and(|until| until <= cx.now) => {
            (back, "its time is up".to_owned())
        }
        None if awaits_manifest => {
            let message = "its trial has been merged, and has yet to be published on its branch";
            return Some(Wait::Manifest.because(message).until(trial.until));
        }
        None if merged.is_some() => {
            (back, "its commit has been merged, but not published on its branch".to_owned())
        }
        None if branches.is_gone(&trial.branch) => (back, "the branch is gone".to_owned()),
        None => return None,
    };
    if let Some(obstacle) = obstacle(host, cx).filter(|_| trial.ended_by.is_none()) {
        return Some(obstacle);
    }
    cx.log_as(
        "TRIAL",
        Level::Info,
        Some(host.name),
        format!("the trial of {} ends: {why}", trial.branch),
    );
    cx.around.groups.take(host);
    let requested_by = trial.ended_by.as_ref().unwrap_or(&wanted.by).clone();
    cx.ask(Effect::Run {
        host: host.name.clone(),
        request,
        requested_by,
        origin: Origin::EndOfTrial,
    });
    None
}

fn obstacle(host: &HostState, cx: &Context) -> Option<Waiting> {
    let groups = &cx.around.groups;
    let (wait, why, until) = match cx.freeze_of(host) {
        Some(freeze) => (Wait::Freeze, format!("it is {}", freeze.in_words()), freeze.until),
        None => (Wait::Group, groups.shortage_in_words(&groups.shortage(host)?.tag), None),
    };
    Some(wait.because(format!("its trial is due to end, but {why}")).until(until))
}
