//! The TOML parser's errors, without the text that they quote, which may hold a secret.

use std::path::Path;

use toml::de::{DeTable, DeValue};

use super::{ConfigError, nearest};

/// What text that was pasted from a web page has for quotes and spaces. The eye misses them.
const LOOK_ALIKES: [char; 6] = ['“', '”', '‘', '’', '\u{a0}', '\u{202f}'];

pub(super) fn explain(text: &str, origin: &Path, mut error: toml::de::Error) -> ConfigError {
    // An error about the document as a whole has an empty span at its start.
    let line = error.span().filter(|span| span.end > 0).map(|span| line_at(text, span.start));
    // With no text to quote, it names the key on a line of its own.
    error.set_input(None);
    let rendered = error.to_string();
    let key = rendered.strip_prefix(error.message()).and_then(|rest| rest.split('`').nth(1));
    let mut problem = problem(error.message());
    let written = line.and_then(|line| text.lines().nth(line - 1)).unwrap_or_default();
    if written.contains(LOOK_ALIKES) && DeTable::parse(text).is_err() {
        problem += "; replace the line's curly quotes or non-breaking spaces with plain ones";
    }
    ConfigError::new(origin, line, key, &problem)
}

/// The line of a dotted key. Within an array of tables, a key alone does not say which is meant.
pub(super) fn line_of(text: &str, key: &str) -> Option<usize> {
    let document = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
    let (mut value, mut start) = (&document, 0);
    for name in key.split('.') {
        let inner = match value.as_array().map(|items| &items[..]) {
            Some([only]) => only.get_ref().get(name)?,
            _ => value.get(name)?,
        };
        (value, start) = (inner.get_ref(), inner.span().start);
    }
    Some(line_at(text, start))
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// Takes the value out of serde's "what was found, expected what", and adds the nearest word.
fn problem(message: &str) -> String {
    let Some((found, expected)) = message.rsplit_once(", expected ") else {
        return message.to_owned();
    };
    let known = expected.split('`').skip(1).step_by(2);
    let word = found.strip_prefix("unknown ").and_then(|rest| rest.split('`').nth(1));
    let found = ["invalid type", "invalid value", "unknown variant"]
        .into_iter()
        .find(|kind| found.starts_with(kind))
        .unwrap_or(found);
    match word.and_then(|word| nearest(word, known)) {
        Some(near) => format!("{found}; did you mean `{near}`?"),
        None => format!("{found}, expected {}", in_tomls_words(expected)),
    }
}

/// serde names Rust's types, which whoever writes the file need not know.
fn in_tomls_words(expected: &str) -> &str {
    match expected {
        "a string" => "text in quotes",
        "a boolean" => "true or false, without quotes",
        "a sequence" => "a list in square brackets",
        "a map" => "a table",
        "i64" => "a whole number, without quotes",
        "u16" => "a whole number from 0 to 65535, without quotes",
        "u32" => "a whole number from 0 to 4294967295, without quotes",
        "u64" | "usize" => "a whole number from 0 up, without quotes",
        _ if expected.starts_with("struct ") => "a table",
        _ => expected,
    }
}
