//! A job's event file: one JSON object a line, numbered from 0, and only ever appended to.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Seek, SeekFrom},
    ops::ControlFlow,
    os::unix::fs::FileExt,
    path::Path,
};

use nixfleet_core::{
    command::job::{JobEvent, JobResult, NumberedEvent},
    model::time::Moment,
};
use nixfleet_support::clock;
use serde::{Deserialize, Serialize};

use crate::os::clock::Uptime;

const READ_BYTES: usize = 64 << 10;
/// An event's type is written within this many bytes of the start of its line.
const HEAD_BYTES: usize = 96;
const OUTPUT_TYPE: &[u8] = br#""event":{"type":"output""#;

#[derive(Serialize, Deserialize)]
struct Line<E> {
    seq: u64,
    at: Moment,
    event: E,
    /// On `activated`, for an agent to compare with its own start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    uptime: Option<Uptime>,
}

/// The writing end. Only the holder of the job's lock may have one.
pub struct Journal {
    file: File,
    end: Cursor,
}

impl Journal {
    /// Continues after the last whole line, dropping one that a crash has cut short.
    pub fn open(path: &Path) -> io::Result<(Self, Milestones)> {
        let file = File::options().write(true).create(true).truncate(false).open(path)?;
        let mut milestones = Milestones::default();
        milestones.catch_up(path, u64::MAX)?;
        file.set_len(milestones.read.offset)?;
        Ok((Self { file, end: milestones.read }, milestones))
    }

    pub fn next_seq(&self) -> u64 {
        self.end.seq
    }

    pub fn bytes(&self) -> u64 {
        self.end.offset
    }

    /// After an error the file is as it was, so the same event can be tried again.
    pub fn append(&mut self, event: &JobEvent) -> io::Result<()> {
        let uptime = (*event == JobEvent::Activated).then(Uptime::now);
        let line = Line { seq: self.end.seq, at: clock::now(), event, uptime };
        let mut bytes = serde_json::to_vec(&line)?;
        bytes.push(b'\n');
        if let Err(error) = self.file.write_all_at(&bytes, self.end.offset) {
            let _ = self.file.set_len(self.end.offset);
            return Err(error);
        }
        self.end.pass(&bytes);
        if matches!(event, JobEvent::Ready { .. } | JobEvent::Result { .. }) {
            // A reader may have the line already, so a failure here cannot take it back.
            let _ = self.file.sync_data();
        }
        Ok(())
    }
}

/// A place between two lines.
#[derive(Debug, Clone, Copy, Default)]
pub struct Cursor {
    offset: u64,
    pub seq: u64,
}

impl Cursor {
    /// Reads about `budget` bytes' worth of events, passing over those before `from`.
    pub fn read(
        &mut self,
        path: &Path,
        from: u64,
        budget: usize,
    ) -> io::Result<Vec<NumberedEvent>> {
        let mut events = Vec::new();
        let mut spent = 0;
        self.each_line(path, |seq, bytes| {
            if seq >= from {
                let Line { at, event, .. } = decode(bytes);
                events.push(NumberedEvent { seq, at, event });
                spent += bytes.len();
            }
            if spent < budget { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        Ok(events)
    }

    pub fn bytes_since(&self, earlier: Self) -> u64 {
        self.offset - earlier.offset
    }

    fn each_line(
        &mut self,
        path: &Path,
        mut visit: impl FnMut(u64, &[u8]) -> ControlFlow<()>,
    ) -> io::Result<()> {
        if path.metadata()?.len() <= self.offset {
            return Ok(());
        }
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(self.offset))?;
        let mut reader = BufReader::with_capacity(READ_BYTES, file);
        let mut line = Vec::new();
        while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            let flow = visit(self.seq, &line);
            self.pass(&line);
            if flow.is_break() {
                break;
            }
            line.clear();
        }
        Ok(())
    }

    fn pass(&mut self, line: &[u8]) {
        self.offset += line.len() as u64;
        self.seq += 1;
    }
}

/// The few events that anything on the host acts on.
#[derive(Debug, Default)]
pub struct Milestones {
    read: Cursor,
    /// The number of the `ready` event.
    pub ready: Option<u64>,
    /// When each activation ended.
    pub activations: Vec<Uptime>,
    pub result: Option<JobResult>,
}

impl Milestones {
    /// How many events have been read.
    pub fn count(&self) -> u64 {
        self.read.seq
    }

