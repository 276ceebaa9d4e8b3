//! Asking hosts to run a command.

use clap::{Args, Subcommand};
use nixfleet_core::{
    command::request::{CommandKind, Request},
    model::{names::CommitPrefix, selection::Choice, store_path::StorePath},
};
use nixfleet_protocol::api::{BulkOrder, CommandOrder, CommandView};

use super::ask_once;
use crate::{
    context::Context,
    error::{Exit, Result},
    follow::{self, Following},
    render,
    select::{self, Hosts},
};

#[derive(Subcommand)]
pub enum Start {
    /// Fetch the target commit and evaluate it
    Pull(AtCommit),
    /// Build and activate the commit that is checked out
    Switch(SwitchArgs),
    /// Pull, then switch
    PullSwitch(SwitchArgs),
    /// Preview: pull, build and print what would change, without activating
    Build(AtCommit),
    /// Run the hosts' test scripts
    Test(Common),
    /// Go back to the system that ran before the last switch
    Rollback {
        #[command(flatten)]
        common: Common,
        /// Go to this system instead; `nixfleet host NAME` lists them
        #[arg(long, value_name = "STORE_PATH")]
        to: Option<StorePath>,
    },
    /// Restart the hosts' agents
    RestartAgent(Common),
    /// Reboot hosts whose own configuration allows it
    Reboot(Common),
    /// Collect garbage, after deleting the generations that a host's own configuration does not keep
    Clean(Common),
}

#[derive(Args)]
pub struct Common {
    #[command(flatten)]
    hosts: Hosts,
    /// Run even where a pre-check advises against it, or the host is frozen
    #[arg(long)]
    force: bool,
    /// Print the commands' ids and return, without waiting for their verdicts
    #[arg(long, short)]
    detach: bool,
}

#[derive(Args)]
pub struct AtCommit {
    #[command(flatten)]
    common: Common,
    /// Use this commit, whole or by its first digits, in place of the branch's tip
    #[arg(long)]
    commit: Option<CommitPrefix>,
}

#[derive(Args)]
pub struct SwitchArgs {
    #[command(flatten)]
    at: AtCommit,
    /// Install for the next boot, and activate nothing
    #[arg(long)]
    boot: bool,
}

impl Start {
    fn into_order(self) -> (Common, CommandOrder) {
        let plain = |kind| CommandOrder::from(Request::new(kind));
        let at = |kind, AtCommit { common, commit }, boot| {
            (common, CommandOrder { commit, boot, ..plain(kind) })
        };
        match self {
            Self::Pull(args) => at(CommandKind::Pull, args, false),
            Self::Build(args) => at(CommandKind::Build, args, false),
            Self::Switch(args) => at(CommandKind::Switch, args.at, args.boot),
            Self::PullSwitch(args) => at(CommandKind::PullSwitch, args.at, args.boot),
            Self::Test(common) => (common, plain(CommandKind::Test)),
            Self::RestartAgent(common) => (common, plain(CommandKind::RestartAgent)),
            Self::Reboot(common) => (common, plain(CommandKind::Reboot)),
            Self::Clean(common) => (common, plain(CommandKind::Clean)),
            Self::Rollback { common, to } => {
                (common, CommandOrder { system: to, ..plain(CommandKind::Rollback) })
            }
        }
    }
}

pub async fn run(cx: &Context, command: Start) -> Result<Exit> {
    let (Common { hosts, force, detach }, order) = command.into_order();
    ask(cx, hosts.required()?, CommandOrder { force, ..order }, detach).await
}

pub async fn ask(cx: &Context, choice: Choice, order: CommandOrder, detach: bool) -> Result<Exit> {
    let body = BulkOrder { choice: select::checked(&cx.client, choice).await?, order };
    let views: Vec<CommandView> = ask_once(cx, "/commands", &body, "history").await?;
    see_through(cx, views, detach).await
}

/// Follows commands that have just been started, or only names them.
pub async fn see_through(cx: &Context, views: Vec<CommandView>, detach: bool) -> Result<Exit> {
    if !detach {
        return follow::commands(cx, views, Following::ToVerdict).await;
    }

    let line = |view: &CommandView| match view.summary.is_final {
        true => render::command::verdict(view),
        false => format!("{}: {} {}\n", view.host, view.summary.command, view.summary.id),
    };
    cx.ui.result(&views, || views.iter().map(line).collect::<String>());
    let ended = views.iter().filter(|view| view.summary.is_final);
    Ok(ended.map(|view| Exit::of(&view.summary)).max().unwrap_or(Exit::Success))
}
