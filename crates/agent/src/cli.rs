//! The command line.

use std::{
    env,
    ffi::OsString,
    io::{self, Write},
    panic,
    path::{Path, PathBuf},
    process::{self, ExitCode},
};

use clap::{Parser, Subcommand};
use nixfleet_protocol::encode;
use nixfleet_support::config::Span;

use crate::{
    config::Config,
    daemon,
    deferring::socket::{self, Wish},
    doctor, identity,
    job::keeper,
    os::log,
    runner,
};

const SYSTEM_CONFIG: &str = "/etc/nixfleet/agent.toml";
const USER_CONFIG: &str = ".config/nixfleet/agent.toml";

/// Connects this host to a NixFleet dashboard, and updates it when the dashboard asks.
#[derive(Parser)]
#[command(name = "nixfleet-agent", version)]
struct Arguments {
    /// The config file [default: ~/.config/nixfleet/agent.toml, else /etc/nixfleet/agent.toml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Validate the config file, without reading secrets or state
    Check,
    /// Try each layer between this host and the dashboard, and name the first that fails
    Doctor,
    /// Say what this host runs, and which update it is putting off
    Status,
    /// Let the update that is waiting start
    Accept,
    /// Put the update that is waiting off
    Defer {
        /// For how long; the host's settings limit it
        #[arg(default_value = "1h")]
        duration: Span,
    },
    /// Print this agent's version, source commit, store path and SHA-256
    Version {
        /// Print them as JSON
        #[arg(long)]
        json: bool,
    },
    #[command(hide = true)]
    RunJob { directory: PathBuf },
    #[command(hide = true)]
    KeepActivation {
        directory: PathBuf,
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
}

pub fn main(source_commit: &str) -> ExitCode {
    abort_on_panic();
    log::start();
    let arguments = Arguments::parse();
    let config = arguments.config.unwrap_or_else(default_config);
    match arguments.action {
        None => daemon::run(&config, source_commit),
        Some(Action::Check) => check(&config),
        Some(Action::Doctor) => doctor::run(&config),
        Some(Action::Status) => ask(&config, Wish::Status),
        Some(Action::Accept) => ask(&config, Wish::Accept),
        Some(Action::Defer { duration }) => ask(&config, Wish::Defer(duration.0)),
        Some(Action::Version { json }) => version(source_commit, json),
        Some(Action::RunJob { directory }) => runner::run(&directory),
        Some(Action::KeepActivation { directory, command }) => keeper::run(&directory, &command),
    }
}

/// A panic that unwinds exits 101, which a service manager must only ever read as "restart me".
fn abort_on_panic() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        report(panic);
        process::abort();
    }));
}

fn default_config() -> PathBuf {
    let own = env::home_dir().map(|home| home.join(USER_CONFIG));
    own.filter(|path| path.exists()).unwrap_or_else(|| SYSTEM_CONFIG.into())
}

fn check(path: &Path) -> ExitCode {
    match Config::load(path) {
        Ok(config) => {
            for warning in &config.warnings {
                eprintln!("warning: {warning}");
            }
            print(&format!("{} is valid", path.display()))
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn ask(config: &Path, wish: Wish) -> ExitCode {
    let config = Config::load(config).map_err(|error| error.to_string());
    match config.and_then(|it| socket::ask(&it, wish)) {
        Ok(reply) => print(&reply),
        Err(why) => {
            eprintln!("error: {why}");
            ExitCode::FAILURE
        }
    }
}

fn version(source_commit: &str, json: bool) -> ExitCode {
    let identity = identity::of_this_process(source_commit);
    if json {
        return print(&encode(&identity));
    }
    let store_path = identity.store_path.as_ref().map_or("none", |path| path.as_str());
    print(&format!(
        "nixfleet-agent {}\nsource commit  {}\nstore path     {store_path}\nSHA-256        {}",
        identity.version, identity.source_commit, identity.binary_hash,
    ))
}

fn print(text: &str) -> ExitCode {
    writeln!(io::stdout(), "{text}").map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
