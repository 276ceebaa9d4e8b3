//! Turns the bytes that a program writes into clean lines, in bounded memory.

use super::clean;

/// Room for any character, so that breaking a line always makes progress.
const SMALLEST_LIMIT: usize = 4;
/// How far before the limit a long line may be broken, to keep a word (or a secret) in one piece.
const LONGEST_WORD: usize = 1024;

/// Splits one stream into [`clean`] lines. Where the reads fall makes no difference.
///
/// Of a line that is redrawn with carriage returns, only the last state is kept.
#[derive(Debug, Clone)]
pub struct LineSplitter {
    limit: usize,
    pending: Vec<u8>,
    /// A carriage return was seen: a newline ends the line, and any text replaces it.
    returned: bool,
}

impl LineSplitter {
    /// A line of more than `limit` bytes is broken into several.
    pub fn new(limit: usize) -> Self {
        Self { limit: limit.max(SMALLEST_LIMIT), pending: Vec::new(), returned: false }
    }

    /// Calls `emit` with each line that `bytes` completes, without its newline.
    pub fn push(&mut self, bytes: &[u8], mut emit: impl FnMut(&str)) {
        for piece in bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
            match piece {
                [text @ .., b'\n'] => {
                    self.append(text, &mut emit);
                    self.release(self.pending.len(), &mut emit);
                }
                [text @ .., b'\r'] => {
                    self.append(text, &mut emit);
                    self.returned = true;
                }
                text => self.append(text, &mut emit),
            }
        }
    }

    /// Ends the stream, and emits a last line that had no newline.
    pub fn finish(&mut self, mut emit: impl FnMut(&str)) {
        if !self.pending.is_empty() {
            self.release(self.pending.len(), &mut emit);
        }
    }

    fn append(&mut self, text: &[u8], emit: &mut impl FnMut(&str)) {
        if !text.is_empty() && std::mem::take(&mut self.returned) {
            self.pending.clear();
        }
        for part in text.chunks(self.limit) {
            self.pending.extend_from_slice(part);
            while self.pending.len() > self.limit {
                self.release(self.break_point(), emit);
            }
        }
    }

    fn break_point(&self) -> usize {
        let near_limit = (self.limit - LONGEST_WORD.min(self.limit / 2)..=self.limit).rev();
        let after_space = near_limit.clone().find(|&at| self.pending[at - 1] == b' ');
        let is_continuation = |at: usize| self.pending[at] & 0xc0 == 0x80;
        after_space
            .or_else(|| (self.limit - 3..=self.limit).rev().find(|&at| !is_continuation(at)))
            .unwrap_or(self.limit)
    }

    fn release(&mut self, length: usize, emit: &mut impl FnMut(&str)) {
        let text = String::from_utf8_lossy(&self.pending[..length]);
        // Each invalid byte has grown into a three-byte replacement character. Cleaning comes
        // last, because a break may cut a colour sequence in two.
        let mut rest = &*text;
        while rest.len() > self.limit {
            let (head, tail) = rest.split_at(rest.floor_char_boundary(self.limit));
            emit(&clean(head));
            rest = tail;
        }
        emit(&clean(rest));
        self.pending.drain(..length);
    }
}
