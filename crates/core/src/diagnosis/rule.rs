//! How a known failure is described.

use super::{failure::Cause, step::Step};

/// A test that prints "connection refused" is no network failure, so rules say whom they believe.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Voice {
    Tool,
    /// The end of a derivation's log.
    Builder,
    /// Nix, about a binary cache that it could not do without.
    Cache,
    /// Nix, about a remote builder that it could not reach.
    RemoteBuilder,
    /// A warning, a trace, quoted source code, or the earlier part of a log.
    Aside,
}

pub struct Rule {
    pub cause: Cause,
    pub steps: &'static [Step],
    pub voices: &'static [Voice],
    /// Lower-case text within one line, where `*` stands for anything.
    pub signs: &'static [&'static str],
    /// A sign that some line, by any voice, must show as well.
    pub context: Option<&'static str>,
    /// Whether it is believed of a Nix that a signal has ended.
    pub explains_a_signal: bool,
    /// Without one, the line that matched is quoted.
    pub summary: Option<&'static str>,
    pub hint: &'static str,
}

impl Rule {
    pub const fn new(cause: Cause, steps: &'static [Step], signs: &'static [&'static str]) -> Self {
        Self {
            cause,
            steps,
            voices: &[Voice::Tool],
            signs,
            context: None,
            explains_a_signal: false,
            summary: None,
            hint: "",
        }
    }

    pub const fn also_in_build_logs(self) -> Self {
        Self { voices: &[Voice::Tool, Voice::Builder], ..self }
    }

    pub const fn also_in_asides(self) -> Self {
        Self { voices: &[Voice::Tool, Voice::Aside], ..self }
    }

    pub const fn only_from(self, voices: &'static [Voice]) -> Self {
        Self { voices, ..self }
    }

    pub const fn along_with(self, sign: &'static str) -> Self {
        Self { context: Some(sign), ..self }
    }

    pub const fn even_before_a_signal(self) -> Self {
        Self { explains_a_signal: true, ..self }
    }

    pub const fn says(self, summary: &'static str) -> Self {
        Self { summary: Some(summary), ..self }
    }

    pub const fn hint(self, hint: &'static str) -> Self {
        Self { hint, ..self }
    }
}

pub const ANY: &[Step] = &[Step::Fetch, Step::Evaluate, Step::Build, Step::Activate];
pub const GIT: &[Step] = &[Step::Fetch];
pub const EVALUATION: &[Step] = &[Step::Evaluate];
/// An evaluation builds what it imports, so a build's errors appear in both.
pub const NIX: &[Step] = &[Step::Evaluate, Step::Build];
/// Nix runs git for flake inputs, so git's errors appear in its steps too.
pub const GIT_OR_NIX: &[Step] = &[Step::Fetch, Step::Evaluate, Step::Build];
pub const ACTIVATION: &[Step] = &[Step::Activate];
