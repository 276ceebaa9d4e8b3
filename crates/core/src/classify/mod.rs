//! The one failure classifier: from a tool's error output to a cause and a fix.

mod rules;

use crate::{
    failure::{Cause, Failure},
    text,
};
use rules::{RULES, Rule};

/// How much of the end of the output is read.
const TAIL_BYTES: usize = 256 << 10;
const SHOWN_LINES: usize = 30;
const LINE_CHARS: usize = 500;
const QUOTE_CHARS: usize = 240;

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
/// `stderr` is what a person would have seen: for Nix, its messages rather than their JSON.
pub fn classify(step: Step, exit: Option<i32>, stderr: &str) -> Failure {
    let tail = &stderr[stderr.ceil_char_boundary(stderr.len().saturating_sub(TAIL_BYTES))..];
    let tail = text::plain(tail);
    let tail = text::Redactor::default().apply(&tail);
    let lines: Vec<_> = tail.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    let evidence: Vec<_> = lines.iter().map(|line| Evidence::new(step, line)).collect();

    let recognised = RULES.iter().filter(|rule| rule.steps.contains(&step)).find_map(|rule| {
        evidence.iter().rfind(|line| line.supports(rule)).map(|line| (rule, line.text))
    });
    let (cause, reason, hint) = match (recognised, exit) {
        (Some((rule, line)), _) => {
            (rule.cause, rule.summary.map_or_else(|| quote(line), str::to_owned), Some(rule.hint))
        }
        (None, None | Some(137)) => {
            (Cause::Unknown, "a signal ended it".to_owned(), Some(rules::KILLED_HINT))
        }
        (None, Some(code)) => {
            let last = lines.last().map_or("no output".to_owned(), |line| quote(line));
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

/// Who wrote a line. A test that prints "connection refused" is no network failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Voice {
    Tool,
    /// A derivation's log, as Nix passes it on.
    Builder,
    /// A warning, a trace or quoted source code: never the reason for a failure.
    Aside,
}

struct Evidence<'a> {
    text: &'a str,
    lower: String,
    voice: Voice,
}

impl<'a> Evidence<'a> {
    fn new(step: Step, line: &'a str) -> Self {
        let text = line.trim_start();
        let first_word = text.split(' ').next().unwrap_or_default();
        let is_source = first_word.trim_start_matches(|c: char| c.is_ascii_digit()) == "|";
        let is_remark = ["warning:", "trace:", "evaluation warning:", "…"];
        let voice = match step {
            Step::Fetch | Step::Activate => Voice::Tool,
            _ if first_word.ends_with('>') => Voice::Builder,
            _ if is_source || is_remark.iter().any(|it| text.starts_with(it)) => Voice::Aside,
            _ => Voice::Tool,
        };
        Self { text, lower: text.to_ascii_lowercase(), voice }
    }

    fn supports(&self, rule: &Rule) -> bool {
        rule.voices.contains(&self.voice)
            && rule.signs.iter().any(|sign| contains_in_order(&self.lower, sign))
    }
}

/// Whether `line` holds the parts of `sign`, which are separated by `*`.
fn contains_in_order(line: &str, sign: &str) -> bool {
    sign.split('*').try_fold(line, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}

fn quote(line: &str) -> String {
    let mut line = line.trim();
    while let Some(rest) = ["error:", "fatal:"].iter().find_map(|label| line.strip_prefix(label)) {
        line = rest.trim_start();
    }
    text::one_line(line.trim_end_matches([';', ':']), QUOTE_CHARS)
}
