//! What a system that was installed in part leaves behind, and its platform never removes.
//!
//! Nothing is removed for its name alone: it must be the very link or text that the system has.

use std::path::{Path, PathBuf};

use crate::os::files::entries;

/// The files and links below `root`, relative to it. A link to a directory is one entry.
pub fn leaves(root: &Path) -> Vec<PathBuf> {
    let (mut found, mut directories) = (Vec::new(), vec![root.to_owned()]);
    while let Some(directory) = directories.pop() {
        for path in entries(&directory) {
            if path.symlink_metadata().is_ok_and(|it| it.is_dir()) {
                directories.push(path);
            } else {
                found.extend(path.strip_prefix(root).map(Path::to_owned));
            }
        }
    }
    found
}

/// Moves `path` back from where it was put aside, unless something has taken its place.
pub fn restore(path: &Path, extension: &str) -> std::io::Result<()> {
    let backup = backup_of(path, extension);
    if is_there(path) || !is_there(&backup) { Ok(()) } else { std::fs::rename(backup, path) }
}

pub fn backup_of(path: &Path, extension: &str) -> PathBuf {
    let mut backup = path.as_os_str().to_owned();
    backup.push(format!(".{extension}"));
    backup.into()
}

pub fn is_there(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}
