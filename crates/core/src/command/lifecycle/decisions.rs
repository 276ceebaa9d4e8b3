//! How commands and switches by hand change what a host wants, and whether it has got that.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Command;
use crate::{
    command::{
        check::pre,
        job::{Activation, Ending, JobResult},
        request::CommandKind,
        state::{Code, State},
    },
    host::{
        facts::{HostFacts, Snapshot},
        health::{Fitness, fitness},
        outcomes::Outcomes,
        report::HostReport,
        status::{self, Health},
        wanted::{Reason, SOMEONE_THERE, Trial, Wanted},
    },
    model::{
        names::{Branch, HostName, RolloutId},
        store_path::StorePath,
        time::Moment,
    },
};

/// Where a request comes from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    Person,
    /// A person's `try`.
    Trial {
        branch: Branch,
        lasts: Option<Duration>,
    },
    /// A rollout, with what it wants for the host.
    Rollout(Box<Wanted>),
    /// The way back from a trial, or the switch that keeps its commit once that is merged.
    EndOfTrial,
}

impl Origin {
    pub(super) fn rollout(&self) -> Option<&RolloutId> {
        match self {
            Self::Rollout(wanted) => wanted.rollout.as_ref(),
            Self::Person | Self::Trial { .. } | Self::EndOfTrial => None,
        }
    }

    pub(super) fn is_a_person(&self) -> bool {
        matches!(self, Self::Person | Self::Trial { .. })
    }
}

/// This is stored with its host, so it may only grow.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Decisions {
    wanted: Option<Box<Wanted>>,
    /// What that replaced, until its command has ended.
    replaced: Option<Box<Wanted>>,
    /// How often a person has decided for this host alone. A rollout sees by it that it is older.
    count: u32,
    /// An update that has left its system running, and broken.
    damage: Option<Box<Setback>>,
    /// The last update, if it did not take. It mends no earlier damage, and outlasts that.
    /// A trial only hides it.
    failure: Option<Box<Setback>>,
    /// Without this, a failure of version 0.1 that has been mended would return at each restart.
    has_recalled: bool,
}

/// An update that went wrong, and that nothing has made good since.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setback {
    pub code: Code,
    pub message: String,
    /// The system that it left running, if that is the new one.
    pub left: Option<StorePath>,
}

impl Decisions {
    pub fn wanted(&self) -> Option<&Wanted> {
        self.wanted.as_deref()
    }

    pub fn trial(&self) -> Option<&Trial> {
        self.wanted()?.trial.as_deref()
    }

    pub fn count(&self) -> u32 {
        self.count
    }

    pub fn setback(&self) -> Option<&Setback> {
        self.damage.as_deref().or(self.failure.as_deref().filter(|_| self.trial().is_none()))
    }

    /// A command has been made. One that is refused as already current is a decision all the same.
    pub(super) fn take(&mut self, command: &Command, origin: Origin, facts: &HostFacts) {
        let is_in_place = command.code == Code::AlreadyCurrent;
        let counts = command.pre_check.valid || is_in_place || origin == Origin::EndOfTrial;
        if !counts || !command.request.command.activates() {
            return;
        }
        self.count = self.count.wrapping_add(origin.is_a_person().into());
        let wanted = self.wanted_by(command, origin, facts).map(Box::new);
        let replaced = std::mem::replace(&mut self.wanted, wanted);
        self.replaced = replaced.filter(|_| command.pre_check.valid);
        self.failure.take_if(|_| is_in_place);
    }

    pub(super) fn recall(&mut self, last: &Command, report: &HostReport) {
        if *self == Self::default() {
            self.learn_from(last, report);
            self.has_recalled = true;
        }
    }

    pub(super) fn settle(&mut self, wanted: Wanted) {
        self.wanted = Some(Box::new(self.with_freeze(wanted)));
        self.failure = None;
    }

    /// Only an update ends the freeze of a rollback by hand. A rollout's rollback is none.
    fn with_freeze(&self, wanted: Wanted) -> Wanted {
        let is_rollback = wanted.reason == Reason::Rollback;
        let freeze = self.wanted().and_then(Wanted::freeze_id).filter(|_| is_rollback);
        Wanted { freeze: freeze.cloned(), ..wanted }
    }

