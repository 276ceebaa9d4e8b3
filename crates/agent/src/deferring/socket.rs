//! How `status`, `accept` and `defer` reach the agent, for a user who cannot read its state.

use std::{
    fs::{self, Permissions},
    io::{self, Write},
    net::Shutdown,
    os::unix::{self, fs::PermissionsExt},
    path::{Path, PathBuf},
    time::Duration,
};

use rustix::process::geteuid;
use serde::{Deserialize, Serialize};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{UnixListener, UnixStream},
    sync::{mpsc, oneshot},
    time::timeout,
};

use super::Event;
use crate::config::Config;

const WISH_BYTES: u64 = 256;
const PATIENCE: Duration = Duration::from_secs(15);

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wish {
    Status,
    Accept,
    Defer(Duration),
}

/// What to print, or why the wish was refused.
pub type Reply = Result<String, String>;

/// Beside the state directory, which is private.
pub(super) fn path(config: &Config) -> PathBuf {
    config.state_dir.with_added_extension("sock")
}

pub fn ask(config: &Config, wish: Wish) -> Reply {
    if config.defer.is_none() {
        return Err(
            "this host puts no update off; add a [defer] table to its agent's config".into()
        );
    }
    let path = path(config);
    let exchange = || -> io::Result<Reply> {
        let mut stream = unix::net::UnixStream::connect(&path)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.write_all(&serde_json::to_vec(&wish)?)?;
        stream.shutdown(Shutdown::Write)?;
        Ok(serde_json::from_reader(stream)?)
    };
    exchange().map_err(|error| {
        format!("no answer at {}: {error}; check that the agent is running", path.display())
    })?
}

/// One at a time, so that no user can make the agent use up its files.
pub(super) async fn serve(path: PathBuf, events: mpsc::Sender<Event>) {
    let listener = match listen(&path) {
        Ok(listener) => listener,
        Err(error) => return tracing::warn!("cannot listen at {}: {error}", path.display()),
    };
    while let Ok((stream, _)) = listener.accept().await {
        let _ = timeout(PATIENCE / 3, answer(stream, &events)).await;
    }
}

/// A system's agent serves every user, and a user's agent only that user.
fn listen(path: &Path) -> io::Result<UnixListener> {
    let _ = fs::remove_file(path);
    let listener = UnixListener::bind(path)?;
    let mode = if geteuid().is_root() { 0o666 } else { 0o600 };
    fs::set_permissions(path, Permissions::from_mode(mode)).map(|()| listener)
}

async fn answer(mut stream: UnixStream, events: &mpsc::Sender<Event>) -> Option<()> {
    let mut bytes = Vec::new();
    (&mut stream).take(WISH_BYTES).read_to_end(&mut bytes).await.ok()?;
    let (asker, reply) = oneshot::channel();
    events.send(Event::Asked(serde_json::from_slice(&bytes).ok()?, asker)).await.ok()?;
    stream.write_all(&serde_json::to_vec(&reply.await.ok()?).ok()?).await.ok()
}
