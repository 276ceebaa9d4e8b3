//! Starting and steering rollouts.

use nixfleet_core::{
    model::names::RolloutId,
    rollout::{RolloutAction, Start},
};
use nixfleet_protocol::api::RolloutRequest;
use nixfleet_support::secret;

use crate::{
    access::Actor,
    engine::{batch::Batch, fleet::Fleet, request::Request},
    problem::Result,
};

pub struct StartRollout {
    pub request: RolloutRequest,
    pub actor: Actor,
}

impl Request for StartRollout {
    type Answer = RolloutId;

    fn carry_out(self, fleet: &mut Fleet, batch: &mut Batch) -> Result<RolloutId> {
        let Self { request, actor } = self;
        let hosts = fleet.hosts.select(&request.selection)?;
        let commit = request.commit.map_or_else(|| fleet.target.require(), Ok)?;
        let id = RolloutId::from(secret::random());
        let subject = format!("{id}: {} to {} hosts", commit.short(), hosts.len());
        let (plan, requested_by) = (request.plan, actor.name.clone());
        let start = Start { id: id.clone(), commit, plan, requested_by, followed: None, hosts };
        fleet.rollouts.start(start, &fleet.hosts, batch.now())?;
        fleet.drive_rollouts(batch)?;
        batch.audit(&actor, "rollout.start", subject)?;
        Ok(id)
    }
}

pub struct ActOnRollout {
    pub id: RolloutId,
    pub action: RolloutAction,
    pub actor: Actor,
}

impl Request for ActOnRollout {
    type Answer = ();

    fn carry_out(self, fleet: &mut Fleet, batch: &mut Batch) -> Result<()> {
        let Self { id, action, actor } = self;
        fleet.rollouts.act(&id, action, &actor.name, &fleet.hosts, batch)?;
        fleet.drive_rollouts(batch)?;
        Ok(batch.audit(&actor, &format!("rollout.{action}"), id)?)
    }
}
