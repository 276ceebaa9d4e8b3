//! Taking one commit to many hosts: canaries first, then waves.
//!
//! The caller owns one [`Rollouts`] and tells it what happened. Then it calls [`Rollouts::take`]
//! until nothing is left, storing each batch of changes before it carries out the effects. No host is
//! started anywhere else, so each decision sees all that has happened before it.
//!
//! An event about one host costs the same in a rollout of ten hosts as in one of ten thousand.
//! Only a start, a push, a publication, a freeze, an operator's action, a halt and a soak visit more
//! than one member.

mod actions;
mod canaries;
mod collection;
mod context;
mod deployment;
mod downloads;
mod effect;
mod fleet;
mod follow;
mod following;
mod groups;
mod manifests;
mod members;
mod outlook;
mod plan;
mod preview;
mod promotion;
mod reboots;
mod record;
mod refusal;
mod roster;
mod soak;
mod start;
mod trials;
mod turns;
mod waves;
mod way_back;
mod window;
mod wording;

pub use collection::{Changes, Policy, RECONNECT_GRACE, Rollouts};
pub use deployment::{Deployment, DeploymentState, TagState};
pub use effect::Effect;
pub use fleet::{Fleet, HostState};
pub use follow::{Follow, FollowView};
pub use groups::Group;
pub use members::Outcome;
pub use outlook::{Claim, Outlook};
pub use plan::{MemberState, OnFailure, Plan, Reboots, RolloutAction, RolloutState};
pub use preview::{Concern, Preview, PreviewWave, Warning};
pub use promotion::FollowRecord;
pub use record::{Fix, Header, Member, MemberFailure};
pub use refusal::Refusal;
pub use start::Start;
pub use window::{Day, Window};

use crate::model::{names::HostName, time::Moment};

/// One rollout in memory. `waves` decides when a host may go, `members` what happens to it then, and
/// `actions` what an operator can change.
#[derive(Debug, Clone)]
struct Rollout {
    header: Header,
    roster: roster::Roster,
    turns: turns::Turns,
    downloads: downloads::Downloads,
    /// The header as the caller last took it.
    taken: Option<Header>,
    wake: Option<Moment>,
    /// It has halted, and its plan says to roll it back.
    undoes_itself: bool,
}

/// All rollouts but the one that is moving.
#[derive(Clone, Copy)]
struct Others<'a>([&'a [Rollout]; 2]);

impl<'a> Others<'a> {
    fn all(self) -> impl Iterator<Item = &'a Rollout> {
        self.0.into_iter().flatten()
    }

    /// Those that have this host, each with its place there.
    fn with(self, host: &HostName) -> impl Iterator<Item = (&'a Rollout, usize)> {
        self.all().filter_map(|it| Some((it, it.roster.find(host)?)))
    }
}
