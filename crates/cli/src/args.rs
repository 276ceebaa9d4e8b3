//! The command line. A subcommand's own arguments are declared beside its code.

use std::{path::PathBuf, str::FromStr};

use clap::{
    Args, Parser, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use clap_complete::Shell;
use nixfleet_core::UnknownWord;
use nixfleet_support::config::Span;

use crate::{
    commands::{access, account, actions, history, hosts, inspect, login, rollout, start},
    select::{Commands, Hosts, Subject},
};

const EXIT_CODES: &str = "\
Exit codes:
  0    success, or already current
  1    ended in any other state
  2    wrong usage, or no such host, command or rollout
  3    refused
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

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Options {
    /// The dashboard, in place of the one that `login` saved
    // Kept as text: clap would repeat a refused value, and this one may hold a password.
    #[arg(long, global = true, env = "NIXFLEET_URL", hide_env_values = true)]
    pub url: Option<String>,
    /// A file with an API token, in place of NIXFLEET_TOKEN or the saved login
    #[arg(long, global = true, value_name = "FILE")]
    pub token_file: Option<PathBuf>,
    /// Trust the authorities in this PEM file, in place of the system's
    #[arg(long, global = true, env = "NIXFLEET_CA_FILE", value_name = "FILE")]
    pub ca_file: Option<PathBuf>,
    /// How long to wait for a dashboard that goes away while being followed
    #[arg(long, global = true, value_name = "DURATION", default_value = "5m")]
    pub retry_for: Span,
    /// Print the result as JSON, and everything else on stderr
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Remote(Remote),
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

/// The subcommands that need a login.
#[derive(Subcommand)]
pub enum Remote {
    /// Show the target commit and count the hosts by standing
    Status,
    /// List hosts
    Hosts(hosts::ListArgs),
    /// Show one host, or manage its credential
    Host(hosts::HostArgs),
    /// Watch hosts, phases and progress live
    Top(Hosts),
    #[command(flatten)]
    Start(start::Start),
    /// Take one commit to many hosts: canaries first, then waves
    #[command(subcommand)]
    Rollout(rollout::RolloutCommand),
    /// Show a command: its verdict, checks, phases and package diff
    Show {
        /// A command's id, or a host for its latest command
        #[arg(value_name = "ID|HOST")]
        subject: Subject,
    },
    /// Follow commands to their verdicts; with none named, every active one
    Follow(Commands),
    /// Print a command's output
    Logs(inspect::LogsArgs),
    /// Ask the host whether a command's job is really alive
    Running {
        /// A command's id, or a host for its latest command
        #[arg(value_name = "ID|HOST")]
        subject: Subject,
    },
    #[command(flatten)]
    Act(actions::Act),
    /// List past commands
    History(history::HistoryArgs),
    /// Print the transition log: what happened, why, and what comes next
    Log(history::LogArgs),
    /// List who did what, and when
    Audit(history::Limit),
    /// Manage accounts
    #[command(subcommand)]
    User(access::UserCommand),
    /// Manage API tokens
    #[command(subcommand)]
    Token(access::TokenCommand),
    /// Show or change your own account
    #[command(subcommand)]
    Account(account::AccountCommand),
}

/// Parses one of `words`, and lists them in help and completions.
pub fn one_of<T>(words: impl IntoIterator<Item = &'static str>) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = UnknownWord> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(words).try_map(|word| word.parse())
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
