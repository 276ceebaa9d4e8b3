//! Trying another branch on one host.

use clap::Args;
use nixfleet_core::{
    command::request::{CommandKind, Request},
    model::{
        names::{Branch, HostName},
        selection::Choice,
    },
};
use nixfleet_protocol::api::{CommandOrder, CommandView, HostDetail};
use nixfleet_support::config::Span;
use reqwest::Method;

use super::start;
use crate::{
    context::Context,
    error::{Exit, Result},
    select,
};

#[derive(Args)]
pub struct TryArgs {
    host: HostName,
    /// A branch that the host's `repo.try_branches` allows
    #[arg(required_unless_present = "end")]
    branch: Option<Branch>,
    /// Go back after this long [default: when it is ended, or its branch is deleted]
    #[arg(long = "for", value_name = "DURATION")]
    lasts: Option<Span>,
    /// Run even where a pre-check advises against it, or the host is frozen
    #[arg(long)]
    force: bool,
    /// End the host's trial, and go back to the system that it ran before
    #[arg(long, conflicts_with_all = ["branch", "lasts", "force"])]
    end: bool,
    /// Print the command's id and return, without waiting for its verdict
    #[arg(long, short)]
    detach: bool,
}

pub async fn run(cx: &Context, args: TryArgs) -> Result<Exit> {
    let TryArgs { host, branch, lasts, force, end, detach } = args;
    if end {
        return end_trial(cx, &host, detach).await;
    }
    let seconds = lasts.map(|it| it.0.as_secs());
    let order = CommandOrder { branch, seconds, force, ..Request::new(CommandKind::Try).into() };
    start::ask(cx, Choice::of_hosts(vec![host.to_string()]), order, detach).await
}

async fn end_trial(cx: &Context, name: &HostName, detach: bool) -> Result<Exit> {
    let earlier = select::host(&cx.client, name).await?.host.command.map(|it| it.id);
    let response = cx.client.call(Method::DELETE, &format!("/hosts/{name}/trial")).await?;
    let HostDetail { host, .. } = cx.client.decode(response).await?;
    let way_back = host
        .command
        .filter(|it| it.command == CommandKind::Rollback && Some(&it.id) != earlier.as_ref());
    if let Some(way_back) = way_back {
        return start::see_through(cx, vec![cx.client.command(&way_back.id).await?], detach).await;
    }

    let (outcome, exit) = match (host.trial, host.online) {
        (None, _) => ("the trial is over, and there was nothing to undo", Exit::Success),
        (Some(_), true) => ("it goes back once its command has ended", Exit::Undecided),
        (Some(_), false) => ("it is offline, and goes back when it returns", Exit::Undecided),
    };
    cx.ui.say(format!("{name}: {outcome}"));
    cx.ui.result_for_scripts(&Vec::<CommandView>::new());
    Ok(exit)
}
