//! Evaluating many hosts in parallel and within limits. A fault stays with its own host.

mod evaluator;
mod memory;
mod queue;

use std::{collections::BTreeMap, num::NonZeroUsize, thread, time::Duration};

use futures_util::future::select_all;
use nixfleet_core::{diagnosis::classify::Step, model::time::spoken};
use tokio::time::{MissedTickBehavior, interval};

use self::{
    evaluator::{Evaluator, News},
    queue::Queue,
};
use super::{Outcome, hosts::Host, snapshot::Snapshot};
use crate::{
    error::Result,
    ui::{Steps, words::count},
};
pub use evaluator::Derivation;
pub use memory::Size;

/// Room for a few NixOS systems, so that an evaluator's start is shared among them.
const USUAL_SHARE: u64 = 2 << 30;
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub struct Limits {
    workers: usize,
    /// For all the evaluators together.
    memory: Size,
    /// For each host.
    time: Duration,
}

impl Limits {
    pub fn new(workers: Option<NonZeroUsize>, memory: Size, time: Duration) -> Self {
        let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let fitting = usize::try_from(memory.0 / USUAL_SHARE).unwrap_or(cores).clamp(1, cores);
        Self { workers: workers.map_or(fitting, NonZeroUsize::get), memory, time }
    }
}

/// One outcome for each host, in their order.
pub async fn all(
    snapshot: &Snapshot,
    hosts: &[Host],
    limits: Limits,
    steps: &Steps,
) -> Result<Vec<Outcome<Derivation>>> {
    steps.begin(&format!("evaluating {}", count(hosts.len(), "host")));
    let mut pool = Pool {
        hosts,
        steps,
        limits: Limits { workers: limits.workers.min(hosts.len()).max(1), ..limits },
        queue: Queue::new(hosts.iter().map(|it| it.output.as_str()).collect()),
        running: Vec::new(),
        outcomes: BTreeMap::new(),
    };
    pool.drain(snapshot).await?;
    if pool.queue.recall() {
        pool.limits.workers = 1;
        pool.drain(snapshot).await?;
    }
    Ok(pool.outcomes.into_values().collect())
}

struct Pool<'a> {
    hosts: &'a [Host],
    steps: &'a Steps,
    limits: Limits,
    queue: Queue<'a>,
    /// An evaluator ends when it is taken out.
    running: Vec<Evaluator>,
    outcomes: BTreeMap<usize, Outcome<Derivation>>,
}

impl Pool<'_> {
    async fn drain(&mut self, snapshot: &Snapshot) -> Result<()> {
        let mut looks = interval(BETWEEN_LOOKS);
        looks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            while self.running.len() < self.limits.workers
                && let Some(route) = self.queue.start()
            {
                self.running.push(Evaluator::start(snapshot, self.hosts, route)?);
            }
            if self.running.is_empty() {
                return Ok(());
            }
            let steps = self.steps;
            let heard = tokio::select! {
                heard = first_news(&mut self.running, steps) => Some(heard),
                _ = looks.tick() => None,
            };
            match heard {
                Some((at, news)) => self.hear(at, news),
                None => {
                    self.keep_to_the_time();
                    self.keep_to_the_memory();
                }
            }
        }
    }

    fn hear(&mut self, at: usize, news: News) {
        let mut evaluator = self.running.swap_remove(at);
        let host = evaluator.route.at;
        match news {
            News::Evaluated(derivation) => {
                self.finish(host, Ok(derivation));
                let share = self.limits.memory.0 / self.limits.workers as u64;
                if evaluator.has_room(share) && self.queue.go_on(&mut evaluator.route) {
                    self.running.push(evaluator);
                }
            }
            News::Unreadable(error) => {
                self.finish(host, Err(format!("it is no derivation: {error}")));
            }
            // The kernel ends whichever process is largest, and earlier hosts made this one so.
            News::Ended(ran) if ran.exit.is_none() && !evaluator.is_fresh() => {
                self.queue.give_back(host);
            }
            News::Ended(ran) => self.finish(host, Err(ran.failure(Step::Evaluate))),
        }
    }

    fn keep_to_the_time(&mut self) {
        let limit = self.limits.time;
        while let Some(at) = self.running.iter().position(|it| it.time_spent() > limit) {
            let host = self.running.swap_remove(at).route.at;
            let why = format!("evaluation takes longer than {}; raise --max-time", spoken(limit));
            self.finish(host, Err(why));
        }
    }

    /// Ends the largest evaluator if they hold too much. Its host is blamed only when it has had
    /// all the memory to itself.
    fn keep_to_the_memory(&mut self) {
        let held: Vec<_> = self.running.iter().map(Evaluator::memory).collect();
        let is_over = held.iter().sum::<u64>() > self.limits.memory.0;
        let Some(largest) = (0..held.len()).max_by_key(|&at| held[at]).filter(|_| is_over) else {
            return;
        };
        let evaluator = self.running.swap_remove(largest);
        let host = evaluator.route.at;
        if !evaluator.is_fresh() {
            self.queue.give_back(host);
        } else if self.running.is_empty() {
            let limit = self.limits.memory;
            let why = format!("evaluation needs more than {limit} of memory; raise --max-memory");
            self.finish(host, Err(why));
        } else {
            let name = &self.hosts[host].name;
            self.steps.say(format!("{name} needs more memory, so it will be evaluated alone"));
            self.queue.defer(host);
        }
    }

    fn finish(&mut self, host: usize, outcome: Outcome<Derivation>) {
        let said = outcome.as_ref().err().map_or("evaluated", String::as_str);
        let (done, of) = (self.outcomes.len() + 1, self.hosts.len());
        self.steps.say(format!("[{done}/{of}] {}: {said}", self.hosts[host].name));
        self.steps.progress(done as u64, of as u64, "evaluating");
        self.queue.finish(host);
        self.outcomes.insert(host, outcome);
    }
}

/// With the place of the evaluator that has it. There must be one.
async fn first_news(running: &mut [Evaluator], steps: &Steps) -> (usize, News) {
    let (news, at, _) = select_all(running.iter_mut().map(|it| Box::pin(it.news(steps)))).await;
    (at, news)
}
