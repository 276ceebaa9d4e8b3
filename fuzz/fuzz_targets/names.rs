//! Names, store paths and host patterns.
#![no_main]

use std::path::Path;

use nixfleet_core::model::{
    names::{Branch, CommandId, CommitId, HostName},
    selection::Selection,
    store_path::StorePath,
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if text.parse::<HostName>().is_ok() || text.parse::<CommandId>().is_ok() {
        assert!(!text.starts_with(['-', '.']) && !text.contains(['/', '"']));
    }
    if text.parse::<Branch>().is_ok() {
        assert!(!text.starts_with('-') && !text.contains([':', '*']));
    }
    if let Ok(commit) = text.parse::<CommitId>() {
        assert!(text.starts_with(commit.short()));
    }
    if let Some(path) = text.parse().ok().or_else(|| StorePath::containing(Path::new(text))) {
        assert!(path.as_str().ends_with(path.name()) && path.short().ends_with(path.name()));
    }
    let selection = Selection { hosts: vec![text.to_owned()], tags: Vec::new() };
    selection.matcher()(&"web.example.org".parse().unwrap(), &[]);
});
