//! The command line. A subcommand's own arguments are declared beside its code.

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use clap_complete::Shell;

use crate::{
    commands::{Remote, login, plan, publish},
    options::Options,
};

const EXIT_CODES: &str = "\
Exit codes:
  0    success, or already current
  1    ended in any other state
  2    wrong usage, or no such host, command or rollout
  3    refused, or you answered no
  4    undecided, and waiting for an operator
  5    the dashboard is unreachable, failing or overloaded, or access was refused
  130  Ctrl-C; whatever was being followed goes on
  141  its output was closed";

/// Update a fleet of Nix machines, and see proof that each update took
#[derive(Parser)]
#[command(name = "nixfleet", version, after_long_help = EXIT_CODES)]
pub struct Cli {
    #[command(flatten)]
    pub options: Options,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Remote(Remote),
    /// Build the systems of a commit once, and sign a manifest for hosts that never evaluate
    Publish(publish::PublishArgs),
    /// Show what a commit would change across the fleet; this needs no dashboard
    Plan(plan::PlanArgs),
    /// Check a token or a password, and save the login for later commands
    Login(login::LoginArgs),
    /// Forget the saved login
    Logout,
    /// Print the completion script for a shell
    Completions { shell: Shell },
    /// Write the man pages into a directory
    #[command(hide = true)]
    Man { directory: PathBuf },
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn the_definitions_do_not_conflict() {
        Cli::command().debug_assert();
    }
}
