//! The agent's own log: lines on stderr, for the service manager to keep.

use std::{env, fmt, io};

use tracing::{Event, Level, Subscriber};
use tracing_subscriber::{
    fmt::{FmtContext, FormatEvent, FormatFields, format::Writer},
    registry::LookupSpan,
};

pub fn start() {
    // A log on a full disk is no reason to stop.
    let log = tracing_subscriber::fmt().with_writer(io::stderr).log_internal_errors(false);
    if env::var_os("JOURNAL_STREAM").is_some() {
        log.event_format(ForJournal).init();
    } else {
        log.with_target(false).init();
    }
}

/// The journal has a clock of its own, and takes a line's priority from its first characters.
struct ForJournal;

impl<S, N> FormatEvent<S, N> for ForJournal
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(&self, cx: &FmtContext<S, N>, mut line: Writer, event: &Event) -> fmt::Result {
        line.write_str(match *event.metadata().level() {
            Level::ERROR => "<3>",
            Level::WARN => "<4>",
            _ => "<6>",
        })?;
        cx.format_fields(line.by_ref(), event)?;
        writeln!(line)
    }
}
