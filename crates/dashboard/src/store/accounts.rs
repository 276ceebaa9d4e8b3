//! Accounts, their sessions, and one-time links.

use nixfleet_core::model::{access::Role, names::Handle, time::Moment};
use rusqlite::Row;

use super::{
    Result, Store,
    columns::{Columns, integer},
};
use crate::digest::Digest;

#[derive(Clone)]
pub struct Account {
    pub name: Handle,
    pub role: Role,
    /// Absent for an account that was made by `login-link`.
    pub password_hash: Option<String>,
    pub totp_secret: Option<String>,
    /// A secret that has been offered, and not yet confirmed.
    pub totp_offer: Option<String>,
    pub created_at: Moment,
}

impl Account {
    pub fn new(name: Handle, role: Role, password_hash: Option<String>, now: Moment) -> Self {
        Self { name, role, password_hash, totp_secret: None, totp_offer: None, created_at: now }
    }
}

/// What a one-time link allows.
pub enum Grant {
    FirstAccount,
    Login(Handle),
}

macro_rules! select_accounts {
    ($rest:literal) => {
        concat!(
            "SELECT name, role, password_hash, totp_secret, totp_offer, created_at FROM users ",
            $rest
        )
    };
}

impl Store {
    pub fn accounts(&self) -> Result<Vec<Account>> {
        self.all(select_accounts!("ORDER BY name"), (), account)
    }

    pub fn has_accounts(&self) -> Result<bool> {
        Ok(self.one("SELECT 1 FROM users", (), |_| Ok(()))?.is_some())
    }

    pub fn account(&self, name: &str) -> Result<Option<Account>> {
        self.one(select_accounts!("WHERE name = ?"), [name], account)
    }

    pub fn save_account(&self, account: &Account) -> Result<()> {
        self.execute(
            "INSERT INTO users (name, role, password_hash, totp_secret, totp_offer, created_at)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6)
             ON CONFLICT DO UPDATE
             SET role = ?2, password_hash = ?3, totp_secret = ?4, totp_offer = ?5",
            (
                account.name.as_str(),
                account.role.as_str(),
                &account.password_hash,
                &account.totp_secret,
                &account.totp_offer,
                account.created_at.millis(),
            ),
        )
        .map(drop)
    }

    pub fn remove_account(&self, name: &Handle) -> Result<()> {
        self.execute("DELETE FROM users WHERE name = ?", [name.as_str()]).map(drop)
    }

    /// Uses up a TOTP time step. False if it, or a later one, has been used already.
    pub fn spend_totp_step(&self, name: &Handle, step: u64) -> Result<bool> {
        let sql = "UPDATE users SET totp_step = ?2 WHERE name = ?1 AND totp_step < ?2";
        Ok(self.execute(sql, (name.as_str(), integer(step)))? > 0)
    }

    pub fn add_session(&self, session: &Digest, user: &Handle, expires_at: Moment) -> Result<()> {
        self.execute(
            "INSERT INTO sessions (hash, user, expires_at) VALUES (?, ?, ?)",
            (session.to_string(), user.as_str(), expires_at.millis()),
        )
        .map(drop)
    }

    pub fn session_account(&self, session: &Digest, now: Moment) -> Result<Option<Account>> {
        self.one(
            select_accounts!("JOIN sessions ON user = name WHERE hash = ? AND expires_at > ?"),
            (session.to_string(), now.millis()),
            account,
        )
    }

    pub fn end_session(&self, session: &Digest) -> Result<()> {
        self.execute("DELETE FROM sessions WHERE hash = ?", [session.to_string()]).map(drop)
    }

    /// Ends an account's sessions and its unused links.
    pub fn end_sessions(&self, user: &Handle, except: Option<&Digest>) -> Result<()> {
        self.execute("DELETE FROM links WHERE user = ?", [user.as_str()])?;
        let sql = "DELETE FROM sessions WHERE user = ? AND hash IS NOT ?";
        self.execute(sql, (user.as_str(), except.map(Digest::to_string))).map(drop)
    }

    pub fn add_link(&self, link: &Digest, grant: &Grant, expires_at: Moment) -> Result<()> {
        let user = match grant {
            Grant::FirstAccount => None,
            Grant::Login(user) => Some(user.as_str()),
        };
        self.execute(
            "INSERT INTO links (hash, user, expires_at) VALUES (?, ?, ?)",
            (link.to_string(), user, expires_at.millis()),
        )
        .map(drop)
    }

    pub fn link(&self, link: &Digest, now: Moment) -> Result<Option<Grant>> {
        self.one(
            "SELECT user, user IS NULL FROM links WHERE hash = ? AND expires_at > ?",
            (link.to_string(), now.millis()),
            |row| Ok(if row.get(1)? { Grant::FirstAccount } else { Grant::Login(row.parsed(0)?) }),
        )
    }

    pub fn remove_link(&self, link: &Digest) -> Result<()> {
        self.execute("DELETE FROM links WHERE hash = ?", [link.to_string()]).map(drop)
    }
}

fn account(row: &Row) -> rusqlite::Result<Account> {
    Ok(Account {
        name: row.parsed(0)?,
        role: role(row, 1),
        password_hash: row.get(2)?,
        totp_secret: row.get(3)?,
        totp_offer: row.get(4)?,
        created_at: row.moment(5)?,
    })
}

/// A role from a later version gets the least access.
pub(super) fn role(row: &Row, column: usize) -> Role {
    row.parsed(column).unwrap_or(Role::Viewer)
}
