//! What the targets share.

use std::{fs, path::Path, sync::LazyLock};

use tempfile::{NamedTempFile, TempPath};

/// Puts `bytes` in this process's one scratch file, for a parser that takes a path.
pub fn as_file(bytes: &[u8]) -> &'static Path {
    static FILE: LazyLock<TempPath> =
        LazyLock::new(|| NamedTempFile::new().unwrap().into_temp_path());
    fs::write(&*FILE, bytes).unwrap();
    &FILE
}
