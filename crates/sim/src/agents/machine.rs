//! A made-up host. The same index always gives the same one, so a new run takes its name back.

use std::rc::Rc;

use fastrand::Rng;
use nixfleet_core::{
    host::report::{Platform, Vitals},
    model::names::CommitId,
};
use nixfleet_simulation::{
    host::{Flaw, Host, Recipe, Recipes, Settings},
    names::{fold, hex, valid},
};
use nixfleet_support::clock;

use super::Options;

const ROLES: [(&str, Platform); 10] = [
    ("web", Platform::Nixos),
    ("db", Platform::Nixos),
    ("mac", Platform::Darwin),
    ("edge", Platform::Nixos),
    ("desk", Platform::HomeManager),
    ("web", Platform::Nixos),
    ("build", Platform::Nixos),
    ("cache", Platform::Nixos),
    ("app", Platform::Profile),
    ("edge", Platform::Nixos),
];
const SITES: [&str; 4] = ["ams", "fra", "iad", "syd"];
/// With these a report has a real one's size.
const EARLIER_SYSTEMS: u64 = 5;

pub struct Machine {
    pub index: usize,
    pub host: Host,
    pub credential: String,
    pub vitals: Vitals,
    pub leaves: bool,
    pub rng: Rng,
}

impl Machine {
    pub fn new(index: usize, options: &Options) -> Self {
        let mut rng = Rng::with_seed(index as u64);
        let (role, platform) = ROLES[index % ROLES.len()];
        let site = SITES[rng.usize(..SITES.len())];
        let stage = if rng.u8(..5) == 0 { "staging" } else { "prod" };
        let vitals = Vitals {
            load: Some(f32::from(rng.u8(..200)) / 100.0),
            memory_percent: Some(rng.u8(15..85)),
            disk_percent: Some(rng.u8(10..90)),
        };
        let settings = Settings {
            tags: [role, site, stage].map(valid).into(),
            job_time: options.job_time.0,
            always_fails: rng.u8(..100) < options.failing,
            ..Settings::new(valid(&format!("{role}-{:04}.{site}", index + 1)), platform, recipes())
        };
        let leaves = rng.u8(..100) < options.offline;

        let commits = &options.commits;
        let is_behind = commits.len() > 1 && rng.u8(..6) == 0;
        let start =
            if is_behind { commits.get(rng.usize(1..commits.len())) } else { commits.first() };
        let earlier = (0..EARLIER_SYSTEMS).map(|past| valid(&hex(past, 40)));
        let history: Vec<CommitId> = earlier.chain(start.cloned()).collect();
        let host = Host::new(settings, &history, rng.u64(..), clock::now());
        Self { index, host, credential: hex(index as u64, 64), vitals, leaves, rng }
    }

    pub fn new_vitals(&mut self) -> Vitals {
        self.vitals.load = Some(f32::from(self.rng.u16(..400)) / 100.0);
        self.vitals.memory_percent = Some(self.rng.u8(15..85));
        self.vitals
    }
}

/// Every commit gives a sound system of its own.
fn recipes() -> Recipes {
    Rc::new(|commit| Recipe {
        system: fold(1, commit.as_str().as_bytes()),
        flaw: Flaw::None,
        committed_at: 0,
    })
}
