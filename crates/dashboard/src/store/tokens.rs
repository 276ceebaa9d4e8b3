//! API tokens.

use nixfleet_core::model::{names::Handle, time::Moment};
use nixfleet_protocol::api::TokenView;
use rusqlite::Row;

use super::{Result, Store, accounts::role, columns::Columns};
use crate::digest::Digest;

impl Store {
    pub fn tokens(&self) -> Result<Vec<TokenView>> {
        self.all("SELECT name, role, created_at, expires_at FROM tokens ORDER BY name", (), token)
    }

    pub fn valid_token(&self, hash: &Digest, now: Moment) -> Result<Option<TokenView>> {
        self.one(
            "SELECT name, role, created_at, expires_at FROM tokens
             WHERE hash = ? AND (expires_at IS NULL OR expires_at > ?)",
            (hash.to_string(), now.millis()),
            token,
        )
    }

    /// False if the name is taken.
    pub fn add_token(&self, token: &TokenView, hash: &Digest) -> Result<bool> {
        let added = self.execute(
            "INSERT OR IGNORE INTO tokens (name, hash, role, created_at, expires_at)
             VALUES (?, ?, ?, ?, ?)",
            (
                token.name.as_str(),
                hash.to_string(),
                token.role.as_str(),
                token.created_at.millis(),
                token.expires_at.map(Moment::millis),
            ),
        )?;
        Ok(added > 0)
    }

    /// False if there is no such token.
    pub fn remove_token(&self, name: &Handle) -> Result<bool> {
        Ok(self.execute("DELETE FROM tokens WHERE name = ?", [name.as_str()])? > 0)
    }
}

fn token(row: &Row) -> rusqlite::Result<TokenView> {
    Ok(TokenView {
        name: row.parsed(0)?,
        role: role(row, 1),
        created_at: row.moment(2)?,
        expires_at: row.optional_moment(3)?,
    })
}
