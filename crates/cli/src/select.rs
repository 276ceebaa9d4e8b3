//! From what was typed to hosts and commands. A name that matches nothing stops everything.

use std::{collections::BTreeSet, str::FromStr};

use clap::Args;
use nixfleet_core::model::{
    names::{CommandId, HostName, InvalidName, Tag},
    selection::Selection,
};
use nixfleet_protocol::api::{CommandSummary, CommandView, HostDetail, HostView};
use nixfleet_support::config::nearest;

use crate::{
    client::Client,
    error::{Error, Result},
};

#[derive(Args)]
pub struct Hosts {
    /// Names, or globs such as 'web*'
    #[arg(value_name = "HOST")]
    patterns: Vec<String>,
    /// Only hosts with this tag; repeat it to allow several
    #[arg(long = "tag", short = 't', value_name = "TAG", value_delimiter = ',')]
    tags: Vec<Tag>,
}

impl Hosts {
    /// The hosts to act on. The whole fleet is never the default.
    pub async fn checked(self, client: &Client) -> Result<Selection> {
        let selection = self.given().ok_or_else(|| {
            Error::usage("name the hosts, or give --tag; the whole fleet is spelled '*'")
        })?;
        let lone_name = match (selection.hosts.as_slice(), selection.tags.is_empty()) {
            ([name], true) => name.parse().ok(),
            _ => None,
        };
        match lone_name {
            // The common case does not pay for a list of the whole fleet.
            Some(name) => drop(host(client, &name).await?),
            None => drop(matching(&selection, client.get("/hosts").await?)?),
        }
        Ok(selection)
    }

    pub fn given(self) -> Option<Selection> {
        Some(Selection { hosts: self.patterns, tags: self.tags }).filter(|it| !it.is_empty())
    }
}

/// The chosen hosts. Every name, glob and tag must match some host.
pub fn matching(selection: &Selection, mut fleet: Vec<HostView>) -> Result<Vec<HostView>> {
    let known: Vec<_> = fleet.iter().map(|host| (&host.name, host.tags.as_slice())).collect();
    if let Some(problem) = unmatched(selection, &known) {
        return Err(Error::Usage(problem));
    }
    let chosen = selection.matcher();
    fleet.retain(|host| chosen(&host.name, &host.tags));
    Ok(fleet)
}

fn unmatched(selection: &Selection, fleet: &[(&HostName, &[Tag])]) -> Option<String> {
    let matches_any = |selection: &Selection| {
        let chosen = selection.matcher();
        fleet.iter().any(|(name, tags)| chosen(name, tags))
    };
    for pattern in &selection.hosts {
        if !matches_any(&Selection { hosts: vec![pattern.clone()], tags: Vec::new() }) {
            return Some(no_such_host(pattern, fleet.iter().map(|(name, _)| name.as_str())));
        }
    }
    let known_tags = || fleet.iter().flat_map(|(_, tags)| tags.iter());
    if let Some(tag) = selection.tags.iter().find(|tag| !known_tags().any(|known| known == *tag)) {
        let guess = nearest(tag.as_str(), known_tags().map(Tag::as_str));
        return Some(format!("no host has the tag `{tag}`{}", did_you_mean(guess)));
    }
    (!matches_any(selection)).then(|| "none of those hosts has one of those tags".to_owned())
}

fn no_such_host<'a>(pattern: &str, names: impl Iterator<Item = &'a str> + Clone) -> String {
    // People leave the domain out more often than they mistype.
    let unqualified = |name: &&str| name.split('.').next() == Some(pattern);
    let guess = names.clone().find(unqualified).or_else(|| nearest(pattern, names));
    format!("no host matches `{pattern}`{}", did_you_mean(guess))
}

fn did_you_mean(guess: Option<&str>) -> String {
    match guess {
        Some(guess) => format!("; did you mean `{guess}`?"),
        None => "; `nixfleet hosts` lists them".to_owned(),
    }
}

pub async fn host(client: &Client, name: &HostName) -> Result<HostDetail> {
    or_suggest(client, name, client.get(&format!("/hosts/{name}")).await).await
}

