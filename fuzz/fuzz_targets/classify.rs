//! The failure classifier.
#![no_main]

use nixfleet_core::diagnosis::classify::{Step, classify};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let step = [Step::Fetch, Step::Evaluate, Step::Build, Step::Activate][bytes.len() % 4];
    let failure = classify(step, Some(1), &String::from_utf8_lossy(bytes));
    assert!(failure.message.chars().count() < 400 && !failure.message.contains(char::is_control));
});
