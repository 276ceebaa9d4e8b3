//! One forge: the request that sets a status, and what its answer means.

use std::time::Duration;

use nixfleet_core::{
    model::{names::Branch, time::Moment},
    rollout::DeploymentState,
    text,
};
use nixfleet_support::{clock, secret::Secret};
use reqwest::{
    Client, RequestBuilder, Response, StatusCode, Url,
    header::{ACCEPT, HeaderMap},
};
use serde::Serialize;
use serde_json::Value;

use super::ledger::{Answer, Entry};
use crate::{
    Error,
    config::{ForgeConfig, ForgeKind},
    outbound::{self, LONGEST_WAIT},
};

const TOKEN_KEY: &str = "forge.token_file";
/// An error's message is well within this. A proxy's page need not be.
const MOST_BYTES_READ: usize = 16 << 10;

pub struct Forge {
    config: ForgeConfig,
    /// Where statuses go, but for the commit.
    statuses: Url,
    client: Client,
}

/// GitLab takes `context` as another word for its `name`.
#[derive(Serialize)]
struct Body<'a> {
    state: &'static str,
    context: String,
    description: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    target_url: Option<String>,
    /// Or else GitLab picks any pipeline of the commit, such as a merge request's.
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    branch: Option<&'a Branch>,
}

impl Forge {
    /// The token is read now for the sake of an early error, and again for each request.
    pub fn new(config: &ForgeConfig) -> Result<Self, Error> {
        Secret::read(TOKEN_KEY, &config.token_file)?;
        let client = outbound::client(config.ca_file.as_deref())
            .map_err(|problem| format!("`[forge]`: {problem}"))?;
        let statuses = statuses_url(config).ok_or("`[forge]` needs `api_url`")?;
        Ok(Self { config: config.clone(), statuses, client })
    }

    /// Differs for any two settings whose statuses are not the same ones.
    pub(super) fn place(&self) -> String {
        format!("{} {}", self.statuses, self.config.context)
    }

    /// `main` is the dashboard's own branch.
    pub(super) async fn write(&self, entry: &Entry, main: &Branch, link: Option<String>) -> Answer {
        let unavailable = |why| Answer::Unavailable { why, wait: Duration::ZERO };
        let kind = self.config.kind;
        let token = match Secret::read(TOKEN_KEY, &self.config.token_file) {
            Ok(token) => token,
            Err(error) => return unavailable(error.to_string()),
        };
        match self.request(entry, main, link).bearer_auth(token.expose()).send().await {
            Ok(mut response) => {
                // Some versions of Gitea quote a token that they do not know.
                let said = message_of(&mut response).await.replace(token.expose(), "***");
                let is_pending = entry.wanted.is_pending();
                interpret(kind, response.status(), response.headers(), &said, is_pending)
            }
            Err(error) => unavailable(format!(
                "{kind} cannot be reached ({}); check `forge.api_url` and `forge.ca_file`",
                outbound::root_cause(error)
            )),
        }
    }

    fn request(&self, entry: &Entry, main: &Branch, link: Option<String>) -> RequestBuilder {
        let Entry { tag, branch, commit, wanted, .. } = entry;
        let ForgeConfig { kind, context, .. } = &self.config;
        let body = Body {
            state: word(*kind, wanted.state),
            context: match branch {
                Some(branch) => format!("{context}/{tag}@{branch}"),
                None => format!("{context}/{tag}"),
            },
            description: &wanted.description,
            target_url: link,
            branch: (*kind == ForgeKind::GitLab).then_some(branch.as_ref().unwrap_or(main)),
        };
        let request = self.client.post(format!("{}/{commit}", self.statuses)).json(&body);
        match kind {
            ForgeKind::GitHub => request.header(ACCEPT, "application/vnd.github+json"),
            _ => request.header(ACCEPT, "application/json"),
        }
    }
}

fn statuses_url(config: &ForgeConfig) -> Option<Url> {
    let (mut url, repository) = (config.api_url()?, &config.repository);
    let path = match config.kind {
        // As one segment, with its slashes escaped.
        ForgeKind::GitLab => vec!["projects", repository.as_str()],
        _ => std::iter::once("repos").chain(repository.parts()).collect(),
    };
    url.path_segments_mut().ok()?.pop_if_empty().extend(path).push("statuses");
    Some(url)
}

fn word(kind: ForgeKind, state: DeploymentState) -> &'static str {
    use DeploymentState::{Deployed, Failed, Held, Offline, RollingOut, Superseded};
    match (state, kind) {
        (Deployed, _) => "success",
        (Failed, ForgeKind::GitLab) => "failed",
        (Failed, _) => "failure",
        (Superseded, ForgeKind::GitLab) => "canceled",
        (Superseded, ForgeKind::GitHub) => "error",
        (Superseded, _) => "warning",
        (RollingOut | Held | Offline, ForgeKind::GitLab) => "running",
        _ => "pending",
    }
}

/// What an error says of itself, in the JSON of any of these forges.
async fn message_of(response: &mut Response) -> String {
    let mut body = Vec::new();
    while body.len() < MOST_BYTES_READ
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    let json: Value = serde_json::from_slice(&body).unwrap_or_default();
    let parts = [&json["message"], &json["errors"], &json["error_description"]];
    let parts = parts.into_iter().filter(|it| !it.is_null());
    let parts = parts.map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned));
    Vec::from_iter(parts).join(": ")
}

