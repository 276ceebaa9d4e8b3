//! What the dashboard reads of git's output: a list of refs, and a commit's description.
#![no_main]

// The dashboard is no library, so its file is compiled here.
#[allow(dead_code)]
#[path = "../../crates/dashboard/src/repository/parse.rs"]
mod parse;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let id = "0".repeat(40);
    if let Some(found) = parse::refs(&format!("{id}{text}")).get("refs/heads/main") {
        assert!(text.contains("\trefs/heads/main") && found.short().len() == 7);
    }
    if let Some(commit) = parse::commit(&format!("{id}\0{text}")) {
        assert!(!(commit.author + &commit.subject).contains(char::is_control));
    }
});
