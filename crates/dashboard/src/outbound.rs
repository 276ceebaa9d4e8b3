//! What the dashboard's own requests share, whether to a receiver of notifications or to a forge.

use std::{error::Error as _, path::Path, time::Duration};

use jiff::fmt::rfc2822::DateTimeParser;
use nixfleet_core::model::time::Moment;
use nixfleet_support::{clock, tls};
use reqwest::{
    Client,
    header::{HeaderMap, RETRY_AFTER},
    redirect,
};

const TIMEOUT: Duration = Duration::from_secs(10);
/// No server can silence the dashboard for longer with one answer.
pub const LONGEST_WAIT: Duration = Duration::from_hours(24);

/// `ca_file` is trusted in place of the system's roots.
pub fn client(ca_file: Option<&Path>) -> Result<Client, String> {
    Client::builder()
        .tls_backend_preconfigured(tls::client_config(ca_file).map_err(|it| it.to_string())?)
        .user_agent(concat!("nixfleet/", env!("CARGO_PKG_VERSION")))
        // A redirect would carry the message to a place that nobody configured.
        .redirect(redirect::Policy::none())
        // Requests are rare, and a connection that went stale meanwhile would lose one.
        .pool_max_idle_per_host(0)
        .connect_timeout(TIMEOUT / 2)
        .timeout(TIMEOUT)
        .build()
        .map_err(root_cause)
}

/// The header holds seconds or a date. Without it, this is zero.
pub fn retry_after(headers: &HeaderMap) -> Duration {
    let text = headers.get(RETRY_AFTER).and_then(|it| it.to_str().ok()).unwrap_or("");
    let until_date = || {
        let date = DateTimeParser::new().parse_timestamp(text).ok()?;
        Some(Moment::from_millis(date.as_millisecond()).since(clock::now()))
    };
    let asked = text.parse().ok().map(Duration::from_secs).or_else(until_date);
    asked.unwrap_or_default().min(LONGEST_WAIT)
}

/// The innermost error says the most, and unlike the outer ones it does not quote the URL.
pub fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let sources = std::iter::successors(error.source(), |&it| it.source());
    sources.last().map_or_else(|| error.to_string(), ToString::to_string)
}
