//! What Nix prints, from 2.8 on.

use std::collections::BTreeMap;

use nixfleet_core::{
    command::job::Progress,
    diagnosis::advice::lines_without_advice,
    host::diff::Closure,
    model::{store_path::StorePath, time::Moment},
};
use serde::Deserialize;
use serde_json::Value;

/// Messages above this level are chatter that Nix itself would not show.
const INFO: u64 = 3;

/// The numbers by which `--log-format internal-json` names its activities and their results.
mod activity {
    pub const COPY_PATH: u64 = 100;
    pub const FILE_TRANSFER: u64 = 101;
    pub const COPY_PATHS: u64 = 103;
    pub const BUILDS: u64 = 104;
    pub const BUILD: u64 = 105;
    pub const QUERY_PATH_INFO: u64 = 109;
    pub const POST_BUILD_HOOK: u64 = 110;
    pub const BUILD_WAITING: u64 = 111;
    pub const FETCH_TREE: u64 = 112;
}

mod result {
    pub const BUILD_LOG_LINE: u64 = 101;
    pub const PROGRESS: u64 = 105;
    pub const POST_BUILD_LOG_LINE: u64 = 107;
}

/// What one line of the log amounts to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Said {
    /// For a person to read. It may have several lines, and has not been cleaned.
    Text(String),
    Progress(Progress),
    /// Something moved that is not worth showing.
    SignOfLife,
    /// Nothing new. A download that has stalled keeps repeating its numbers.
    Nothing,
    /// It claims to be part of the JSON log, and is not.
    Unreadable,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Entry {
    action: String,
    id: u64,
    level: u64,
    r#type: u64,
    msg: String,
    text: String,
    fields: Vec<Value>,
}

#[derive(Debug, Default)]
struct Activity {
    kind: u64,
    /// For a build, its derivation's name, and for a download its URL.
    name: String,
    done: u64,
    expected: u64,
}

/// Follows one run of Nix with `--log-format internal-json`.
#[derive(Debug, Default)]
pub struct Log {
    live: BTreeMap<u64, Activity>,
    /// What counting activities had done when they stopped.
    finished: u64,
    shown: Progress,
}

impl Log {
    pub fn read(&mut self, line: &str) -> Said {
        let Some(json) = line.strip_prefix("@nix ") else { return Said::Text(line.to_owned()) };
        let Ok(entry) = serde_json::from_str::<Entry>(json) else { return Said::Unreadable };
        match entry.action.as_str() {
            "msg" if entry.level <= INFO => {
                Said::Text(lines_without_advice(&entry.msg).collect::<Vec<_>>().join("\n"))
            }
            "start" => self.start(entry),
            "result" => self.result(&entry),
            "stop" => {
                let counted = self.live.remove(&entry.id).filter(Activity::counts);
                self.finished = self.finished.saturating_add(counted.map_or(0, |it| it.done));
                Said::SignOfLife
            }
            _ => Said::SignOfLife,
        }
    }

    /// Whether a derivation is being built, here or elsewhere. That may rightly be quiet for hours.
    pub fn is_building(&self) -> bool {
        self.has(&[activity::BUILD, activity::BUILD_WAITING, activity::POST_BUILD_HOOK])
    }

    pub fn is_downloading(&self) -> bool {
        use activity::{COPY_PATH, FETCH_TREE, FILE_TRANSFER, QUERY_PATH_INFO};
        self.has(&[COPY_PATH, FILE_TRANSFER, QUERY_PATH_INFO, FETCH_TREE])
    }

    /// The URL of the download that has been going on for longest.
    pub fn oldest_download(&self) -> Option<&str> {
        let download = self.live.values().find(|it| it.kind == activity::FILE_TRANSFER)?;
        Some(&download.name)
    }

    fn has(&self, kinds: &[u64]) -> bool {
        self.live.values().any(|activity| kinds.contains(&activity.kind))
    }

