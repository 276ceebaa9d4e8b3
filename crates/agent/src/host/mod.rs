//! The host as it is now. All of this reads files and links, and starts no process.

pub mod name;
mod platform;
pub mod vitals;

use std::{
    env,
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
};

use nixfleet_core::{
    host::{
        identity::ExpectedAgent,
        report::{HostReport, KnownSystem, Platform, Specialisation},
    },
    model::{names::CommitId, store_path::StorePath, time::Moment},
    text::one_line,
};

use crate::{
    clock,
    config::Config,
    parse,
    state::{self, Facts, StateDir, read_json},
};
pub use platform::{Action, Driver};

const REPORTED_SYSTEMS: usize = 20;
const ACTIVATION_LOCK: &str = "/run/nixos/switch-to-configuration.lock";
const BOOTED_SYSTEM: &str = "/run/booted-system";
/// The parts of a NixOS system that only a reboot replaces.
const BOOT_PARTS: [&str; 3] = ["kernel", "initrd", "kernel-modules"];

pub struct Host {
    pub driver: Driver,
    pub state: StateDir,
}

#[derive(Debug, Clone)]
pub struct Generation {
    pub number: u32,
    pub system: StorePath,
    installed_at: Option<Moment>,
}

impl Host {
    pub fn new(config: &Config) -> Self {
        Self { driver: Driver::new(config), state: StateDir::new(&config.state_dir) }
    }

    pub fn report(&self) -> HostReport {
        let facts = self.state.facts();
        let running = self.running(&facts);
        let specialisation = running.as_ref().and_then(|it| self.specialisation(it, &facts));
        let boot = match (self.boot_system(), &specialisation) {
            (boot, Some(child)) if boot == running => Some(child.parent.clone()),
            (boot, _) => boot,
        };
        let (commit, damage) = match checked_out(&self.state.repo()) {
            Ok(commit) => (commit, None),
            Err(damage) => (None, Some(damage)),
        };
        let known = self.generations().into_iter().take(REPORTED_SYSTEMS).map(|it| KnownSystem {
            commit: facts.origin_of(&it.system).map(|origin| origin.commit.clone()),
            path: it.system,
            generation: Some(it.number),
            installed_at: it.installed_at,
        });
        let mut report = HostReport {
            commit,
            systems: known.collect(),
            expected_agent: running.as_ref().and_then(|system| self.expected_agent(system)),
            previous_system: facts.previous.as_ref().map(|it| self.whole_system(it, &facts)),
            reboot_needed: boot.as_ref().is_some_and(|system| self.needs_reboot_for(system)),
            running_system: running,
            boot_system: boot,
            failed_activation: facts.failed_activation.clone(),
            specialisation,
            git_error: facts.git_error.or(damage),
            evaluation: facts.evaluated.map(|it| it.evaluation),
            tests: facts.tests,
            boot_id: clock::boot_id().map(str::to_owned),
        };
        report.reboot_needed |=
            facts.staged.is_some_and(|it| report.boots(&it) && !report.runs(&it));
        report
    }

    pub fn running(&self, facts: &Facts) -> Option<StorePath> {
        match (self.driver.running_link(), &facts.activated) {
            (Some(link), _) => resolve(&link),
            (None, Some(activated)) => activated.system.clone(),
            // Whoever filled the profile before this agent came is taken to have activated it.
            (None, None) => self.boot_system(),
        }
    }

    pub fn boot_system(&self) -> Option<StorePath> {
        resolve(&self.driver.profile())
    }

    /// Those that are still in the store, newest first.
    pub fn generations(&self) -> Vec<Generation> {
        let profile = self.driver.profile();
        let links = state::entries(profile.parent().unwrap_or(&profile));
        let generation = |link: &PathBuf| {
            Some(Generation {
                number: generation_number(&profile, link)?,
                system: resolve(link)?,
                installed_at: link
                    .symlink_metadata()
                    .and_then(|it| it.modified())
                    .ok()
                    .map(Moment::from),
            })
        };
        let mut generations: Vec<_> = links.iter().filter_map(generation).collect();
        generations.sort_by_key(|it| std::cmp::Reverse(it.number));
        generations
    }

