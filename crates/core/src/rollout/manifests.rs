//! What published manifests tell of a host before it has been asked for anything.

use super::{
    HostState, Member, MemberState, Rollout, RolloutAction, RolloutState, context::Context,
};
use crate::{
    host::{waiting::Wait, wanted},
    model::{names::CommitId, store_path::StorePath},
    publication::index::{Lack, Publications},
};

impl HostState<'_> {
    /// Whether `commit` gives it another system, where that is certain enough to skip a canary on.
    pub(super) fn surely_changes(&self, commit: &CommitId, known: &Publications) -> Option<bool> {
        let by_manifest = self.system_by_manifest(commit, known).map(|it| !self.report.runs(it));
        by_manifest.or_else(|| self.changes_with(commit))
    }

    /// The same, taking the publisher's word for a host that will evaluate the commit by itself.
    pub(super) fn likely_changes(&self, commit: &CommitId, known: &Publications) -> Option<bool> {
        self.surely_changes(commit, known).or_else(|| {
            let system = known.entry(self.report, commit)?.system.as_ref().ok()?;
            Some(!self.report.runs(system))
        })
    }

    /// Whether `commit` gives a system that was undone here.
    pub(super) fn has_undone(&self, commit: &CommitId, known: &Publications) -> bool {
        let gives = self.system_by_manifest(commit, known).filter(|it| !self.report.runs(it));
        wanted::was_undone(commit, self.report, self.outcomes)
            || self.outcomes.undone().any(|(system, _)| Some(system) == gives)
    }

    pub(super) fn failed_to_publish(&self, commit: &CommitId, known: &Publications) -> bool {
        matches!(known.lack(self.report, commit, None), Some(Lack::Failed(_)))
    }

    pub(super) fn system_by_manifest<'a>(
        &self,
        commit: &CommitId,
        known: &'a Publications,
    ) -> Option<&'a StorePath> {
        known.relayed(self.report, commit, None)?.system.as_ref().ok()
    }
}

impl Rollout {
    /// Whether the host needs a manifest that may yet come.
    pub(super) fn awaits_manifest(&self, host: &HostState, cx: &Context) -> bool {
        self.lack(host, cx) == Some(Lack::Manifest) && !self.was_skipped(host, cx)
    }

    /// Other runs may add to a commit, but the attribute may as well be misspelt.
    pub(super) fn awaited_in_words(&self, host: &HostState, cx: &Context) -> String {
        match &host.report.attribute {
            Some(attribute) if cx.around.publications.has(&self.header.commit) => {
                format!("the commit is published, but nothing names {attribute} so far")
            }
            _ => "the commit has yet to be published for it".to_owned(),
        }
    }

    /// Whether the member failed only for want of a system, which a later run has published.
    pub(super) fn is_mended(&self, member: &Member, host: &HostState, cx: &Context) -> bool {
        member.waiting_for == Some(Wait::Manifest) && self.lack(host, cx).is_none()
    }

    /// Takes back the failure of a member that [is mended](Self::is_mended), and with the last
    /// failure the halt.
    pub(super) fn forgive(&mut self, at: usize, cx: &mut Context) {
        self.roster.edit(at, |it| it.failure = None);
        self.header.failures = self.header.failures.saturating_sub(1);
        self.recount();
        if self.header.state == RolloutState::Halted && self.header.count(MemberState::Failed) == 0
        {
            self.header.failure = None;
            self.act(RolloutAction::Resume, "a later run of the publisher", cx);
        }
    }

    /// Whether it needs one that is not expected any more.
    pub(super) fn was_skipped(&self, host: &HostState, cx: &Context) -> bool {
        let around = &cx.around;
        around.publications.has_skipped(host.report, &self.header.commit, &around.branches)
            && self.needs_switch(host)
    }

    /// Why the host, whose turn it is, cannot be sent the commit.
    pub(super) fn lack_in_words(&self, host: &HostState, cx: &Context) -> Option<String> {
        Some(self.lack(host, cx)?.in_words(host.report, &self.header.commit, None))
    }

    fn lack<'a>(&self, host: &HostState, cx: &'a Context) -> Option<Lack<'a>> {
        let lack = cx.around.publications.lack(host.report, &self.header.commit, None);
        lack.filter(|_| self.needs_switch(host))
    }
}
