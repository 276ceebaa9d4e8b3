//! Stand-ins for the commit statuses of GitHub and GitLab, as strict as those are known to be.

use std::{
    io::{Read, Write},
    net::SocketAddr,
    sync::{Arc, Mutex},
    time::Instant,
};

use nixfleet_core::model::names::CommitId;
use nixfleet_e2e::*;

use super::http::{Head, serve};

pub struct StatusApi {
    kind: Kind,
    address: SocketAddr,
    record: Arc<Mutex<Record>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    GitHub,
    GitLab,
}

#[derive(Default)]
struct Record {
    /// Those that it took, each with its commit.
    statuses: Vec<(String, Value)>,
    /// When each request came, and the code of its answer.
    requests: Vec<(Instant, u16)>,
    retry_after: Option<u32>,
}

impl StatusApi {
    pub const TOKEN: &str = "a-token-that-may-write-statuses";

    pub fn github() -> Self {
        Self::start(Kind::GitHub)
    }

    pub fn gitlab() -> Self {
        Self::start(Kind::GitLab)
    }

    /// The keys of `[forge]`, but for `token_file`.
    pub fn settings(&self) -> String {
        let (kind, repository, path) = match self.kind {
            Kind::GitHub => ("github", "acme/fleet", ""),
            Kind::GitLab => ("gitlab", "acme/infra/fleet", "/api/v4"),
        };
        let url = format!("http://{}{path}", self.address);
        format!("kind = '{kind}', repository = '{repository}', api_url = '{url}'")
    }

    /// Oldest first.
    pub fn statuses(&self, commit: &CommitId) -> Vec<Value> {
        let record = self.record.lock().unwrap();
        record.statuses.iter().filter(|it| it.0 == commit.as_str()).map(|it| it.1.clone()).collect()
    }

    pub fn requests(&self) -> Vec<(Instant, u16)> {
        self.record.lock().unwrap().requests.clone()
    }

    /// The next request runs into a rate limit.
    pub fn limit_for(&self, seconds: u32) {
        self.record.lock().unwrap().retry_after = Some(seconds);
    }

    fn start(kind: Kind) -> Self {
        let record = Arc::new(Mutex::new(Record::default()));
        let shared = Arc::clone(&record);
        let address = serve(move |mut client| {
            let head = Head::read(&mut client)?;
            let mut body = vec![0; head.header("content-length").parse().unwrap_or(0)];
            client.read_exact(&mut body)?;
            let mut record = shared.lock().unwrap();
            let (headers, (code, message)) = match record.retry_after.take() {
                Some(seconds) => {
                    let code = if kind == Kind::GitHub { 403 } else { 429 };
                    (format!("retry-after: {seconds}\r\n"), (code, "Slow down"))
                }
                None => (String::new(), record.take(kind, &head, serde_json::from_slice(&body)?)),
            };
            record.requests.push((Instant::now(), code));
            let body = json!({ "message": message }).to_string();
            write!(
                client,
                "HTTP/1.1 {code} Answer\r\n{headers}content-type: application/json\r\n\
                 content-length: {}\r\nconnection: close\r\n\r\n{body}",
                body.len()
            )
        });
        Self { kind, address, record }
    }
}

impl Record {
    fn take(&mut self, kind: Kind, head: &Head, status: Value) -> (u16, &'static str) {
        let (path, states, longest, invalid) = match kind {
            Kind::GitHub => {
                ("/repos/acme/fleet/statuses/", "pending success failure error", 140, 422)
            }
            Kind::GitLab => (
                "/api/v4/projects/acme%2Finfra%2Ffleet/statuses/",
                "pending running success failed canceled skipped",
                255,
                400,
            ),
        };
        if head.header("user-agent").is_empty() {
            return (403, "A User-Agent is required");
        } else if head.header("authorization") != format!("Bearer {}", StatusApi::TOKEN) {
            return (401, "Bad credentials");
        }
        let commit = head.target().strip_prefix(path).filter(|_| head.method() == "POST");
        let Some(commit) = commit else { return (404, "Not Found") };
        let state = status["state"].as_str().unwrap_or_default();
        let description = status["description"].as_str().unwrap_or_default();
        if !states.split(' ').any(|it| it == state) || description.chars().count() > longest {
            return (invalid, "Validation Failed");
        }
        let last =
            self.statuses.iter().rfind(|it| it.0 == commit && it.1["context"] == status["context"]);
        let step = (last.and_then(|it| it.1["state"].as_str()), state);
        let is_no_step =
            matches!(step, (Some("pending"), "pending") | (Some("running"), "pending" | "running"));
        if kind == Kind::GitLab && is_no_step {
            return (400, "Cannot transition status via :run from :running");
        }
        self.statuses.push((commit.to_owned(), status));
        (201, "")
    }
}
