//! A command as the list of steps that a real runner would report.

use std::{collections::VecDeque, time::Duration};

use nixfleet_core::{
    command::{
        job::{Activation, Ending, JobEvent, JobResult, NumberedEvent, Phase, Progress},
        request::{CommandKind, Request},
    },
    diagnosis::failure::{Cause, Failure},
    host::diff::{PackageChange, SystemDiff, UnitChanges},
    model::{
        names::{CommandId, CommitId},
        store_path::StorePath,
    },
};
use nixfleet_support::clock;
use tokio::time::Instant;

use super::machine::Machine;

const GRACE_SECONDS: u64 = 90;
const GUARD_SECONDS: u64 = 120;
const DERIVATIONS: [&str; 4] = ["nginx.conf", "unit-nginx.service", "etc", "system"];

enum Step {
    Emit(JobEvent),
    Work,
    /// Go on only once the dashboard has stored every event so far.
    AwaitStored,
    Change(Box<dyn FnOnce(&mut Machine)>),
    RestartAgent,
}

/// Why a job has stopped for now.
#[derive(PartialEq, Eq)]
pub enum Pause {
    Until(Instant),
    ForDashboard,
    ForRestart,
    Finished,
}

pub struct Job {
    pub id: CommandId,
    /// How many events the dashboard has stored.
    pub stored: usize,
    pub result: JobResult,
    pub restarted: bool,
    pub completion_sent: bool,
    events: Vec<NumberedEvent>,
    sent: usize,
    steps: VecDeque<Step>,
    work_time: Duration,
    resume_at: Instant,
}

impl Job {
    pub fn new(id: CommandId, request: &Request, machine: &Machine, time: Duration) -> Self {
        let mut script = Script::default();
        script.emit(JobEvent::Started { grace_seconds: GRACE_SECONDS });
        script.write(request, machine);
        script.emit(JobEvent::Result { result: Box::new(script.result.clone()) });
        let Script { steps, result } = script;
        let pauses = steps.iter().filter(|step| matches!(step, Step::Work)).count() as u32;
        Self {
            id,
            events: Vec::new(),
            stored: 0,
            result,
            restarted: false,
            completion_sent: false,
            sent: 0,
            steps,
            work_time: time / pauses.max(1),
            resume_at: Instant::now(),
        }
    }

    pub fn advance(&mut self, machine: &mut Machine) -> Pause {
        loop {
            if self.resume_at > Instant::now() {
                return Pause::Until(self.resume_at);
            }
            match self.steps.pop_front() {
                None => return Pause::Finished,
                Some(Step::Emit(event)) => {
                    let seq = self.events.len() as u64;
                    self.events.push(NumberedEvent { seq, at: clock::now(), event });
                }
                Some(Step::Work) => self.resume_at = Instant::now() + self.work_time,
                Some(Step::AwaitStored) if self.stored < self.events.len() => {
                    self.steps.push_front(Step::AwaitStored);
                    return Pause::ForDashboard;
                }
                Some(Step::AwaitStored) => {}
                Some(Step::Change(change)) => change(machine),
                Some(Step::RestartAgent) => {
                    self.restarted = true;
                    return Pause::ForRestart;
                }
            }
        }
    }

    /// On a new link, everything that the dashboard has not stored is sent again.
    pub fn resumed_at(self, stored: usize) -> Self {
        Self { stored, sent: stored, completion_sent: false, ..self }
    }

    pub fn take_unsent(&mut self) -> Vec<NumberedEvent> {
        let sent = std::mem::replace(&mut self.sent, self.events.len());
        self.events.get(sent..).unwrap_or_default().to_vec()
    }

    pub fn is_running(&self) -> bool {
        !self.steps.is_empty()
    }

    /// Like a real runner, a job that has begun to activate finishes.
    pub fn kill(&mut self) {
        let ready = self.events.iter().any(|it| matches!(it.event, JobEvent::Ready { .. }));
        if self.is_running() && !ready {
            self.result = JobResult { exit_code: 1, ending: Ending::Killed, ..Default::default() };
            self.steps =
                [Step::Emit(JobEvent::Result { result: self.result.clone().into() })].into();
            self.resume_at = Instant::now();
        }
    }
}

#[derive(Default)]
struct Script {
    steps: VecDeque<Step>,
    result: JobResult,
}

impl Script {
    fn write(&mut self, request: &Request, machine: &Machine) {
        let commit = request.commit.as_ref().or(machine.report.commit.as_ref());
        let previous = request.system.as_ref().or(machine.report.previous_system.as_ref());
        match (request.command, commit, previous) {
            (CommandKind::Pull, Some(commit), _) => self.pull(commit),
            (CommandKind::Build, Some(commit), _) => {
                self.pull(commit);
                self.build(machine, commit);
            }
            (CommandKind::Switch | CommandKind::PullSwitch, Some(commit), _) => {
                self.pull(commit);
                if self.build(machine, commit) {
                    self.switch(request.boot);
                }
            }
            (CommandKind::Rollback, _, Some(system)) => self.roll_back(system.clone()),
            (CommandKind::Test, ..) => self.test(machine),
            (CommandKind::RestartAgent, ..) => self.restart_agent(),
            (CommandKind::Reboot, ..) => self.reboot(),
            _ => self.fail(Cause::Unknown, "a simulated host cannot do that", &[]),
        }
    }

