//! Names for the audit log.

use std::net::IpAddr;

use nixfleet_core::model::{names::HostName, time::Moment};
use nixfleet_protocol::api::AuditEntry;

/// Whoever did something, as the audit log names them.
#[derive(Debug, Clone)]
pub struct Actor {
    pub name: String,
    pub address: Option<IpAddr>,
}

impl Actor {
    /// Someone at the server's own command line.
    pub fn shell() -> Self {
        Self { name: "shell".to_owned(), address: None }
    }

    /// For what happens because its time has come.
    pub fn dashboard() -> Self {
        Self { name: "dashboard".to_owned(), address: None }
    }

    pub fn host(name: &HostName, address: IpAddr) -> Self {
        Self::remote(format!("host:{name}"), address)
    }

    pub fn remote(name: impl ToString, address: IpAddr) -> Self {
        Self { name: name.to_string(), address: Some(address) }
    }

    pub fn did(&self, action: &str, subject: impl ToString, now: Moment) -> AuditEntry {
        AuditEntry {
            timestamp: now,
            actor: self.name.clone(),
            address: self.address.map(|address| address.to_string()),
            action: action.to_owned(),
            subject: subject.to_string(),
        }
    }
}
