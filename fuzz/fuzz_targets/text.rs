//! Cleaning, line splitting and redaction.
#![no_main]

use nixfleet_core::text::{LineSplitter, Redactor, clean, one_line, plain};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [limit, read, bytes @ ..] = bytes else { return };
    let limit = usize::from(*limit).max(4);
    let split = |read: usize| {
        let (mut splitter, mut lines) = (LineSplitter::new(limit), Vec::new());
        bytes.chunks(read).for_each(|it| splitter.push(it, |line| lines.push(line.to_owned())));
        splitter.finish(|line| lines.push(line.to_owned()));
        lines
    };
    let lines = split(usize::MAX);
    assert_eq!(split(usize::from(*read).max(1)), lines);
    assert!(lines.iter().all(|line| line.len() <= limit && clean(line) == *line));

    let text = String::from_utf8_lossy(bytes);
    assert!(!plain(&text).contains(|c: char| c.is_control() && !"\n\t".contains(c)));
    assert!(one_line(&text, limit).chars().count() <= limit);
    let mut redactor = Redactor::default();
    redactor.add("abab");
    assert!(!redactor.apply(&text).contains("abab"));
});
