//! Moving the profile, which decides what the host boots.

use std::{fs, process::Command};

use nixfleet_core::{diagnosis::classify::Step, model::store_path::StorePath};

use super::{Halt, Runner, exec::Task};

impl Runner {
    /// Makes a new generation, as the platform's own tool would.
    pub(super) fn install(&mut self, system: &StorePath) -> Result<(), Halt> {
        self.nix_env(&["--set", system.as_str()])
    }

    /// Returns to a generation that holds `system`, preferably `number`. It is never simply the
    /// one below, which need not be what was running.
    pub(super) fn reinstall(
        &mut self,
        system: &StorePath,
        number: Option<u32>,
    ) -> Result<(), Halt> {
        let generations = self.host.generations();
        let holders = generations.iter().filter(|it| it.system == *system).map(|it| it.number);
        match holders.max_by_key(|&it| (Some(it) == number, it)) {
            Some(found) if Some(found) == self.host.current_generation() => Ok(()),
            Some(found) => self.nix_env(&["--switch-generation", &found.to_string()]),
            None => self.install(system),
        }
    }

    pub(super) fn uninstall(&mut self) -> Result<(), Halt> {
        let profile = self.host.driver.profile();
        if profile.is_symlink() {
            fs::remove_file(&profile).map_err(|error| Halt::io("remove", &profile, &error))?;
        }
        Ok(())
    }

    fn nix_env(&mut self, arguments: &[&str]) -> Result<(), Halt> {
        let profile = self.host.driver.profile();
        let directory = profile.parent().unwrap_or(&profile);
        fs::create_dir_all(directory).map_err(|error| Halt::io("create", directory, &error))?;
        let mut command = Command::new("nix-env");
        command.arg("--profile").arg(&profile).args(arguments);
        self.exec(Task::query(command))?.answer(Step::Activate).map(drop)
    }
}
