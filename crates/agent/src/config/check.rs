//! `[checks.NAME]`.

use std::{ops::RangeInclusive, path::Path, time::Duration};

use http::Uri;
use nixfleet_core::host::tally::Pace;
use nixfleet_support::{config::Span, url::parse_authority};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde::Deserialize;

const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
/// A switch waits for a run, so none may take for ever.
const TIME_LIMITS: RangeInclusive<Duration> = Duration::from_millis(100)..=Duration::from_secs(300);

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Written")]
pub struct Check {
    pub subject: Subject,
    pub pace: Pace,
    /// For one run.
    pub time_limit: Duration,
}

/// What a check looks at.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Subject {
    Http(Page),
    Tcp(Address),
    Unit(String),
    Command { program: String, arguments: Vec<String> },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    pub host: String,
    pub port: u16,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Page {
    pub address: Address,
    pub is_tls: bool,
    /// For the `Host` header.
    pub authority: String,
    /// With its query.
    pub path: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with the check's name, such as [checks.web]")]
struct Written {
    http: Option<String>,
    tcp: Option<String>,
    unit: Option<String>,
    command: Option<Vec<String>>,
    interval: Option<Span>,
    failures: Option<i64>,
    time_limit: Option<Span>,
}

type Parsed<T> = Result<T, &'static str>;

impl TryFrom<Written> for Check {
    type Error = &'static str;

    fn try_from(it: Written) -> Parsed<Self> {
        let subject = match (it.http, it.tcp, it.unit, it.command) {
            (Some(url), None, None, None) => page(&url).map(Subject::Http),
            (None, Some(text), None, None) => address(&text).map(Subject::Tcp),
            (None, None, Some(name), None) => unit(&name),
            (None, None, None, Some(words)) => command(words),
            (None, None, None, None) => {
                Err("this checks nothing; give it one of `http`, `tcp`, `unit` or `command`")
            }
            _ => Err("a check has one of `http`, `tcp`, `unit` or `command`; make one for each"),
        }?;
        let interval = it.interval.map_or(Duration::from_secs(30), Duration::from);
        let time_limit = it.time_limit.map_or(Duration::from_secs(10), Duration::from);
        let failures = u32::try_from(it.failures.unwrap_or(3)).ok().filter(|&count| count > 0);
        let failures =
            failures.ok_or("`failures` counts the runs that must fail; give 1 or more")?;
        if interval < SHORTEST_INTERVAL {
            Err(r#"this `interval` would keep the host busy; give "100ms" or more, such as "30s""#)
        } else if !TIME_LIMITS.contains(&time_limit) {
            Err(r#"`time_limit` is for one run; give one from "100ms" to "5m""#)
        } else {
            Ok(Self { subject, pace: Pace { interval, failures }, time_limit })
        }
    }
}

fn page(url: &str) -> Parsed<Page> {
    const FORM: &str = "`http` needs a URL such as http://127.0.0.1:8080/healthz";
    /// As a browser does to what is typed into it, along with all that is not ASCII.
    const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');
    let url = utf8_percent_encode(url.trim(), ESCAPED).to_string();
    let uri: Uri = url.parse().map_err(|_| FORM)?;
    let is_tls = match uri.scheme_str() {
        Some("http") => false,
        Some("https") => true,
        _ => return Err(FORM),
    };
    let authority = uri.authority().ok_or(FORM)?.to_string();
    if authority.contains('@') {
        return Err("`http` sends no login; use a `command` that reads the password from a file");
    }
    let (host, port) = parse_authority(&authority).map_err(|_| FORM)?;
    let address = Address { host, port: port.unwrap_or(if is_tls { 443 } else { 80 }) };
    let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    Ok(Page { address, is_tls, authority, path: format!("{}{query}", uri.path()) })
}

fn address(text: &str) -> Parsed<Address> {
    match parse_authority(text.trim()) {
        Ok((host, Some(port))) => Ok(Address { host, port }),
        _ => Err(r#"`tcp` needs a host and a port, such as "127.0.0.1:5432" or "[::1]:5432""#),
    }
}

fn unit(name: &str) -> Parsed<Subject> {
    let name = name.trim();
    let is_valid = |c: char| c.is_ascii_alphanumeric() || r":-_.\@".contains(c);
    if name.is_empty() || !name.chars().all(is_valid) {
        return Err(r#"`unit` needs the name of one systemd unit, such as "nginx.service""#);
    }
    Ok(Subject::Unit(name.to_owned()))
}

fn command(words: Vec<String>) -> Parsed<Subject> {
    let mut words = words.into_iter();
    let program = words.next().unwrap_or_default();
    let is_bare = !program.is_empty() && !program.contains(['/', ' ']);
    if !is_bare && !Path::new(&program).is_absolute() {
        return Err(
            r#"`command` is run with no shell; give a program, by its absolute path or its name on the agent's PATH, and then each argument: ["/bin/program", "argument"]"#,
        );
    }
    Ok(Subject::Command { program, arguments: words.collect() })
}