    fn wanted_by(&self, command: &Command, origin: Origin, facts: &HostFacts) -> Option<Wanted> {
        let Command { host, request, requested_by: by, created_at: now, .. } = command;
        let (report, is_rollback) = (&facts.report, request.command == CommandKind::Rollback);
        let asked = |reason| Wanted::new(reason, by, *now, request.commit.clone());
        match origin {
            Origin::Rollout(wanted) => Some(self.with_freeze(*wanted)),
            Origin::Person if is_rollback => {
                Some(Wanted::rollback(host, pre::destination(request, facts), report, by, *now))
            }
            Origin::Person => Some(asked(Reason::Command)),
            Origin::Trial { branch, lasts } => {
                let (returns_to, before) = match self.trial() {
                    Some(first) => (first.returns_to.clone(), first.before.clone()),
                    None => (report.whole_system().cloned(), self.wanted().cloned()),
                };
                let until = lasts.map(|it| *now + it);
                let trial =
                    Trial { branch, until, ended_by: None, system: None, returns_to, before };
                Some(Wanted { trial: Some(Box::new(trial)), ..asked(Reason::Trial) })
            }
            Origin::EndOfTrial if is_rollback => self.trial()?.before.clone(),
            Origin::EndOfTrial => {
                Some(Wanted { reason: Reason::Command, trial: None, ..self.wanted()?.clone() })
            }
        }
    }

    pub(super) fn learn_from(&mut self, ended: &Command, report: &HostReport) {
        if !ended.request.command.activates() {
            return self.notice_end_of_trial(report);
        }
        let replaced = self.replaced.take();
        let result = ended.result.as_ref();
        let left = result.filter(|it| has_activated(it)).and_then(|it| it.system.as_ref());
        let left = left.filter(|it| report.runs(it));
        let is_trial = ended.request.command == CommandKind::Try;
        let is_called_off = ended.state == State::Killed || is_trial;
        if is_called_off && left.is_none() && ended.state != State::Ignored && !ended.ends_trial {
            self.wanted = replaced;
            self.notice_end_of_trial(report);
        } else {
            result.into_iter().for_each(|it| self.learn_result(it, report));
            let is_detour =
                is_trial || (ended.ends_trial && ended.request.command == CommandKind::Rollback);
            let earlier = self.failure.take_if(|_| is_detour);
            self.learn_verdict(ended, left, report);
            self.failure = self.failure.take().or(earlier);
        }
        // While a job runs, a new system is taken for its work. Its result tells otherwise.
        if let Some((result, is)) = result.zip(report.whole_system())
            && let Snapshot { whole_system: Some(was), boot_system, .. } = &ended.before
            && ![Some(was), boot_system.as_ref(), result.system.as_ref()].contains(&Some(is))
        {
            let failure = self.failure.take_if(|_| result.activation != Activation::NotAttempted);
            self.decided_there(Wanted::by_hand(
                is,
                report,
                ended.finished_at.unwrap_or(ended.created_at),
            ));
            // Nothing shows which of the two activations came last.
            self.failure = failure;
        }
    }