    fn start(&mut self, entry: Entry) -> Said {
        let path = entry.fields.first().and_then(|field| field.as_str()?.parse::<StorePath>().ok());
        let name = path.map(|path| path.name().trim_end_matches(".drv").to_owned());
        let url = entry.fields.first().and_then(Value::as_str).map(str::to_owned);
        let name = if entry.r#type == activity::FILE_TRANSFER { url } else { name };
        let name = name.unwrap_or_default();
        self.live.insert(entry.id, Activity { kind: entry.r#type, name, ..Activity::default() });
        if entry.level <= INFO && !entry.text.is_empty() {
            Said::Text(entry.text)
        } else {
            Said::SignOfLife
        }
    }

    fn result(&mut self, entry: &Entry) -> Said {
        let Some(activity) = self.live.get_mut(&entry.id) else { return Said::SignOfLife };
        match (entry.r#type, &entry.fields[..]) {
            (result::BUILD_LOG_LINE | result::POST_BUILD_LOG_LINE, [Value::String(line), ..]) => {
                Said::Text([&activity.name, "> ", line].concat())
            }
            (result::PROGRESS, [done, expected, ..]) => {
                let counts = (done.as_u64().unwrap_or(0), expected.as_u64().unwrap_or(0));
                let moved = counts != (activity.done, activity.expected);
                (activity.done, activity.expected) = counts;
                let progress = self.progress();
                if progress != self.shown {
                    self.shown = progress.clone();
                    Said::Progress(progress)
                } else if moved {
                    Said::SignOfLife
                } else {
                    Said::Nothing
                }
            }
            _ => Said::SignOfLife,
        }
    }

    /// Derivations to build and paths to fetch, counted together.
    fn progress(&self) -> Progress {
        let sum = |count: fn(&Activity) -> u64| {
            let counting = self.live.values().filter(|it| it.counts());
            counting.map(count).fold(self.finished, u64::saturating_add)
        };
        let (current, total) = (sum(|it| it.done), sum(|it| it.expected.max(it.done)));
        if total == 0 {
            return Progress::default();
        }
        let named = |kind, verb: &str| {
            let newest = self.live.values().rfind(|it| it.kind == kind && !it.name.is_empty())?;
            Some(format!("{verb} {}", newest.name))
        };
        let description = named(activity::BUILD, "building")
            .or_else(|| named(activity::COPY_PATH, "fetching"))
            .unwrap_or_else(|| "store paths".to_owned());
        Progress { current, total, description }
    }
}

impl Activity {
    fn counts(&self) -> bool {
        matches!(self.kind, activity::BUILDS | activity::COPY_PATHS)
    }
}

/// Reads `nix path-info --recursive --size`, whose JSON form has changed twice and this one never.
pub fn closure(text: &str) -> Closure {
    let entry = |line: &str| {
        let mut fields = line.split_whitespace();
        Some((fields.next()?.parse().ok()?, fields.next()?.parse().ok()?))
    };
    text.lines().filter_map(entry).collect()
}

/// One value in what `nix show-config` prints; empty if it has none.
pub fn setting<'a>(settings: &'a str, name: &str) -> &'a str {
    let value = settings.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(" ="));
    value.unwrap_or_default().trim()
}

/// When the flake's own `nixpkgs` input was last modified, by its `flake.lock`.
pub fn nixpkgs_date(lock: &[u8]) -> Option<Moment> {
    const LONGEST_CHAIN: usize = 16;

    let lock: Value = serde_json::from_slice(lock).ok()?;
    let (nodes, root) = (&lock["nodes"], lock["root"].as_str()?);
    // An input is a node's name, or a path of inputs to follow from the root.
    let mut node = root;
    let mut path = vec!["nixpkgs"];
    for _ in 0..LONGEST_CHAIN {
        let Some(input) = path.pop() else {
            return nodes[node]["locked"]["lastModified"].as_i64().map(Moment::from_seconds);
        };
        let target = &nodes[node]["inputs"][input];
        node = target.as_str().unwrap_or(root);
        if !target.is_string() {
            path.extend(target.as_array()?.iter().rev().filter_map(Value::as_str));
        }
    }
    None
}
