//! A tool's output, sorted by who is speaking in each line.

use super::{
    rule::{Rule, Voice},
    step::Step,
};
use crate::text;

/// A build says why it died in its last lines. Before them, its tests may print anything.
const TELLING_LOG_LINES: usize = 25;
const QUOTE_CHARS: usize = 300;
const QUOTE_LINES: usize = 3;
const ERROR_LABELS: [&str; 2] = ["error:", "fatal:"];
const NIX_REMARKS: [&str; 4] = ["warning:", "evaluation warning:", "trace:", "…"];
/// How home-manager ends its warnings about files that are in the way but do no harm.
const HARMLESS_COLLISIONS: [&str; 3] = ["will be skipped", "will be moved", "will be clobbered"];

/// What marks a line as being about a binary cache.
const OF_A_CACHE: [&str; 6] = [
    "/nix-cache-info'",
    ".narinfo'",
    "/nar/",
    "binary cache",
    "'trusted-public-keys'",
    "hash mismatch importing path",
];
/// Errors that only follow from a cache's failure, when there has been one.
const FOR_WANT_OF_A_CACHE: [&str; 7] = [
    "unable to start any build",
    "is required to build",
    "some substitutes for the outputs",
    "there is no substituter that can build it",
    "some references of path",
    "dependencies of derivation",
    "build of '",
];

struct Line<'a> {
    text: &'a str,
    lower: String,
    voice: Voice,
}

pub(super) struct ToolOutput<'a>(Vec<Line<'a>>);

impl<'a> ToolOutput<'a> {
    pub fn new(step: Step, lines: &[&'a str]) -> Self {
        let line = |text: &'a str| Line {
            text,
            lower: text.to_ascii_lowercase(),
            voice: voice(step, text),
        };
        let mut lines: Vec<_> = lines.iter().map(|text| line(text.trim_start())).collect();
        let log = lines.iter_mut().rev().filter(|line| line.voice == Voice::Builder);
        log.skip(TELLING_LOG_LINES).for_each(|line| line.voice = Voice::Aside);
        if lines.iter().any(Line::is_an_error_of_its_own) {
            let complaints = lines.iter_mut().filter(|line| line.voice == Voice::Cache);
            complaints.for_each(|line| line.voice = Voice::Aside);
        }
        Self(lines)
    }

    /// The index of the last line that shows one of `signs` where the rule looks for them.
    pub fn find(&self, rule: &Rule, signs: &[&str]) -> Option<usize> {
        if rule.context.is_some_and(|sign| !self.0.iter().any(|line| line.shows(sign))) {
            return None;
        }
        self.0.iter().rposition(|line| {
            rule.voices.contains(&line.voice) && signs.iter().any(|sign| line.shows(sign))
        })
    }

    /// The index of the last line that is labelled as an error, or else of the last line.
    pub fn last_word(&self) -> Option<usize> {
        let is_error = |line: &Line<'_>| ERROR_LABELS.iter().any(|it| line.lower.starts_with(it));
        self.0.iter().rposition(is_error).or(self.0.len().checked_sub(1))
    }

    /// That line without its label, with the lines that it introduces or the place that it names.
    pub fn quote(&self, index: usize) -> String {
        let mut quoted = self.0[index].text.to_owned();
        let following = self.0[index + 1..].iter().take_while(|line| line.voice == Voice::Tool);
        for line in following.take(QUOTE_LINES) {
            let continues =
                quoted.ends_with(':') || ["at ", "- "].iter().any(|it| line.text.starts_with(it));
            if !continues {
                break;
            }
            quoted = format!("{quoted} {}", line.text);
            if line.text.starts_with("at ") {
                break;
            }
        }
        let mut said = quoted.strip_prefix("warning: ").unwrap_or(&quoted);
        while let Some(rest) = ERROR_LABELS.iter().find_map(|label| said.strip_prefix(label)) {
            said = rest.trim_start();
        }
        // Nix 2.26 wraps a failed download in words about archives.
        let download = said.strip_prefix("Failed to open archive (Source threw exception: error: ");
        let said = download.map_or(said, |it| it.strip_suffix(')').unwrap_or(it));
        text::one_line(&within_repository(said.trim_end_matches([';', ':'])), QUOTE_CHARS)
    }
}

impl Line<'_> {
    /// Whether the parts of `sign`, which `*` separates, are all here in order.
    fn shows(&self, sign: &str) -> bool {
        let after = |rest, part| str::split_once(rest, part).map(|(_, after)| after);
        sign.split('*').try_fold(self.lower.as_str(), after).is_some()
    }

    fn is_an_error_of_its_own(&self) -> bool {
        self.voice == Voice::Tool
            && self.lower.starts_with("error: ")
            && !FOR_WANT_OF_A_CACHE.iter().any(|it| self.lower.contains(it))
    }
}

fn voice(step: Step, line: &str) -> Voice {
    let first_word = line.split(' ').next().unwrap_or_default();
    let is_source = first_word.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with('|');
    match step {
        Step::Activate if HARMLESS_COLLISIONS.iter().any(|it| line.contains(it)) => Voice::Aside,
        Step::Fetch | Step::Activate => Voice::Tool,
        _ if first_word.ends_with('>') => Voice::Builder,
        _ if is_source => Voice::Aside,
        _ if OF_A_CACHE.iter().any(|it| line.contains(it)) => Voice::Cache,
        _ if line.starts_with("cannot build on '") => Voice::RemoteBuilder,
        _ if NIX_REMARKS.iter().any(|it| line.starts_with(it)) => Voice::Aside,
        _ => Voice::Tool,
    }
}

/// Shortens `/nix/store/HASH-source/hosts/web.nix` to the path that its author knows.
fn within_repository(said: &str) -> String {
    const STORE: &str = "/nix/store/";
    const HASH_CHARS: usize = 32;
    let mut parts = said.split(STORE);
    let mut short = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.get(HASH_CHARS..).and_then(|name| name.strip_prefix("-source/")) {
            Some(path) => short.push_str(path),
            None => short.extend([STORE, part]),
        }
    }
    short
}
