//! Whose job it is. A switch can give the agent another name or another dashboard, and an agent
//! that connects as someone else proves nothing about the host that the operator is waiting for.

use nixfleet_core::model::names::HostName;
use nixfleet_support::{config, url::DashboardUrl};
use serde::Deserialize;

use crate::{config::Config, job::JobDir};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    ThisHost,
    /// It was accepted under another name.
    OtherName,
    /// It came from another address. A dashboard that has only moved will ask for it.
    OtherDashboard,
}

impl Owner {
    pub fn of(job: &JobDir, own: &Config) -> Self {
        /// The job's settings may be a later version's, with unknown keys.
        #[derive(Deserialize)]
        struct Accepted {
            name: HostName,
            url: DashboardUrl,
        }
        match config::load::<Accepted>(&job.config()) {
            Ok(accepted) if accepted.name != own.name => Self::OtherName,
            Ok(accepted) if accepted.url != own.url => Self::OtherDashboard,
            _ => Self::ThisHost,
        }
    }
}
