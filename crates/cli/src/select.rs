//! From what was typed to hosts and commands. A name that matches nothing stops everything.

use std::{collections::BTreeSet, str::FromStr};

use clap::Args;
use nixfleet_core::model::{
    names::{CommandId, HostName, InvalidName, Tag},
    selection::{Choice, Selection},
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
    pub patterns: Vec<String>,
    #[command(flatten)]
    pub filter: Filter,
}

#[derive(Args, Default, PartialEq)]
pub struct Filter {
    /// Only hosts with this tag; repeat it to allow several
    #[arg(long = "tag", short = 't', value_name = "TAG", value_delimiter = ',')]
    tags: Vec<Tag>,
    /// Only hosts that have each of these tags, as in prod,eu
    #[arg(long, value_name = "TAGS", value_delimiter = ',')]
    all_tags: Vec<Tag>,
    /// Leave out this host or glob; may be repeated
    #[arg(long, short = 'x', value_name = "HOST", value_delimiter = ',')]
    exclude: Vec<String>,
    /// Leave out hosts with this tag; may be repeated
    #[arg(long = "exclude-tag", value_name = "TAG", value_delimiter = ',')]
    exclude_tags: Vec<Tag>,
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Hosts {
    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty() && self.filter.is_empty()
    }

    /// The hosts to change. The whole fleet is never the default.
    pub fn required(self) -> Result<Choice> {
        Some(self.choice()).filter(|it| !it.is_empty()).ok_or_else(|| {
            Error::usage("name the hosts, or give --tag; the whole fleet is spelled '*'")
        })
    }

    /// The hosts to look at, unless that is all of them.
    pub fn given(self) -> Option<Choice> {
        let mut choice = Some(self).filter(|it| !it.is_empty())?.choice();
        if choice.is_empty() {
            choice.selection.hosts.push(EVERY_HOST.to_owned());
        }
        Some(choice)
    }

    fn choice(self) -> Choice {
        let Filter { tags, all_tags, exclude, exclude_tags } = self.filter;
        let selection = Selection { hosts: self.patterns, tags };
        Choice { selection, all_tags, exclude, exclude_tags }
    }
}

pub const EVERY_HOST: &str = "*";

/// Checks a choice, and returns it in a form for which no dashboard takes more hosts than it means.
pub async fn checked(client: &Client, mut choice: Choice) -> Result<Choice> {
    let is_narrowed = choice != choice.selection.clone().into();
    if let ([name], [], false) =
        (&choice.selection.hosts[..], &choice.selection.tags[..], is_narrowed)
        && let Ok(name) = name.parse()
    {
        // The common case does not pay for a list of the whole fleet.
        return host(client, &name).await.map(|_| choice);
    }
    let chosen = matching(&choice, client.get("/hosts").await?)?;
    // Version 0.1 reads only `hosts` and `tags`, and passes over the rest in silence.
    if is_narrowed {
        choice.selection.hosts = chosen.iter().map(|it| it.name.to_string()).collect();
    }
    Ok(choice)
}

/// The chosen hosts. Every name, glob and tag must match some host, those that exclude as well.
pub fn matching(choice: &Choice, mut fleet: Vec<HostView>) -> Result<Vec<HostView>> {
    let known: Vec<_> = fleet.iter().map(|host| (&host.name, host.tags.as_slice())).collect();
    if let Some(problem) = unmatched(choice, &known) {
        return Err(Error::Usage(problem));
    }
    let chosen = choice.matcher();
    fleet.retain(|host| chosen.matches(&host.name, &host.tags));
    Ok(fleet)
}

fn unmatched(choice: &Choice, fleet: &[(&HostName, &[Tag])]) -> Option<String> {
    let names = || fleet.iter().map(|(name, _)| *name);
    let mut patterns = choice.selection.hosts.iter().chain(&choice.exclude);
    if let Some(stray) = patterns.find(|it| !matches_any(it, names())) {
        return Some(no_such_host(stray, names().map(HostName::as_str)));
    }
    let known_tags = || fleet.iter().flat_map(|(_, tags)| tags.iter());
    if let Some(tag) = choice.tags().find(|tag| !known_tags().any(|known| known == *tag)) {
        let guess = nearest(tag.as_str(), known_tags().map(Tag::as_str));
        return Some(format!("no host has the tag `{tag}`{}", did_you_mean(guess)));
    }
    let chosen = choice.matcher();
    let is_anyone = fleet.iter().any(|(name, tags)| chosen.matches(name, tags));
    (!is_anyone).then(|| format!("none of those hosts fits the whole choice: {choice}"))
}

pub fn matches_any<'a>(pattern: &str, names: impl IntoIterator<Item = &'a HostName>) -> bool {
    let matcher = Choice::of_hosts(vec![pattern.to_owned()]).matcher();
    names.into_iter().any(|name| matcher.matches(name, &[]))
}

fn no_such_host<'a>(pattern: &str, names: impl Iterator<Item = &'a str> + Clone) -> String {
    // People leave the domain out more often than they mistype.
    let unqualified = |name: &&str| name.split('.').next() == Some(pattern);
    let guess = names.clone().find(unqualified).or_else(|| nearest(pattern, names));
    format!("no host matches `{pattern}`{}", did_you_mean(guess))
}

pub fn did_you_mean(guess: Option<&str>) -> String {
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
    #[command(flatten)]
    filter: Filter,
}

impl Commands {
    pub fn is_empty(&self) -> bool {
        self.words.is_empty() && self.filter.is_empty()
    }

    /// `wanted` narrows what globs and tags choose.
    pub async fn ids(self, client: &Client, wanted: Wanted) -> Result<BTreeSet<CommandId>> {
        let is_filtered = !self.filter.is_empty();
        let mut hosts = Hosts { patterns: Vec::new(), filter: self.filter };
        let mut ids = BTreeSet::new();
        for word in self.words {
            match word.parse() {
                Ok(Subject::Command(id)) if is_filtered => {
                    return Err(Error::Usage(format!(
                        "--tag and --exclude choose hosts, and {id} is a command; give one or the other"
                    )));
                }
                Ok(subject) if !is_filtered => ids.extend([subject.id(client).await?]),
                _ => hosts.patterns.push(word),
            }
        }
        if !hosts.is_empty() {
            let chosen = matching(&hosts.required()?, client.get("/hosts").await?)?;
            ids.extend(latest_commands(chosen, wanted));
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
        unmatched(&selection.into(), &[(&web, &parse(&["prod"])), (&db, &parse(&["staging"]))])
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
