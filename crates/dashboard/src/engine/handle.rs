//! The engine's loop, and the way into it from async code.

use std::{
    io,
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    time::{Duration, Instant},
};

use nixfleet_core::{
    host::report::Vitals,
    model::names::{CommandId, HostName},
};
use nixfleet_support::clock;
use tokio::sync::oneshot;

use super::{
    Engine,
    vitals::VitalsInbox,
    watchers::{Watch, Watchers},
};
use crate::problem::{Problem, Result};

/// A batch takes no more work after this long, so that a burst does not hold up those in it.
const BATCH_TIME: Duration = Duration::from_millis(20);

/// Runs inside the transaction, and returns what to do once its fate is known.
type Work = Box<dyn FnOnce(&mut Engine) -> Answer + Send>;
type Answer = Box<dyn FnOnce(Option<&Problem>)>;

/// Each caller waits for its answer, so the queue holds at most one item for each connection.
#[derive(Clone)]
pub struct Handle {
    queue: mpsc::Sender<Work>,
    vitals: VitalsInbox,
    watchers: Watchers,
}

impl Handle {
    pub fn spawn(engine: Engine) -> io::Result<Self> {
        let (queue, work) = mpsc::channel();
        let (vitals, watchers) = (engine.vitals.clone(), engine.watchers.clone());
        std::thread::Builder::new().name("engine".into()).spawn(move || engine.run(&work))?;
        Ok(Self { queue, vitals, watchers })
    }

    /// Runs `work` on the engine. When this returns `Ok`, all that it changed is on disk.
    ///
    /// A refusal undoes nothing, so `work` must decide before it writes.
    pub async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Engine) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        let stopped = || Problem::unavailable("stopping", "the dashboard is shutting down");
        let work: Work = Box::new(move |engine| {
            let outcome = engine.attempt(work);
            Box::new(move |failure| drop(reply.send(failure.cloned().map_or(outcome, Err))))
        });
        self.queue.send(work).map_err(|_| stopped())?;
        answer.await.unwrap_or_else(|_| Err(stopped()))
    }

    pub fn post_vitals(&self, host: &HostName, vitals: Vitals) {
        self.vitals.newest().insert(host.clone(), vitals);
    }

    /// Watch before reading, so that no change can slip in between.
    pub fn watch(&self, command: &CommandId) -> Watch {
        self.watchers.watch(command)
    }
}

impl Engine {
    fn run(mut self, queue: &Receiver<Work>) {
        loop {
            let first = match queue.recv_timeout(self.idle_time()) {
                Ok(work) => Some(work),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => return,
            };
            let started = Instant::now();
            let more = std::iter::from_fn(|| {
                (started.elapsed() < BATCH_TIME).then(|| queue.try_recv().ok()).flatten()
            });
            self.run_batch(first.into_iter().chain(more));
            self.metrics.batch_took(started.elapsed());
            self.publish_if_due();
        }
    }

    fn run_batch(&mut self, work: impl Iterator<Item = Work>) {
        self.step(|engine| engine.store.begin());
        self.step(|engine| engine.advance_clock(clock::now()));
        self.collect_vitals();
        let answers: Vec<_> = work.map(|work| work(self)).collect();
        self.step(Self::keep_up);
        self.step(|engine| engine.store.commit());

        let failure = self.batch.failure.take();
        match &failure {
            None => self.release(),
            Some(problem) => self.undo(problem),
        }
        for answer in answers {
            answer(failure.as_ref());
        }
    }

    /// After the database has failed once, nothing more runs in that batch.
    fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if let Some(failure) = &self.batch.failure {
            return Err(failure.clone());
        }
        work(self).inspect_err(|problem| {
            self.batch.failure = problem.is_storage().then(|| problem.clone());
        })
    }

    fn step(&mut self, work: impl FnOnce(&mut Self) -> crate::store::Result<()>) {
        // The only possible error is the database's, which `attempt` has recorded in the batch.
        let _ = self.attempt(|engine| Ok(work(engine)?));
    }
}
