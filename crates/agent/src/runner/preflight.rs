//! What a new system would change, and whether it is safe to try.

use std::path::Path;

use nixfleet_core::{
    command::job::Phase,
    diagnosis::{classify::Step, failure::Cause},
    host::diff::{Closure, SystemDiff},
    model::store_path::StorePath,
};

use super::{Halt, Runner, build::nix, exec::Task};
use crate::{
    host::{
        self,
        name::{self, Names},
        vitals::free_bytes,
    },
    parse,
};

const MIB: u64 = 1 << 20;
const BOOT: &str = "/boot";

impl Runner {
    /// The last step of `build`.
    pub(super) fn preview(&mut self, system: &StorePath) -> Result<(), Halt> {
        self.out.phase(Phase::Checking, "what would change");
        self.compare(system)?;
        if self.host.driver.is_nixos() {
            let target = self.in_same_specialisation(system);
            self.plan_units(&target)?;
        }
        Ok(())
    }

    /// A diff is for the record, so a switch goes on without one.
    pub(super) fn compare(&mut self, system: &StorePath) -> Result<(), Halt> {
        let facts = self.host.state.facts();
        let running = self.host.running(&facts).map(|it| self.host.whole_system(&it, &facts));
        let before = running.map_or_else(|| Ok(Closure::new()), |it| self.closure(&it));
        match before.and_then(|before| Ok(SystemDiff::between(&before, &self.closure(system)?))) {
            Ok(diff) => {
                self.out.say(&describe(&diff));
                let reboot_needed = self.host.needs_reboot_for(system);
                self.result.diff = Some(SystemDiff { reboot_needed, ..diff });
            }
            Err(Halt::Killed) => return Err(Halt::Killed),
            Err(Halt::Failed { failure, .. }) => {
                self.out.notice(&format!("the systems cannot be compared: {}", failure.message));
            }
        }
        Ok(())
    }

    pub(super) fn check_activatable(&self, system: &StorePath) -> Result<(), Halt> {
        let activator = self.host.driver.activator(system);
        if activator.exists() {
            return Ok(());
        }
        let message = format!("{} does not exist, so this is no system", activator.display());
        let hint =
            "Check `platform` in the agent's config, and what the flake builds for this host.";
        Err(Halt::new(Cause::MissingProgram, message, hint))
    }

    /// A system that would remove the agent is an error without `force`.
    pub(super) fn is_forced_to_remove_agent(&mut self, system: &StorePath) -> Result<bool, Halt> {
        let running = self.host.running(&self.host.state.facts());
        let has_agent = |system: &StorePath| self.host.expected_agent(system).is_some();
        if has_agent(system) || !running.as_ref().is_some_and(has_agent) {
            Ok(false)
        } else if self.order.request.force {
            self.out
                .notice("the new system has no NixFleet agent, so force activates it unguarded");
            Ok(true)
        } else {
            let message = "the new system has no NixFleet agent, so the host would be lost";
            let hint = "Enable services.nixfleet-agent in it, or use force to remove the agent.";
            Err(Halt::new(Cause::RemovesAgent, message, hint))
        }
    }

    /// A slip in the flake can give one host's attribute another's system, with its disks and keys.
    pub(super) fn check_host_name(&mut self, system: &StorePath) -> Result<(), Halt> {
        let name_of = |system: &StorePath| name::of_system(self.config.platform, system);
        let own = Names {
            present: name::of_machine(),
            of_running_system: self
                .host
                .running(&self.host.state.facts())
                .and_then(|it| name_of(&it)),
            enrolled: self.config.name.as_str(),
            configuration: self.config.configuration(),
        };
        let Some(other) = name_of(system).filter(|name| !own.include(name)) else { return Ok(()) };
        let message =
            format!("the new system is for a host named {other}, and this is {}", own.enrolled);
        if self.order.request.force {
            self.out.notice(&format!("{message}; force activates it all the same"));
            return Ok(());
        }
        let hint = format!(
            "Check which modules the flake gives to \"{}\". To rename the machine, keep the agent's \
             `name` as it is, and use force.",
            own.configuration
        );
        Err(Halt::new(Cause::WrongHost, message, hint))
    }

    pub(super) fn check_room(&self, system: &StorePath) -> Result<(), Halt> {
        let limits = &self.config.preflight;
        let store = limits.min_free_store_mib.saturating_mul(MIB);
        let collect = "Free some with `nix-collect-garbage`";
        has_room(&host::store_dir(), store, collect, "min_free_store_mib")?;
        if !self.host.driver.is_nixos() || limits.min_free_boot_mib == 0 {
            return Ok(());
        }
        // The boot loader copies a kernel and an initrd that it does not have yet.
        let installed = self.host.boot_system();
        let real = |system: &StorePath, part| system.as_path().join(part).canonicalize().ok();
        let copied = ["kernel", "initrd"].into_iter().filter_map(|part| {
            let file = real(system, part)?;
            let is_new = installed.as_ref().and_then(|it| real(it, part)).as_ref() != Some(&file);
            is_new.then(|| file.metadata().map_or(0, |it| it.len()))
        });
        let boot = limits.min_free_boot_mib.saturating_mul(MIB).saturating_add(copied.sum());
        has_room(Path::new(BOOT), boot, "Delete old generations", "min_free_boot_mib")
    }

    fn closure(&mut self, system: &StorePath) -> Result<Closure, Halt> {
        let command = nix(&["path-info", "--offline", "--recursive", "--size", system.as_str()]);
        Ok(parse::nix::closure(&self.exec(Task::query(command))?.answer(Step::Build)?))
    }
}

fn has_room(place: &Path, needed: u64, remedy: &str, key: &str) -> Result<(), Halt> {
    let Some(free) = free_bytes(place).filter(|&free| free < needed) else { return Ok(()) };
    let (free, needed) = (free / MIB, needed.div_ceil(MIB));
    let message =
        format!("{} has {free} MiB free, and a switch needs {needed} MiB", place.display());
    Err(Halt::new(Cause::DiskFull, message, format!("{remedy}, or lower `preflight.{key}`.")))
}

fn describe(diff: &SystemDiff) -> String {
    let growth = (diff.size_after as f64 - diff.size_before as f64) / MIB as f64;
    format!(
        "packages: {} added, {} removed, {} changed, {} rebuilt; size {growth:+.1} MiB",
        diff.added.len(),
        diff.removed.len(),
        diff.changed.len(),
        diff.rebuilt,
    )
}
