//! One `[[notify]]` table of the config file.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use reqwest::Url;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Event;
use crate::digest::Digest;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Webhook,
    Ntfy,
    Slack,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NotifyConfig {
    pub(super) kind: Kind,
    pub(super) url: Option<String>,
    /// For a URL that is itself the secret, as Slack's is.
    pub(super) url_file: Option<PathBuf>,
    /// Holds a bearer token.
    pub(super) token_file: Option<PathBuf>,
    /// Trusted in place of the system's roots.
    pub(super) ca_file: Option<PathBuf>,
    /// All of them if left out.
    pub(super) events: Option<Vec<Event>>,
}

/// What a receiver's notifications are stored under. It outlasts a new token, a new URL in the same
/// `url_file`, and a move to another place in the config file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ReceiverId(String);

impl ReceiverId {
    /// One for each table, in their order.
    pub fn of_each(configs: &[NotifyConfig]) -> Vec<Self> {
        let places: Vec<_> = configs.iter().map(NotifyConfig::place).collect();
        let id = |(index, place): (usize, &String)| {
            let twins_before = places[..index].iter().filter(|&it| it == place).count();
            Self(format!("{:.16}-{twins_before}", Digest::of(place).to_string()))
        };
        places.iter().enumerate().map(id).collect()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl NotifyConfig {
    pub fn wants(&self, event: Event) -> bool {
        self.events.as_ref().is_none_or(|events| events.contains(&event))
    }

    fn place(&self) -> String {
        json!([self.kind, self.url, self.url_file.as_deref().map(Path::to_string_lossy)])
            .to_string()
    }

    /// What is wrong with it, as far as that can be told without reading a file.
    pub fn flaw(&self) -> Option<String> {
        let flaw = match (&self.url, &self.url_file) {
            (Some(_), Some(_)) => Some("set only one of `url` and `url_file`"),
            (None, None) => Some("set `url`, or `url_file` if the URL is a secret"),
            _ if self.events.as_ref().is_some_and(Vec::is_empty) => {
                Some("`events` is empty; name some, or leave it out to get them all")
            }
            (Some(url), None) => self.parse_url(url).err(),
            (None, Some(_)) => None,
        };
        flaw.map(str::to_owned)
    }

    /// The error does not repeat the URL.
    pub(super) fn parse_url(&self, text: &str) -> Result<Url, &'static str> {
        match Url::parse(text) {
            Ok(url) if self.kind == Kind::Ntfy && url.path() == "/" => {
                Err("an ntfy URL must end in its topic, as in https://ntfy.example.org/fleet")
            }
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
            _ => Err("the URL must be a whole one that starts with https:// or http://"),
        }
    }
}

/// Leaves out the URL, which may be a secret.
impl fmt::Debug for NotifyConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NotifyConfig").field("kind", &self.kind).finish_non_exhaustive()
    }
}
