//! Rewords the TOML parser's errors. Its own rendering quotes the line, which may hold a secret.

use std::{ops::Range, path::Path};

use toml::de::{DeTable, DeValue};

use super::{ConfigError, nearest};

pub(super) fn explain(text: &str, origin: &Path, error: &toml::de::Error) -> ConfigError {
    let message = error.message();
    let offset = error.span().map(|span| span.start);
    let line = offset.map(|offset| line_at(text, offset));
    let Ok(document) = DeTable::parse(text) else {
        let source = line.and_then(|line| text.lines().nth(line - 1)).unwrap_or_default();
        return ConfigError::new(origin, line, assigned_key(source), &syntax(message, source));
    };
    let entries = entries(document.get_ref(), "");
    // An error about the document as a whole has an empty span at its start.
    let entry = error.span().filter(|span| !span.is_empty()).and_then(|span| {
        let holders = entries.iter().filter(|entry| entry.holds(span.start));
        holders.max_by_key(|entry| entry.key.len())
    });
    let key = entry.map(|entry| entry.key.as_str());
    let line = line.filter(|_| entry.is_some());

    if let Some(rest) = message.strip_prefix("missing field `") {
        let key = dotted(key.unwrap_or_default(), rest.trim_end_matches('`'));
        return ConfigError::new(origin, line, Some(&key), "this key is required; add it");
    }
    let problem = unknown(message, "field", "key")
        .or_else(|| unknown(message, "variant", "value"))
        .unwrap_or_else(|| without_value(message));
    ConfigError::new(origin, line, key, &problem)
}

pub(super) fn line_of(text: &str, key: &str) -> Option<usize> {
    let entries = entries(DeTable::parse(text).ok()?.get_ref(), "");
    let mut matching = entries.iter().filter(|entry| entry.key == key);
    // Within an array of tables, a key alone does not say which entry is meant.
    let only = matching.next().filter(|_| matching.next().is_none())?;
    Some(line_at(text, only.key_span.start))
}

struct Entry {
    key: String,
    key_span: Range<usize>,
    value_span: Range<usize>,
}

impl Entry {
    fn holds(&self, offset: usize) -> bool {
        self.key_span.contains(&offset) || self.value_span.contains(&offset)
    }
}

fn entries(table: &DeTable<'_>, parent: &str) -> Vec<Entry> {
    let mut found = Vec::new();
    for (name, value) in table {
        let key = dotted(parent, name.get_ref());
        let items = match value.get_ref() {
            DeValue::Array(items) if items.iter().any(|it| it.get_ref().is_table()) => &items[..],
            _ => std::slice::from_ref(value),
        };
        for item in items {
            found.push(Entry { key: key.clone(), key_span: name.span(), value_span: item.span() });
            if let DeValue::Table(inner) = item.get_ref() {
                found.extend(entries(inner, &key));
            }
        }
    }
    found
}

fn dotted(parent: &str, name: &str) -> String {
    if parent.is_empty() { name.to_owned() } else { format!("{parent}.{name}") }
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// The key of a line that does not parse. Keys are lower-case words, which a pasted token is not.
fn assigned_key(line: &str) -> Option<&str> {
    let key = line.split_once('=')?.0.trim();
    let is_key = key.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'_' | b'.'));
    (is_key && !key.is_empty()).then_some(key)
}

fn syntax(message: &str, line: &str) -> String {
    let fix = if line.contains(['“', '”', '‘', '’']) {
        "replace the curly quotes with straight ones"
    } else if line.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
        "replace the non-breaking space with an ordinary one"
    } else if message.contains("duplicate") {
        "keep only one"
    } else {
        "write TOML, as in key = \"value\""
    };
    format!("{message}; {fix}")
}

/// Rewords serde's "unknown field `a`, expected one of `b`, `c`".
fn unknown(message: &str, serde_noun: &str, noun: &str) -> Option<String> {
    let rest = message.strip_prefix("unknown ")?.strip_prefix(serde_noun)?.strip_prefix(" `")?;
    let (word, expected) = rest.rsplit_once("`, expected ").unwrap_or((rest, ""));
    let known: Vec<_> = expected.split('`').skip(1).step_by(2).collect();
    Some(match nearest(word, known.iter().copied()) {
        Some(near) => format!("unknown {noun}; did you mean `{near}`?"),
        None if known.is_empty() => format!("unknown {noun}; remove it"),
        None => format!("unknown {noun}; use one of: {}", known.join(", ")),
    })
}

/// Rewords serde's "invalid type: string "hunter2", expected u32".
fn without_value(message: &str) -> String {
    let parts = ["invalid type: ", "invalid value: "]
        .iter()
        .find_map(|label| message.strip_prefix(label)?.rsplit_once(", expected "));
    let Some((_found, expected)) = parts else { return message.to_owned() };
    let expected = match expected {
        "a boolean" => "true or false, without quotes",
        "a sequence" => "a list in square brackets",
        "a string" | "path string" => "text in quotes",
        "u8" => "a whole number from 0 to 255, without quotes",
        "u16" | "u32" | "u64" | "usize" => "a whole number from 0 up, without quotes",
        table if table == "a map" || table.starts_with("struct ") => "a table of keys",
        other => other,
    };
    format!("expected {expected}")
}
