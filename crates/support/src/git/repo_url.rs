//! A repository's address, with its credentials taken out.

use std::{fmt, str::FromStr};

use percent_encoding::percent_decode_str;
use serde::Deserialize;

use crate::{
    secret::Secret,
    url::{InvalidUrl, parse_authority},
};

const EXPECTED: InvalidUrl = InvalidUrl(
    "expected a git URL such as https://example.org/me/nixcfg.git or \
     git@example.org:me/nixcfg.git, or an absolute path",
);

/// A URL that git can only take for a URL: never an option or a remote helper's command.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct RepoUrl {
    public: String,
    /// `http(s)://host[:port]`, the only place that a token is sent to.
    pub(super) http_origin: Option<String>,
    /// A secret too, since many servers take a token in its place.
    pub(super) user: Option<Secret>,
    pub(super) password: Option<Secret>,
}

impl RepoUrl {
    /// Safe in an argument list and in `.git/config`.
    pub fn for_git(&self) -> &str {
        &self.public
    }

    fn without_login(public: String) -> Self {
        Self { public, http_origin: None, user: None, password: None }
    }

    fn with_scheme(scheme: &str, rest: &str) -> Result<Self, InvalidUrl> {
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        if path.contains('?') {
            return Err(InvalidUrl(
                "remove the `?` part of the URL, and use the keys `branch`, `directory` and \
                 `submodules` instead",
            ));
        }
        let (login, address) = authority.rsplit_once('@').unwrap_or(("", authority));
        match scheme {
            "file" if authority.is_empty() && !path.is_empty() => {}
            "ssh" | "git" => {
                check_ssh_user(login)?;
                parse_authority(address)?;
            }
            "http" | "https" => {
                parse_authority(address)?;
                let (user, password) = login.split_once(':').unwrap_or((login, ""));
                let origin = format!("{scheme}://{address}");
                return Ok(Self {
                    public: format!("{origin}{}", path.replace(' ', "%20")),
                    http_origin: Some(origin),
                    user: credential(user)?,
                    password: credential(password)?,
                });
            }
            _ => return Err(EXPECTED),
        }
        Ok(Self::without_login(format!("{scheme}://{rest}")))
    }

    /// `[user@]host:path`
    fn scp_like(text: &str) -> Result<Self, InvalidUrl> {
        let colon = text.find("]:").map(|at| at + 1).or_else(|| text.find(':')).ok_or(EXPECTED)?;
        let (authority, path) = (&text[..colon], &text[colon + 1..]);
        let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
        // In `user:password@host:path`, git would take the password for a path and print it.
        let holds_password = path.split_once('@').is_some_and(|(_, rest)| rest.contains(':'));
        if path.is_empty() || path.starts_with([':', '-']) || holds_password {
            return Err(EXPECTED);
        }
        check_ssh_user(user)?;
        parse_authority(host).map_err(|_| EXPECTED)?;
        Ok(Self::without_login(text.to_owned()))
    }
}

fn check_ssh_user(user: &str) -> Result<(), InvalidUrl> {
    if user.contains(':') {
        return Err(InvalidUrl("remove the password from the URL, and set `ssh_key_file`"));
    }
    let is_name = user.chars().all(|c| c.is_ascii_alphanumeric() || "-._@+%".contains(c));
    if is_name && !user.starts_with('-') { Ok(()) } else { Err(EXPECTED) }
}

fn credential(encoded: &str) -> Result<Option<Secret>, InvalidUrl> {
    let decoded = percent_decode_str(encoded).decode_utf8_lossy().into_owned();
    if decoded.contains(char::is_control) {
        return Err(InvalidUrl("the credentials in the URL hold a control character; remove it"));
    }
    Ok((!decoded.is_empty()).then(|| Secret::new(decoded)))
}

impl FromStr for RepoUrl {
    type Err = InvalidUrl;

    fn from_str(text: &str) -> Result<Self, InvalidUrl> {
        let text = text.trim();
        if text.contains(char::is_control) {
            return Err(EXPECTED);
        }
        if text.starts_with('/') {
            return Ok(Self::without_login(text.to_owned()));
        }
        match text.split_once("://") {
            // People copy `git+https://` and the like from their flake inputs.
            Some((scheme, rest)) => {
                Self::with_scheme(scheme.to_ascii_lowercase().trim_start_matches("git+"), rest)
            }
            None => Self::scp_like(text),
        }
    }
}

impl TryFrom<String> for RepoUrl {
    type Error = InvalidUrl;

    fn try_from(text: String) -> Result<Self, InvalidUrl> {
        text.parse()
    }
}

impl fmt::Display for RepoUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.public)
    }
}
