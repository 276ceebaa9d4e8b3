//! Watching the branch that gives the fleet its target commit.

mod parse;

use std::{
    io,
    path::{Path, PathBuf},
    process::{Output, Stdio},
    sync::Arc,
    time::Duration,
};

use nixfleet_core::{
    diagnosis::{
        classify::{Step, classify},
        failure::Cause,
    },
    model::{
        names::{Branch, CommitId},
        time::spoken,
    },
    text,
};
use nixfleet_support::git::GitAccess;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    process::Command,
    sync::{mpsc, oneshot},
    time::timeout,
};

use crate::{
    config::RepoConfig,
    engine::{Handle, requests::target::BranchSeen},
    problem::{self, Problem},
    state::BranchTip,
};

const ASK_TIME: Duration = Duration::from_secs(15);
const FETCH_TIME: Duration = Duration::from_secs(10 * 60);
/// How long a request waits. Proxies are told to allow 30 s.
const REQUEST_PATIENCE: Duration = Duration::from_secs(25);
/// A host further behind than this is not told by how much.
const HISTORY_DEPTH: &str = "--max-count=2000";
const LOCAL_REF: &str = "refs/heads/target";

#[derive(Clone)]
pub struct Repository {
    requests: mpsc::UnboundedSender<oneshot::Sender<()>>,
}

