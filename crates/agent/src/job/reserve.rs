//! Room that is set aside, so that a full disk stops neither a job's end nor a rollback.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use crate::{os::vitals::free_bytes, state::StateDir};

/// For a rollback's records, Nix's database and an activation's links.
const FOR_THE_HOST: u64 = 8 << 20;
/// Of the room that is left, it takes at most one part in so many.
const SHARE: u64 = 4;

/// Makes `file` so long. A file system that compresses finds nothing to save in it.
pub(super) fn set_aside(file: &Path, bytes: u64) -> io::Result<()> {
    let mut file = File::options().append(true).create(true).open(file)?;
    let lacking = bytes.saturating_sub(file.metadata()?.len());
    io::copy(&mut File::open("/dev/urandom")?.take(lacking), &mut file).map(drop)
}

/// Takes back the host's reserve, as far as there is room.
pub fn refill(state: &StateDir) {
    let file = state.reserve_file();
    let room = free_bytes(&state.jobs()).unwrap_or(0) + file.metadata().map_or(0, |it| it.len());
    // The end of the next job tries again.
    let _ = set_aside(&file, FOR_THE_HOST.min(room / SHARE));
}

pub fn release(state: &StateDir) {
    let _ = std::fs::remove_file(state.reserve_file());
}
