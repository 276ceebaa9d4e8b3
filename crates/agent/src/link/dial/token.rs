//! The token file, which a secrets manager may write late, or fail to write.

use std::{future, path::PathBuf, time::Duration};

use nixfleet_support::secret::Secret;

const POLL: Duration = Duration::from_millis(500);

pub struct TokenFile {
    path: PathBuf,
    /// Why the last reading gave no token.
    problem: Option<String>,
}

impl TokenFile {
    pub fn new(path: PathBuf) -> Self {
        Self { path, problem: None }
    }

    /// Logs why there is no token, once for each reason.
    pub fn read(&mut self) -> Option<Secret> {
        let token = Secret::read("token_file", &self.path);
        let problem = token.as_ref().err().map(ToString::to_string);
        if let Some(problem) = problem.as_ref().filter(|_| problem != self.problem) {
            tracing::warn!("{problem}. Until then the agent logs in with its credential alone");
        }
        self.problem = problem;
        token.ok()
    }

    /// Returns when a token that was lacking is there, and never if none was.
    pub async fn arrival(&mut self) {
        if self.problem.is_none() {
            return future::pending().await;
        }
        while self.read().is_none() {
            tokio::time::sleep(POLL).await;
        }
    }
}
