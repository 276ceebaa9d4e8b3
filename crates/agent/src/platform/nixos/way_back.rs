//! Bringing the previous system back, on a host that the new one may have left in pieces.

use std::path::Path;

use nixfleet_core::{
    model::store_path::StorePath,
    switch::{Finished, Observation, Purpose, Run},
};

use super::{program::Ended, systemd::Systemd};

impl Systemd<'_> {
    /// Says whether systemd was out of service.
    pub(super) fn make_way_back(&mut self, run: &Run, seen: &Observation) -> bool {
        let is_down = run.purpose == Purpose::WayBackAgain
            || !self.survey_system().is_ok_and(|it| it.is_in_service());
        // An attempt that an earlier runner began must not have its jobs cancelled under it.
        if is_down && !seen.is_activating {
            let why = "starting D-Bus and logind, which the previous system needs to come back";
            self.work.out.say(why);
            self.make_switchable();
        }
        is_down
    }

    /// By what runs, and not by the exit code: the old system may have had a failing part all along.
    pub(super) fn judge_way_back(
        &mut self,
        run: &Run,
        ended: &Ended,
        seen: &Observation,
        was_down: bool,
    ) -> Finished {
        let (previous, script_failed) = (&run.system, ended.transcript.script_failed);
        let came_through = ended.transcript.ran_to_its_end(ended.ran.exit)
            && matches!(self.is_in_emergency(), Ok(false));
        // It breaks off when it loses D-Bus, or when an emergency begins under it.
        if !came_through && ended.ran.exit.is_some() && run.purpose == Purpose::WayBack {
            return Finished::BrokeOff(ended.halt());
        }
        if was_down && has_units_of(previous) {
            self.start_as_at_boot();
        }
        self.allow_emergency();
        let is_back = came_through
            && seen.running.as_ref() == Some(previous)
            && (!script_failed || has_units_of(previous));
        if !is_back {
            return Finished::Failed(ended.halt());
        }
        if script_failed {
            let halt = ended.halt();
            self.work
                .out
                .notice(&format!("the previous system runs, but there too {}", halt.why()));
        }
        Finished::Done { sound: !script_failed }
    }
}

/// Whether the part of `system`'s activation script that sets up /etc has done its work.
fn has_units_of(system: &StorePath) -> bool {
    let units = |root: &Path| root.join("etc/systemd/system").canonicalize().ok();
    units(Path::new("/")) == units(system.as_path())
}
