//! One `nix eval`, which serves several hosts so that they share what it has read and evaluated.

use std::time::{Duration, Instant};

use nixfleet_core::model::store_path::StorePath;
use nixfleet_support::nix::Said;
use serde::{Deserialize, Deserializer};

use super::{memory, queue::Route};
use crate::{
    error::Result,
    flake::{
        hosts::Host,
        nix::{self, Ran, Running},
        snapshot::Snapshot,
    },
    ui::Steps,
};

const EACH: &str = include_str!("each.nix");
/// Tells our traces from the flake's own.
const MARK: &str = "nixfleet-system ";

/// How a system is built.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Derivation {
    pub drv: StorePath,
    pub output: String,
    /// That of a content-addressed derivation is known only after its build.
    #[serde(rename = "out", deserialize_with = "unless_a_placeholder")]
    pub system: Option<StorePath>,
    pub platform: Option<String>,
}

fn unless_a_placeholder<'de, D: Deserializer<'de>>(from: D) -> Result<Option<StorePath>, D::Error> {
    Ok(String::deserialize(from)?.parse().ok())
}

/// About the host that its route is at.
pub enum News {
    Evaluated(Derivation),
    Unreadable(serde_json::Error),
    Ended(Ran),
}

pub struct Evaluator {
    pub route: Route,
    nix: Running,
    /// The memory that it held after its last host.
    held: Option<u64>,
    /// When it came to its present host.
    since: Instant,
}

impl Evaluator {
    pub fn start(snapshot: &Snapshot, hosts: &[Host], route: Route) -> Result<Self> {
        let paths: Vec<_> = route.hosts().map(|at| nix::strings(&hosts[at].path)).collect();
        let function = format!("({EACH}) {} [ {} ]", nix::string(MARK), paths.join(" "));
        let nix = Running::start(&mut snapshot.evaluation(&hosts[route.at].output, &function))?;
        Ok(Self { route, nix, held: None, since: Instant::now() })
    }

    pub async fn news(&mut self, steps: &Steps) -> News {
        while let Some(said) = self.nix.next().await {
            let Said::Text(text) = said else { continue };
            let Some(answer) = text.strip_prefix("trace: ").and_then(|it| it.strip_prefix(MARK))
            else {
                self.nix.note(&text, Some(steps));
                continue;
            };
            self.nix.forget();
            self.since = Instant::now();
            return serde_json::from_str(answer).map_or_else(News::Unreadable, News::Evaluated);
        }
        News::Ended(self.nix.end().await)
    }

    pub fn time_spent(&self) -> Duration {
        self.since.elapsed()
    }

    pub fn memory(&self) -> u64 {
        self.nix.id().and_then(memory::resident).unwrap_or(0)
    }

    /// Whether the memory that it holds is all its present host's.
    pub fn is_fresh(&self) -> bool {
        self.held.is_none()
    }

    /// After a host: whether another like it would fit. Nix never frees a configuration that the
    /// flake refers to, so only the end of an evaluator gives its memory back.
    pub fn has_room(&mut self, share: u64) -> bool {
        let now = self.memory();
        let growth = self.held.replace(now).map_or(0, |before| now.saturating_sub(before));
        now + growth <= share
    }
}
