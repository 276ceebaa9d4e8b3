//! Text from hosts, commits and builds, made safe to store and to show.

mod lines;
mod redact;
#[cfg(test)]
pub(crate) mod tests;

use std::borrow::Cow;

pub use lines::LineSplitter;
pub use redact::Redactor;

const ESCAPE: char = '\x1b';
/// Room for a true-colour foreground and background with a few attributes.
const LONGEST_COLOUR: usize = 64;

/// Keeps printable text, newlines, tabs and colour. Whatever else could steer a terminal goes.
pub fn clean(text: &str) -> Cow<'_, str> {
    filter(text, is_colour)
}

/// Like [`clean`], without the colour.
pub fn plain(text: &str) -> Cow<'_, str> {
    filter(text, |_| false)
}

/// Plain text on one line, cut to `max_chars` with an ellipsis.
pub fn one_line(text: &str, max_chars: usize) -> String {
    let text = plain(text);
    let mut chars =
        text.split_whitespace().flat_map(|word| [" ", word]).skip(1).flat_map(str::chars);
    let mut line: String = chars.by_ref().take(max_chars).collect();
    if chars.next().is_some() && line.pop().is_some() {
        line.push('…');
    }
    line
}

fn filter(text: &str, keep: fn(&str) -> bool) -> Cow<'_, str> {
    let mut kept = String::new();
    let mut copied = 0;
    let mut read = 0;
    while let Some((offset, found)) = text[read..].char_indices().find(|&(_, c)| is_unsafe(c)) {
        let start = read + offset;
        read = start + if found == ESCAPE { escape_len(&text[start..]) } else { found.len_utf8() };
        if !keep(&text[start..read]) {
            kept.push_str(&text[copied..start]);
            copied = read;
        }
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(kept + &text[copied..]) }
}

fn is_unsafe(c: char) -> bool {
    match c {
        ' '..='~' | '\n' | '\t' => false,
        // Line and paragraph separators, then the controls that reorder the text around them.
        '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        _ => c.is_control(),
    }
}

/// The length of the ECMA-48 sequence that starts `text`. A broken one ends where it went wrong,
/// and none reaches past its line, so that a stray escape cannot swallow a log.
fn escape_len(text: &str) -> usize {
    let bytes = text.as_bytes();
    let skip = |from: usize, inner: fn(&u8) -> bool| {
        from + bytes[from..].iter().take_while(|byte| inner(byte)).count()
    };
    let with_final = |end: usize| end + usize::from(matches!(bytes.get(end), Some(0x30..=0x7e)));
    match bytes.get(1) {
        Some(b'[') => with_final(skip(2, |byte| matches!(byte, 0x20..=0x3f))),
        // The terminator of a string is a control or a sequence, and is dropped in its own right.
        Some(b']' | b'P' | b'X' | b'^' | b'_') => skip(2, |byte| !matches!(byte, 7 | 0x1b | b'\n')),
        _ => with_final(skip(1, |byte| matches!(byte, 0x20..=0x2f))),
    }
}

fn is_colour(sequence: &str) -> bool {
    let parameters = sequence.strip_prefix("\x1b[").and_then(|rest| rest.strip_suffix('m'));
    sequence.len() <= LONGEST_COLOUR
        && parameters.is_some_and(|it| {
            it.bytes().all(|byte| matches!(byte, b'0'..=b';')) && !blinks_or_conceals(it)
        })
}

fn blinks_or_conceals(parameters: &str) -> bool {
    let number = |it: &str| it.split(':').next().and_then(|it| it.parse::<u32>().ok());
    let mut parameters = parameters.split(';');
    while let Some(parameter) = parameters.next() {
        match number(parameter) {
            Some(5 | 6 | 8) => return true,
            // What follows these is a colour's index, or its red, green and blue.
            Some(38 | 48 | 58) if !parameter.contains(':') => {
                let values = if parameters.next().and_then(number) == Some(2) { 3 } else { 1 };
                parameters.nth(values - 1);
            }
            _ => {}
        }
    }
    false
}
