//! What published systems are made of.

use nixfleet_core::{
    model::{store_path::StorePath, time::Moment},
    publication::closures::Closures,
};

use super::{Result, Store, columns::Columns};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct UploadId(i64);

impl Store {
    /// `json` is that of a [`Closures`] which lists `systems`.
    pub fn add_closures(&self, json: &str, systems: &[StorePath], now: Moment) -> Result<()> {
        self.execute("INSERT INTO closures (record) VALUES (?)", [json])?;
        let upload = self.db.last_insert_rowid();
        for system in systems {
            self.execute(
                "INSERT OR REPLACE INTO closure_systems (system, upload, stored_at) VALUES (?, ?, ?)",
                (system.as_str(), upload, now.millis()),
            )?;
        }
        self.remove_unused_uploads()
    }

    pub fn upload_of(&self, system: &StorePath) -> Result<Option<UploadId>> {
        let sql = "SELECT upload FROM closure_systems WHERE system = ?";
        self.one(sql, [system.as_str()], |row| row.get(0).map(UploadId))
    }

    pub fn closures(&self, upload: UploadId) -> Result<Option<Closures>> {
        self.one("SELECT record FROM closures WHERE seq = ?", [upload.0], |row| row.json(0))
    }

    /// Forgets the systems that were uploaded before that moment, and are not needed.
    pub fn expire_closures(&self, before: Moment, is_needed: impl Fn(&str) -> bool) -> Result<()> {
        let sql = "SELECT system FROM closure_systems WHERE stored_at < ?";
        let old: Vec<String> = self.all(sql, [before.millis()], |row| row.get(0))?;
        for system in old.iter().filter(|it| !is_needed(it)) {
            self.execute("DELETE FROM closure_systems WHERE system = ?", [system])?;
        }
        self.remove_unused_uploads()
    }

    fn remove_unused_uploads(&self) -> Result<()> {
        let sql = "DELETE FROM closures
                   WHERE NOT EXISTS (SELECT 1 FROM closure_systems WHERE upload = closures.seq)";
        self.execute(sql, ()).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_upload_lasts_as_long_as_one_of_its_systems() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(dir.path()).unwrap();
        let [a, b]: [StorePath; 2] =
            [1, 2].map(|it| format!("/nix/store/{it:032}-system").parse().unwrap());
        let json = serde_json::to_string(&Closures::default()).unwrap();
        let [then, later] = [1, 2].map(Moment::from_seconds);
        store.add_closures(&json, &[a.clone(), b.clone()], then).unwrap();
        let upload = store.upload_of(&a).unwrap().unwrap();

        store.expire_closures(then, |_| false).unwrap();
        store.expire_closures(later, |it| it == b.as_str()).unwrap();
        assert_eq!([&a, &b].map(|it| store.upload_of(it).unwrap()), [None, Some(upload)]);
        assert!(store.closures(upload).unwrap().is_some());

        store.add_closures(&json, &[b], later).unwrap();
        assert!(store.closures(upload).unwrap().is_none());
    }
}
