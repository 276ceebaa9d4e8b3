//! Watching the branches that give hosts their target commits.

mod former;
mod git;
mod mirror;
mod order;
mod parse;

use std::{collections::BTreeSet, path::Path, time::Duration};

use mirror::Mirror;
use nixfleet_core::{host::status::Target, model::names::Branch};
use tokio::{
    sync::{mpsc, oneshot, watch},
    time::{Instant, sleep, sleep_until, timeout},
};

use crate::{
    config::RepoConfig,
    engine::{
        Handle,
        requests::target::{BranchesSeen, WatchBranch},
    },
    problem::{self, Problem},
};

/// How long a request waits. Proxies are told to allow 30 s.
const REQUEST_PATIENCE: Duration = Duration::from_secs(25);
/// Hosts choose their branches, and must not be able to keep the forge busy with that.
const REST: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Repository {
    requests: mpsc::UnboundedSender<oneshot::Sender<()>>,
    engine: Handle,
}

impl Repository {
    /// Watches the main branch, and the `others` that the engine asks for.
    pub fn watch(
        config: &RepoConfig,
        data_dir: &Path,
        engine: Handle,
        others: watch::Receiver<BTreeSet<Branch>>,
    ) -> Self {
        let (requests, waiting) = mpsc::unbounded_channel();
        let watcher = Watcher {
            mirror: Mirror::new(config, data_dir),
            url: config.url.to_string(),
            poll: config.poll.0,
            others,
            requests: waiting,
            engine: engine.clone(),
        };
        tokio::spawn(watcher.run());
        Self { requests, engine }
    }

    /// Returns once a look that began after this call has reached the engine, so a push made a
    /// moment ago counts. Callers that arrive together share one look.
    pub async fn refresh(&self) -> problem::Result<()> {
        timeout(REQUEST_PATIENCE, self.ask()).await.map(drop).map_err(|_| {
            let message =
                "the dashboard is still fetching the repository; try again, or name a `commit`";
            Problem::unavailable("repository_busy", message)
        })
    }

    /// Like [`Self::refresh`], with one more branch, which stays watched for a while.
    pub async fn refresh_with(&self, branch: Branch) -> problem::Result<()> {
        self.engine.ask(WatchBranch(branch)).await?;
        self.refresh().await
    }

    /// Starts a look, and does not wait for it.
    pub fn nudge(&self) {
        drop(self.ask());
    }

    fn ask(&self) -> oneshot::Receiver<()> {
        let (done, looked) = oneshot::channel();
        // If the watcher has gone, so has `done`, and the wait ends at once.
        let _ = self.requests.send(done);
        looked
    }
}

struct Watcher {
    mirror: Mirror,
    url: String,
    poll: Duration,
    others: watch::Receiver<BTreeSet<Branch>>,
    requests: mpsc::UnboundedReceiver<oneshot::Sender<()>>,
    engine: Handle,
}

impl Watcher {
    async fn run(mut self) {
        let (mut waiting, mut last_error) = (Vec::new(), None);
        loop {
            let others = self.others.borrow_and_update().clone();
            let found = self.mirror.look(others).await.map_err(|trouble| trouble.to_string());
            let error = match found.as_ref().map(|branches| branches.target(None)) {
                Ok(Target::Unreachable(why)) => Some(why),
                other => other.err().cloned(),
            };
            if let Some(why) = error.as_ref().filter(|_| error != last_error) {
                tracing::warn!("cannot read `repo.url` {}: {why}", self.url);
            }
            last_error = error;
            // The engine reports a failure to store, and the next look tries again.
            let _ = self.engine.ask(BranchesSeen(found)).await;
            waiting.clear();

            let rested = Instant::now() + REST;
            let new_branches = async {
                sleep_until(rested).await;
                self.others.changed().await
            };
            tokio::select! {
                count = self.requests.recv_many(&mut waiting, usize::MAX) => if count == 0 { return },
                Ok(()) = new_branches => {}
                () = sleep(self.poll) => {}
            }
        }
    }
}
