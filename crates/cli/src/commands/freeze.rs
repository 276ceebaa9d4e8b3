//! Freezing hosts, and thawing them.

use std::collections::BTreeSet;

use clap::Args;
use nixfleet_core::model::{names::FreezeId, selection::Choice};
use nixfleet_protocol::api::{Freeze, FreezeOrder, HostView};
use nixfleet_support::config::Span;
use reqwest::Method;

use super::ask_once;
use crate::{
    context::Context,
    error::{Error, Result},
    render,
    select::{self, EVERY_HOST, Hosts},
    ui::{self, words::count},
};

#[derive(Args)]
pub struct FreezeArgs {
    #[command(flatten)]
    scope: Scope,
    /// Why, for whoever the freeze gets in the way of
    #[arg(long, short, value_name = "TEXT")]
    reason: Option<String>,
    /// End it after this long [default: when it is thawed]
    #[arg(long = "for", value_name = "DURATION")]
    lasts: Option<Span>,
}

#[derive(Args)]
#[command(mut_arg("patterns", |it| it.value_name("ID|HOST").help("Freezes' ids, hosts' names, or globs such as 'web*'")))]
pub struct ThawArgs {
    #[command(flatten)]
    scope: Scope,
}

#[derive(Args)]
struct Scope {
    #[command(flatten)]
    hosts: Hosts,
    /// The whole fleet, hosts that join it later included
    #[arg(long, conflicts_with_all = ["patterns", "tags", "all_tags"])]
    all: bool,
}

impl Scope {
    fn choice(mut self) -> Result<Choice> {
        self.hosts.patterns.extend(self.all.then(|| EVERY_HOST.to_owned()));
        self.hosts.required().map_err(|_| Error::usage("name the hosts, or give --tag or --all"))
    }
}

pub async fn freeze(cx: &Context, FreezeArgs { scope, reason, lasts }: FreezeArgs) -> Result<()> {
    if scope.hosts.is_empty() && !scope.all && reason.is_none() && lasts.is_none() {
        return list(cx).await;
    }
    let choice = scope.choice()?;
    let reason = reason.ok_or_else(|| {
        Error::usage("give --reason, for whoever the freeze gets in the way of; nothing was frozen")
    })?;
    let covered = select::matching(&choice, cx.client.get("/hosts").await?)?;
    // The choice goes as it was typed, to cover hosts that match it later. Any dashboard that has
    // this route reads all of it.
    let order = FreezeOrder { choice, reason, seconds: lasts.map(|it| it.0.as_secs()), all: false };
    let freeze: Freeze = ask_once(cx, "/freezes", &order, "freeze").await?;
    cx.ui.result(&freeze, || {
        let (hosts, line) = (count(covered.len(), "host"), render::freeze::line(&freeze));
        format!("{hosts} frozen: {line}\n  to end it: nixfleet thaw {}", freeze.id)
    });
    Ok(())
}

async fn list(cx: &Context) -> Result<()> {
    let freezes: Vec<Freeze> = cx.client.get("/freezes").await?;
    cx.ui.result(&freezes, || match freezes.is_empty() {
        true => "Nothing is frozen.".to_owned(),
        false => render::freeze::table(&freezes).to_string(),
    });
    Ok(())
}

pub async fn thaw(cx: &Context, ThawArgs { scope }: ThawArgs) -> Result<()> {
    let freezes: Vec<Freeze> = cx.client.get("/freezes").await?;
    let ids: Vec<FreezeId> = scope.hosts.patterns.iter().filter_map(|it| it.parse().ok()).collect();
    let Thaw { ending, staying } = if ids.is_empty() {
        Thaw::of_hosts(&scope.choice()?, freezes, cx.client.get("/hosts").await?)?
    } else if ids.len() == scope.hosts.patterns.len() && scope.hosts.filter.is_empty() {
        Thaw::of_ids(&ids, freezes)?
    } else {
        return Err(Error::usage("give either freezes' ids or hosts, and not both"));
    };

    let staying: Vec<_> = staying
        .iter()
        .map(|it| {
            format!(
                "still frozen: {}\n  to end it: nixfleet thaw {}",
                render::freeze::line(it),
                it.id
            )
        })
        .collect();
    if ending.is_empty() && !staying.is_empty() {
        let message = format!(
            "nothing was thawed, as that would free other hosts too\n{}",
            staying.join("\n")
        );
        return Err(Error::Withheld { code: "frozen", message });
    }
    for freeze in &ending {
        match cx.client.call(Method::DELETE, &format!("/freezes/{}", freeze.id)).await {
            // One that has run out meanwhile has ended all the same.
            Err(error) if !error.is_not_found() => return Err(error),
            _ => cx.ui.say(format!("thawed: {}", render::freeze::line(freeze))),
        }
    }
    if ending.is_empty() {
        cx.ui.say("None of those hosts is frozen.");
    }
    staying.iter().for_each(ui::aside);
    cx.ui.result_for_scripts(&ending);
    Ok(())
}

struct Thaw {
    ending: Vec<Freeze>,
    /// Those that go on covering some of the chosen hosts.
    staying: Vec<Freeze>,
}

impl Thaw {
    fn of_ids(ids: &[FreezeId], mut freezes: Vec<Freeze>) -> Result<Self> {
        freezes.retain(|it| ids.contains(&it.id));
        match ids.iter().find(|&id| freezes.iter().all(|it| it.id != *id)) {
            Some(id) => {
                Err(Error::usage(format!("there is no freeze {id}; `nixfleet freeze` lists them")))
            }
            None => Ok(Self { ending: freezes, staying: Vec::new() }),
        }
    }

    /// A freeze that was made with this very choice is the one that is meant, and a colleague's
    /// freeze of one of those hosts is not. Failing that, it is each that covers no other host.
    fn of_hosts(choice: &Choice, freezes: Vec<Freeze>, fleet: Vec<HostView>) -> Result<Self> {
        let covered = |choice: &Choice| -> BTreeSet<_> {
            let matcher = choice.matcher();
            fleet
                .iter()
                .filter(|it| matcher.matches(&it.name, &it.tags))
                .map(|it| &it.name)
                .collect()
        };
        let (chosen, typed) = (covered(choice), sorted(choice));
        let is_twin = |freeze: &Freeze| sorted(&freeze.choice) == typed;
        let has_twin = freezes.iter().any(is_twin);
        if !has_twin {
            select::matching(choice, fleet.clone())?;
        }
        let (ending, staying) = freezes
            .into_iter()
            .filter(|it| is_twin(it) || !covered(&it.choice).is_disjoint(&chosen))
            .partition(
                |it| if has_twin { is_twin(it) } else { covered(&it.choice).is_subset(&chosen) },
            );
        Ok(Self { ending, staying })
    }
}

fn sorted(choice: &Choice) -> Choice {
    let mut choice = choice.clone();
    for names in [&mut choice.selection.hosts, &mut choice.exclude] {
        names.sort();
    }
    for tags in [&mut choice.selection.tags, &mut choice.all_tags, &mut choice.exclude_tags] {
        tags.sort();
    }
    choice
}
