//! One receiver: the request that it is sent, and what its answer means.

use std::time::Duration;

use nixfleet_support::{
    clock,
    secret::{Secret, SecretError},
};
use reqwest::{Client, RequestBuilder, Url, header::CONTENT_TYPE};
use serde_json::json;

use super::{
    config::{Kind, NotifyConfig},
    event::Undelivered,
    note::Note,
};
use crate::outbound::{self, retry_after, root_cause};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`[[notify]]` number {number}: {problem}")]
    Config { number: usize, problem: String },
    #[error(transparent)]
    Secret(#[from] SecretError),
}

pub(super) struct Receiver {
    /// Its place in the config file, by which the log names it. Its URL may be a secret.
    pub number: usize,
    kind: Kind,
    url: Url,
    token: Option<Secret>,
    client: Client,
}

pub(super) struct Miss {
    pub why: String,
    pub blame: Blame,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Blame {
    /// It takes nothing now, and may have said for how long.
    Receiver { retry_after: Duration },
    /// It will never take this one.
    Notification,
    /// It may take nothing, as with a wrong token, or only not this one.
    Either,
}

impl Receiver {
    pub fn new(config: &NotifyConfig, number: usize) -> Result<Self, Error> {
        let invalid = |problem: String| Error::Config { number, problem };
        if let Some(flaw) = config.flaw() {
            return Err(invalid(flaw));
        }
        let read =
            |key, file: &Option<_>| file.as_deref().map(|it| Secret::read(key, it)).transpose();
        let secret_url = read("notify.url_file", &config.url_file)?;
        let url = secret_url.as_ref().map(Secret::expose).or(config.url.as_deref());
        let url = config.parse_url(url.unwrap_or_default()).map_err(|it| invalid(it.to_owned()))?;
        let client = outbound::client(config.ca_file.as_deref()).map_err(invalid)?;
        let token = read("notify.token_file", &config.token_file)?;
        Ok(Self { number, kind: config.kind, url, token, client })
    }

    /// A program is sent each event apart, since it may act on every one.
    pub fn takes_summaries(&self) -> bool {
        self.kind != Kind::Webhook
    }

    /// One request, for `first` and, if it takes summaries, for the `others` too.
    pub async fn post(&self, first: &Undelivered, others: &[Undelivered]) -> Result<(), Miss> {
        let response = self.request(first, others).send().await.map_err(|error| {
            let unreachable = Blame::Receiver { retry_after: Duration::ZERO };
            let blame = if error.is_connect() { unreachable } else { Blame::Either };
            Miss { why: root_cause(error), blame }
        })?;
        let blame = match response.status().as_u16() {
            200..300 => return Ok(()),
            408 | 429 | 502..=504 => {
                Blame::Receiver { retry_after: retry_after(response.headers()) }
            }
            400 | 413 | 415 | 422 => Blame::Notification,
            _ => Blame::Either,
        };
        Err(Miss { why: format!("it answered {}", response.status()), blame })
    }

    fn request(&self, first: &Undelivered, others: &[Undelivered]) -> RequestBuilder {
        let newest = others.last().unwrap_or(first);
        let mut request =
            self.client.post(self.url.clone()).header("idempotency-key", &newest.gist.id);
        if let Some(token) = &self.token {
            request = request.bearer_auth(token.expose());
        }
        let all = std::iter::once(first).chain(others).map(|it| &it.gist);
        let note = || Note::of(&all.collect::<Vec<_>>(), clock::now());
        match self.kind {
            Kind::Webhook => {
                request.header(CONTENT_TYPE, "application/json").body(first.json.clone())
            }
            Kind::Ntfy => ntfy(request, &note()),
            Kind::Slack => slack(request, &note()),
        }
    }
}

/// ntfy takes its options as headers or in the query, and only the query can hold any text.
fn ntfy(request: RequestBuilder, it: &Note) -> RequestBuilder {
    request
        .query(&[
            ("title", it.title.as_str()),
            ("priority", if it.is_urgent { "high" } else { "default" }),
        ])
        .query(&[("click", &it.link)])
        .header(CONTENT_TYPE, "text/plain; charset=utf-8")
        .body(it.message.clone())
}

/// A message quotes what a host's tools said, which must not become a mention or a disguised link.
fn slack(request: RequestBuilder, it: &Note) -> RequestBuilder {
    let lines: Vec<_> = [&it.title, &it.message].into_iter().chain(&it.link).cloned().collect();
    let text = lines.join("\n").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    request.json(&json!({ "text": text, "mrkdwn": false, "unfurl_links": false }))
}
