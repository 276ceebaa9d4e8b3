//! A small fleet on one machine: the real dashboard, agents and CLI, with real git and Nix.
//!
//! ```ignore
//! let fleet = Fleet::of(["web"]);
//! let web = fleet.host("web");
//! fleet.repo.change(|system| system.agent = Stamp::Next);
//!
//! let build = web.hold(Stage::Build);
//! let run = web.run(CommandKind::PullSwitch);
//! build.reached();
//! fleet.dashboard.restart();
//! build.open();
//!
//! run.ends(State::Success, Code::GoalAchievedWithAgent);
//! assert_eq!(web.count(Stage::Activate), 1);
//! ```
//!
//! Each fleet has a directory, a Nix store and ports of its own, so tests run side by side and need
//! no root. Only the service manager is a stand-in. Everything here panics with an explanation
//! rather than return an error, and a test that fails prints the logs of all that it started.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `NIXFLEET_TEST_BIN` | the directory of the binaries under test; `target/test-bin` by default |
//! | `NIXFLEET_TEST_NIX` | the directory of the Nix to use; the one on `PATH` by default |
//! | `NIXFLEET_TEST_KEEP` | if set, a fleet's directory is kept when its test fails |

mod api;
mod config;
mod dashboard;
pub mod faults;
mod fleet;
mod gate;
mod host;
mod live;
mod nix;
mod process;
mod programs;
mod relay;
mod repo;
mod run;
mod sandbox;
mod scripted;
mod service;
mod socket;
mod wait;

pub use api::{Api, Call, Response};
pub use dashboard::Dashboard;
pub use fleet::{Fleet, FleetBuilder};
pub use gate::{Gate, Stage};
pub use host::{Host, HostSpec};
pub use live::LiveFeed;
pub use nixfleet_core::{
    command::{
        job::Phase,
        request::{CommandKind, Request},
        state::{Action, Alternative, Code, State},
    },
    diagnosis::failure::Cause,
    host::status::Health,
};
pub use process::{CommandExt, Outcome, Pid, Process, Signal};
pub use programs::{Stamp, missing_prerequisite, program};
pub use relay::{Port, Relay};
pub use repo::{Expects, Repo, System};
pub use run::Run;
pub use sandbox::Sandbox;
pub use scripted::{AgentLogin, ScriptedAgent};
pub use serde_json::{Value, json};
pub use service::Service;
pub use socket::Socket;
pub use wait::{PATIENCE, assert_contains, wait_for, wait_until};
