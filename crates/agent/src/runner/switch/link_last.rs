//! Failed activations on nix-darwin and home-manager.
//!
//! Both remove what the system at their link has and the new one lacks, and move that link last.
//! After a failure the link would name a system that is half gone, and no later activation would
//! remove anything of the one that failed. So the runner moves the link once it misleads, keeps a
//! root for each *unfinished* system, and removes what is left of those with the next activation.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader},
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use nixfleet_core::{host::report::Platform, model::store_path::StorePath, text::plain};

use super::{Switch, stages::Turn};
use crate::{
    host::{self, Action},
    keeper::Kept,
    parse::{nixos::Outcome, steps::Steps},
    runner::{
        Halt, Runner,
        activation::Urgency,
        exec::Task,
        leftovers::{
            home::{self, Backups},
            mac,
        },
    },
    state::{self, read_json},
};

const ACTIVATION: &str = "activation";
const WAY_BACK: &str = "rollback";

impl Runner {
    /// The command that activates `system`. Before its first run, this makes way for it.
    pub(super) fn prepared_activation(&mut self, system: &StorePath, action: Action) -> Command {
        self.prepare(ACTIVATION, system, action)
    }

    /// Follows the switch's own activation up. One that changed nothing becomes `Untouched`.
    pub(super) fn take_stock(
        &mut self,
        switch: &Switch,
        outcome: Option<Outcome>,
    ) -> Option<Outcome> {
        if !self.host.driver.moves_its_link_last() {
            return outcome;
        }
        let (target, steps) = (&switch.target, self.steps_of_the_switch());
        if outcome == Some(Outcome::Done) {
            self.settle_on(target, &steps);
            self.forget_unfinished();
            return outcome;
        }
        // On a full disk the output may lack the lines that tell of a change.
        let shows = switch.before.running.as_ref().is_some_and(|it| self.shows(target, it));
        if outcome.is_some() && steps.was_refused(self.host.driver.platform) && !shows {
            return Some(Outcome::Untouched);
        }
        // After a power cut, someone may have repaired the host before this runner came to it.
        let in_profile = self.host.boot_system();
        let is_ours = [&switch.system, target].iter().any(|it| in_profile.as_ref() == Some(it));
        self.leave_unfinished(target, switch.before.running.as_ref(), is_ours, &steps);
        outcome
    }

    /// The guard's way back. It has succeeded if it replaced all that the switch had installed,
    /// even if a later step failed: Homebrew, for one, fails in any system without a network.
    pub(super) fn undo(&mut self, switch: &Switch, previous: &StorePath) -> Result<Turn, Halt> {
        let target = &switch.target;
        self.note_unfinished(target);
        let command = self.prepare(WAY_BACK, previous, Action::Switch);
        let Some(ended) = self.activate_for_sure(WAY_BACK, &command, Urgency::MustFinish)? else {
            return Ok(Turn::Missed);
        };

        let (is_done, steps) = (ended.outcome == Some(Outcome::Done), self.steps(WAY_BACK));
        let script = fs::read_to_string(self.host.driver.activator(previous)).unwrap_or_default();
        let is_back = is_done
            || (ended.outcome.is_some()
                && steps.made_up_for(&self.steps_of_the_switch(), &script)
                && !self.shows(target, previous));
        self.note_activation(previous, is_back);
        let halt = ended.halt();
        if !is_back {
            self.leave_unfinished(previous, Some(target), true, &steps);
            return Err(halt);
        }

        self.settle_on(previous, &steps);
        if let Ok(backups) = read_json::<Backups>(&self.backups_file(ACTIVATION)) {
            self.tidy("put a backup back", backups.restore());
        }
        if is_done {
            self.forget_unfinished();
        } else {
            let why = halt.failure().map_or("it was killed", |failure| &failure.message);
            self.out.notice(&format!(
                "the previous system's files and services are in place, but then its {why}"
            ));
            self.move_link(previous)?;
        }
        Ok(Turn::Taken)
    }

    fn prepare(&mut self, name: &str, system: &StorePath, action: Action) -> Command {
        let mut command = self.host.driver.activation(system, action);
        let kept = Kept::new(&self.job, name);
        let is_followed = kept.is_running() || kept.exit_code().is_some();
        if self.host.driver.platform != Platform::HomeManager || is_followed {
            return command;
        }
        // Before, not after: a link to a directory makes home-manager refuse any file below it.
        let running = self.host.running(&self.host.state.facts());
        let kept = Vec::from_iter(running.iter().chain([system]));
        for link in self.unfinished().iter().flat_map(|it| home::links(it, &kept)) {
            self.out.say(&format!("removing {}, left by a failed switch", link.display()));
            self.tidy("remove it", home::unlink(&link));
        }
        if let Some(extension) = self.config.backup_extension_for(system) {
            let (backups, file) = (Backups::plan(system, &extension), self.backups_file(name));
            command.env("HOME_MANAGER_BACKUP_EXT", &backups.extension);
            // An activation that was cut off is not run again, and its first plan stands.
            if !file.exists() {
                self.tidy("record the backups", self.job.save(&file, &backups));
            }
        }
        command
    }

