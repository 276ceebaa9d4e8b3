//! What an admin does to a host's name. Each ends the link of the agent that had it.

use nixfleet_core::model::names::HostName;
use nixfleet_support::secret::Secret;

use crate::{
    access::Actor,
    engine::{batch::Batch, fleet::Fleet, request::Request},
    problem::{Problem, Result},
};

pub struct IssueHostToken {
    pub name: HostName,
    pub actor: Actor,
}

impl Request for IssueHostToken {
    type Answer = Secret;

    fn carry_out(self, fleet: &mut Fleet, batch: &mut Batch) -> Result<Secret> {
        let token = fleet.enrolment.issue_token(&self.name, batch)?;
        fleet.disconnect(&self.name, "an admin has issued this host a new token", batch)?;
        batch.audit(&self.actor, "host.token", self.name)?;
        Ok(token)
    }
}

pub struct RevokeHost {
    pub name: HostName,
    pub actor: Actor,
}

impl Request for RevokeHost {
    type Answer = ();

    fn carry_out(self, fleet: &mut Fleet, batch: &mut Batch) -> Result<()> {
        require_known(&self.name, fleet, batch)?;
        fleet.enrolment.revoke(&self.name, batch)?;
        fleet.disconnect(&self.name, "an admin has revoked this host", batch)?;
        Ok(batch.audit(&self.actor, "host.revoke", self.name)?)
    }
}

pub struct ReEnrolHost {
    pub name: HostName,
    pub actor: Actor,
}

impl Request for ReEnrolHost {
    type Answer = ();

    fn carry_out(self, fleet: &mut Fleet, batch: &mut Batch) -> Result<()> {
        require_known(&self.name, fleet, batch)?;
        fleet.enrolment.free(&self.name, batch)?;
        fleet.disconnect(&self.name, "an admin has freed this name to be enrolled again", batch)?;
        Ok(batch.audit(&self.actor, "host.re-enrol", self.name)?)
    }
}

pub struct RemoveHost {
    pub name: HostName,
    pub actor: Actor,
}

impl Request for RemoveHost {
    type Answer = ();

    fn carry_out(self, fleet: &mut Fleet, batch: &mut Batch) -> Result<()> {
        let Self { name, actor } = self;
        require_known(&name, fleet, batch)?;
        if fleet.hosts.get(&name).is_some_and(|host| host.active().is_some()) {
            let message = "a command is active there; let it end, or kill or ignore it first";
            return Err(Problem::conflict("command_pending", message));
        }
        fleet.enrolment.free(&name, batch)?;
        fleet.disconnect(&name, "an admin has removed this host", batch)?;
        fleet.refusals.forget(&name, batch);
        fleet.hosts.remove(&name, batch)?;
        fleet.rollouts.host_changed(&name, &fleet.hosts, batch.now());
        Ok(batch.audit(&actor, "host.remove", name)?)
    }
}

fn require_known(name: &HostName, fleet: &Fleet, batch: &Batch) -> Result<()> {
    if fleet.enrolment.knows(name, batch)? || fleet.refusals.has(name) {
        Ok(())
    } else {
        fleet.hosts.require(name.as_str())
    }
}
