//! The fleet's target commit, as the last look at the repository found it.

use std::{collections::HashMap, sync::Arc};

use nixfleet_core::{
    command::{
        log::{Level, LogEntry},
        state::Code,
    },
    host::status::Target,
    model::names::CommitId,
};
use nixfleet_protocol::api::CommitView;

use super::Engine;
use crate::store::Result;

pub struct BranchTip {
    pub commit: CommitView,
    /// Recent commits, each with the number of newer ones.
    pub distances: HashMap<CommitId, u32>,
}

#[derive(Default)]
pub(super) struct Branch {
    pub target: Target,
    /// Kept while the repository is unreachable, so that views can still show it.
    pub tip: Option<Arc<BranchTip>>,
}

impl Engine {
    /// Takes the outcome of a look at the repository: its tip, or why it could not be read.
    pub fn looked(&mut self, found: std::result::Result<Arc<BranchTip>, String>) -> Result<()> {
        let (target, level, message) = match &found {
            Ok(tip) => {
                let CommitView { id, subject, .. } = &tip.commit;
                (
                    Target::At(id.clone()),
                    Level::Info,
                    format!("the target is {}: {subject}", id.short()),
                )
            }
            Err(why) => {
                let message = format!("cannot read the repository: {why}");
                (Target::Unreachable(why.clone()), Level::Error, message)
            }
        };
        if target == self.branch.target {
            return Ok(());
        }
        self.record(LogEntry::new(self.now, level, "TARGET", Code::Notice, message))?;
        if let Some(commit) = target.commit() {
            self.rollouts.target_moved(commit, self.now);
        }
        self.branch = Branch { target, tip: found.ok().or(self.branch.tip.take()) };
        self.feed.add_everything(self.hosts.names(|_| true));
        Ok(())
    }
}
