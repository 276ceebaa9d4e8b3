//! Choosing hosts by name, glob and tag.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wildmatch::WildMatch;

use crate::model::names::{HostName, Tag};

/// The hosts that match any of `hosts` and carry any of `tags`.
///
/// A list that is empty does not narrow the choice, but both being empty chooses nothing:
/// the whole fleet is spelled `*`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Selection {
    /// Names, or globs with `*` and `?`.
    pub hosts: Vec<String>,
    pub tags: Vec<Tag>,
}

impl Selection {
    pub fn is_empty(&self) -> bool {
        self.hosts.is_empty() && self.tags.is_empty()
    }

    /// The entries of `hosts` that are plain names.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.hosts.iter().map(String::as_str).filter(|it| !is_glob(it))
    }

    /// Compiles the selection once, so that ten thousand names cost one look-up for each host.
    pub fn matcher(&self) -> impl Fn(&HostName, &[Tag]) -> bool {
        let names: std::collections::HashSet<_> = self.names().collect();
        let globs: Vec<_> =
            self.hosts.iter().filter(|it| is_glob(it)).map(|it| WildMatch::new(it)).collect();
        move |name, tags| {
            let named = self.hosts.is_empty()
                || names.contains(name.as_str())
                || globs.iter().any(|glob| glob.matches(name.as_str()));
            let tagged = self.tags.is_empty() || self.tags.iter().any(|tag| tags.contains(tag));
            !self.is_empty() && named && tagged
        }
    }
}

fn is_glob(pattern: &str) -> bool {
    pattern.contains(['*', '?'])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(hosts: &[&str], tags: &[&str]) -> Vec<&'static str> {
        let selection = Selection {
            hosts: hosts.iter().map(ToString::to_string).collect(),
            tags: tags.iter().map(|tag| tag.parse().unwrap()).collect(),
        };
        let matches = selection.matcher();
        [("web1", "prod"), ("web2", "dev"), ("db", "prod")]
            .into_iter()
            .filter(|(name, tag)| matches(&name.parse().unwrap(), &[tag.parse().unwrap()]))
            .map(|(name, _)| name)
            .collect()
    }

    #[test]
    fn names_and_tags_narrow_each_other() {
        assert_eq!(chosen(&["web?", "db"], &[]), ["web1", "web2", "db"]);
        assert_eq!(chosen(&[], &["prod"]), ["web1", "db"]);
        assert_eq!(chosen(&["web*"], &["prod"]), ["web1"]);
        assert_eq!(chosen(&[], &[]), [""; 0]);
    }
}
