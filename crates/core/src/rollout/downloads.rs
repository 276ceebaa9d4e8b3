//! Letting later waves download their published systems while a wave soaks.
//!
//! A download is a `build` that no member waits for, so nothing of it is stored and its failure
//! fails nobody. The host's switch fetches whatever is still missing.

use std::collections::BTreeSet;

use super::{Effect, HostState, Others, Rollout, context::Context, roster::Queue};
use crate::command::{
    lifecycle::Origin,
    request::{CommandKind, Request},
};

#[derive(Debug, Clone, Default)]
pub(super) struct Downloads {
    /// The members before this one have been considered in this soak.
    next: usize,
    running: BTreeSet<usize>,
}

impl Rollout {
    /// As many at once as may switch.
    pub(super) fn download_ahead(&mut self, others: Others, cx: &mut Context) {
        if self.header.soak_until.is_none() || !cx.around.publications.has(&self.header.commit) {
            self.downloads.next = 0;
            return;
        } else if self.header.is_stopped() || self.window_opens(cx).is_some() {
            return;
        }
        let (fleet, roster) = (cx.fleet, &self.roster);
        self.downloads.running.retain(|&at| fleet.host(&roster[at].host).is_some_and(|it| it.busy));
        while self.downloads.running.len() < self.header.plan.max_parallel as usize
            && let Some(at) = self.roster.first_from(Queue::Later, self.downloads.next)
        {
            self.downloads.next = at + 1;
            let host = fleet.host(&self.roster[at].host);
            if host.is_some_and(|it| self.should_download(&it, others, cx)) {
                self.download(at, cx);
            }
        }
    }

    fn should_download(&self, host: &HostState, others: Others, cx: &Context) -> bool {
        let commit = &self.header.commit;
        let system = host.system_by_manifest(commit, &cx.around.publications);
        // Another rollout, or the end of a trial, may be about to ask it for something.
        let is_taken = others.with(host.name).any(|(it, at)| it.roster[at].is_open())
            || host.wanted.is_some_and(|it| it.trial.is_some());
        system.is_some_and(|it| !host.report.runs(it))
            && host.report.commit.as_ref() != Some(commit)
            && host.online
            && !host.busy
            && host.report.defers().is_none()
            && !is_taken
    }

    fn download(&mut self, at: usize, cx: &mut Context) {
        self.downloads.running.insert(at);
        let (commit, wanted) = (Some(self.header.commit.clone()), self.wanted_for(at));
        cx.ask(Effect::Run {
            host: self.roster[at].host.clone(),
            request: Request { commit, ..Request::new(CommandKind::Build) },
            requested_by: wanted.by.clone(),
            origin: Origin::Rollout(Box::new(wanted)),
        });
    }
}