/// Turns the dashboard's "not found" for a host into a suggestion.
pub async fn or_suggest<T>(client: &Client, name: &HostName, result: Result<T>) -> Result<T> {
    match result {
        Err(error) if error.is_not_found() => {
            let fleet: Vec<HostView> = client.get("/hosts").await?;
            Err(Error::Usage(no_such_host(name.as_str(), fleet.iter().map(|it| it.name.as_str()))))
        }
        result => result,
    }
}

/// A command, named by its id or by its host.
#[derive(Debug, Clone)]
pub enum Subject {
    Command(CommandId),
    /// Its active command, or else its latest.
    Host(HostName),
}

impl FromStr for Subject {
    type Err = InvalidName;

    fn from_str(text: &str) -> Result<Self, InvalidName> {
        text.parse().map(Self::Command).or_else(|_| text.parse().map(Self::Host))
    }
}

impl Subject {
    pub async fn id(&self, client: &Client) -> Result<CommandId> {
        match self {
            Self::Command(id) => Ok(id.clone()),
            Self::Host(name) => match host(client, name).await?.host.command {
                Some(command) => Ok(command.id),
                None => Err(Error::usage(format!("{name} has not run a command yet"))),
            },
        }
    }

    pub async fn command(&self, client: &Client) -> Result<CommandView> {
        client.command(&self.id(client).await?).await
    }
}

/// Several commands. An id or a name stands for one; globs and tags, for their hosts' latest.
#[derive(Args)]
pub struct Commands {
    /// Commands' ids, hosts' names, or globs such as 'web*'
    #[arg(value_name = "ID|HOST")]
    words: Vec<String>,
    /// Only hosts with this tag; repeat it to allow several
    #[arg(long = "tag", short = 't', value_name = "TAG", value_delimiter = ',')]
    tags: Vec<Tag>,
}

impl Commands {
    pub fn is_empty(&self) -> bool {
        self.words.is_empty() && self.tags.is_empty()
    }

    /// `wanted` narrows what globs and tags choose.
    pub async fn ids(self, client: &Client, wanted: Wanted) -> Result<BTreeSet<CommandId>> {
        let mut selection = Selection { hosts: Vec::new(), tags: self.tags };
        let mut ids = BTreeSet::new();
        for word in self.words {
            match word.parse() {
                Ok(Subject::Host(_)) if !selection.tags.is_empty() => selection.hosts.push(word),
                Ok(Subject::Command(id)) if !selection.tags.is_empty() => {
                    let message = format!(
                        "--tag chooses hosts, and {id} is a command; give one or the other"
                    );
                    return Err(Error::Usage(message));
                }
                Ok(subject) => ids.extend([subject.id(client).await?]),
                Err(_) => selection.hosts.push(word),
            }
        }
        if !selection.is_empty() {
            ids.extend(latest_commands(matching(&selection, client.get("/hosts").await?)?, wanted));
        }
        Ok(ids)
    }
}

type Wanted = fn(&CommandSummary) -> bool;

pub fn is_active(command: &CommandSummary) -> bool {
    !command.is_final
}

pub fn latest_commands(hosts: Vec<HostView>, wanted: Wanted) -> impl Iterator<Item = CommandId> {
    hosts.into_iter().filter_map(|host| host.command).filter(wanted).map(|it| it.id)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn problem(hosts: &[&str], tags: &[&str]) -> Option<String> {
        let parse = |tags: &[&str]| tags.iter().map(|it| it.parse().unwrap()).collect::<Vec<_>>();
        let (web, db) = ("web1.example.org".parse().unwrap(), "database".parse().unwrap());
        let selection =
            Selection { hosts: hosts.iter().map(ToString::to_string).collect(), tags: parse(tags) };
        unmatched(&selection, &[(&web, &parse(&["prod"])), (&db, &parse(&["staging"]))])
    }

    #[test]
    fn one_slip_among_good_names_is_refused_with_a_suggestion() {
        assert_eq!(problem(&["web*", "database"], &["prod"]), None);
        let said = |hosts, tags| problem(hosts, tags).unwrap();
        assert!(said(&["web*", "databse"], &[]).ends_with("did you mean `database`?"));
        assert!(said(&["web1"], &[]).ends_with("did you mean `web1.example.org`?"));
        assert!(said(&[], &["prd"]).ends_with("did you mean `prod`?"));
        assert!(said(&["mail*"], &[]).ends_with("`nixfleet hosts` lists them"));
        assert!(said(&["database"], &["prod"]).starts_with("none of those hosts"));
    }
}
