//! The commit that the fleet should be on.

use std::sync::Arc;

use nixfleet_core::{
    command::{
        log::{Level, LogEntry},
        state::Code,
    },
    host::status::Target,
    model::names::CommitId,
};
use nixfleet_protocol::api::CommitView;

use crate::{
    engine::batch::Batch,
    problem::{Problem, Result},
    state::{Branch, BranchTip},
    store,
};

/// The outcome of a look at the repository: its tip, or why it could not be read.
pub type Found = std::result::Result<Arc<BranchTip>, String>;

#[derive(Default)]
pub struct FleetTarget {
    branch: Branch,
}

impl FleetTarget {
    pub fn branch(&self) -> &Branch {
        &self.branch
    }

    /// For a request that names no commit, and cannot do without one.
    pub fn require(&self) -> Result<CommitId> {
        let why = match &self.branch.target {
            Target::At(commit) => return Ok(commit.clone()),
            Target::Unreachable(why) => format!("the dashboard cannot read the repository ({why})"),
            Target::Unknown => "the dashboard has no [repo], and so no target".to_owned(),
        };
        Err(Problem::conflict("no_target", format!("{why}; name a `commit`")))
    }

    /// Returns the target if that has moved.
    pub fn update(&mut self, found: Found, batch: &mut Batch) -> store::Result<Option<&CommitId>> {
        let (target, level, message) = match &found {
            Ok(tip) => {
                let CommitView { id, subject, .. } = &tip.commit;
                let message = format!("the target is {}: {subject}", id.short());
                (Target::At(id.clone()), Level::Info, message)
            }
            Err(why) => {
                let message = format!("cannot read the repository: {why}");
                (Target::Unreachable(why.clone()), Level::Error, message)
            }
        };
        if target == self.branch.target {
            return Ok(None);
        }
        batch.log(LogEntry::new(batch.now(), level, "TARGET", Code::Notice, message))?;
        self.branch = Branch { target, tip: found.ok().or(self.branch.tip.take()) };
        batch.target_changed();
        Ok(self.branch.target.commit())
    }
}
