//! Freezes, as a line and as a table.

use nixfleet_protocol::api::Freeze;

use crate::ui::{
    Table,
    words::{date_and_time, inline, lasting, with_zone},
};

pub fn line(freeze: &Freeze) -> String {
    let what = lasting(&format!("{}, by {}", freeze.scope, freeze.by), freeze.until);
    format!("{what}: {}", inline(&freeze.reason))
}

pub fn table(freezes: &[Freeze]) -> Table {
    let mut table = Table::with_heading(&["ID", "HOSTS", "SINCE", "UNTIL", "BY", "REASON"]);
    for freeze in freezes {
        let open_end = if freeze.after_rollback { "a thaw or an update" } else { "a thaw" };
        table.row([
            freeze.id.to_string(),
            freeze.scope.clone(),
            date_and_time(freeze.created_at),
            freeze.until.map_or_else(|| open_end.to_owned(), with_zone),
            freeze.by.clone(),
            freeze.reason.clone(),
        ]);
    }
    table
}
