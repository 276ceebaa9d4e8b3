//! Sending one job's events over one link, as fast as the dashboard stores them.

use std::{
    collections::VecDeque,
    path::Path,
    time::{Duration, Instant},
};

use nixfleet_core::command::job::NumberedEvent;

use crate::job::events::Cursor;

const BATCHES_IN_FLIGHT: usize = 4;
const SMALLEST_BATCH_BYTES: usize = 16 << 10;
const LARGEST_BATCH_BYTES: usize = 256 << 10;
/// Both ends give up on a link that brings no whole message for 20 s, and the next link would fare
/// no better. So batches grow only while full ones are answered within this time.
const PROMPT: Duration = Duration::from_secs(1);

pub struct Forward {
    cursor: Cursor,
    /// The dashboard has every event before this one.
    pub stored: u64,
    pub has_go_ahead: bool,
    pub completed: bool,
    in_flight: VecDeque<Batch>,
    batch_bytes: usize,
}

/// One that the dashboard has yet to answer.
struct Batch {
    end: u64,
    sent: Instant,
    is_full: bool,
}

impl Forward {
    pub fn resuming_at(stored: u64) -> Self {
        Self {
            cursor: Cursor::default(),
            stored,
            has_go_ahead: false,
            completed: false,
            in_flight: VecDeque::new(),
            batch_bytes: SMALLEST_BATCH_BYTES,
        }
    }

    /// How many events the dashboard has, or is being sent.
    pub fn sent(&self) -> u64 {
        self.cursor.seq.max(self.stored)
    }

    /// What to send next, unless there is nothing or too much is unanswered.
    pub fn next_batch(&mut self, file: &Path) -> Option<Vec<NumberedEvent>> {
        if self.in_flight.len() >= BATCHES_IN_FLIGHT {
            return None;
        }
        let before = self.cursor;
        let events = self.cursor.read(file, self.stored, self.batch_bytes).ok()?;
        // A first read also passes over what was stored before, so its size says nothing.
        let is_full = events.first()?.seq == before.seq
            && self.cursor.bytes_since(before) >= self.batch_bytes as u64;
        self.in_flight.push_back(Batch { end: self.cursor.seq, sent: Instant::now(), is_full });
        Some(events)
    }

    pub fn answered(&mut self, next_seq: u64) {
        self.stored = self.stored.max(next_seq);
        let done = self.in_flight.partition_point(|batch| batch.end <= next_seq);
        for batch in self.in_flight.drain(..done) {
            if batch.sent.elapsed() > PROMPT {
                self.batch_bytes = SMALLEST_BATCH_BYTES.max(self.batch_bytes / 2);
            } else if batch.is_full {
                self.batch_bytes = LARGEST_BATCH_BYTES.min(self.batch_bytes * 2);
            }
        }
    }
}
