//! Notifications that have yet to be delivered, and what has been announced of hosts' health.

use std::ops::RangeInclusive;

use nixfleet_core::model::{names::HostName, time::Moment};

use super::{
    Result, Store,
    columns::{Columns, Json},
};
use crate::notify::{Envelope, ReceiverId, Undelivered};

impl Store {
    pub fn add_notification(&self, to: &ReceiverId, it: &Envelope, now: Moment) -> Result<()> {
        let sql = "INSERT INTO notifications (receiver, stored_at, record) VALUES (?, ?, ?)";
        self.execute(sql, (to.as_str(), now.millis(), Json(it))).map(drop)
    }

    /// Oldest first.
    pub fn notifications(
        &self,
        to: &ReceiverId,
        after: i64,
        limit: u32,
    ) -> Result<Vec<Undelivered>> {
        self.all(
            "SELECT seq, record FROM notifications WHERE receiver = ? AND seq > ? ORDER BY seq LIMIT ?",
            (to.as_str(), after, limit),
            |row| Ok(Undelivered { seq: row.get(0)?, json: row.get(1)?, gist: row.json(1)? }),
        )
    }

    pub fn count_notifications(&self) -> Result<i64> {
        Ok(self.one("SELECT count(*) FROM notifications", (), |row| row.get(0))?.unwrap_or(0))
    }

    pub fn remove_notifications(&self, to: &ReceiverId, seqs: &RangeInclusive<i64>) -> Result<()> {
        let sql = "DELETE FROM notifications WHERE receiver = ? AND seq BETWEEN ? AND ?";
        self.execute(sql, (to.as_str(), seqs.start(), seqs.end())).map(drop)
    }

    /// Returns how many there were.
    pub fn drop_notifications_not_for(&self, receivers: &[ReceiverId]) -> Result<usize> {
        let sql =
            "DELETE FROM notifications WHERE receiver NOT IN (SELECT value FROM json_each(?))";
        self.execute(sql, [Json(receivers)])
    }

    /// Drops those from `before`, and those that `most` have come after. Returns how many.
    pub fn expire_notifications(&self, before: Moment, most: u32) -> Result<usize> {
        let old = "DELETE FROM notifications WHERE stored_at < ?";
        let surplus =
            "DELETE FROM notifications WHERE seq <= (SELECT max(seq) FROM notifications) - ?";
        Ok(self.execute(old, [before.millis()])? + self.execute(surplus, [most])?)
    }

    /// For a backup: what it holds was most likely delivered since. It may be from before the table.
    pub(super) fn forget_notifications(&self) -> Result<()> {
        if self.db.table_exists(None, "notifications")? {
            self.execute("DELETE FROM notifications", ())?;
        }
        Ok(())
    }

    /// Returns whether it was not marked before.
    pub fn mark_unhealthy(&self, name: &HostName) -> Result<bool> {
        Ok(self.execute("INSERT OR IGNORE INTO unhealthy_hosts VALUES (?)", [name.as_str()])? > 0)
    }

    /// Returns whether it was marked before.
    pub fn unmark_unhealthy(&self, name: &HostName) -> Result<bool> {
        Ok(self.execute("DELETE FROM unhealthy_hosts WHERE name = ?", [name.as_str()])? > 0)
    }
}
