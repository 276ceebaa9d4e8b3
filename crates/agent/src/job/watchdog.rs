//! Telling a quiet step from a frozen one.

use std::{
    mem,
    time::{Duration, Instant},
};

use crate::os::process::{self, Session};

/// Less than this between two samples is only a program polling its sockets.
const REAL_WORK: Duration = Duration::from_millis(20);
const SLOWEST_SAMPLING: Duration = Duration::from_secs(5);

/// Follows the signs of life of one step.
pub struct Watch {
    sample_every: Duration,
    last_life: Instant,
    last_sample: Instant,
    cpu: Duration,
    was_busy: bool,
}

impl Watch {
    pub fn new(grace: Duration) -> Self {
        let now = Instant::now();
        Self {
            sample_every: (grace / 4).min(SLOWEST_SAMPLING),
            last_life: now,
            last_sample: now,
            cpu: Duration::ZERO,
            was_busy: false,
        }
    }

    pub fn saw_life(&mut self) {
        self.last_life = Instant::now();
    }

    /// How long the processes of `sessions` have neither spoken nor worked. While Nix is
    /// `building`, the work may be done by children of its daemon.
    pub fn quiet(&mut self, sessions: &[Session], building: bool) -> Duration {
        if self.last_life.max(self.last_sample).elapsed() >= self.sample_every {
            self.last_sample = Instant::now();
            let mut tree = process::tree(sessions, |it| building && it.name == "nix-daemon");
            // A leader is one of ours, whose polling is no sign of life in what it runs.
            tree.retain(|it| !sessions.iter().any(|session| session.is_led_by(it)));
            let cpu: Duration = tree.iter().map(|it| it.cpu).sum();
            let worked = mem::replace(&mut self.cpu, cpu).abs_diff(cpu) >= REAL_WORK;
            // On a crowded machine a process may want the processor and get next to none.
            let busy = tree.iter().any(|it| it.busy);
            if (mem::replace(&mut self.was_busy, busy) && busy) || worked {
                self.saw_life();
            }
        }
        self.last_life.elapsed()
    }
}
