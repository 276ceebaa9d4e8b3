//! Configuration files that a test can amend.

use std::{fs, path::PathBuf};

use toml::{Table, Value};

use crate::os::files::read_lossy;

pub(crate) struct ConfigFile(pub PathBuf);

impl ConfigFile {
    /// Merges TOML in: tables key by key, and anything else by replacing it.
    pub fn merge(&self, toml: &str) {
        self.edit(|table| merge(table, parse(toml)));
    }

    /// Removes a key such as `repo` or `guard.deadline`.
    pub fn remove(&self, dotted_key: &str) {
        self.edit(|table| remove(table, dotted_key));
    }

    fn edit(&self, change: impl FnOnce(&mut Table)) {
        let mut table = parse(&read_lossy(&self.0));
        change(&mut table);
        let draft = self.0.with_extension("draft");
        fs::write(&draft, table.to_string())
            .and_then(|()| fs::rename(draft, &self.0))
            .expect("room on disk");
    }
}

fn parse(toml: &str) -> Table {
    toml.parse().unwrap_or_else(|error| panic!("the test's TOML is wrong: {error}"))
}

fn merge(base: &mut Table, extra: Table) {
    for (key, value) in extra {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(base)), Value::Table(extra)) => merge(base, extra),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

fn remove(table: &mut Table, dotted_key: &str) {
    match dotted_key.split_once('.') {
        Some((first, rest)) => {
            if let Some(Value::Table(inner)) = table.get_mut(first) {
                remove(inner, rest);
            }
        }
        None => drop(table.remove(dotted_key)),
    }
}
