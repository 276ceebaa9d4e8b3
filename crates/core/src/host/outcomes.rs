//! How each of a host's systems ended, as the dashboard remembers it.
//!
//! It is remembered by system, since the next commit often gives the same one.

use serde::{Deserialize, Serialize};

use super::report::{HostReport, KnownSystem, SystemOutcome};
use crate::{
    command::job::{Activation, Ending, JobResult, RollbackReason},
    model::{names::CommitId, store_path::StorePath},
};

/// As many as a host reports.
const REMEMBERED: usize = 20;

/// Newest first.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcomes(Vec<Entry>);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Entry {
    system: StorePath,
    commit: Option<CommitId>,
    outcome: SystemOutcome,
    /// A rollback has left it. One that had failed before keeps that for its outcome.
    #[serde(default)]
    was_left: bool,
}

impl Outcomes {
    pub fn of(&self, system: &StorePath, report: &HostReport) -> Option<SystemOutcome> {
        let has_failed = report.failed_activation.as_ref() == Some(system);
        self.find(system).map(|it| it.outcome).or(has_failed.then_some(SystemOutcome::Failed))
    }

    /// The host's systems, each with its commit and how it ended.
    pub fn describe(&self, report: &HostReport) -> Vec<KnownSystem> {
        let describe = |known: &KnownSystem| KnownSystem {
            commit: report
                .commit_of(&known.path)
                .or_else(|| self.find(&known.path)?.commit.as_ref())
                .cloned(),
            outcome: self.of(&known.path, report),
            ..known.clone()
        };
        report.systems.iter().map(describe).collect()
    }

    /// `left` is the system that the job went back from, if it was a rollback.
    pub fn learn(&mut self, result: &JobResult, left: Option<&StorePath>) {
        let (Some(system), Some(outcome)) = (&result.system, outcome_of(result)) else { return };
        let has_left = result.rollback.is_none()
            && matches!(result.activation, Activation::Activated | Activation::UnitsFailed);
        if let Some(left) = left.filter(|&left| has_left && left != system) {
            self.learn_of_rollback(left, None);
        }
        // None of these proves anything new about the system.
        let is_no_news = result.activation == Activation::Adopted
            || matches!(outcome, SystemOutcome::Interrupted | SystemOutcome::Staged);
        if !(is_no_news && self.needs_confirmation(system)) {
            self.note(system, result.commit.clone(), outcome);
        }
    }

    /// The guard went back for want of the dashboard, which proves nothing about the system.
    pub fn learn_of_outage(&mut self, result: &JobResult) {
        if let Some(system) = result.system.as_ref().filter(|it| !self.needs_confirmation(it)) {
            self.note(system, result.commit.clone(), SystemOutcome::Interrupted);
        }
    }

    /// A rollback has left `system`, whether by a command or on the host itself.
    pub fn learn_of_rollback(&mut self, system: &StorePath, commit: Option<CommitId>) {
        match self.0.iter_mut().find(|it| it.system == *system && it.outcome.needs_confirmation()) {
            Some(failed) => failed.was_left = true,
            None => self.note(system, commit, SystemOutcome::RolledBack),
        }
    }

    /// The systems that the guard or a rollback went back from, and that have not been kept since.
    pub fn undone(&self) -> impl Iterator<Item = (&StorePath, Option<&CommitId>)> {
        use SystemOutcome::{GuardWentBack, RolledBack};
        let undone = self
            .0
            .iter()
            .filter(|it| it.was_left || matches!(it.outcome, GuardWentBack | RolledBack));
        undone.map(|it| (&it.system, it.commit.as_ref()))
    }

    /// A system that was installed for the next boot is kept once it runs.
    pub fn observe(&mut self, report: &HostReport) {
        let is_booted =
            |it: &&mut Entry| it.outcome == SystemOutcome::Staged && report.runs(&it.system);
        self.0.iter_mut().filter(is_booted).for_each(|it| it.outcome = SystemOutcome::Kept);
    }

    fn needs_confirmation(&self, system: &StorePath) -> bool {
        self.find(system).is_some_and(|it| it.outcome.needs_confirmation())
    }

    fn find(&self, system: &StorePath) -> Option<&Entry> {
        self.0.iter().find(|it| it.system == *system)
    }

    fn note(&mut self, system: &StorePath, commit: Option<CommitId>, outcome: SystemOutcome) {
        let commit = commit.or_else(|| self.find(system)?.commit.clone());
        self.0.retain(|it| it.system != *system);
        self.0.insert(0, Entry { system: system.clone(), commit, outcome, was_left: false });
        self.0.truncate(REMEMBERED);
    }
}

fn outcome_of(result: &JobResult) -> Option<SystemOutcome> {
    Some(match (result.rollback.as_ref().map(|it| it.reason), result.activation) {
        (Some(RollbackReason::Interrupted), _) if result.ending != Ending::Killed => {
            SystemOutcome::Interrupted
        }
        (Some(_), _) => SystemOutcome::GuardWentBack,
        (None, Activation::NotAttempted | Activation::Unknown) => return None,
        (None, Activation::Failed) => SystemOutcome::Failed,
        (None, Activation::UnitsFailed) => SystemOutcome::UnitsFailed,
        (None, Activation::Staged) => SystemOutcome::Staged,
        _ if result.ending == Ending::Interrupted => SystemOutcome::Interrupted,
        _ if result.exit_code != 0 => SystemOutcome::Failed,
        (None, Activation::Activated | Activation::Adopted) => SystemOutcome::Kept,
    })
}
