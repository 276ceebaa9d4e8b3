//! Making and revoking API tokens.

use nixfleet_core::model::names::Handle;
use nixfleet_protocol::api::NewToken;
use nixfleet_support::secret::Secret;

use crate::{
    access::{Actor, token},
    engine::{batch::Batch, fleet::Fleet, request::Request},
    problem::{Problem, Result},
};

pub struct AddToken {
    pub token: NewToken,
    pub actor: Actor,
}

impl Request for AddToken {
    type Answer = Secret;

    fn carry_out(self, _: &mut Fleet, batch: &mut Batch) -> Result<Secret> {
        token::create(batch.store(), self.token, &self.actor, batch.now())
    }
}

pub struct RevokeToken {
    pub name: Handle,
    pub actor: Actor,
}

impl Request for RevokeToken {
    type Answer = ();

    fn carry_out(self, _: &mut Fleet, batch: &mut Batch) -> Result<()> {
        if !batch.store().remove_token(&self.name)? {
            return Err(Problem::not_found(format!("there is no token {}", self.name)));
        }
        Ok(batch.audit(&self.actor, "token.revoke", self.name)?)
    }
}
