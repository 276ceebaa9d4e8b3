//! The crate as its callers see it.
#![cfg(test)]

mod config;
mod files;
mod git;
mod urls;

use std::path::PathBuf;

use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A file that lasts as long as the directory.
fn saved(bytes: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let dir = TempDir::new().unwrap();
    let path = dir.path().join("saved");
    std::fs::write(&path, bytes).unwrap();
    (dir, path)
}

/// The same text as different editors and shells save it.
fn as_people_save_it(text: &str) -> Vec<Vec<u8>> {
    let windows = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{windows}");
    vec![
        text.into(),
        text.trim_end().into(),
        text.replace('\n', " \t\n\n").into(),
        text.replace('\n', "\r").into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into(),
        marked.into(),
    ]
}
