//! From the single runs of one check to the state that is reported, and to when it runs next.

use std::time::Duration;

use super::health::{CheckReport, CheckState};
use crate::model::time::Moment;

/// How soon a failed run is repeated while someone waits for the check's state.
const RETRY: Duration = Duration::from_secs(1);
/// Nobody waits longer than this for `failures` runs to fail.
const LONGEST_DOUBT: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pace {
    /// From the end of one run to the start of the next.
    pub interval: Duration,
    /// How many runs in a row must fail before the check does.
    pub failures: u32,
}

/// One run of a check. Its times are time awake.
#[derive(Debug, Clone)]
pub struct Sample {
    pub passed: bool,
    pub message: String,
    pub began: Duration,
    pub ended: Duration,
    pub date: Moment,
}

#[derive(Debug, Clone)]
pub struct Tally {
    pace: Pace,
    report: CheckReport,
    /// What an earlier agent knew.
    remembered: Option<CheckReport>,
    last: Option<Sample>,
    failed_in_a_row: u32,
    due: Duration,
    /// Until then, or until a run passes, the service may still be coming up.
    comes_up_by: Duration,
    /// Someone waits for a state that rests on a run begun since then.
    asked_at: Option<Duration>,
}

impl Tally {
    /// A check that was failing goes on failing until it passes. One that passed must prove it again.
    pub fn new(
        name: &str,
        pace: Pace,
        remembered: Option<CheckReport>,
        time_to_come_up: Duration,
        (now, date): (Duration, Moment),
    ) -> Self {
        let pending = || CheckReport {
            name: name.to_owned(),
            state: CheckState::Pending,
            message: "not run yet".to_owned(),
            since: date,
        };
        let failing = remembered.clone().filter(|it| it.state == CheckState::Failing);
        Self {
            pace,
            report: failing.unwrap_or_else(pending),
            remembered,
            last: None,
            failed_in_a_row: 0,
            due: now,
            comes_up_by: now.saturating_add(time_to_come_up),
            asked_at: Some(now),
        }
    }

    /// It changes only with the state, so a message that differs at each run causes no traffic.
    pub fn report(&self) -> &CheckReport {
        &self.report
    }

    /// What the next agent is to know.
    pub fn memory(&self) -> Option<&CheckReport> {
        let known = Some(&self.report).filter(|it| it.state != CheckState::Pending);
        known.or(self.remembered.as_ref())
    }

    /// By the last run alone, which is what the guard goes by.
    pub fn latest(&self) -> CheckReport {
        let (state, message) = match &self.last {
            Some(run) if run.passed => (CheckState::Passing, &self.report.message),
            Some(run) => (CheckState::Failing, &run.message),
            None => (CheckState::Pending, &self.report.message),
        };
        CheckReport { state, message: message.clone(), ..self.report.clone() }
    }

    pub fn due(&self) -> Duration {
        self.due
    }

    /// Has it measured afresh. [`Self::has_answered`] says when that is done.
    pub fn ask(&mut self, now: Duration) {
        let failed = self.last.as_ref().filter(|run| !run.passed);
        self.due = self.due.min(failed.map_or(now, |run| run.ended + RETRY));
        self.asked_at = Some(now);
    }

    pub fn has_answered(&self) -> bool {
        self.asked_at.is_none()
    }

    /// For a run that proves nothing, such as one during an activation.
    pub fn pass_over(&mut self, now: Duration) {
        self.due = now + self.pace.interval.min(RETRY);
    }

    pub fn record(&mut self, run: Sample) {
        self.failed_in_a_row = if run.passed { 0 } else { self.failed_in_a_row.saturating_add(1) };
        let is_fresh = self.asked_at.is_some_and(|at| at <= run.began);
        let state = self.judge(&run);
        if let Some(state) = state.filter(|&it| it != self.report.state || is_fresh) {
            self.enter(state, &run);
            self.asked_at.take_if(|_| is_fresh);
        } else if self.last.is_none() && self.report.state == CheckState::Pending {
            self.report.message.clone_from(&run.message);
        }
        let pause = match self.asked_at {
            None => self.pace.interval,
            Some(_) if run.passed => Duration::ZERO,
            Some(_) => self.pace.interval.min(RETRY),
        };
        if run.passed {
            self.comes_up_by = Duration::ZERO;
        }
        (self.due, self.last) = (run.ended.saturating_add(pause), Some(run));
    }

    /// `None` while a failure may still pass.
    fn judge(&self, run: &Sample) -> Option<CheckState> {
        let waited = self.asked_at.map(|at| run.ended.saturating_sub(at));
        let is_certain = self.report.state == CheckState::Failing
            || self.failed_in_a_row >= self.pace.failures
            || waited >= Some(LONGEST_DOUBT);
        if run.passed {
            Some(CheckState::Passing)
        } else {
            (is_certain && run.ended >= self.comes_up_by).then_some(CheckState::Failing)
        }
    }

    fn enter(&mut self, state: CheckState, run: &Sample) {
        let unchanged = self.memory().filter(|it| it.state == state);
        self.report.since = unchanged.map_or(run.date, |it| it.since);
        (self.report.state, self.report.message) = (state, run.message.clone());
    }
}
