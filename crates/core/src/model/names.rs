//! Names that are validated once, so that they are safe in a path, a URL and an argument list.

use std::{borrow::Borrow, fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not {what}: use {rule}")]
pub struct InvalidName {
    text: String,
    what: &'static str,
    rule: &'static str,
}

impl InvalidName {
    pub(crate) fn new(text: &str, what: &'static str, rule: &'static str) -> Self {
        Self { text: text.chars().take(80).collect(), what, rule }
    }
}

macro_rules! name {
    ($(#[$meta:meta])* $name:ident, $what:literal, $rule:literal, $valid:expr) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize, ToSchema)]
        #[serde(try_from = "String")]
        #[schema(value_type = String)]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = InvalidName;

            fn from_str(text: &str) -> Result<Self, InvalidName> {
                let valid: fn(&str) -> bool = $valid;
                if valid(text) {
                    Ok(Self(text.into()))
                } else {
                    Err(InvalidName::new(text, $what, $rule))
                }
            }
        }

        impl TryFrom<String> for $name {
            type Error = InvalidName;

            fn try_from(text: String) -> Result<Self, InvalidName> {
                text.parse()
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

name!(
    /// A host's identity. It may contain dots, and `@` as home-manager names do.
    HostName,
    "a host name",
    "up to 253 letters, digits and `.-_@`, starting with a letter or digit",
    |text| is_word(text, 253, ".-_@")
);

name!(
    /// A label that groups hosts.
    Tag,
    "a tag",
    "up to 64 letters, digits and `.-_:`, starting with a letter or digit",
    |text| is_word(text, 64, ".-_:")
);

name!(
    /// The name of an account or of an API token.
    Handle,
    "a name",
    "up to 64 letters, digits and `.-_@`, starting with a letter or digit",
    |text| is_word(text, 64, ".-_@")
);

name!(
    /// A git branch, without `refs/heads/`.
    Branch,
    "a branch name",
    "a name that `git check-ref-format --branch` accepts, such as `main`",
    is_branch
);

name!(
    /// A whole git commit id, SHA-1 or SHA-256.
    CommitId,
    "a commit id",
    "all 40 (or 64) lower-case hex digits, as `git rev-parse` prints them",
    |text| matches!(text.len(), 40 | 64) && is_hex(text)
);

name!(
    /// A commit id as a person gives it: whole, or its first digits.
    CommitPrefix,
    "a commit id",
    "at least its first 4 lower-case hex digits, as `git log --oneline` prints them",
    |text| (4..=64).contains(&text.len()) && is_hex(text)
);

name!(
    /// The flake attribute of one system, as Nix takes it after `#`.
    Attribute,
    "a flake attribute",
    "a path such as `nixosConfigurations.web.config.system.build.toplevel`, of up to 512 bytes",
    |text| (1..=512).contains(&text.len()) && !text.starts_with('-') && !text.contains(char::is_control)
);

impl Attribute {
    /// One spelling for each, so that `a."b".c` and `a.b.c` name the same system.
    pub fn plain(&self) -> Self {
        let is_bare = |name: &str| !name.is_empty() && !name.contains('.');
        let parts = self.0.split('"').enumerate().map(|(at, part)| match at % 2 {
            1 if !is_bare(part) => format!("\"{part}\""),
            _ => part.to_owned(),
        });
        Self(parts.collect::<String>().into())
    }
}

name!(
    /// A freeze's id.
    FreezeId,
    "a freeze id",
    "the 20 hex digits that the dashboard gave it",
    is_random_id
);

name!(
    /// A command's random id, which also names its job on the host.
    CommandId,
    "a command id",
    "the 20 hex digits that the dashboard gave it",
    is_random_id
);

name!(
    /// A rollout's random id.
    RolloutId,
    "a rollout id",
    "the 20 hex digits that the dashboard gave it",
    is_random_id
);

name!(
    /// Made with an agent's state directory, so a different one means that it was wiped.
    StateId,
    "a state id",
    "20 hex digits",
    is_random_id
);

macro_rules! from_random_bytes {
    ($($name:ident),+) => {$(
        impl From<[u8; 10]> for $name {
            fn from(random: [u8; 10]) -> Self {
                Self(random.map(|byte| format!("{byte:02x}")).concat().into())
            }
        }
    )+};
}

from_random_bytes!(CommandId, FreezeId, RolloutId, StateId);

impl From<CommitId> for CommitPrefix {
    fn from(commit: CommitId) -> Self {
        Self(commit.0)
    }
}

impl CommitId {
    pub fn short(&self) -> &str {
        &self.0[..7]
    }
}

fn is_word(text: &str, longest: usize, punctuation: &str) -> bool {
    text.len() <= longest
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn is_random_id(text: &str) -> bool {
    text.len() == 20 && is_hex(text)
}

fn is_branch(text: &str) -> bool {
    let bad_part = |part: &str| part.is_empty() || part.starts_with('.') || part.ends_with(".lock");
    text.len() <= 255
        && !matches!(text, "@" | "HEAD")
        && !text.starts_with('-')
        && !text.ends_with('.')
        && !text.contains("..")
        && !text.contains("@{")
        && !text.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c))
        && !text.split('/').any(bad_part)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn host_names_cannot_be_paths_or_options() {
        for good in ["web1", "web.example.org", "me@laptop", "A_b-c"] {
            assert_eq!(good.parse::<HostName>().unwrap().as_str(), good);
        }
        for bad in ["", "..", "-rf", "a/b", "a b", "a\"b", "wéb", &"x".repeat(254)] {
            assert!(bad.parse::<HostName>().is_err(), "{bad:?}");
        }
    }

    #[test]
    fn branches_follow_gits_rules() {
        for good in ["main", "release/26.05", "fix#1", "größe"] {
            assert!(good.parse::<Branch>().is_ok(), "{good:?}");
        }
        for bad in ["", "--upload-pack=x", "a..b", "a/", "a.lock", "a:b", "a*", "HEAD"] {
            assert!(bad.parse::<Branch>().is_err(), "{bad:?}");
        }
    }

    #[test]
    fn deserialising_validates() {
        let error = serde_json::from_str::<CommitId>("\"abc1234\"").unwrap_err();
        assert!(error.to_string().contains("git rev-parse"), "{error}");
    }

    #[test]
    fn random_ids_parse_back() {
        let id = CommandId::from([0xab; 10]);
        assert_eq!(id.as_str().parse(), Ok(id));
    }
}
