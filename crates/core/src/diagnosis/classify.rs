//! The one failure classifier: from a tool's error output to a cause and a fix.

use super::{
    output::ToolOutput,
    rules::{self, RULES},
};
use crate::{
    diagnosis::failure::{Cause, Failure},
    text,
};

/// How much of the end of the output is read.
const TAIL_BYTES: usize = 256 << 10;
pub(super) const SHOWN_LINES: usize = 30;
const LINE_CHARS: usize = 500;

/// What was being done. The same words mean different things in different steps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// Any use of git on the repository.
    Fetch,
    Evaluate,
    Build,
    Activate,
}

impl Step {
    fn failed(self) -> &'static str {
        match self {
            Self::Fetch => "fetching the repository failed",
            Self::Evaluate => "evaluation failed",
            Self::Build => "the build failed",
            Self::Activate => "activation failed",
        }
    }
}

/// Explains a failed step. `exit` is `None` if a signal ended the tool.
///
/// `stderr` is what a person would have seen: for Nix, its messages rather than their JSON, and
/// build logs as `name> line`.
pub fn classify(step: Step, exit: Option<i32>, stderr: &str) -> Failure {
    let tail = &stderr[stderr.ceil_char_boundary(stderr.len().saturating_sub(TAIL_BYTES))..];
    let tail = text::plain(tail);
    let tail = text::Redactor::default().apply(&tail);
    let lines: Vec<_> = tail.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    let output = ToolOutput::new(step, &lines);

    let mut rules = RULES.iter().filter(|rule| rule.steps.contains(&step));
    let recognised = rules.find_map(|rule| Some((rule, output.find(rule)?)));
    let (cause, reason, hint) = match (recognised, exit) {
        (Some((rule, line)), _) => {
            let reason = rule.summary.map_or_else(|| output.quote(line), str::to_owned);
            (rule.cause, reason, Some(rule.hint))
        }
        (None, None | Some(137)) => {
            (Cause::Unknown, "a signal ended it".to_owned(), Some(rules::KILLED_HINT))
        }
        (None, Some(code)) => {
            let last = output.last_word();
            let last = last.map_or_else(|| "no output".to_owned(), |line| output.quote(line));
            (Cause::Unknown, format!("{last} (exit code {code})"), None)
        }
    };
    let shown = &lines[lines.len().saturating_sub(SHOWN_LINES)..];
    Failure {
        cause,
        message: format!("{}: {reason}", step.failed()),
        hint: hint.map(str::to_owned),
        lines: shown.iter().map(|line| line.chars().take(LINE_CHARS).collect()).collect(),
    }
}

/// Whether the same step may well succeed if it is simply tried again.
pub fn is_transient(failure: &Failure) -> bool {
    matches!(failure.cause, Cause::Network | Cause::Stalled)
}
