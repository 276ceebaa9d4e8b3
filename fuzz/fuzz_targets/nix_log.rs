//! Nix's JSON log, its list of a closure, and `flake.lock`.
#![no_main]

use nixfleet_agent::parse::nix::{Log, Said, closure, nixpkgs_date};
use nixfleet_core::host::diff::SystemDiff;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut log = Log::default();
    for line in text.lines() {
        if let Said::Progress(progress) = log.read(line) {
            assert!(progress.current <= progress.total);
        }
    }
    let (before, after) = text.split_once("\n\n").unwrap_or(("", text));
    SystemDiff::between(&closure(before), &closure(after));
    nixpkgs_date(text.as_bytes());
});
