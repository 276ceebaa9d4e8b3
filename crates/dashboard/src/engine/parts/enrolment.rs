//! Who may speak for a host name.

use std::{
    collections::{BTreeMap, HashMap},
    net::IpAddr,
};

use nixfleet_core::model::names::HostName;
use nixfleet_protocol::api::NameConflict;
use nixfleet_support::secret::Secret;

use crate::{
    access::Actor,
    digest::Digest,
    engine::batch::Batch,
    problem::{Problem, Result},
    store::HostCredential,
};

/// The secrets from the configuration that let an agent in.
pub struct Admission {
    pub enrolment_token: Digest,
    pub host_tokens: HashMap<HostName, Digest>,
}

#[derive(Clone)]
pub struct AgentLogin {
    pub name: HostName,
    /// From its token file: the enrolment token, or the host's own.
    pub token: Digest,
    /// The secret that it made for itself.
    pub credential: Digest,
    pub address: IpAddr,
}

enum Entitlement {
    Owner,
    /// The name is free, and the agent has the enrolment token.
    Claimant,
}

pub struct Enrolment {
    admission: Admission,
    conflicts: BTreeMap<HostName, NameConflict>,
}

impl Enrolment {
    pub fn new(admission: Admission) -> Self {
        Self { admission, conflicts: BTreeMap::new() }
    }

    /// Machines that were refused a name, because another has it.
    pub fn conflicts(&self) -> Vec<NameConflict> {
        self.conflicts.values().cloned().collect()
    }

    /// Checks a login without claiming anything.
    pub fn check(&mut self, login: &AgentLogin, batch: &mut Batch) -> Result<()> {
        self.entitlement(login, batch).map(drop)
    }

    /// Checks a login, and claims the name if it is free.
    pub fn admit(&mut self, login: &AgentLogin, batch: &mut Batch) -> Result<()> {
        if let Entitlement::Claimant = self.entitlement(login, batch)? {
            let credential = HostCredential::Enrolled(login.credential.clone());
            batch.store().set_host_credential(&login.name, Some(&credential))?;
            batch.audit(&Actor::host(&login.name, login.address), "host.enrol", &login.name)?;
        }
        Ok(())
    }

    /// Whether the name has a credential, which it may before its host has ever connected.
    pub fn knows(&self, name: &HostName, batch: &Batch) -> Result<bool> {
        Ok(self.admission.host_tokens.contains_key(name)
            || batch.store().host_credential(name)?.is_some())
    }

    pub fn issue_token(&mut self, name: &HostName, batch: &mut Batch) -> Result<Secret> {
        if self.admission.host_tokens.contains_key(name) {
            let message =
                format!("{name} has a token in the dashboard's `host_tokens`; change it there");
            return Err(Problem::conflict("declared_token", message));
        }
        let token = Secret::generate("nfh_");
        self.set_credential(name, Some(HostCredential::Issued(Digest::of(token.expose()))), batch)?;
        Ok(token)
    }

    pub fn revoke(&mut self, name: &HostName, batch: &mut Batch) -> Result<()> {
        self.set_credential(name, Some(HostCredential::Revoked), batch)
    }

    /// Leaves the name to the next machine that has the enrolment token.
    pub fn free(&mut self, name: &HostName, batch: &mut Batch) -> Result<()> {
        self.set_credential(name, None, batch)
    }

    fn set_credential(
        &mut self,
        name: &HostName,
        credential: Option<HostCredential>,
        batch: &mut Batch,
    ) -> Result<()> {
        batch.store().set_host_credential(name, credential.as_ref())?;
        if self.conflicts.remove(name).is_some() {
            batch.fleet_changed();
        }
        Ok(())
    }

    fn entitlement(&mut self, login: &AgentLogin, batch: &mut Batch) -> Result<Entitlement> {
        let name = &login.name;
        let declared = self.admission.host_tokens.get(name);
        let owns = match (batch.store().host_credential(name)?, declared) {
            (Some(HostCredential::Revoked), _) => {
                let message = format!(
                    "{name} has been revoked; an admin can run `nixfleet host re-enrol {name}`"
                );
                return Err(Problem::forbidden("revoked", message));
            }
            (_, Some(token)) => Some(*token == login.token),
            (Some(HostCredential::Issued(token)), None) => Some(token == login.token),
            (Some(HostCredential::Enrolled(credential)), None) => {
                Some(credential == login.credential)
            }
            (None, None) => None,
        };
        match (owns, login.token == self.admission.enrolment_token) {
            (Some(true), _) => Ok(Entitlement::Owner),
            (None, true) => Ok(Entitlement::Claimant),
            (Some(false), true) => Err(self.name_taken(login, batch)?),
            (_, false) => Err(Problem::unauthorized(
                "bad_token",
                "the token in `token_file` is neither the dashboard's enrolment token nor this host's own",
            )),
        }
    }

    fn name_taken(&mut self, login: &AgentLogin, batch: &mut Batch) -> Result<Problem> {
        let name = &login.name;
        if !self.conflicts.contains_key(name) {
            batch.audit(&Actor::host(name, login.address), "host.refused", name)?;
            let conflict = NameConflict {
                name: name.clone(),
                address: login.address.to_string(),
                first_seen: batch.now(),
            };
            self.conflicts.insert(name.clone(), conflict);
            batch.fleet_changed();
        }
        Ok(Problem::conflict(
            "name_taken",
            format!(
                "the name {name} belongs to another machine, or to this one before its state directory \
                 was wiped; change `name`, or have an admin run `nixfleet host re-enrol {name}`"
            ),
        ))
    }
}
