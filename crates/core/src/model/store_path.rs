//! Absolute Nix store paths.

use std::{fmt, path::Path, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::model::names::InvalidName;

/// The length of the hash that starts a store path's base name.
const HASH_LEN: usize = 32;

/// A top-level store path such as `/nix/store/<hash>-<name>`, in any store directory.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(value_type = String)]
pub struct StorePath(Arc<str>);

impl StorePath {
    /// The store path that `path` is, or lies inside.
    pub fn containing(path: &Path) -> Option<Self> {
        path.ancestors().filter_map(|it| it.to_str()?.parse().ok()).last()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn as_path(&self) -> &Path {
        Path::new(self.as_str())
    }

    /// What follows the hash, such as `hello-2.12`.
    pub fn name(&self) -> &str {
        &self.base_name()[HASH_LEN + 1..]
    }

    /// Enough to tell two paths apart in a sentence.
    pub fn short(&self) -> String {
        format!("{}-{}", &self.base_name()[..8], self.name())
    }

    fn base_name(&self) -> &str {
        self.0.rsplit_once('/').map_or(&self.0, |(_, base)| base)
    }
}

impl FromStr for StorePath {
    type Err = InvalidName;

    fn from_str(text: &str) -> Result<Self, InvalidName> {
        let plain = |part: &str| {
            !matches!(part, "" | "." | "..")
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c))
        };
        let parts = text.strip_prefix('/').and_then(|rest| rest.rsplit_once('/'));
        let valid = parts.is_some_and(|(store, base)| {
            store.len() <= 255
                && store.split('/').all(plain)
                && nix_derivation::StorePath::from_basename(base.as_bytes()).is_ok()
        });
        if valid {
            Ok(Self(text.into()))
        } else {
            Err(InvalidName::new(text, "a store path", "the form /nix/store/<hash>-<name>"))
        }
    }
}

impl TryFrom<String> for StorePath {
    type Error = InvalidName;

    fn try_from(text: String) -> Result<Self, InvalidName> {
        text.parse()
    }
}

impl fmt::Display for StorePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const AGENT: &str = "/nix/store/0c0wlz4pi2p4ym0g1cnjmlbd9mvrdc7a-agent-0.1";

    #[test]
    fn a_file_belongs_to_its_top_level_path() {
        let path = StorePath::containing(&Path::new(AGENT).join("bin/agent")).unwrap();
        assert_eq!((path.as_str(), path.name()), (AGENT, "agent-0.1"));
        assert_eq!(path.short(), "0c0wlz4p-agent-0.1");
        assert_eq!(StorePath::containing(Path::new("/usr/bin/agent")), None);
    }

    #[test]
    fn anything_else_is_refused() {
        let escaping = AGENT.replace("/store/", "/store/../");
        for bad in ["", "/nix/store/agent", &AGENT[1..], &format!("{AGENT}/bin"), &escaping] {
            assert!(bad.parse::<StorePath>().is_err(), "{bad:?}");
        }
    }
}
