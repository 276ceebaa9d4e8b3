//! Files that are private to their owner and survive a crash whole.

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use crate::secret::random;

/// Replaces `path` so that a reader, even after a power cut, sees the old bytes or the new.
pub fn write_atomic(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let dir = path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let draft = dir.join(format!(".{}.tmp", hex::encode(random::<8>())));
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
    let written = file
        .write_all(bytes)
        .and_then(|()| file.sync_all())
        .and_then(|()| fs::rename(&draft, path));
    if written.is_err() {
        // The first error is the one to report.
        let _ = fs::remove_file(&draft);
    }
    written?;
    File::open(dir)?.sync_all()
}

/// Creates a directory and its parents for the owner alone. One that exists keeps its mode.
pub fn create_private_dir(path: impl AsRef<Path>) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Sole use of a directory, until this is dropped or the process ends in any way.
#[derive(Debug)]
pub struct DirLock(File);

#[derive(Debug, thiserror::Error)]
pub enum LockError {
    #[error(
        "{} is in use by {}; stop that one, or give this one a directory of its own",
        dir.display(),
        holder.map_or("another process".to_owned(), |pid| format!("another process (pid {pid})")),
    )]
    Held { dir: PathBuf, holder: Option<u32> },
    #[error("cannot lock {}: {error}; it must be a directory that this user can write", dir.display())]
    Io { dir: PathBuf, error: io::Error },
}

impl DirLock {
    pub fn acquire(dir: &Path) -> Result<Self, LockError> {
        let failed = |error| LockError::Io { dir: dir.to_owned(), error };
        let path = dir.join("lock");
        let mut options = File::options();
        let mut file = options.append(true).create(true).mode(0o600).open(&path).map_err(failed)?;
        match file.try_lock() {
            Ok(()) => {
                // The pid only improves a message, so a full disk must not stop the start.
                let _ = file.set_len(0).and_then(|()| writeln!(file, "{}", std::process::id()));
                Ok(Self(file))
            }
            Err(TryLockError::WouldBlock) => {
                let holder = fs::read_to_string(&path).ok().and_then(|pid| pid.trim().parse().ok());
                Err(LockError::Held { dir: dir.to_owned(), holder })
            }
            Err(TryLockError::Error(error)) => Err(failed(error)),
        }
    }
}

impl Drop for DirLock {
    /// Closing is not enough: a child shares the descriptor between its fork and its exec.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