    /// Where the profile points now.
    pub fn current_generation(&self) -> Option<u32> {
        let profile = self.driver.profile();
        generation_number(&profile, &fs::read_link(&profile).ok()?)
    }

    /// A specialisation does not name its parent, so this looks through the systems that could be.
    pub fn specialisation(&self, system: &StorePath, facts: &Facts) -> Option<Specialisation> {
        let boot = self.boot_system().filter(|_| self.driver.has_specialisations())?;
        // A specialisation of home-manager that is activated by hand puts itself in the profile.
        if boot == *system && self.driver.is_nixos() {
            return None;
        }
        let evaluated = facts.evaluated.as_ref().and_then(|it| it.evaluation.system.clone());
        let earlier = self.generations().into_iter().map(|it| it.system);
        [boot].into_iter().chain(evaluated).chain(earlier).find_map(|parent| {
            let children = state::entries(&parent.as_path().join("specialisation"));
            let child = children.iter().find(|child| resolve(child).as_ref() == Some(system))?;
            Some(Specialisation { name: state::file_name(child).to_owned(), parent })
        })
    }

    /// `system`, or its parent if it is a specialisation.
    pub fn whole_system(&self, system: &StorePath, facts: &Facts) -> StorePath {
        self.specialisation(system, facts).map_or_else(|| system.clone(), |it| it.parent)
    }

    pub fn expected_agent(&self, system: &StorePath) -> Option<ExpectedAgent> {
        let file = system.as_path().join(self.driver.expected_agent_file());
        let expected: ExpectedAgent = read_json(&file).ok()?;
        // A report that is too large would cost the host its link.
        Some(ExpectedAgent { source_commit: one_line(&expected.source_commit, 100), ..expected })
    }

    /// Whether the machine was booted with another kernel, initrd or modules than `system` has.
    pub fn needs_reboot_for(&self, system: &StorePath) -> bool {
        let booted = Path::new(BOOTED_SYSTEM);
        let boots_like = |candidate: &Path| {
            let real = |system: &Path, part| system.join(part).canonicalize().ok();
            BOOT_PARTS.iter().all(|part| real(booted, part) == real(candidate, part))
        };
        // A specialisation may have a kernel of its own.
        let children = || state::entries(&system.as_path().join("specialisation"));
        self.driver.platform == Platform::Nixos
            && booted.exists()
            && !boots_like(system.as_path())
            && !children().iter().any(|child| boots_like(child))
    }
}

/// The store path that a link leads to.
pub fn resolve(link: &Path) -> Option<StorePath> {
    StorePath::containing(&link.canonicalize().ok()?)
}

/// Whether NixOS is being switched at this moment. Until that ends, its links prove nothing.
pub fn is_being_switched() -> bool {
    File::open(ACTIVATION_LOCK)
        .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

pub fn store_dir() -> PathBuf {
    env::var_os("NIX_STORE_DIR").map_or_else(|| "/nix/store".into(), PathBuf::from)
}

/// The commit that the clone is at; `None` if there is no clone yet.
pub fn checked_out(repo: &Path) -> Result<Option<CommitId>, String> {
    if !repo.exists() {
        return Ok(None);
    }
    let read = |name: &str| fs::read_to_string(repo.join(".git").join(name)).ok();
    let commit = read("HEAD").and_then(|head| match head.trim().strip_prefix("ref: ") {
        None => head.trim().parse().ok(),
        Some(reference) => match read(reference) {
            Some(loose) => loose.trim().parse().ok(),
            None => parse::git::packed_ref(&read("packed-refs")?, reference),
        },
    });
    commit.map(Some).ok_or_else(|| "the clone is damaged; a pull will repair it".to_owned())
}

/// The 7 of `system-7-link`.
fn generation_number(profile: &Path, link: &Path) -> Option<u32> {
    let rest = state::file_name(link).strip_prefix(state::file_name(profile))?;
    rest.strip_prefix('-')?.strip_suffix("-link")?.parse().ok()
}
