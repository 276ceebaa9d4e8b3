//! Which hosts a flake has.

use std::collections::{BTreeMap, HashMap};

use nixfleet_core::{diagnosis::classify::Step, model::names::Attribute};

use super::{nix, pattern::Pattern, snapshot::Snapshot};
use crate::{
    error::{Error, Result},
    ui::Steps,
};

#[derive(Debug, Clone)]
pub struct Host {
    /// That of its configuration, or its attribute where that name would not tell it apart.
    pub name: String,
    /// In its plain spelling.
    pub attribute: Attribute,
    /// The first name of the attribute, and the others.
    pub output: String,
    pub path: Vec<String>,
}

impl Host {
    /// `None` if no attribute can spell these names.
    fn at(output: &str, path: Vec<String>, name: Option<&str>) -> Option<Self> {
        if path.iter().any(|it| it.contains('"')) {
            return None;
        }
        let quoted: String = path.iter().flat_map(|it| [".\"", it.as_str(), "\""]).collect();
        let attribute = format!("{output}{quoted}").parse::<Attribute>().ok()?.plain();
        let usual = path.first().filter(|_| output.ends_with("Configurations"));
        let name = name.or(usual.map(String::as_str)).unwrap_or(attribute.as_str()).to_owned();
        Some(Self { name, attribute, output: output.to_owned(), path })
    }
}

/// The hosts in the order of their attributes, and the patterns that match none.
pub async fn list(
    snapshot: &Snapshot,
    patterns: &[Pattern],
    steps: &Steps,
) -> Result<(Vec<Host>, Vec<Pattern>)> {
    if !snapshot.file("flake.nix").is_file() {
        return Err(Error::usage(format!(
            "{} has no flake.nix in /{}; commit it, or name its directory with --flake",
            snapshot.commit.id.short(),
            snapshot.directory
        )));
    }
    let (mut hosts, mut unmatched) = (Vec::new(), Vec::new());
    for pattern in patterns {
        let Pattern { output, before, after, .. } = pattern;
        let Some(after) = after else {
            match Host::at(output, before.clone(), None) {
                Some(host) => hosts.push(host),
                None => unmatched.push(pattern.clone()),
            }
            continue;
        };
        let names = names(snapshot, pattern).await?;
        if names.is_empty() {
            unmatched.push(pattern.clone());
        }
        for name in names {
            let path = before.iter().chain([&name]).chain(after).cloned().collect();
            match Host::at(output, path, Some(&name)) {
                Some(host) => hosts.push(host),
                None => steps.say(format!("leaving out {name:?}: no attribute can name it")),
            }
        }
    }
    Ok((told_apart(hosts), unmatched))
}

/// What the `*` stands for. This evaluates no configuration.
async fn names(snapshot: &Snapshot, pattern: &Pattern) -> Result<Vec<String>> {
    let function = format!(
        "it: builtins.attrNames (builtins.foldl' (set: name: set.${{name}} or {{ }}) it {})",
        nix::strings(&pattern.before)
    );
    let ran = nix::run(&mut snapshot.evaluation(&pattern.output, &function), None).await?;
    if ran.errors.iter().any(|it| it.contains("does not provide attribute")) {
        return Ok(Vec::new());
    }
    let names = ran.outcome(Step::Evaluate);
    names
        .and_then(|it| serde_json::from_str(it).map_err(|error| error.to_string()))
        .map_err(|why| Error::Failed(format!("cannot list {pattern}: {why}")))
}

fn told_apart(hosts: Vec<Host>) -> Vec<Host> {
    let hosts: BTreeMap<_, _> = hosts.into_iter().map(|it| (it.attribute.clone(), it)).collect();
    let mut bearers = HashMap::<String, usize>::new();
    for host in hosts.values() {
        *bearers.entry(host.name.clone()).or_default() += 1;
    }
    let rename = |host: Host| match bearers[&host.name] {
        1 => host,
        _ => Host { name: host.attribute.to_string(), ..host },
    };
    hosts.into_values().map(rename).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host(output: &str, name: &str) -> Option<Host> {
        Host::at(output, vec![name.to_owned(), "system".to_owned()], None)
    }

    #[test]
    fn each_host_is_listed_once_under_a_name_of_its_own() {
        let given = [
            ("nixosConfigurations", "web"),
            ("nixosConfigurations", "db.eu"),
            ("homeConfigurations", "web"),
            ("nixosConfigurations", "db.eu"),
        ];
        let hosts = told_apart(given.map(|(output, name)| host(output, name).unwrap()).into());
        let names: Vec<_> = hosts.iter().map(|it| it.name.as_str()).collect();
        assert_eq!(
            names,
            ["homeConfigurations.web.system", "db.eu", "nixosConfigurations.web.system"]
        );
        assert_eq!(hosts[1].attribute.as_str(), r#"nixosConfigurations."db.eu".system"#);
    }

    #[test]
    fn a_name_that_no_attribute_can_spell_is_no_host() {
        assert!(host("hosts", "a\".\"b").is_none());
        assert!(host("hosts", "a\nb").is_none());
    }
}
