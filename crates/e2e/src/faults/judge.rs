//! Compares what the dashboard says of a switch with what happened on the host.

use std::{path::PathBuf, time::Instant};

use nixfleet_core::model::store_path::StorePath;
use nixfleet_protocol::api::CommandView;

use super::plan::{Change, Fault, Plan};
use crate::{Code, Stage, State};

/// How many numbered lines a build prints, and an activation.
pub const LINES: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    RightVerdict,
    OneActivation,
    WholeOutput,
    Settled,
    AgentBack,
}

#[derive(Debug)]
pub struct Miss {
    pub target: Target,
    pub detail: String,
}

impl Target {
    pub const ALL: [Self; 5] = [
        Self::RightVerdict,
        Self::OneActivation,
        Self::WholeOutput,
        Self::Settled,
        Self::AgentBack,
    ];

    pub fn miss_name(self) -> &'static str {
        match self {
            Self::RightVerdict => "wrong verdict",
            Self::OneActivation => "activation run twice",
            Self::WholeOutput => "output lost or repeated",
            Self::Settled => "no verdict and no question",
            Self::AgentBack => "agent not back within 60 s",
        }
    }

    pub(super) fn missed(self, detail: impl Into<String>) -> Miss {
        Miss { target: self, detail: detail.into() }
    }
}

/// `view`, `output` and `shown` are the dashboard's word. The rest was read on the host.
#[derive(Clone)]
pub struct Aftermath {
    pub plan: Plan,
    /// False if the command had ended, or the victim had, before the fault struck.
    pub hit: bool,
    /// When the fault was over.
    pub healed: Instant,
    pub view: CommandView,
    pub output: String,
    pub shown: Option<StorePath>,
    pub before: StorePath,
    pub running: StorePath,
    pub boot: StorePath,
    pub activations: Vec<StorePath>,
    /// The running agent's executable.
    pub agent: Option<PathBuf>,
    pub wanted_agent: StorePath,
}

/// What precedes the number in a line of this switch's output.
pub fn label(seed: u64, stage: Stage) -> String {
    format!("switch {seed}, {} line ", stage.name())
}

impl Aftermath {
    pub fn judge(&self) -> Vec<Miss> {
        let summary = &self.view.summary;
        let said = format!("{} ({}): {}", summary.state, summary.code, summary.message);
        if !summary.is_final {
            // Every fault has ended by now, so even a question is the wrong answer.
            let target =
                if summary.state.needs_person() { Target::RightVerdict } else { Target::Settled };
            return vec![target.missed(said)];
        }
        let verdict =
            self.verdict_flaw().map(|flaw| Target::RightVerdict.missed(format!("{flaw}; {said}")));
        let rollbacks = self.activations.len() - self.new_activations();
        let twice = self.new_activations() > 1 || rollbacks > 1;
        let twice = twice.then(|| Target::OneActivation.missed(format!("{:?}", self.activations)));
        let output = [Stage::Build, Stage::Activate].map(|stage| self.output_flaw(stage));
        let output = output.into_iter().flatten().map(|flaw| Target::WholeOutput.missed(flaw));
        verdict.into_iter().chain(twice).chain(output).collect()
    }

    fn new_activations(&self) -> usize {
        self.activations.iter().filter(|it| **it != self.before).count()
    }

    fn runner_died(&self) -> bool {
        self.plan.fault == Fault::KillRunner
    }

    fn verdict_flaw(&self) -> Option<String> {
        let summary = &self.view.summary;
        let verdict = (summary.state, summary.code);
        let due = match self.plan.change {
            Change::Configuration => (State::Success, Code::GoalAchieved),
            Change::Agent => (State::Success, Code::GoalAchievedWithAgent),
            Change::BrokenBuild => (State::Partial, Code::PartialGitOnly),
            Change::BrokenActivation => (State::RolledBack, Code::ActivationFailed),
        };
        let interrupted = self.runner_died() && summary.code == Code::Interrupted;
        let is_on = |system: &StorePath| self.running == *system && self.boot == *system;
        let agent_is_right =
            self.agent.as_ref().is_some_and(|it| it.starts_with(self.wanted_agent.as_path()));
        let true_to_the_host = match summary.state {
            State::Success => {
                matches!(&self.activations[..], [new] if *new != self.before && is_on(new))
                    && agent_is_right
            }
            State::RolledBack => is_on(&self.before),
            State::Partial => is_on(&self.before) && self.activations.is_empty(),
            State::Failed => summary.message.contains(&self.running.short()),
            _ => false,
        };
        if verdict != due && !interrupted {
            Some(format!("{} ({}) was due", due.0, due.1))
        } else if !true_to_the_host || self.shown.as_ref() != Some(&self.running) {
            let Self { running, boot, shown, agent, activations, .. } = self;
            Some(format!(
                "the host runs {running} and boots {boot}, with {agent:?} after {activations:?}, \
                 and is shown on {shown:?}"
            ))
        } else {
            None
        }
    }

    fn output_flaw(&self, stage: Stage) -> Option<String> {
        let label = label(self.plan.seed, stage);
        let numbers: Vec<usize> =
            self.output.lines().filter_map(|it| it.split_once(&label)?.1.parse().ok()).collect();
        let printed = match stage {
            Stage::Activate => LINES * self.new_activations().min(1),
            // A build dies with its runner, so its output may stop anywhere.
            _ if self.runner_died() && self.activations.is_empty() => numbers.len(),
            _ => LINES,
        };
        (!numbers.iter().copied().eq(1..=printed)).then(|| format!("{label}{numbers:?}"))
    }
}
