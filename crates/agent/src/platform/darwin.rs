//! nix-darwin.

use std::{fs, path::PathBuf, process::Command};

use nixfleet_core::{
    host::report::{Platform as Name, ServiceManager},
    model::store_path::StorePath,
    switch::{Finished, Run, Trial},
};

use super::{
    CURRENT_SYSTEM, Generations, Platform, Situation,
    link_last::{self, MovesLinkLast, Unfinished, mac},
};
use crate::{
    job::{
        Work,
        program::{Program, Ran},
    },
    parse::steps::Steps,
};

pub struct Darwin;

impl Platform for Darwin {
    fn attribute(&self, name: &str) -> String {
        format!("darwinConfigurations.\"{name}\".system")
    }

    fn generations(&self) -> Generations {
        Generations::of_the_system()
    }

    fn running_link(&self) -> Option<PathBuf> {
        Some(CURRENT_SYSTEM.into())
    }

    fn activator(&self, system: &StorePath) -> PathBuf {
        system.as_path().join("activate")
    }

    fn service_managers(&self) -> &'static [ServiceManager] {
        &[ServiceManager::Launchd]
    }

    fn host_name(&self, system: &StorePath) -> Option<String> {
        name_set_by(&fs::read_to_string(self.activator(system)).ok()?).map(str::to_owned)
    }

    fn prepare(&self, work: &mut Work, run: &Run, now: Situation) -> Command {
        link_last::note_before(work, run, now);
        if !has_user_activation(&run.system) {
            return Command::new(self.activator(&run.system));
        }
        let mut command = Command::new("/bin/sh");
        command.args(["-c", r#""$0/activate-user" && exec "$0/activate""#, run.system.as_str()]);
        command
    }

    fn judge_trial(&self, work: &mut Work, ran: &Ran, now: Situation) -> Trial {
        link_last::judge_trial(self, work, ran, now)
    }

    fn judge(&self, work: &mut Work, run: &Run, ran: &Ran, now: Situation) -> Finished {
        link_last::judge_way_back(self, work, &run.system, ran, now)
    }
}

impl MovesLinkLast for Darwin {
    const NAME: Name = Name::Darwin;

    fn shows(&self, system: &StorePath, other: &StorePath) -> bool {
        mac::shows(system, other)
    }

    /// nix-darwin misses some even with the link in place. A system with no user agents removes
    /// none, and its own daemon moves the link to the profile in the middle of an activation.
    fn remove_leftovers(&self, work: &mut Work, system: &StorePath, steps: &Steps) {
        let unfinished = Unfinished::of(work).systems();
        for left in unfinished.iter().filter(|it| *it != system) {
            for job in mac::jobs(left, system) {
                work.out.say(&format!("removing {}, left by a failed switch", job.plist.display()));
                // This fails for a job that is not loaded, which is as good.
                drop(work.run(Program::query(job.unload())));
                work.tidy("remove it", fs::remove_file(&job.plist));
            }
            work.tidy("put a file back in /etc", mac::restore_etc(left));
        }
        let reload = unfinished.iter().find_map(|left| mac::nix_reload(left, system));
        if let Some(reload) = reload.filter(|_| !steps.reloaded_nix_daemon) {
            work.out.say("reloading the Nix daemon");
            drop(work.run(Program::query(reload)));
        }
    }
}

/// nix-darwin had a second script until 24.11, and has shipped a stub in its place since.
fn has_user_activation(system: &StorePath) -> bool {
    fs::read_to_string(system.as_path().join("activate-user"))
        .is_ok_and(|script| !script.contains("# nix-darwin: deprecated"))
}

fn name_set_by(script: &str) -> Option<&str> {
    let name = script.lines().find_map(|it| it.trim().strip_prefix("scutil --set HostName "))?;
    Some(name.trim_matches(['\'', '"']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_macs_name_is_read_from_its_activation_script() {
        let script = "scutil --set ComputerName 'My Mac'\n  scutil --set HostName 'studio'\n";
        assert_eq!(name_set_by(script), Some("studio"));
        assert_eq!(name_set_by("scutil --set LocalHostName studio"), None);
    }
}
