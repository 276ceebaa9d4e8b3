//! One module for each family of subcommands.

pub mod access;
pub mod account;
pub mod actions;
pub mod history;
pub mod hosts;
pub mod inspect;
pub mod login;
pub mod manual;
pub mod rollout;
pub mod start;

use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Context,
    args::Remote,
    error::{Error, Exit, Result},
    top, ui,
};

pub async fn run(cx: &Context, command: Remote) -> Result<Exit> {
    let printed = match command {
        // These follow something, whose outcome is their exit code.
        Remote::Start(command) => return start::run(cx, command).await,
        Remote::Follow(args) => return inspect::follow(cx, args).await,
        Remote::Logs(args) => return inspect::logs(cx, args).await,
        Remote::Act(action) => return actions::run(cx, action).await,
        Remote::Rollout(command) => return rollout::run(cx, command).await,

        Remote::Status => hosts::status(cx).await,
        Remote::Hosts(args) => hosts::list(cx, args).await,
        Remote::Host(args) => hosts::host(cx, args).await,
        Remote::Top(hosts) => top::run(cx, hosts).await,
        Remote::Show { subject } => inspect::show(cx, &subject).await,
        Remote::Running { subject } => inspect::running(cx, &subject).await,
        Remote::History(args) => history::commands(cx, args).await,
        Remote::Log(args) => history::log(cx, args).await,
        Remote::Audit(limit) => history::audit(cx, limit).await,
        Remote::User(command) => access::user(cx, command).await,
        Remote::Token(command) => access::token(cx, command).await,
        Remote::Account(command) => account::run(cx, command).await,
    };
    printed.map(|()| Exit::Success)
}

/// Starts something. This is never retried: an answer that was lost does not mean that the request
/// was. `to_check` is the subcommand that shows whether it arrived.
async fn ask_once<T: DeserializeOwned>(
    cx: &Context,
    path: &str,
    body: &impl Serialize,
    to_check: &str,
) -> Result<T> {
    cx.client.post(path, body).await.inspect_err(|error| {
        if matches!(error, Error::Unreachable { .. }) {
            ui::aside(format!("The request may have arrived; `nixfleet {to_check}` will tell."));
        }
    })
}
