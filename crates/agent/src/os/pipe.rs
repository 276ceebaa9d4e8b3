//! Reading a child's output without ever blocking on it.
//!
//! The end of a pipe says nothing about a child: it may close its output and carry on, or exit and
//! leave the pipe open in a daemon that it started.

use std::{
    fs::File,
    io::{self, PipeReader, Read},
    os::unix::process::CommandExt,
    process::{Child, Command, ExitStatus, Stdio},
    thread,
    time::Duration,
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::{ioctl_fionbio, ioctl_fionread},
};

const CHUNK: usize = 64 << 10;
const WAIT: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };
/// A child that has closed its output is usually about to exit.
const WAIT_FOR_EXIT: Duration = Duration::from_millis(2);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    /// Standard error, and standard output unless that is kept apart.
    Log,
    Stdout,
}

pub struct Piped {
    pub child: Child,
    pipes: Vec<(Stream, PipeReader)>,
    buffer: Vec<u8>,
}

impl Piped {
    /// The child gets no input but a file, so a prompt ends at once, and a process group of its
    /// own, so that a script's `kill 0` spares the caller.
    pub fn spawn(mut command: Command, input: Option<File>, stdout: Stream) -> io::Result<Self> {
        let (log, log_end) = io::pipe()?;
        let mut pipes = vec![(Stream::Log, log)];
        let stdout_end = match stdout {
            Stream::Log => log_end.try_clone()?,
            Stream::Stdout => {
                let (pipe, end) = io::pipe()?;
                pipes.push((Stream::Stdout, pipe));
                end
            }
        };
        for (_, pipe) in &pipes {
            ioctl_fionbio(pipe, true)?;
        }
        let stdin = input.map_or_else(Stdio::null, Stdio::from);
        command.stdin(stdin).stdout(stdout_end).stderr(log_end).process_group(0);
        Ok(Self { child: command.spawn()?, pipes, buffer: vec![0; CHUNK] })
    }

    /// Waits briefly for output. Once the child has exited, it hands over the last of that too.
    pub fn pump(&mut self, mut take: impl FnMut(Stream, &[u8])) -> io::Result<Option<ExitStatus>> {
        let exit = self.child.try_wait()?;
        if exit.is_none() {
            self.wait_for_output();
        }
        self.read(&mut take);
        Ok(exit)
    }

    /// Discards output until every process that holds the pipe has let go.
    pub fn drain(mut self) {
        for (_, pipe) in &mut self.pipes {
            let _ = ioctl_fionbio(&*pipe, false).map(|()| io::copy(pipe, &mut io::sink()));
        }
    }

    fn wait_for_output(&self) {
        if self.pipes.is_empty() {
            return thread::sleep(WAIT_FOR_EXIT);
        }
        let mut watched: Vec<_> =
            self.pipes.iter().map(|(_, pipe)| PollFd::new(pipe, PollFlags::IN)).collect();
        // An interrupted wait is only a shorter one.
        let _ = poll(&mut watched, Some(&WAIT));
    }

    /// Reads what is there now and no more, however fast it is being written.
    fn read(&mut self, take: &mut impl FnMut(Stream, &[u8])) {
        self.pipes.retain_mut(|(stream, pipe)| {
            let mut waiting = ioctl_fionread(&*pipe).unwrap_or(0).max(1);
            while waiting > 0 {
                match pipe.read(&mut self.buffer) {
                    Ok(0) => return false,
                    Ok(read) => {
                        take(*stream, &self.buffer[..read]);
                        waiting = waiting.saturating_sub(read as u64);
                    }
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Err(error) => return error.kind() == io::ErrorKind::WouldBlock,
                }
            }
            true
        });
    }
}
