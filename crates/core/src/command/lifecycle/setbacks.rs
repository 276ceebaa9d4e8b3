//! Updates that have gone wrong on a host, for as long as nothing has made them good.

use serde::{Deserialize, Serialize};

use super::Command;
use crate::{
    command::{
        job::{Activation, Ending, JobResult},
        state::{Code, State},
    },
    host::{
        facts::HostFacts,
        health::{Fitness, fitness},
        report::HostReport,
        status::{self, Health},
    },
    model::store_path::StorePath,
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setback {
    pub code: Code,
    pub message: String,
    /// The system that it left running, if that is the new one.
    pub left: Option<StorePath>,
}

/// This is stored with its host, so it may only grow.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Setbacks {
    /// An update that has left its system running, and broken.
    pub damage: Option<Box<Setback>>,
    /// The last update, if it did not take. It mends no earlier damage, and may outlast that.
    pub failure: Option<Box<Setback>>,
    /// The same, set aside while a trial runs.
    pub before_trial: Option<Box<Setback>>,
}

impl Setbacks {
    /// The host has what is wanted.
    pub fn has_arrived(&mut self) {
        (self.failure, self.before_trial) = (None, None);
    }

    pub fn begin_trial(&mut self) {
        self.before_trial = self.before_trial.take().or(self.failure.take());
        self.failure = None;
    }

    /// `lost` was installed for the next boot, and the way back from the trial has replaced it.
    pub fn end_trial(&mut self, lost: Option<&StorePath>) {
        self.failure = lost.map(|it| {
            let message =
                format!("since its trial it no longer boots {}; switch it again", it.short());
            Box::new(Setback { code: Code::Drift, message, left: None })
        });
    }

    pub fn learn_from(&mut self, ended: &Command, report: &HostReport) {
        let left = left_running(ended, report);
        let has_begun = ended.ends_trial || has_touched(ended, report);
        let is_cut_short = ended.state == State::Killed && has_begun && left.is_none();
        if ended.needs_attention() || is_cut_short {
            let (kind, label) = (ended.request.command, ended.wording().0.to_lowercase());
            let message = format!("its last {kind} ended as {label}: {}", ended.message);
            let setback =
                Some(Box::new(Setback { code: ended.code, message, left: left.cloned() }));
            match left {
                Some(_) => self.damage = setback,
                None => self.failure = setback,
            }
        } else if matches!(ended.state, State::Success | State::Partial) {
            // Units that had failed before are not held against a switch, and are no less broken.
            let is_unmended = |it: &Setback| {
                it.code == Code::UnitsFailed
                    && it.left.as_ref().is_some_and(|it| report.runs(it))
                    && !ended.request.force
            };
            self.damage.take_if(|it| !is_unmended(it));
        }
    }

    /// From a job whose command was ignored, and so got no verdict.
    pub fn learn_late(&mut self, result: &JobResult) {
        let has_failed = result.rollback.is_some() || result.exit_code != 0;
        if has_failed && (result.ending != Ending::Killed || has_activated(result)) {
            let message = "an update that nobody was watching has failed".to_owned();
            self.failure.get_or_insert(Box::new(Setback {
                code: Code::LateResult,
                message,
                left: None,
            }));
        } else if has_activated(result) {
            self.has_arrived();
        }
    }

    pub fn has_booted_another(&mut self, system: &StorePath) {
        let message = format!("it has booted {}, which is not what is wanted", system.short());
        self.failure.get_or_insert(Box::new(Setback { code: Code::Drift, message, left: None }));
    }

    /// What a new status shows to be mended.
    pub fn observe(&mut self, before: &HostFacts, after: &HostFacts) {
        // As after a reboot. If a later update did it, that one's success ends this.
        let is_lost =
            |it: &mut Box<Setback>| it.left.as_ref().is_some_and(|it| !after.report.runs(it));
        if let Some(lost) = self.damage.take_if(is_lost) {
            self.failure.get_or_insert(Box::new(Setback { left: None, ..*lost }));
        }
        let is_well = fitness(&after.report) == Fitness::Well;
        self.damage.take_if(|it| match it.code {
            Code::UnitsFailed => is_well && matches!(fitness(&before.report), Fitness::Sick(_)),
            Code::Unhealthy => is_well,
            Code::StaleBinaryDetected => {
                status::agent(&after.report, &after.identity).status == Health::Ok
            }
            _ => false,
        });
    }
}

/// The system that a command activated, if that still runs.
pub(super) fn left_running<'a>(ended: &'a Command, report: &HostReport) -> Option<&'a StorePath> {
    let result = ended.result.as_ref().filter(|it| has_activated(it))?;
    result.system.as_ref().filter(|it| report.runs(it))
}

/// Whether a command may have left its host other than it found it.
pub(super) fn has_touched(ended: &Command, report: &HostReport) -> bool {
    ended.result.as_ref().is_some_and(has_activated)
        || report.running_system != ended.before.running_system
        || report.boot_system != ended.before.boot_system
}

fn has_activated(result: &JobResult) -> bool {
    result.rollback.is_none() && result.activation != Activation::NotAttempted
}
