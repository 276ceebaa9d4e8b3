//! Trying a network step again.

use std::time::Duration;

use nixfleet_core::{
    command::job::JobEvent,
    diagnosis::{classify::is_transient, halt::Halt},
    switch::Signals,
};

use super::caches::around_failing_caches;
use crate::job::Work;

const FIRST_BACK_OFF: Duration = Duration::from_secs(1);

/// A source whose steps use the network.
pub(super) trait Retrying: Sized {
    fn work(&mut self) -> &mut Work;

    /// Runs Nix, at once without a cache that fails, and later again if that was not enough.
    /// `step` is given `settings` for Nix, and any more that the attempt needs.
    fn with_nix_retries<T>(
        &mut self,
        settings: &str,
        mut step: impl FnMut(&mut Self, &str) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        self.with_retries(|this| around_failing_caches(this, Self::work, settings, &mut step))
    }

    /// Runs a step, and again if it stalls or fails in passing.
    fn with_retries<T>(
        &mut self,
        mut step: impl FnMut(&mut Self) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        let of = self.work().watchdog.retries();
        let mut attempt = 0;
        loop {
            let outcome = step(self);
            let work = self.work();
            let passing =
                outcome.as_ref().err().and_then(Halt::failure).filter(|it| is_transient(it));
            let Some(failure) = passing.filter(|_| attempt < of) else {
                if attempt > 0 && outcome.is_ok() {
                    work.out.emit(JobEvent::Recovered { attempts: attempt });
                }
                return outcome;
            };
            let pause = FIRST_BACK_OFF * 2_u32.pow(attempt);
            attempt += 1;
            let reason = work.out.sentence(&failure.message);
            work.out.emit(JobEvent::Retrying { attempt, of, reason });
            if work.wait(pause, Signals::KILLS).has_any(Signals::KILLS) {
                return Err(Halt::Killed);
            }
        }
    }
}
