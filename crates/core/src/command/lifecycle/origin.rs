//! Where a request comes from, which decides what it means for the host.

use std::time::Duration;

use crate::{
    host::wanted::Wanted,
    model::names::{Branch, RolloutId},
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    Person,
    /// A person's `try`.
    Trial {
        branch: Branch,
        lasts: Option<Duration>,
    },
    /// A rollout, with what it wants for the host.
    Rollout(Box<Wanted>),
    /// The way back from a trial, or the switch that keeps its commit once that is merged.
    EndOfTrial,
}

impl Origin {
    pub(super) fn rollout(&self) -> Option<&RolloutId> {
        match self {
            Self::Rollout(wanted) => wanted.rollout.as_ref(),
            Self::Person | Self::Trial { .. } | Self::EndOfTrial => None,
        }
    }

    pub(super) fn is_a_person(&self) -> bool {
        matches!(self, Self::Person | Self::Trial { .. })
    }
}
