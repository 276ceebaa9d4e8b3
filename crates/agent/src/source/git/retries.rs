//! Trying a network step again.

use std::time::Duration;

use nixfleet_core::{
    command::job::JobEvent,
    diagnosis::{classify::is_transient, halt::Halt},
    switch::Signals,
};

use super::GitFlake;

const FIRST_BACK_OFF: Duration = Duration::from_secs(1);

impl GitFlake<'_> {
    /// Runs Nix, at once without a cache that fails, and later again if that was not enough.
    pub(super) fn with_nix_retries<T>(
        &mut self,
        mut step: impl FnMut(&mut Self, &str) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        self.with_retries(|this| this.around_failing_caches(&mut step))
    }

    /// Runs a step that uses the network, and again if it stalls or fails in passing.
    pub(super) fn with_retries<T>(
        &mut self,
        mut step: impl FnMut(&mut Self) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        let of = self.config.watchdog.retries();
        let mut attempt = 0;
        loop {
            let outcome = step(self);
            let passing =
                outcome.as_ref().err().and_then(Halt::failure).filter(|it| is_transient(it));
            let Some(failure) = passing.filter(|_| attempt < of) else {
                if attempt > 0 && outcome.is_ok() {
                    self.work.out.emit(JobEvent::Recovered { attempts: attempt });
                }
                return outcome;
            };
            let pause = FIRST_BACK_OFF * 2_u32.pow(attempt);
            attempt += 1;
            let reason = self.work.out.sentence(&failure.message);
            self.work.out.emit(JobEvent::Retrying { attempt, of, reason });
            if self.work.wait(pause, Signals::KILLS).has_any(Signals::KILLS) {
                return Err(Halt::Killed);
            }
        }
    }
}
