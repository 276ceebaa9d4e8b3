//! The dashboard's state as the API shows it.

mod commands;
mod fleet;
mod hosts;
mod publications;
mod rollouts;

pub use self::{
    commands::{command, command_summary},
    fleet::{branch, commit, fleet},
    hosts::{host, host_detail},
    publications::publication,
    rollouts::{rollout, rollout_summary},
};
