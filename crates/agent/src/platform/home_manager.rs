//! home-manager, standing alone.

use std::{env, path::PathBuf, process::Command};

use nixfleet_core::{
    host::report::{Platform as Name, ServiceManager},
    model::store_path::StorePath,
    switch::{Finished, ProfileMove, Purpose, Run, Trial},
};

use super::{
    Generations, Platform, Situation,
    generations::nix_profiles,
    link_last::{
        self, MovesLinkLast, Unfinished,
        home::{self, Backups},
    },
};
use crate::{
    config::Config,
    job::{Work, keeper::KeptRun, program::Ran},
    os::files::read_json,
    parse::steps::Steps,
};

pub struct HomeManager {
    config: Config,
}

impl HomeManager {
    pub fn new(config: &Config) -> Self {
        Self { config: config.clone() }
    }
}

impl Platform for HomeManager {
    fn attribute(&self, name: &str) -> String {
        format!("homeConfigurations.\"{name}\".activationPackage")
    }

    /// Where home-manager itself would look.
    fn generations(&self) -> Generations {
        let own = state_home().join("nix/profiles");
        let shared = env::var_os("USER").map(|user| nix_profiles().join("per-user").join(user));
        let directory = shared.filter(|shared| !own.is_dir() && shared.is_dir()).unwrap_or(own);
        Generations::at(directory.join("home-manager"))
    }

    fn running_link(&self) -> Option<PathBuf> {
        Some(state_home().join("home-manager/gcroots/current-home"))
    }

    fn activator(&self, system: &StorePath) -> PathBuf {
        system.as_path().join("activate")
    }

    fn expected_agent_file(&self) -> &'static str {
        "home-files/.config/nixfleet/expected-agent.json"
    }

    fn service_managers(&self) -> &'static [ServiceManager] {
        &[ServiceManager::LaunchdUser, ServiceManager::SystemdUser]
    }

    /// One that is activated by hand puts itself in the profile.
    fn may_be_specialisation(&self, _system: &StorePath, _boot: &StorePath) -> bool {
        true
    }

    /// Before 25.11, home-manager moves the profile itself.
    fn sets_its_own_profile(&self, system: &StorePath) -> bool {
        !system.as_path().join("gen-version").exists()
    }

    fn prepare(&self, work: &mut Work, run: &Run, now: Situation) -> Command {
        link_last::note_before(work, run, now);
        let mut command = Command::new(self.activator(&run.system));
        // Its headings are read, and it would translate them.
        command.env("LANGUAGE", "en");
        if !self.sets_its_own_profile(&run.system) {
            command.args(["--driver-version", "1"]);
        }
        let kept = KeptRun::new(&work.job, run.purpose);
        if kept.is_running() || kept.exit_code().is_some() {
            return command;
        }
        // Before, not after: a link to a directory makes home-manager refuse any file below it.
        let staying = Vec::from_iter(now.seen.running.iter().chain([&run.system]));
        for link in Unfinished::of(work).systems().iter().flat_map(|it| home::links(it, &staying)) {
            work.out.say(&format!("removing {}, left by a failed switch", link.display()));
            work.tidy("remove it", home::unlink(&link));
        }
        if let Some(extension) = self.config.backup_extension_for(&run.system) {
            let backups = Backups::plan(&run.system, &extension);
            command.env("HOME_MANAGER_BACKUP_EXT", &backups.extension);
            // An activation that was cut off is not run again, and its first plan stands.
            if !kept.backups_file().exists() {
                work.tidy("record the backups", work.job.save(&kept.backups_file(), &backups));
            }
        }
        command
    }

    fn judge_trial(&self, work: &mut Work, ran: &Ran, now: Situation) -> Trial {
        link_last::judge_trial(self, work, ran, now)
    }

    fn judge(&self, work: &mut Work, run: &Run, ran: &Ran, now: Situation) -> Finished {
        let finished = link_last::judge_way_back(self, work, &run.system, ran, now);
        let backups = read_json::<Backups>(&KeptRun::new(&work.job, Purpose::Trial).backups_file());
        if let (Finished::Done { .. }, Ok(backups)) = (&finished, backups) {
            work.tidy("put a backup back", backups.restore());
        }
        finished
    }
}

impl MovesLinkLast for HomeManager {
    const NAME: Name = Name::HomeManager;

    fn shows(&self, system: &StorePath, other: &StorePath) -> bool {
        home::shows(system, other)
    }

    /// A generation that sets its own profile does so only if the link names another.
    fn remove_leftovers(&self, work: &mut Work, system: &StorePath, _: &Steps) {
        let generations = self.generations();
        let is_left = |it: StorePath| it != *system && Unfinished::of(work).systems().contains(&it);
        if self.sets_its_own_profile(system) && generations.system().is_some_and(is_left) {
            let back = ProfileMove::Return { system: system.clone(), generation: None };
            let moved = generations.go(work, &back);
            work.mention(moved);
        }
    }
}

fn state_home() -> PathBuf {
    let set = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    set.unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".local/state"))
}
