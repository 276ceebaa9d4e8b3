//! Running git, and saying why it failed.

use std::{
    io,
    path::PathBuf,
    process::{Output, Stdio},
    time::Duration,
};

use nixfleet_core::{
    diagnosis::{
        classify::{Step, classify},
        failure::Cause,
    },
    model::time::spoken,
    text,
};
use nixfleet_support::git::GitAccess;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{process::Command, time::timeout};

pub const ASK_TIME: Duration = Duration::from_secs(15);
pub const FETCH_TIME: Duration = Duration::from_secs(10 * 60);

#[derive(Debug, thiserror::Error)]
pub enum Trouble {
    /// Reaching the server failed. Fetching everything again would only make that likelier.
    #[error("{0}")]
    Remote(String),
    /// A branch was deleted between the listing and the fetch.
    #[error("{0}")]
    Vanished(String),
    #[error("{0}")]
    Other(String),
}

pub struct Git {
    pub access: GitAccess,
    pub dir: PathBuf,
}

impl Git {
    /// Returns what it printed.
    pub async fn run(&self, args: &[&str], limit: Duration) -> Result<String, Trouble> {
        let mut git = Command::new("git");
        git.envs(self.access.env().map_err(|error| Trouble::Remote(error.to_string()))?)
            .env("GIT_DIR", &self.dir)
            .args(args);
        match output_within(&mut git, limit).await {
            Ok(Some(output)) if output.status.success() => {
                Ok(String::from_utf8_lossy(&output.stdout).into_owned())
            }
            Ok(Some(output)) => Err(self.explain(&output)),
            Ok(None) => Err(Trouble::Remote(format!("it did not answer within {}", spoken(limit)))),
            Err(error) => Err(Trouble::Other(format!(
                "cannot run git ({error}); put it on the dashboard's PATH"
            ))),
        }
    }

    fn explain(&self, output: &Output) -> Trouble {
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
        match failure.cause {
            Cause::Network
            | Cause::RateLimited
            | Cause::Certificate
            | Cause::Clock
            | Cause::GitAuthentication
            | Cause::UnknownHostKey => Trouble::Remote(why),
            Cause::MissingBranch => Trouble::Vanished(why),
            _ => Trouble::Other(why),
        }
    }
}

/// `None` if it ran out of time, in which case its children, such as ssh, are ended with it.
async fn output_within(command: &mut Command, limit: Duration) -> io::Result<Option<Output>> {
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
