//! What each known failure looks like, and how to fix it.

mod activation;
mod builds;
mod caches;
mod flakes;
mod git;
mod host;
mod network;
mod nixpkgs;

use super::{classify::Step, failure::Cause, output::Voice};

/// The first rule that matches wins, so causes come before the symptoms that they lead to.
pub(super) fn all() -> impl Iterator<Item = &'static Rule> {
    [
        // These quote a configuration's own words, which may resemble any other failure.
        nixpkgs::RULES,
        host::RULES,
        git::RULES,
        caches::RULES,
        network::RULES,
        builds::RULES,
        flakes::RULES,
        activation::RULES,
    ]
    .into_iter()
    .flatten()
}

pub(super) const KILLED_HINT: &str = "The commit is not at fault. If nobody killed it, the host ran \
    out of memory: look for \"Out of memory\" in `journalctl -k`, add swap, and ask again.";

pub(super) struct Rule {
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
    const fn new(cause: Cause, steps: &'static [Step], signs: &'static [&'static str]) -> Self {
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

    const fn also_in_build_logs(self) -> Self {
        Self { voices: &[Voice::Tool, Voice::Builder], ..self }
    }

    const fn also_in_asides(self) -> Self {
        Self { voices: &[Voice::Tool, Voice::Aside], ..self }
    }

    const fn only_from(self, voices: &'static [Voice]) -> Self {
        Self { voices, ..self }
    }

    const fn along_with(self, sign: &'static str) -> Self {
        Self { context: Some(sign), ..self }
    }

    const fn even_before_a_signal(self) -> Self {
        Self { explains_a_signal: true, ..self }
    }

    const fn says(self, summary: &'static str) -> Self {
        Self { summary: Some(summary), ..self }
    }

    const fn hint(self, hint: &'static str) -> Self {
        Self { hint, ..self }
    }
}

const ANY: &[Step] = &[Step::Fetch, Step::Evaluate, Step::Build, Step::Activate];
const GIT: &[Step] = &[Step::Fetch];
const EVALUATION: &[Step] = &[Step::Evaluate];
/// An evaluation builds what it imports, so a build's errors appear in both.
const NIX: &[Step] = &[Step::Evaluate, Step::Build];
/// Nix runs git for flake inputs, so git's errors appear in its steps too.
const GIT_OR_NIX: &[Step] = &[Step::Fetch, Step::Evaluate, Step::Build];
const ACTIVATION: &[Step] = &[Step::Activate];
