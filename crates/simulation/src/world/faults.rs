//! The faults, and when they strike.

use std::time::Duration;

use nixfleet_core::model::time::Moment;

use super::World;
use crate::host::{Disk, Flaw};

/// A whole switch is about this many of a runner's steps, and one that goes back a few more.
const STEPS: u64 = 70;
const MOST_AT_ONCE: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    AgentCrashes,
    RunnerCrashes,
    RunnerStops,
    KeeperCrashes,
    DashboardCrashes,
    PowerCut,
    DiskFills,
    DiskIsHogged,
    MessagesAreLost,
    MessagesAreLate,
    Sleep,
    SwitchByHand,
}

impl Fault {
    pub const ALL: [Self; 12] = [
        Self::AgentCrashes,
        Self::RunnerCrashes,
        Self::RunnerStops,
        Self::KeeperCrashes,
        Self::DashboardCrashes,
        Self::PowerCut,
        Self::DiskFills,
        Self::DiskIsHogged,
        Self::MessagesAreLost,
        Self::MessagesAreLate,
        Self::Sleep,
        Self::SwitchByHand,
    ];
}

/// Counting steps, and not time, finds the narrow gaps as often as the wide ones.
#[derive(Debug, Clone, Copy)]
pub struct Planned {
    pub fault: Fault,
    pub after_step: u64,
    pub delay: Duration,
}

/// Something that is set to happen to a host.
#[derive(Debug, Clone, Copy)]
pub enum Happening {
    Strike(Fault),
    RoomIsMade,
}

impl World {
    pub(super) fn plan_faults(&mut self) {
        let rng = &mut self.rng;
        for site in &mut self.sites {
            site.struck.clear();
            let count = rng.usize(..=MOST_AT_ONCE);
            let first = site.host.steps + rng.u64(..STEPS);
            // Half of the time they come close together.
            let spread = if rng.bool() { 4 } else { STEPS };
            let plan = |_| Planned {
                fault: Fault::ALL[rng.usize(..Fault::ALL.len())],
                after_step: first + rng.u64(..spread),
                delay: Duration::from_millis(if rng.bool() { 0 } else { rng.u64(..1500) }),
            };
            site.planned = (0..count).map(plan).collect();
        }
    }

    pub(super) fn happen(&mut self, at: usize, happening: Happening) {
        let Happening::Strike(fault) = happening else {
            return self.sites[at].host.set_disk(Disk::HasRoom);
        };
        // From a blink to longer than every deadline.
        let time = Duration::from_millis(200 << self.rng.u32(..12));
        self.trace(|| format!("{fault:?} on host {at}, for {time:?}"));
        *self.tally.faults.entry(fault).or_default() += 1;
        let (now, number) = (self.now, self.new_system());
        let site = &mut self.sites[at];
        site.struck.push(fault);
        match fault {
            Fault::AgentCrashes => site.host.crash_agent(),
            Fault::RunnerCrashes => site.host.crash_runner(),
            Fault::RunnerStops => site.host.stop_runner(),
            Fault::KeeperCrashes => site.host.crash_keeper(),
            Fault::DashboardCrashes => self.crash_dashboard(now + time),
            Fault::PowerCut => site.host.cut_power(time),
            Fault::DiskFills | Fault::DiskIsHogged => {
                site.host.set_disk(if fault == Fault::DiskFills {
                    Disk::Full
                } else {
                    Disk::Hogged
                });
                site.agenda.push((now + time, Happening::RoomIsMade));
            }
            Fault::MessagesAreLost => {
                site.wire.sever(now);
                site.wire.down_until = now + time;
            }
            Fault::MessagesAreLate => site.wire.stall(now + time.min(Duration::from_secs(15))),
            Fault::Sleep => site.host.sleep(time),
            Fault::SwitchByHand => {
                let system = site.host.settings.system(number, Flaw::None);
                self.record.thawed(&site.host.settings.name);
                site.host.switch_by_hand(system, time.min(Duration::from_secs(20)));
            }
        }
    }

    fn crash_dashboard(&mut self, until: Moment) {
        let (since, back) = self.outage.unwrap_or((self.now, until));
        self.outage = Some((since, back.max(until)));
        self.sites.iter_mut().for_each(|site| site.wire.reset(self.now));
    }
}
