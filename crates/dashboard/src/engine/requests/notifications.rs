//! What those who deliver notifications report.

use std::ops::RangeInclusive;

use crate::{
    engine::{batch::Batch, fleet::Fleet, request::Request},
    notify::ReceiverId,
    problem::Result,
};

/// The receiver has taken these, or never will.
#[derive(Clone)]
pub struct SettleNotifications {
    pub receiver: ReceiverId,
    pub seqs: RangeInclusive<i64>,
}

impl Request for SettleNotifications {
    type Answer = ();

    fn carry_out(self, _: &mut Fleet, batch: &mut Batch) -> Result<()> {
        Ok(batch.store().remove_notifications(&self.receiver, &self.seqs)?)
    }
}