    /// Reads what is new, up to about `budget` bytes, and says whether that was all.
    pub fn catch_up(&mut self, path: &Path, budget: u64) -> io::Result<bool> {
        let mut spent = 0;
        self.read.each_line(path, |seq, bytes| {
            let head = &bytes[..bytes.len().min(HEAD_BYTES)];
            if !head.windows(OUTPUT_TYPE.len()).any(|window| window == OUTPUT_TYPE) {
                let line = decode(bytes);
                match line.event {
                    JobEvent::Ready { .. } => self.ready = Some(seq),
                    JobEvent::Activated => self.activations.extend(line.uptime),
                    JobEvent::Result { result } => self.result = Some(*result),
                    _ => {}
                }
            }
            spent += bytes.len() as u64;
            if spent < budget { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        Ok(spent < budget)
    }
}

/// A damaged line keeps its place, so that the numbering has no gap.
fn decode(bytes: &[u8]) -> Line<JobEvent> {
    serde_json::from_slice(bytes).unwrap_or_else(|_| {
        let message = "a part of this job's log was damaged on the host's disk".to_owned();
        Line { seq: 0, at: clock::now(), event: JobEvent::Notice { message }, uptime: None }
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn output(text: &str) -> JobEvent {
        JobEvent::Output { text: text.to_owned() }
    }

    fn read_all(path: &Path, from: u64, budget: usize) -> Vec<NumberedEvent> {
        let mut cursor = Cursor::default();
        let batches = std::iter::repeat_with(|| cursor.read(path, from, budget).unwrap());
        batches.take_while(|batch| !batch.is_empty()).flatten().collect()
    }

    #[test]
    fn output_cannot_pass_for_a_milestone() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let (mut journal, _) = Journal::open(file.path()).unwrap();
        journal.append(&output("\n{\"seq\":1,\"event\":{\"type\":\"activated\"}}\n")).unwrap();
        journal.append(&JobEvent::Ready { guard_seconds: None }).unwrap();
        journal.append(&JobEvent::Activated).unwrap();

        let (_, seen) = Journal::open(file.path()).unwrap();
        assert_eq!((seen.count(), seen.ready, seen.activations.len()), (3, Some(1), 1));
    }

    #[test]
    fn a_damaged_line_keeps_its_number() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, b"\0\0\0\n").unwrap();
        Journal::open(file.path()).unwrap().0.append(&output("after\n")).unwrap();

        let events = read_all(file.path(), 0, 1);
        assert!(matches!(events[0].event, JobEvent::Notice { .. }));
        assert_eq!((events[1].seq, &events[1].event), (1, &output("after\n")));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_file_cut_anywhere_resumes_with_no_gap(
            texts in prop::collection::vec(any::<String>(), 1..12),
            cut in any::<prop::sample::Index>(),
            from in 0..12_usize,
            budget in 1..400_usize,
        ) {
            let file = tempfile::NamedTempFile::new().unwrap();
            let (mut journal, _) = Journal::open(file.path()).unwrap();
            for text in &texts {
                journal.append(&output(text)).unwrap();
            }
            file.as_file().set_len(cut.index(journal.bytes() as usize) as u64).unwrap();

            let (mut journal, kept) = Journal::open(file.path()).unwrap();
            for text in &texts[kept.count() as usize..] {
                journal.append(&output(text)).unwrap();
            }
            let read = read_all(file.path(), from as u64, budget);
            let read: Vec<_> = read.into_iter().map(|it| (it.seq, it.event)).collect();
            let written: Vec<_> = (0..).zip(texts.iter().map(|it| output(it))).skip(from).collect();
            prop_assert_eq!(read, written);
        }
    }
}