    /// `left` is the new system, if that runs now.
    fn learn_verdict(&mut self, ended: &Command, left: Option<&StorePath>, report: &HostReport) {
        if ended.needs_attention() {
            let (kind, label) = (ended.request.command, ended.wording().0.to_lowercase());
            let message = format!("its last {kind} ended as {label}: {}", ended.message);
            let setback =
                Some(Box::new(Setback { code: ended.code, message, left: left.cloned() }));
            match left {
                Some(_) => (self.damage, self.failure) = (setback, None),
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
            self.failure = None;
        }
    }

    fn decided_there(&mut self, wanted: Wanted) {
        (self.wanted, self.count) = (Some(Box::new(wanted)), self.count.wrapping_add(1));
        (self.damage, self.failure) = (None, None);
    }

    /// From a job whose command was ignored, and so got no verdict.
    pub(super) fn learn_late(&mut self, result: &JobResult, report: &HostReport) {
        self.learn_result(result, report);
        let has_failed = result.rollback.is_some() || result.exit_code != 0;
        if has_failed && result.ending != Ending::Killed {
            let message = "an update that nobody was watching has failed".to_owned();
            self.failure.get_or_insert(Box::new(Setback {
                code: Code::LateResult,
                message,
                left: None,
            }));
        } else if has_activated(result) && !has_failed {
            self.failure = None;
        }
    }

    fn learn_result(&mut self, result: &JobResult, report: &HostReport) {
        let Some(wanted) = &mut self.wanted else { return };
        if wanted.system.is_none() {
            wanted.commit = wanted.commit.take().or(result.commit.clone());
        }
        if let Some(trial) = wanted.trial.as_mut().filter(|it| it.system.is_none()) {
            trial.system = result.system.clone().or(trial.returns_to.clone());
            self.notice_end_of_trial(report);
        }
    }

    /// What a new status shows to be mended.
    pub(super) fn observe(&mut self, before: &HostFacts, after: &HostFacts) {
        let has_recovered = matches!(fitness(&before.report), Fitness::Sick(_))
            && fitness(&after.report) == Fitness::Well;
        self.damage.take_if(|it| match it.code {
            _ if it.left.as_ref().is_some_and(|it| !after.report.runs(it)) => true,
            Code::UnitsFailed => has_recovered,
            Code::Unhealthy => fitness(&after.report) == Fitness::Well,
            Code::StaleBinaryDetected => {
                status::agent(&after.report, &after.identity).status == Health::Ok
            }
            _ => false,
        });
    }

    /// A new status, while no job could have changed the host.
    pub(super) fn observe_idle(
        &mut self,
        host: &HostName,
        (before, after): (&HostFacts, &HostFacts),
        outcomes: &mut Outcomes,
        now: Moment,
    ) {
        let (old, new) = (&before.report, &after.report);
        let was_trial = self.trial().is_some();
        self.notice_end_of_trial(new);
        if let Some((was, is)) = old.whole_system().zip(new.whole_system()).filter(|(a, b)| a != b)
        {
            let is_wanted = self.wanted().is_some_and(|it| {
                it.system.as_ref() == Some(is)
                    || it.commit.as_ref().is_some_and(|it| new.running_commit() == Some(it))
            });
            let has_booted_it = old.boots(is) && (old.boot_id != new.boot_id || was_trial);
            let age = |system: &StorePath| old.systems.iter().position(|it| it.path == *system);
            if is_wanted {
                self.failure = None;
            } else if has_booted_it {
                // That was decided when it was installed.
            } else if age(is) > age(was) {
                outcomes.learn_of_rollback(was, old.running_commit().cloned());
                self.decided_there(Wanted::rollback(host, Some(is), new, SOMEONE_THERE, now));
            } else {
                self.decided_there(Wanted::by_hand(is, new, now));
            }
        }
        if after.tags.iter().any(|it| !before.tags.contains(it)) {
            self.wanted.iter_mut().for_each(|it| it.is_retagged = true);
        }
    }

    /// On NixOS a reboot ends a trial, and so does any other switch.
    fn notice_end_of_trial(&mut self, report: &HostReport) {
        let is_gone = |system: &StorePath| report.running_system.is_some() && !report.runs(system);
        if let Some(trial) = self.trial().filter(|it| it.system.as_ref().is_some_and(is_gone)) {
            self.wanted = trial.before.clone().map(Box::new);
        }
    }

    pub(super) fn end_trial(&mut self, by: String) {
        if let Some(trial) = self.wanted.as_mut().and_then(|it| it.trial.as_mut()) {
            trial.ended_by = Some(by);
        }
    }

    pub(super) fn thaw(&mut self) {
        self.wanted.iter_mut().chain(&mut self.replaced).for_each(|it| it.thaw());
    }
}

fn has_activated(result: &JobResult) -> bool {
    result.rollback.is_none() && result.activation != Activation::NotAttempted
}
