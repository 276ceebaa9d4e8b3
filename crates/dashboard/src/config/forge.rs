//! `[forge]`: where each followed tag's commit statuses are written.

use std::{fmt, path::PathBuf};

use reqwest::Url;
use serde::Deserialize;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ForgeConfig {
    pub kind: ForgeKind,
    pub repository: RepositoryName,
    /// GitHub's and GitLab's own services need none.
    api_url: Option<ApiUrl>,
    pub token_file: PathBuf,
    /// Trusted in place of the system's roots.
    pub ca_file: Option<PathBuf>,
    /// What each status's name begins with. It sets apart two dashboards of one repository.
    #[serde(default = "product_name")]
    pub context: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ForgeKind {
    GitHub,
    Gitea,
    Forgejo,
    GitLab,
}

/// `owner/name`. On GitLab, subgroups may come between the two.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct RepositoryName(String);

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
struct ApiUrl(Url);

impl ForgeConfig {
    /// Absent only in a table that has a [flaw](Self::flaw).
    pub fn api_url(&self) -> Option<Url> {
        match (&self.api_url, self.kind) {
            (Some(ApiUrl(url)), _) => Some(url.clone()),
            (None, ForgeKind::GitHub) => "https://api.github.com".parse().ok(),
            (None, ForgeKind::GitLab) => "https://gitlab.com/api/v4".parse().ok(),
            (None, ForgeKind::Gitea | ForgeKind::Forgejo) => None,
        }
    }

    /// The first key that cannot work, with the reason.
    pub(super) fn flaw(&self) -> Option<(&'static str, &'static str)> {
        if self.api_url().is_none() {
            Some(("forge", "needs `api_url`, such as \"https://git.example.org/api/v1\""))
        } else if self.kind != ForgeKind::GitLab && self.repository.parts().count() > 2 {
            Some(("forge.repository", "has more than two parts; write \"owner/name\""))
        } else if self.context.len() > 100 || !self.context.split('/').all(is_plain) {
            Some(("forge.context", "must be 1 to 100 letters, digits and `-._/`"))
        } else {
            None
        }
    }
}

impl fmt::Display for ForgeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::GitHub => "GitHub",
            Self::Gitea => "Gitea",
            Self::Forgejo => "Forgejo",
            Self::GitLab => "GitLab",
        })
    }
}

impl RepositoryName {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn parts(&self) -> impl Iterator<Item = &str> {
        self.0.split('/')
    }
}

impl TryFrom<String> for RepositoryName {
    type Error = &'static str;

    /// The error does not repeat the text, which may be a URL with a password.
    fn try_from(text: String) -> Result<Self, &'static str> {
        let name = text.trim().trim_matches('/');
        let name = name.strip_suffix(".git").unwrap_or(name);
        if name.contains('/') && name.split('/').all(is_plain) {
            Ok(Self(name.to_owned()))
        } else {
            Err("write the repository as \"owner/name\", without the forge's address")
        }
    }
}

impl TryFrom<String> for ApiUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, &'static str> {
        let url = Url::parse(&text).ok().filter(|it| matches!(it.scheme(), "http" | "https"));
        match url {
            None => Err("the URL must be a whole one that starts with https:// or http://"),
            Some(url) if !url.username().is_empty() || url.password().is_some() => {
                Err("remove the credentials from the URL; the token goes in `token_file`")
            }
            Some(url) if url.query().is_some() || url.fragment().is_some() => {
                Err("the URL must end with its path, as in https://git.example.org/api/v1")
            }
            Some(url) => Ok(Self(url)),
        }
    }
}

fn is_plain(part: &str) -> bool {
    !matches!(part, "" | "." | "..")
        && part.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
}

fn product_name() -> String {
    "nixfleet".to_owned()
}
