//! What the writer of commit statuses reports.

use std::collections::BTreeMap;

use nixfleet_core::model::names::Tag;

use crate::{
    engine::{batch::Batch, fleet::Fleet, request::Request},
    forge::Ledger,
    problem::Result,
};

pub struct SaveStatuses(pub Ledger);

impl Request for SaveStatuses {
    type Answer = ();

    fn carry_out(self, _: &mut Fleet, batch: &mut Batch) -> Result<()> {
        Ok(batch.store().set_commit_statuses(&self.0)?)
    }
}

/// A warning for each tag with a status that cannot be written, in place of those before.
pub struct WarnOfStatuses(pub BTreeMap<Tag, String>);

impl Request for WarnOfStatuses {
    type Answer = ();

    fn carry_out(self, fleet: &mut Fleet, batch: &mut Batch) -> Result<()> {
        fleet.status_warnings = self.0;
        batch.fleet_changed();
        Ok(())
    }
}
