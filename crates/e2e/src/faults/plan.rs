//! What a seed stands for.

use std::{fmt, time::Duration};

use fastrand::Rng;

use crate::Stage;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    KillAgent,
    KillRunner,
    KillDashboard,
    DropLink,
    /// Nothing passes for a while, and then all of it does.
    SilenceLink,
    /// The connection is silent for good, and both ends must find that out.
    LoseLink,
    StopAgent,
    StopRunner,
    StopDashboard,
}

/// What the commit does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Configuration,
    Agent,
    BrokenBuild,
    BrokenActivation,
}

/// A fault is timed from a landmark, so that it falls in the same place on a slower machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Landmark {
    Accepted,
    Reached(Stage),
    /// The activation script is about to exit.
    Activated,
}

#[derive(Debug, Clone, Copy)]
pub struct Plan {
    pub seed: u64,
    pub change: Change,
    pub fault: Fault,
    pub landmark: Landmark,
    pub delay: Duration,
    /// How long the victim stays dead, cut off or stopped.
    pub outage: Duration,
}

impl Plan {
    /// Seeds of past misses are kept as tests, so the order of these draws must not change.
    pub fn from_seed(seed: u64) -> Self {
        use Change::*;
        use Fault::*;
        // Neighbouring seeds would start with similar draws.
        let mut rng = Rng::with_seed(seed).fork();
        let change = weighted(
            &mut rng,
            &[(5, Configuration), (3, Agent), (1, BrokenBuild), (1, BrokenActivation)],
        );
        let fault = weighted(
            &mut rng,
            &[
                (6, KillAgent),
                (6, KillRunner),
                (6, KillDashboard),
                (6, DropLink),
                (4, SilenceLink),
                (2, LoseLink),
                (2, StopAgent),
                (2, StopRunner),
                (2, StopDashboard),
            ],
        );
        let landmarks = [
            (1, Landmark::Accepted),
            (1, Landmark::Reached(Stage::Fetch)),
            (1, Landmark::Reached(Stage::Evaluate)),
            (2, Landmark::Reached(Stage::Build)),
            (2, Landmark::Reached(Stage::Activate)),
            (3, Landmark::Activated),
        ];
        let reachable = if change == BrokenBuild { &landmarks[..4] } else { &landmarks };
        let landmark = weighted(&mut rng, reachable);
        // The steps around an activation's end take milliseconds, so short delays are favoured.
        let delay = Duration::from_secs_f64(0.4 * rng.f64().powi(2));
        // One outage in twenty is long enough for the other end to give the connection up.
        let millis = if rng.u8(..20) == 0 { 22_000..26_000 } else { 0..2_000 };
        let outage = Duration::from_millis(rng.u64(millis));
        Self { seed, change, fault, landmark, delay, outage }
    }
}

fn weighted<T: Copy>(rng: &mut Rng, choices: &[(usize, T)]) -> T {
    let tickets: Vec<_> = choices.iter().flat_map(|&(weight, it)| vec![it; weight]).collect();
    tickets[rng.usize(..tickets.len())]
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seed, change, fault, landmark, delay, outage } = self;
        write!(
            f,
            "seed {seed}: {change:?}, {fault:?} for {outage:.1?} at {landmark:?} + {delay:.0?}"
        )
    }
}
