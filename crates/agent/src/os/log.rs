//! The agent's own log: lines on stderr, for the service manager to keep.

use std::{env, io};

pub fn start() {
    let log = tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_target(false)
        // A log on a full disk is no reason to stop.
        .log_internal_errors(false);
    // The journal has a clock of its own.
    if env::var_os("JOURNAL_STREAM").is_some() { log.without_time().init() } else { log.init() }
}
