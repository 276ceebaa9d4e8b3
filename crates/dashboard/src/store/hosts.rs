//! Hosts, and the credentials that prove their names.

use nixfleet_core::{
    command::lifecycle::Host,
    model::{names::HostName, time::Moment},
};
use rusqlite::Row;

use super::{
    Result, Store,
    columns::{Columns, Json},
};
use crate::digest::Digest;

pub struct StoredHost {
    pub host: Host,
    /// Absent if it was online when this was stored.
    pub offline_since: Option<Moment>,
    pub absence_reported: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum HostCredential {
    /// The secret that the agent made when it claimed the name.
    Enrolled(Digest),
    /// A token that an admin issued for this name.
    Issued(Digest),
    Revoked,
}

impl Store {
    pub fn hosts(&self) -> Result<Vec<StoredHost>> {
        self.all("SELECT record, offline_since, absence_reported FROM hosts", (), stored_host)
    }

    pub fn host(&self, name: &HostName) -> Result<Option<StoredHost>> {
        let sql = "SELECT record, offline_since, absence_reported FROM hosts WHERE name = ?";
        self.one(sql, [name.as_str()], stored_host)
    }

    pub fn save_host(
        &self,
        host: &Host,
        offline_since: Option<Moment>,
        absence_reported: bool,
    ) -> Result<()> {
        self.execute(
            "INSERT INTO hosts (name, offline_since, absence_reported, record) VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT DO UPDATE SET offline_since = ?2, absence_reported = ?3, record = ?4
             WHERE (offline_since, absence_reported, record) IS NOT (?2, ?3, ?4)",
            (host.name.as_str(), offline_since.map(Moment::millis), absence_reported, Json(host)),
        )
        .map(drop)
    }

    pub fn remove_host(&self, name: &HostName) -> Result<()> {
        self.execute("DELETE FROM hosts WHERE name = ?", [name.as_str()]).map(drop)
    }

    pub fn host_credential(&self, name: &HostName) -> Result<Option<HostCredential>> {
        let sql = "SELECT kind, hash FROM host_credentials WHERE name = ?";
        self.one(sql, [name.as_str()], |row| {
            Ok(match row.get_ref(0)?.as_str()? {
                "enrolled" => HostCredential::Enrolled(row.parsed(1)?),
                "issued" => HostCredential::Issued(row.parsed(1)?),
                // A kind from a later version cannot be checked, so it admits nobody.
                _ => HostCredential::Revoked,
            })
        })
    }

    /// With no credential, the name is free.
    pub fn set_host_credential(
        &self,
        name: &HostName,
        credential: Option<&HostCredential>,
    ) -> Result<()> {
        self.execute("DELETE FROM host_credentials WHERE name = ?", [name.as_str()])?;
        let (kind, hash) = match credential {
            None => return Ok(()),
            Some(HostCredential::Enrolled(hash)) => ("enrolled", Some(hash.to_string())),
            Some(HostCredential::Issued(hash)) => ("issued", Some(hash.to_string())),
            Some(HostCredential::Revoked) => ("revoked", None),
        };
        let sql = "INSERT INTO host_credentials (name, kind, hash) VALUES (?, ?, ?)";
        self.execute(sql, (name.as_str(), kind, hash)).map(drop)
    }
}

fn stored_host(row: &Row) -> rusqlite::Result<StoredHost> {
    Ok(StoredHost {
        host: row.json(0)?,
        offline_since: row.optional_moment(1)?,
        absence_reported: row.get(2)?,
    })
}