    /// `system` is installed, so what is left of the unfinished ones can go.
    fn settle_on(&mut self, system: &StorePath, steps: &Steps) {
        // Such a generation moves the profile only if the link names another.
        if self.host.driver.sets_its_own_profile(system)
            && self.host.boot_system().as_ref() != Some(system)
            && self.unfinished().iter().any(|it| self.host.boot_system().as_ref() == Some(it))
        {
            let moved = self.reinstall(system, None);
            self.mention(moved);
        }
        if self.host.driver.platform != Platform::Darwin {
            return;
        }
        // nix-darwin misses some even with the link in place. A system with no user agents removes
        // none, and its own daemon moves the link to the profile in the middle of an activation.
        let unfinished = self.unfinished();
        for left in unfinished.iter().filter(|it| *it != system) {
            for job in mac::jobs(left, system) {
                self.out.say(&format!("removing {}, left by a failed switch", job.plist.display()));
                // This fails for a job that is not loaded, which is as good.
                drop(self.exec(Task::query(job.unload())));
                self.tidy("remove it", fs::remove_file(&job.plist));
            }
            self.tidy("put a file back in /etc", mac::restore_etc(left));
        }
        let reload = unfinished.iter().find_map(|left| mac::nix_reload(left, system));
        if let Some(reload) = reload.filter(|_| !steps.reloaded_nix_daemon) {
            self.out.say("reloading the Nix daemon");
            drop(self.exec(Task::query(reload)));
        }
    }

    /// `system` has been installed in part, over `replaced`.
    fn leave_unfinished(
        &mut self,
        system: &StorePath,
        replaced: Option<&StorePath>,
        may_move_link: bool,
        steps: &Steps,
    ) {
        self.note_unfinished(system);
        let Some(replaced) = replaced.filter(|_| may_move_link && steps.outdated_the_link()) else {
            return;
        };
        self.note_unfinished(replaced);
        if self.host.running(&self.host.state.facts()).as_ref() == Some(replaced) {
            // First, so that the link never vouches for it.
            self.note_activation(system, false);
            let moved = self.move_link(system);
            self.mention(moved);
        }
    }

    fn move_link(&self, system: &StorePath) -> Result<(), Halt> {
        let Some(link) = self.host.driver.running_link() else { return Ok(()) };
        point(&link, system).map_err(|error| Halt::io("move", &link, &error))
    }

    fn shows(&self, system: &StorePath, other: &StorePath) -> bool {
        match self.host.driver.platform {
            Platform::Darwin => mac::shows(system, other),
            _ => home::shows(system, other),
        }
    }

    /// A power cut may have taken the end of its output.
    fn steps_of_the_switch(&self) -> Steps {
        match self.has_rebooted() {
            true => Steps::all_of(self.host.driver.platform),
            false => self.steps(ACTIVATION),
        }
    }

    fn steps(&self, name: &str) -> Steps {
        let mut steps = Steps::default();
        let Ok(log) = File::open(Kept::new(&self.job, name).log()) else { return steps };
        for line in BufReader::new(log).split(b'\n').map_while(Result::ok) {
            steps.read(plain(&String::from_utf8_lossy(&line)).trim_end());
        }
        steps
    }

    fn unfinished(&self) -> Vec<StorePath> {
        state::entries(&self.unfinished_roots()).iter().filter_map(|it| host::resolve(it)).collect()
    }

    fn note_unfinished(&mut self, system: &StorePath) {
        let root = self.unfinished_roots().join(state::file_name(system.as_path()));
        if root.exists() {
            return;
        }
        // The link is the record, and must not depend on a Nix daemon that the switch has broken.
        let noted = fs::create_dir_all(self.unfinished_roots()).and_then(|()| point(&root, system));
        self.tidy("record the failed system", noted);
        let held = self.hold(&root, &[system]);
        self.mention(held);
    }

    fn forget_unfinished(&mut self) {
        self.tidy("forget the failed systems", state::remove(&self.unfinished_roots()));
    }

    fn unfinished_roots(&self) -> PathBuf {
        self.host.state.roots().join("unfinished")
    }

    fn backups_file(&self, name: &str) -> PathBuf {
        self.job.file(&format!("{name}-backups.json"))
    }

    fn tidy(&mut self, what: &str, outcome: io::Result<()>) {
        if let Err(error) = outcome {
            self.out.notice(&format!("cannot {what}: {error}"));
        }
    }
}

/// In one step, as everything on a Mac's `PATH` is behind its link.
fn point(link: &Path, system: &StorePath) -> io::Result<()> {
    let next = link.with_file_name(".nixfleet-next");
    state::remove(&next)?;
    symlink(system.as_path(), &next)?;
    fs::rename(next, link)
}
