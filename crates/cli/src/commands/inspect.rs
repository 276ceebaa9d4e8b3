//! Looking at a command: its record, its progress, its output and its job.

use clap::Args;
use futures_util::{StreamExt, TryStreamExt, stream};
use nixfleet_core::model::names::CommandId;
use nixfleet_protocol::api::{Liveness, OutputLines};
use nixfleet_support::clock;

use crate::{
    context::Context,
    error::{Exit, Result},
    follow::{self, Following, Outage},
    render,
    select::{self, Commands, Subject},
    ui,
};

const REQUESTS_AT_ONCE: usize = 16;

#[derive(Args)]
pub struct LogsArgs {
    /// A command's id, or a host for its latest command
    #[arg(value_name = "ID|HOST")]
    subject: Subject,
    /// Keep printing until the command ends, and exit with its verdict
    #[arg(long, short)]
    follow: bool,
}

pub async fn show(cx: &Context, subject: &Subject) -> Result<()> {
    let view = subject.command(&cx.client).await?;
    cx.ui.result(&view, || render::command::details(&view, clock::now()));
    Ok(())
}

pub async fn follow(cx: &Context, commands: Commands) -> Result<Exit> {
    let ids = if commands.is_empty() {
        select::latest_commands(cx.client.get("/hosts").await?, select::is_active).collect()
    } else {
        // One that has already failed must count, or the exit code would depend on timing.
        commands.ids(&cx.client, |_| true).await?
    };
    if ids.is_empty() {
        cx.ui.say("No command is active.");
    }
    let requests = stream::iter(&ids).map(|id| cx.client.command(id));
    let views = requests.buffered(REQUESTS_AT_ONCE).try_collect().await?;
    follow::commands(cx, views, Following::ToVerdict).await
}

pub async fn running(cx: &Context, subject: &Subject) -> Result<()> {
    let id = subject.id(&cx.client).await?;
    let liveness: Liveness = cx.client.get(&format!("/commands/{id}/running")).await?;
    cx.ui.result(&liveness, || match (liveness.running, liveness.confirmed) {
        (true, true) => "running",
        (false, true) => "not running",
        (true, false) => "running when last heard of; the host cannot be asked",
        (false, false) => "not running when last heard of; the host cannot be asked",
    });
    Ok(())
}

pub async fn logs(cx: &Context, args: LogsArgs) -> Result<Exit> {
    let id = args.subject.id(&cx.client).await?;
    if !args.follow {
        return print_lines(cx, &id, false).await.map(|()| Exit::Success);
    }
    let interrupted = follow::interrupt();
    tokio::select! {
        printed = print_lines(cx, &id, true) => printed?,
        () = interrupted => {
            ui::aside(format!(
                "Stopped following the output; the command goes on.\n  \
                 resume: nixfleet logs --follow {id}\n  kill:   nixfleet kill {id}"
            ));
            return Ok(Exit::Interrupted);
        }
    }
    let view = cx.client.command(&id).await?;
    ui::aside(render::command::headline(&view));
    Ok(Exit::of(&view.summary))
}

async fn print_lines(cx: &Context, id: &CommandId, wait: bool) -> Result<()> {
    let mut outage = Outage::new(cx.patience);
    let mut from = 0;
    loop {
        let path = format!("/commands/{id}/lines?from={from}&wait={wait}");
        let lines: OutputLines = match cx.client.get(&path).await {
            Err(error) if wait => {
                outage.endure(error, ui::aside).await?;
                continue;
            }
            result => result?,
        };
        outage.end(ui::aside);
        if cx.ui.json {
            cx.ui.result_for_scripts(&lines);
        } else {
            if lines.first > from {
                ui::print_output(&format!("[{} lines were cut]\n", lines.first - from));
            }
            ui::print_output(&lines.text);
        }
        if lines.done || (!wait && lines.next <= from) {
            return Ok(());
        }
        from = lines.next;
    }
}
