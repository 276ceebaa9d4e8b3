//! Taking one commit to many hosts: canaries first, then waves.
//!
//! The caller owns one [`Rollouts`] and tells it what happened. Then it calls [`Rollouts::take`]
//! until nothing is left, storing each batch of changes before it carries out the effects.
//!
//! An event about one host costs the same in a rollout of ten hosts as in one of ten thousand.
//! Only a start, an operator's action, a halt and the end of a wave visit more than one member.

mod actions;
mod collection;
mod context;
mod effect;
mod follow;
mod members;
mod plan;
mod record;
mod roster;
mod start;
mod waves;
mod window;

pub use collection::{Changes, RECONNECT_GRACE, Refusal, Rollouts};
pub use context::{Fleet, HostState};
pub use effect::Effect;
pub use follow::Follow;
pub use members::Outcome;
pub use plan::{MemberState, Plan, RolloutAction, RolloutState};
pub use record::{Header, Member};
pub use start::Start;
pub use window::{Day, Window};

use crate::model::time::Moment;

/// One rollout in memory. `waves` decides when a host may go, `members` what happens to it then, and
/// `actions` what an operator can change.
#[derive(Debug, Clone)]
struct Rollout {
    header: Header,
    roster: roster::Roster,
    /// The header as the caller last took it.
    taken: Option<Header>,
    wake: Option<Moment>,
}
