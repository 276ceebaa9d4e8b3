//! The agent's own log: lines on stderr, for the service manager to keep.

use std::{
    env, fmt,
    io::{self, Write},
};

use nixfleet_core::text;
use nixfleet_support::clock;

macro_rules! log {
    ($($argument:tt)+) => {
        $crate::log::write(format_args!($($argument)+))
    };
}

pub(crate) fn write(message: fmt::Arguments<'_>) {
    let time = match env::var_os("JOURNAL_STREAM") {
        Some(_) => String::new(),
        None => format!("{:.3} ", clock::now().timestamp()),
    };
    let line = format!("{time}{}\n", text::plain(&message.to_string()));
    // A log on a full disk is no reason to stop.
    let _ = io::stderr().write_all(line.as_bytes());
}