    fn pull(&mut self, commit: &CommitId) {
        self.phase(Phase::Fetching, "main");
        self.print(&format!("HEAD is now at {}", commit.short()));
        self.phase(Phase::Evaluating, commit.short());
        let commit = self.result.commit.insert(commit.clone()).clone();
        self.change(move |machine| machine.pull(&commit));
    }

    /// Returns whether the build succeeds.
    fn build(&mut self, machine: &Machine, commit: &CommitId) -> bool {
        self.phase(Phase::Building, "");
        for (current, name) in (0..).zip(DERIVATIONS) {
            let total = DERIVATIONS.len() as u64;
            let progress = Progress { current, total, description: name.to_owned() };
            self.emit(JobEvent::Progress { progress });
            self.print(&format!("building '{name}.drv'...\n{name}> \x1b[32minstalling\x1b[0m"));
            self.steps.push_back(Step::Work);
        }
        if machine.fails {
            let lines = ["nginx.conf> unknown directive \"lisen\"", "error: builder failed"];
            self.fail(Cause::DerivationFailed, "nginx.conf did not build", &lines);
            return false;
        }
        self.result.system = Some(machine.system_at(commit));
        self.result.diff = Some(diff());
        true
    }

    fn switch(&mut self, at_next_boot: bool) {
        self.ready((!at_next_boot).then_some(GUARD_SECONDS));
        self.change(Machine::install);
        if at_next_boot {
            self.result.activation = Activation::Staged;
        } else {
            self.activate();
        }
    }

    fn roll_back(&mut self, system: StorePath) {
        self.ready(Some(GUARD_SECONDS));
        self.result.system = Some(system.clone());
        self.change(|machine| machine.report.boot_system = Some(system));
        self.activate();
    }

    fn activate(&mut self) {
        self.phase(Phase::Activating, "");
        self.print(
            "activating the configuration...\nrestarting the following units: nginx.service",
        );
        self.change(Machine::activate);
        self.result.activation = Activation::Activated;
        self.restart_agent();
    }

    fn restart_agent(&mut self) {
        self.emit(JobEvent::Activated);
        self.emit(JobEvent::Phase { phase: Phase::Confirming, detail: String::new() });
        self.steps.extend([Step::AwaitStored, Step::RestartAgent]);
        self.emit(JobEvent::Confirmed);
    }

    fn reboot(&mut self) {
        self.ready(None);
        self.phase(Phase::Rebooting, "");
        self.change(Machine::boot);
        self.steps.extend([Step::AwaitStored, Step::RestartAgent]);
    }

    fn test(&mut self, machine: &Machine) {
        for test in machine.test_results() {
            self.phase(Phase::Testing, &test.name);
            self.print(&format!("{}: exit {}", test.name, test.exit_code));
            self.result.exit_code |= test.exit_code;
            self.result.tests.push(test);
        }
        self.change(Machine::run_tests);
    }

    fn fail(&mut self, cause: Cause, message: &str, lines: &[&str]) {
        lines.iter().for_each(|line| self.print(line));
        let lines = lines.iter().map(ToString::to_string).collect();
        self.result.exit_code = 1;
        self.result.failure = Some(Failure { cause, message: message.into(), hint: None, lines });
    }

    fn ready(&mut self, guard_seconds: Option<u64>) {
        self.emit(JobEvent::Ready { guard_seconds });
        self.steps.push_back(Step::AwaitStored);
    }

    fn phase(&mut self, phase: Phase, detail: &str) {
        self.emit(JobEvent::Phase { phase, detail: detail.to_owned() });
        self.steps.push_back(Step::Work);
    }

    fn print(&mut self, lines: &str) {
        self.emit(JobEvent::Output { text: format!("{lines}\n") });
    }

    fn emit(&mut self, event: JobEvent) {
        self.steps.push_back(Step::Emit(event));
    }

    fn change(&mut self, change: impl FnOnce(&mut Machine) + 'static) {
        self.steps.push_back(Step::Change(Box::new(change)));
    }
}

fn diff() -> SystemDiff {
    let upgrade = |(name, before, after): (&str, &str, &str)| PackageChange {
        name: name.to_owned(),
        before: vec![before.to_owned()],
        after: vec![after.to_owned()],
    };
    SystemDiff {
        changed: [("nginx", "1.28.0", "1.28.1"), ("openssl", "3.5.1", "3.5.4")].map(upgrade).into(),
        rebuilt: 14,
        size_before: 1_420_000_000,
        size_after: 1_423_500_000,
        units: Some(UnitChanges { restart: vec!["nginx.service".into()], ..Default::default() }),
        ..SystemDiff::default()
    }
}
