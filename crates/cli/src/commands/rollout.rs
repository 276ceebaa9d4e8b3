//! Starting, watching and steering rollouts.

use clap::{Args, Subcommand};
use nixfleet_core::{
    model::names::{CommitId, RolloutId},
    rollout::{Plan, RolloutAction, RolloutState},
};
use nixfleet_protocol::api::{RolloutActionRequest, RolloutRequest, RolloutSummary, RolloutView};
use nixfleet_support::{clock, config::Span};

use super::{ask_once, history::Limit};
use crate::{
    context::Context,
    error::{Exit, Result},
    follow, render,
    select::Hosts,
};

#[derive(Subcommand)]
pub enum RolloutCommand {
    /// Start a rollout, and follow it
    Start(StartArgs),
    /// List rollouts
    List(Limit),
    /// Show a rollout's waves and hosts
    Show { id: RolloutId },
    /// Follow a rollout until it ends or needs a person
    Follow { id: RolloutId },
    /// Start no more hosts until it is resumed
    Pause { id: RolloutId },
    /// Go on after a pause or a halt
    Resume { id: RolloutId },
    /// End it, and leave the hosts as they are
    Cancel { id: RolloutId },
    /// Take every host that it switched back to its previous system
    Rollback {
        id: RolloutId,
        /// Return without following it
        #[arg(long, short)]
        detach: bool,
    },
}

#[derive(Args)]
pub struct StartArgs {
    #[command(flatten)]
    hosts: Hosts,
    /// Roll out this commit, given in full, in place of the fleet's target
    #[arg(long)]
    commit: Option<CommitId>,
    /// How many hosts go first
    #[arg(long, value_name = "N", default_value_t = Plan::default().canaries)]
    canaries: u32,
    /// Prefer this host or glob as a canary; may be repeated
    #[arg(long = "canary", value_name = "HOST")]
    canary_hosts: Vec<String>,
    /// Hosts in each later wave [default: four times the wave before]
    #[arg(long, value_name = "N")]
    wave_size: Option<u32>,
    /// How many hosts may switch at once
    #[arg(long, value_name = "N", default_value_t = Plan::default().max_parallel)]
    max_parallel: u32,
    /// How long to watch a finished wave before the next
    #[arg(long, value_name = "DURATION", default_value = "0s")]
    soak: Span,
    /// Run each host's tests after its switch
    #[arg(long)]
    test: bool,
    /// Halt once this many hosts have failed; a failed canary always halts
    #[arg(long, value_name = "N", default_value_t = Plan::default().max_failures)]
    max_failures: u32,
    /// Print the rollout's id and return, without following it
    #[arg(long, short)]
    detach: bool,
}

pub async fn run(cx: &Context, command: RolloutCommand) -> Result<Exit> {
    let act = async |id: RolloutId, action| -> Result<RolloutView> {
        cx.client.post(&format!("/rollouts/{id}/actions"), &RolloutActionRequest { action }).await
    };
    let (view, goal) = match command {
        RolloutCommand::List(Limit { limit }) => {
            let rollouts: Vec<RolloutSummary> = cx.client.newest("/rollouts", None, limit).await?;
            cx.ui.result(&rollouts, || render::rollout::table(&rollouts));
            return Ok(Exit::Success);
        }
        RolloutCommand::Show { id } => {
            let view = cx.client.rollout(&id).await?;
            cx.ui.result(&view, || render::rollout::details(&view, clock::now()));
            return Ok(Exit::Success);
        }
        RolloutCommand::Start(args) => {
            let goal = (!args.detach).then_some(RolloutState::Completed);
            (start(cx, args).await?, goal)
        }
        RolloutCommand::Follow { id } => {
            (cx.client.rollout(&id).await?, Some(RolloutState::Completed))
        }
        RolloutCommand::Pause { id } => (act(id, RolloutAction::Pause).await?, None),
        RolloutCommand::Resume { id } => (act(id, RolloutAction::Resume).await?, None),
        RolloutCommand::Cancel { id } => (act(id, RolloutAction::Cancel).await?, None),
        RolloutCommand::Rollback { id, detach } => {
            (act(id, RolloutAction::Rollback).await?, (!detach).then_some(RolloutState::RolledBack))
        }
    };
    if let Some(goal) = goal {
        return follow::rollout(cx, view, goal).await;
    }
    cx.ui.result(&view, || render::rollout::verdict(&view));
    Ok(Exit::Success)
}

async fn start(cx: &Context, args: StartArgs) -> Result<RolloutView> {
    let plan = Plan {
        canaries: args.canaries,
        canary_hosts: args.canary_hosts,
        wave_size: args.wave_size,
        max_parallel: args.max_parallel,
        soak_seconds: args.soak.0.as_secs(),
        test: args.test,
        max_failures: args.max_failures,
    };
    let selection = args.hosts.checked(&cx.client).await?;
    let request = RolloutRequest { selection, commit: args.commit, plan };
    ask_once(cx, "/rollouts", &request, "rollout list").await
}
