//! One receiver: how a notification is worded for it, and how hard delivery is tried.

use std::{
    error::Error as _,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use nixfleet_support::{secret::Secret, tls};
use reqwest::{Client, RequestBuilder, StatusCode, Url, header::CONTENT_TYPE, redirect};
use serde_json::json;
use tokio::sync::mpsc;

use super::{Envelope, Error, Event, Notification, NotifyConfig, config::Kind};

pub(super) const ATTEMPTS: u32 = 6;

#[derive(Debug, Clone, Copy)]
pub(super) struct Patience {
    pub timeout: Duration,
    /// Each later pause is twice the one before.
    pub first_pause: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(10), first_pause: Duration::from_secs(1) }
    }
}

pub(super) struct Receiver {
    /// Its place in the config file, by which the log names it. Its URL may be a secret.
    number: usize,
    kind: Kind,
    url: Url,
    token: Option<Secret>,
    client: Client,
    first_pause: Duration,
}

struct Miss {
    why: String,
    worth_retrying: bool,
}

impl Receiver {
    pub fn new(config: &NotifyConfig, number: usize, patience: Patience) -> Result<Self, Error> {
        let invalid = |problem: String| Error::Config { number, problem };
        if let Some(flaw) = config.flaw() {
            return Err(invalid(flaw));
        }
        let read =
            |key, file: &Option<_>| file.as_deref().map(|it| Secret::read(key, it)).transpose();
        let secret_url = read("notify.url_file", &config.url_file)?;
        let url = secret_url.as_ref().map(Secret::expose).or(config.url.as_deref());
        let url = config.parse_url(url.unwrap_or_default()).map_err(|it| invalid(it.to_owned()))?;
        let tls = tls::client_config(config.ca_file.as_deref());
        let client = Client::builder()
            .tls_backend_preconfigured(tls.map_err(|error| invalid(error.to_string()))?)
            .user_agent(concat!("nixfleet/", env!("CARGO_PKG_VERSION")))
            // A redirect would carry the message to a place that nobody configured.
            .redirect(redirect::Policy::none())
            // Notifications are rare, and a connection that went stale meanwhile would lose one.
            .pool_max_idle_per_host(0)
            .connect_timeout(patience.timeout / 2)
            .timeout(patience.timeout)
            .build()
            .map_err(|error| invalid(root_cause(error)))?;
        let token = read("notify.token_file", &config.token_file)?;
        Ok(Self {
            number,
            kind: config.kind,
            url,
            token,
            client,
            first_pause: patience.first_pause,
        })
    }

    pub async fn serve(self, mut inbox: mpsc::Receiver<Arc<Envelope>>, dropped: Arc<AtomicU64>) {
        while let Some(envelope) = inbox.recv().await {
            if let Err(why) = self.deliver(&envelope).await {
                let title = &envelope.notification.title;
                tracing::warn!("[[notify]] number {} did not get {title:?}: {why}", self.number);
            }
            if let count @ 1.. = dropped.swap(0, Ordering::Relaxed) {
                tracing::warn!(
                    "[[notify]] number {} is too far behind; {count} notifications were dropped",
                    self.number
                );
            }
        }
    }

    async fn deliver(&self, envelope: &Envelope) -> Result<(), String> {
        let mut attempt = 1;
        loop {
            match self.attempt(envelope).await {
                Err(miss) if miss.worth_retrying && attempt < ATTEMPTS => {
                    tokio::time::sleep(self.first_pause * 2u32.pow(attempt - 1)).await;
                    attempt += 1;
                }
                outcome => {
                    return outcome.map_err(|miss| format!("{} (attempt {attempt})", miss.why));
                }
            }
        }
    }

    async fn attempt(&self, envelope: &Envelope) -> Result<(), Miss> {
        let response = self.request(envelope).send().await.map_err(|error| Miss {
            // With no answer it may have arrived, and only a webhook can recognise a repeat.
            worth_retrying: error.is_connect() || self.kind == Kind::Webhook,
            why: root_cause(error),
        })?;
        match response.status() {
            status if status.is_success() => Ok(()),
            status => Err(Miss {
                why: format!("it answered {status}"),
                worth_retrying: status.is_server_error()
                    || matches!(
                        status,
                        StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS
                    ),
            }),
        }
    }

    fn request(&self, envelope: &Envelope) -> RequestBuilder {
        let mut request =
            self.client.post(self.url.clone()).header("idempotency-key", &envelope.id);
        if let Some(token) = &self.token {
            request = request.bearer_auth(token.expose());
        }
        match self.kind {
            Kind::Webhook => request.json(envelope),
            Kind::Ntfy => ntfy(request, &envelope.notification),
            Kind::Slack => slack(request, &envelope.notification),
        }
    }
}

/// ntfy takes its options as headers or in the query, and only the query can hold any text.
fn ntfy(request: RequestBuilder, it: &Notification) -> RequestBuilder {
    let urgent = !matches!(it.event, Event::RebootNeeded | Event::HostOffline);
    request
        .query(&[
            ("title", it.title.as_str()),
            ("priority", if urgent { "high" } else { "default" }),
        ])
        .query(&[("click", &it.link)])
        .header(CONTENT_TYPE, "text/plain; charset=utf-8")
        .body(it.message.clone())
}

/// A message quotes what a host's tools said, which must not become a mention or a disguised link.
fn slack(request: RequestBuilder, it: &Notification) -> RequestBuilder {
    let lines: Vec<_> = [&it.title, &it.message].into_iter().chain(&it.link).cloned().collect();
    let text = lines.join("\n").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    request.json(&json!({ "text": text, "mrkdwn": false, "unfurl_links": false }))
}

/// The innermost error says the most, and unlike the outer ones it does not quote the URL.
fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let sources = std::iter::successors(error.source(), |&it| it.source());
    sources.last().map_or_else(|| error.to_string(), ToString::to_string)
}
