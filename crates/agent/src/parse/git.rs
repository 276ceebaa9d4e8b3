//! What git prints, and the few of its files that the status reads without running it.

use nixfleet_core::{command::job::Progress, model::names::CommitId};

/// Reads a meter such as `Receiving objects:  45% (9/20), 1.2 MiB | 3 MiB/s`.
pub fn progress(line: &str) -> Option<Progress> {
    let (description, rest) = line.trim_start_matches("remote: ").split_once(':')?;
    let (current, total) = rest.split_once("% (")?.1.split_once(')')?.0.split_once('/')?;
    Some(Progress {
        current: current.parse().ok()?,
        total: total.parse().ok()?,
        description: description.to_lowercase().chars().take(60).collect(),
    })
}

/// Finds `reference` in the text of a `packed-refs` file.
pub fn packed_ref(text: &str, reference: &str) -> Option<CommitId> {
    let (commit, _) =
        text.lines().filter_map(|it| it.split_once(' ')).find(|it| it.1 == reference)?;
    commit.parse().ok()
}

/// The parts of a commit object that decide whether a host accepts it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CommitHeader {
    /// In seconds since 1970.
    pub committed_at: i64,
    /// Whether it carries a signature, good or bad.
    pub signed: bool,
}

/// Reads the output of `git cat-file commit`.
pub fn commit_header(object: &str) -> CommitHeader {
    let mut header = object.lines().take_while(|line| !line.is_empty());
    let committer = header.clone().find(|line| line.starts_with("committer "));
    CommitHeader {
        committed_at: committer.and_then(|it| it.rsplit(' ').nth(1)?.parse().ok()).unwrap_or(0),
        signed: header.any(|line| line.starts_with("gpgsig")),
    }
}