fn interpret(
    kind: ForgeKind,
    status: StatusCode,
    headers: &HeaderMap,
    said: &str,
    is_pending: bool,
) -> Answer {
    let (rest, retry_after) = (until_reset(headers), outbound::retry_after(headers));
    let wait = rest.unwrap_or_default().max(retry_after);
    let why = |advice: &str| match text::one_line(said, 200) {
        said if said.is_empty() => format!("{kind} answered {status}; {advice}"),
        said => format!("{kind} answered {status} ({said}); {advice}"),
    };
    let unavailable = |advice: &str| Answer::Unavailable { why: why(advice), wait };
    let written = Answer::Written { rest: rest.unwrap_or_default() };
    let is_limit =
        rest.is_some() || !retry_after.is_zero() || said.to_lowercase().contains("rate limit");
    match status.as_u16() {
        200..300 if header(headers, "content-type").contains("json") => written,
        200..300 => unavailable("that is a page and not its API, so check `forge.api_url`"),
        300..400 => unavailable("check `forge.api_url`, and whether `forge.repository` has moved"),
        // Its job is under way already, and GitLab lets such a job neither go back nor be reworded.
        400 if is_pending && said.contains("Cannot transition status") => written,
        code @ (403 | 429) if code == 429 || is_limit => {
            Answer::Limited { why: why("it is written when the rate limit allows"), wait }
        }
        401 => unavailable("put a valid token in `forge.token_file`"),
        403 => unavailable(match kind {
            ForgeKind::GitHub => "the token needs write access to commit statuses",
            ForgeKind::Gitea | ForgeKind::Forgejo => "the token needs the scope write:repository",
            ForgeKind::GitLab => "the token needs the scope api, and a role that may merge",
        }),
        408 | 502..=504 => unavailable("it is tried again"),
        404 => Answer::Refused {
            why: why("check `forge.repository` and `forge.api_url`, and the token's access"),
        },
        _ => Answer::Refused { why: why("it is tried again") },
    }
}

/// How long until there are requests again, if none are left. GitLab's headers lack the `x-`.
fn until_reset(headers: &HeaderMap) -> Option<Duration> {
    let is_spent = |prefix: &&str| header(headers, &format!("{prefix}-remaining")) == "0";
    let prefix = ["x-ratelimit", "ratelimit"].into_iter().find(is_spent)?;
    let reset = header(headers, &format!("{prefix}-reset")).parse().unwrap_or(0);
    Some(Moment::from_seconds(reset).since(clock::now()).min(LONGEST_WAIT))
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|it| it.to_str().ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use reqwest::header::{HeaderName, HeaderValue};
    use serde_json::json;

    use super::*;

    /// Its kind, and how long it says to wait, in minutes.
    fn answer(status: u16, headers: &[(&'static str, &str)], said: &str) -> (&'static str, u64) {
        let pair = |&(name, value): &(&'static str, &str)| {
            (HeaderName::from_static(name), HeaderValue::from_str(value).unwrap())
        };
        let (status, headers): (_, HeaderMap) =
            (StatusCode::from_u16(status).unwrap(), headers.iter().map(pair).collect());
        let (kind, wait) = match interpret(ForgeKind::GitHub, status, &headers, said, true) {
            Answer::Written { rest } => ("written", rest),
            Answer::Limited { wait, .. } => ("limited", wait),
            Answer::Unavailable { wait, .. } => ("unavailable", wait),
            Answer::Refused { .. } => ("refused", Duration::ZERO),
        };
        (kind, wait.as_secs() / 60)
    }

    #[test]
    fn answers_mean_what_the_forges_document() {
        let soon = (clock::now().millis() / 1000 + 630).to_string();
        let json = ("content-type", "application/json; charset=utf-8");
        let spent = [json, ("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", soon.as_str())];
        let left = [json, ("x-ratelimit-remaining", "9"), ("x-ratelimit-reset", soon.as_str())];
        let on_gitlab = [("ratelimit-remaining", "0"), ("ratelimit-reset", soon.as_str())];
        assert_eq!(answer(201, &left, ""), ("written", 0));
        assert_eq!(answer(201, &spent, ""), ("written", 10));
        assert_eq!(answer(200, &[("content-type", "text/html")], ""), ("unavailable", 0));
        assert_eq!(answer(403, &spent, ""), ("limited", 10));
        assert_eq!(answer(403, &left, "a secondary rate limit was exceeded"), ("limited", 0));
        assert_eq!(answer(403, &[("retry-after", "120")], ""), ("limited", 2));
        assert_eq!(answer(403, &left, "not accessible"), ("unavailable", 0));
        assert_eq!(answer(429, &on_gitlab, ""), ("limited", 10));
        assert_eq!(answer(429, &[("retry-after", "99999999999")], ""), ("limited", 24 * 60));
        assert_eq!(answer(503, &[("retry-after", "60")], ""), ("unavailable", 1));
        assert_eq!(answer(400, &[], "Cannot transition status via :run"), ("written", 0));
        for status in [400, 404, 409, 422, 500] {
            assert_eq!(answer(status, &left, ""), ("refused", 0), "{status}");
        }
    }

    #[test]
    fn each_forge_has_its_own_address() {
        let url = |kind: &str, repository: &str, api_url: Option<&str>| {
            let table = json!({
                "kind": kind, "repository": repository, "api_url": api_url, "token_file": "/token",
            });
            statuses_url(&serde_json::from_value(table).unwrap()).unwrap().to_string()
        };
        assert_eq!(url("github", "a/b.git", None), "https://api.github.com/repos/a/b/statuses");
        assert_eq!(
            url("gitlab", "a/b/c", None),
            "https://gitlab.com/api/v4/projects/a%2Fb%2Fc/statuses"
        );
        assert_eq!(
            url("forgejo", "a/b", Some("https://example.org/git/api/v1/")),
            "https://example.org/git/api/v1/repos/a/b/statuses"
        );
    }
}
