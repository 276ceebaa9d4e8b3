//! `nixfleet`: the command line. It is thin: the dashboard decides what is allowed, and words states.

mod args;
mod client;
mod commands;
mod credentials;
mod error;
mod feed;
mod follow;
mod render;
mod select;
mod top;
mod ui;

use std::{process::ExitCode, time::Duration};

use clap::Parser;

use crate::{
    args::{Cli, Command},
    client::Client,
    commands::{login, manual},
    error::{Exit, Result},
    ui::Ui,
};

/// What every subcommand that talks to a dashboard needs.
pub struct Context {
    client: Client,
    ui: Ui,
    /// How long to wait for a dashboard that goes away while we follow something.
    patience: Duration,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let cli = Cli::parse();
    let ui = Ui::new(cli.options.json);
    let exit = run(cli, ui).await.unwrap_or_else(|error| {
        ui.error(&error);
        error.exit()
    });
    exit.into()
}

async fn run(Cli { options, command }: Cli, ui: Ui) -> Result<Exit> {
    match command {
        Command::Remote(command) => {
            let client = Client::new(credentials::resolve(&options)?)?;
            commands::run(&Context { client, ui, patience: options.retry_for.0 }, command).await
        }
        Command::Login(args) => login::login(ui, &options, args).await,
        Command::Logout => login::logout(ui).await,
        Command::Completions { shell } => Ok(manual::completions(shell)),
        Command::Man { directory } => manual::man_pages(&directory),
    }
}
