//! The links that a home-manager generation makes, and the files that it moves out of their way.

use std::{
    collections::BTreeSet,
    env, fs, io,
    path::{Path, PathBuf},
};

use nixfleet_core::model::store_path::StorePath;
use serde::{Deserialize, Serialize};

use super::files::{backup_of, is_there, leaves, restore};

/// The files that an activation is about to back up.
#[derive(Debug, Serialize, Deserialize)]
pub struct Backups {
    pub extension: String,
    files: Vec<PathBuf>,
}

impl Backups {
    /// home-manager stops at a backup that exists, so `extension` gets a number if one does.
    pub fn plan(generation: &StorePath, extension: &str) -> Self {
        let in_the_way = |file: &PathBuf| is_there(file) && !file.is_symlink();
        let files = leaves(&files_of(generation)).into_iter().map(|name| home().join(name));
        let files: Vec<_> = files.filter(in_the_way).collect();
        let (mut free, mut number) = (extension.to_owned(), 0);
        while files.iter().any(|file| is_there(&backup_of(file, &free))) {
            number += 1;
            free = format!("{extension}.{number}");
        }
        Self { extension: free, files }
    }

    pub fn restore(&self) -> io::Result<()> {
        let restored = self.files.iter().map(|file| restore(file, &self.extension));
        restored.fold(Ok(()), Result::and)
    }
}

/// The links in the home that lead into `generation`, but for those that one of `kept` has too.
pub fn links(generation: &StorePath, kept: &[&StorePath]) -> Vec<PathBuf> {
    let files = files_of(generation);
    let kept: BTreeSet<_> = kept.iter().flat_map(|it| leaves(&files_of(it))).collect();
    let names = leaves(&files).into_iter().filter(|name| !kept.contains(name));
    let is_its = |name: &PathBuf| {
        fs::read_link(home().join(name)).is_ok_and(|target| target == files.join(name))
    };
    names.filter(is_its).map(|name| home().join(name)).collect()
}

/// Whether the home has files of `generation` that are not those of `other`.
pub fn shows(generation: &StorePath, other: &StorePath) -> bool {
    files_of(generation) != files_of(other) && !links(generation, &[]).is_empty()
}

/// Directories that this empties go too, as they would be in the way of a link.
pub fn unlink(link: &Path) -> io::Result<()> {
    fs::remove_file(link)?;
    let home = home();
    for directory in link.ancestors().skip(1).take_while(|it| *it != home) {
        if fs::remove_dir(directory).is_err() {
            break;
        }
    }
    Ok(())
}

fn files_of(generation: &StorePath) -> PathBuf {
    let link = generation.as_path().join("home-files");
    link.canonicalize().unwrap_or(link)
}

fn home() -> PathBuf {
    env::home_dir().unwrap_or_default()
}
