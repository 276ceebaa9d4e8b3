//! Taking one commit to many hosts: canaries first, then waves.

mod plan;

pub use plan::{MemberState, Plan, RolloutAction, RolloutState};
