//! What git, `switch-to-configuration`, `ps` and `/proc` say.
#![no_main]

use nixfleet_agent::parse::{git, nixos::Transcript, process};

libfuzzer_sys::fuzz_target!(|text: &str| {
    git::progress(text);
    git::packed_ref(text, "refs/heads/main");
    git::commit_header(text);
    process::stat(text);
    process::ps_line(text);
    let mut transcript = Transcript::default();
    text.lines().for_each(|line| transcript.read(line));
    transcript.outcome(Some(4));
});
