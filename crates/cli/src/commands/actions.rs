//! What an operator can do about a command that has not ended.

use clap::{Args, Subcommand};
use nixfleet_core::state::Action;
use nixfleet_protocol::api::{ActionRequest, CommandView};

use crate::{
    Context,
    error::{Error, Exit, Result},
    follow::{self, Following},
    render,
    select::Subject,
    ui,
};

#[derive(Subcommand)]
pub enum Act {
    /// Give commands more time
    Wait {
        #[command(flatten)]
        subjects: Subjects,
        /// How much more
        #[arg(long, short, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
        minutes: u32,
    },
    /// End commands' jobs, and wait until their hosts confirm it
    Kill(StopArgs),
    /// Kill, then offer a rollback
    Abort(StopArgs),
    /// Stop watching commands and free their hosts; the jobs go on
    Ignore(Subjects),
    /// End commands whose hosts are gone
    MarkOffline(Subjects),
}

#[derive(Args)]
pub struct Subjects {
    /// Commands' ids, or hosts for their active commands
    #[arg(value_name = "ID|HOST", required = true)]
    subjects: Vec<Subject>,
}

#[derive(Args)]
pub struct StopArgs {
    #[command(flatten)]
    subjects: Subjects,
    /// Even though activation has begun; the guard still acts
    #[arg(long)]
    force: bool,
    /// Return without waiting for the hosts
    #[arg(long, short)]
    detach: bool,
}

pub async fn run(cx: &Context, act: Act) -> Result<Exit> {
    let plain = |action| ActionRequest { action, minutes: None, force: false };
    let stop = |action, StopArgs { subjects, force, detach }| {
        (subjects, ActionRequest { force, ..plain(action) }, !detach)
    };
    let (Subjects { subjects }, request, until_ended) = match act {
        Act::Wait { subjects, minutes } => {
            (subjects, ActionRequest { minutes: Some(minutes), ..plain(Action::Wait) }, false)
        }
        Act::Kill(args) => stop(Action::Kill, args),
        Act::Abort(args) => stop(Action::Abort, args),
        Act::Ignore(subjects) => (subjects, plain(Action::Ignore), false),
        Act::MarkOffline(subjects) => (subjects, plain(Action::MarkOffline), false),
    };

    let mut ids = Vec::new();
    for subject in &subjects {
        ids.push(subject.id(&cx.client).await?);
    }
    let (mut views, mut exit) = (Vec::<CommandView>::new(), Exit::Success);
    for id in &ids {
        match cx.client.post(&format!("/commands/{id}/actions"), &request).await {
            Ok(view) => views.push(view),
            // One command that has just ended must not keep the others from being stopped.
            Err(error @ Error::Refused { .. }) if ids.len() > 1 => {
                ui::aside(format!("nixfleet: {id}: {error}"));
                exit = exit.max(error.exit());
            }
            Err(error) => return Err(error),
        }
    }

    if !until_ended {
        cx.ui.result(&views, || views.iter().map(render::command::verdict).collect::<String>());
    } else if follow::commands(cx, views, Following::ToEnd).await? == Exit::Interrupted {
        exit = Exit::Interrupted;
    }
    Ok(exit)
}
