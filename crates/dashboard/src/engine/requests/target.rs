//! What the watcher of the repository reports.

use crate::{
    engine::{batch::Batch, fleet::Fleet, parts::target::Found, request::Request},
    problem::Result,
};

pub struct BranchSeen(pub Found);

impl Request for BranchSeen {
    type Answer = ();

    fn carry_out(self, fleet: &mut Fleet, batch: &mut Batch) -> Result<()> {
        if let Some(commit) = fleet.target.update(self.0, batch)? {
            fleet.rollouts.target_moved(commit, batch.now());
        }
        Ok(())
    }
}
