//! An activation's log, which neither fills the disk nor fails on a full one.

use std::{
    collections::VecDeque,
    io::{self, Write},
};

/// An activation that prints for ever must not fill the disk. Past this, only its end is kept.
const LOG_BYTES: usize = 32 << 20;
const LAST_BYTES: usize = 256 << 10;
/// A small part of the job's reserve.
const HELD_BYTES: usize = 16 << 10;

pub struct CappedLog<W> {
    file: Backlog<W>,
    room: usize,
    /// The end of what found no room.
    last: VecDeque<u8>,
}

impl<W: Write> CappedLog<W> {
    pub fn new(file: W) -> Self {
        let file = Backlog { file, held: VecDeque::new(), has_dropped: false, lost_lines: 0 };
        Self { file, room: LOG_BYTES, last: VecDeque::new() }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let (fits, rest) = bytes.split_at(bytes.len().min(self.room));
        self.room -= fits.len();
        let _ = self.file.write_all(fits);
        if self.last.is_empty() && !rest.is_empty() {
            let _ = writeln!(self.file, "\n[the log is full: of the rest, only the end is kept]");
        }
        self.last.extend(rest);
        self.last.drain(..self.last.len().saturating_sub(LAST_BYTES));
    }

    /// Those that the disk had no room for.
    pub fn lost_lines(&self) -> usize {
        self.file.lost_lines
    }

    /// On a full disk it fails, and can be tried again.
    pub fn finish(&mut self) -> io::Result<()> {
        io::copy(&mut self.last, &mut self.file)?;
        self.file.flush()
    }
}

/// A writer that never fails, so that an activation finishes on a full disk. It holds the end of
/// what the disk has refused, and owns up to the rest once there is room.
struct Backlog<W> {
    file: W,
    held: VecDeque<u8>,
    has_dropped: bool,
    lost_lines: usize,
}

impl<W: Write> Write for Backlog<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.held.extend(bytes);
        let _ = self.flush();
        let excess = self.held.len().saturating_sub(HELD_BYTES);
        self.lost_lines += self.held.drain(..excess).filter(|&it| it == b'\n').count();
        self.has_dropped |= excess > 0;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.has_dropped {
            self.file.write_all(b"\n[some output was not kept: the host's disk was full]\n")?;
            self.has_dropped = false;
        }
        while !self.held.is_empty() {
            match self.file.write(self.held.make_contiguous())? {
                0 => return Err(io::ErrorKind::StorageFull.into()),
                written => drop(self.held.drain(..written)),
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_log_keeps_its_beginning_and_its_end() {
        let mut file = Vec::new();
        let mut log = CappedLog { room: 8, ..CappedLog::new(&mut file) };
        log.push(b"first\n");
        (0..LAST_BYTES).for_each(|_| log.push(b"again\n"));
        log.push(b"last\n");
        log.finish().unwrap();

        let text = String::from_utf8(file).unwrap();
        assert!(text.starts_with("first\nag\n[the log is full") && text.ends_with("again\nlast\n"));
        assert!(text.len() < LAST_BYTES + 100);
    }
}