impl Repository {
    pub fn watch(config: &RepoConfig, data_dir: &Path, engine: Handle) -> Self {
        let (requests, waiting) = mpsc::unbounded_channel();
        let mirror = Mirror {
            access: config.access(),
            branch: config.branch.clone(),
            dir: data_dir.join("repo.git"),
            tip: None,
        };
        tokio::spawn(mirror.run(config.poll.0, waiting, engine));
        Self { requests }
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

#[derive(Debug, thiserror::Error)]
enum Trouble {
    /// Reaching the server failed. Fetching everything again would only make that likelier.
    #[error("{0}")]
    Remote(String),
    #[error("{0}")]
    Other(String),
}

/// A bare copy of the branch. It is only a cache, so any damage is cured by deleting it.
struct Mirror {
    access: GitAccess,
    branch: Branch,
    dir: PathBuf,
    tip: Option<Arc<BranchTip>>,
}

impl Mirror {
    async fn run(
        mut self,
        poll: Duration,
        mut requests: mpsc::UnboundedReceiver<oneshot::Sender<()>>,
        engine: Handle,
    ) {
        let (mut waiting, mut last_error) = (Vec::new(), None);
        loop {
            let found = self.look().await.map_err(|trouble| trouble.to_string());
            let error = found.as_ref().err().cloned();
            if let Some(why) = error.as_ref().filter(|_| error != last_error) {
                tracing::warn!("cannot read `repo.url` {}: {why}", self.access.url);
            }
            last_error = error;
            // The engine reports a failure to store, and the next look tries again.
            let _ = engine.ask(BranchSeen(found)).await;
            waiting.clear();
            if timeout(poll, requests.recv_many(&mut waiting, usize::MAX)).await == Ok(0) {
                return;
            }
        }
    }

    async fn look(&mut self) -> Result<Arc<BranchTip>, Trouble> {
        let remote = self.remote_tip().await?;
        if let Some(tip) = self.tip.clone().filter(|tip| tip.commit.id == remote) {
            return Ok(tip);
        }
        let tip = match self.fetch(&remote).await {
            Ok(tip) => tip,
            Err(trouble) if self.discard_if_to_blame(&trouble).await => self.fetch(&remote).await?,
            Err(trouble) => return Err(trouble),
        };
        Ok(self.tip.insert(Arc::new(tip)).clone())
    }

    async fn discard_if_to_blame(&self, trouble: &Trouble) -> bool {
        // A corrupt object also makes the other end hang up.
        let check = ["fsck", "--connectivity-only", "--no-dangling"];
        let innocent =
            matches!(trouble, Trouble::Remote(_)) && self.git(&check, FETCH_TIME).await.is_ok();
        !innocent && std::fs::remove_dir_all(&self.dir).is_ok()
    }

    async fn remote_tip(&self) -> Result<CommitId, Trouble> {
        let wanted = format!("refs/heads/{}", self.branch);
        // This must work while the mirror is damaged, so it runs without it.
        let ask = ["--git-dir=/dev/null", "ls-remote", "--", self.access.url.for_git(), &wanted];
        let refs = self.git(&ask, ASK_TIME).await?;
        parse::remote_ref(&refs, &wanted).ok_or_else(|| {
            Trouble::Remote(format!(
                "it has no branch {}; push that branch, or correct `repo.branch`",
                self.branch
            ))
        })
    }

    async fn fetch(&self, remote: &CommitId) -> Result<BranchTip, Trouble> {
        let format = if remote.as_str().len() == 64 {
            "--object-format=sha256"
        } else {
            "--object-format=sha1"
        };
        self.git(&["init", "--quiet", "--bare", format], ASK_TIME).await?;
        let refspec = format!("+refs/heads/{}:{LOCAL_REF}", self.branch);
        let url = self.access.url.for_git();
        self.git(
            &["fetch", "--quiet", "--no-tags", "--update-shallow", "--", url, &refspec],
            FETCH_TIME,
        )
        .await?;

        let described = ["log", "-1", "--no-show-signature", parse::COMMIT_FORMAT, LOCAL_REF];
        let commit = parse::commit(&self.git(&described, ASK_TIME).await?).ok_or_else(|| {
            Trouble::Other("git described the branch's tip in an unexpected way".to_owned())
        })?;
        let history =
            self.git(&["rev-list", "--topo-order", HISTORY_DEPTH, LOCAL_REF], ASK_TIME).await?;
        let distances = history.lines().filter_map(|id| id.parse().ok()).zip(0..).collect();
        Ok(BranchTip { commit, distances })
    }

    async fn git(&self, args: &[&str], limit: Duration) -> Result<String, Trouble> {
        let mut git = Command::new("git");
        git.envs(self.access.env().map_err(|error| Trouble::Remote(error.to_string()))?)
            .env("GIT_DIR", &self.dir)
            .args(args);
        let output = match run(&mut git, limit).await {
            Ok(Some(output)) => output,
            Ok(None) => {
                return Err(Trouble::Remote(format!("it did not answer within {}", spoken(limit))));
            }
            Err(error) => {
                let why = format!("cannot run git ({error}); put it on the dashboard's PATH");
                return Err(Trouble::Other(why));
            }
        };
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let stderr =
            self.access.redactor().apply(&String::from_utf8_lossy(&output.stderr)).into_owned();
        let failure = classify(Step::Fetch, output.status.code(), &stderr);
        let advice = if failure.cause == Cause::Unknown {
            Some(failure.lines.join(" "))
        } else {
            failure.hint
        };
        let why =
            text::one_line(&format!("{}. {}", failure.message, advice.unwrap_or_default()), 500);
        Err(match failure.cause {
            Cause::Network
            | Cause::RateLimited
            | Cause::Certificate
            | Cause::Clock
            | Cause::GitAuthentication
            | Cause::UnknownHostKey => Trouble::Remote(why),
            _ => Trouble::Other(why),
        })
    }
}

/// `None` if it ran out of time, in which case its children, such as ssh, are ended with it.
async fn run(command: &mut Command, limit: Duration) -> io::Result<Option<Output>> {
    let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = child.process_group(0).kill_on_drop(true).spawn()?;
    let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
    let finished = std::pin::pin!(child.wait_with_output());
    match timeout(limit, finished).await {
        Ok(output) => output.map(Some),
        Err(_) => {
            group.map(|group| kill_process_group(group, Signal::KILL)).transpose()?;
            Ok(None)
        }
    }
}
