//! Who may speak for a host name.

use std::{collections::HashMap, net::IpAddr};

use nixfleet_core::model::names::HostName;
use nixfleet_protocol::api::NameConflict;
use nixfleet_support::secret::Secret;

use super::Engine;
use crate::{
    access::{Actor, Digest},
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

impl Engine {
    /// Checks a login without claiming anything.
    pub fn check_login(&mut self, login: &AgentLogin) -> Result<()> {
        self.entitlement(login).map(drop)
    }

    /// Checks a login, and claims the name if it is free.
    pub(super) fn enrol(&mut self, login: &AgentLogin) -> Result<()> {
        if let Entitlement::Claimant = self.entitlement(login)? {
            let credential = HostCredential::Enrolled(login.credential.clone());
            self.store.set_host_credential(&login.name, Some(&credential))?;
            self.audit(&Actor::host(&login.name, login.address), "host.enrol", &login.name)?;
        }
        Ok(())
    }

    pub fn issue_host_token(&mut self, name: &HostName, actor: &Actor) -> Result<Secret> {
        if self.admission.host_tokens.contains_key(name) {
            let message =
                format!("{name} has a token in the dashboard's `host_tokens`; change it there");
            return Err(Problem::conflict("declared_token", message));
        }
        let token = Secret::generate("nfh_");
        let credential = HostCredential::Issued(Digest::of(token.expose()));
        self.replace_credential(
            name,
            Some(credential),
            "an admin has issued this host a new token",
        )?;
        self.audit(actor, "host.token", name)?;
        Ok(token)
    }

    pub fn revoke_host(&mut self, name: &HostName, actor: &Actor) -> Result<()> {
        self.must_know(name)?;
        self.replace_credential(
            name,
            Some(HostCredential::Revoked),
            "an admin has revoked this host",
        )?;
        Ok(self.audit(actor, "host.revoke", name)?)
    }

    pub fn re_enrol_host(&mut self, name: &HostName, actor: &Actor) -> Result<()> {
        self.must_know(name)?;
        self.replace_credential(name, None, "an admin has freed this name to be enrolled again")?;
        Ok(self.audit(actor, "host.re-enrol", name)?)
    }

    pub fn remove_host(&mut self, name: &HostName, actor: &Actor) -> Result<()> {
        self.must_know(name)?;
        if self.hosts.get(name).is_some_and(|entry| entry.host.active().is_some()) {
            let message = "a command is active there; let it end, or kill or ignore it first";
            return Err(Problem::conflict("command_pending", message));
        }
        self.replace_credential(name, None, "an admin has removed this host")?;
        self.hosts.remove(name);
        self.save_host(name)?;
        self.rollouts.host_changed(name, &self.hosts, self.now);
        Ok(self.audit(actor, "host.remove", name)?)
    }

    fn entitlement(&mut self, login: &AgentLogin) -> Result<Entitlement> {
        let name = &login.name;
        let declared = self.admission.host_tokens.get(name);
        let owns = match (self.store.host_credential(name)?, declared) {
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
            (Some(false), true) => Err(self.name_taken(login)?),
            (_, false) => Err(Problem::unauthorized(
                "bad_token",
                "the token in `token_file` is neither the dashboard's enrolment token nor this host's own",
            )),
        }
    }

    fn name_taken(&mut self, login: &AgentLogin) -> Result<Problem> {
        let name = &login.name;
        if !self.conflicts.contains_key(name) {
            self.audit(&Actor::host(name, login.address), "host.refused", name)?;
            let conflict = NameConflict {
                name: name.clone(),
                address: login.address.to_string(),
                first_seen: self.now,
            };
            self.conflicts.insert(name.clone(), conflict);
            self.batch.changes.fleet = true;
        }
        Ok(Problem::conflict(
            "name_taken",
            format!(
                "the name {name} belongs to another machine, or to this one before its state directory \
                 was wiped; change `name`, or have an admin run `nixfleet host re-enrol {name}`"
            ),
        ))
    }

    fn replace_credential(
        &mut self,
        name: &HostName,
        credential: Option<HostCredential>,
        why: &str,
    ) -> Result<()> {
        self.store.set_host_credential(name, credential.as_ref())?;
        self.batch.changes.fleet |= self.conflicts.remove(name).is_some();
        Ok(self.disconnect(name, why)?)
    }

    /// A name that has been given a token counts, although its host has never connected.
    fn must_know(&self, name: &HostName) -> Result<()> {
        if self.store.host_credential(name)?.is_none()
            && !self.admission.host_tokens.contains_key(name)
        {
            self.hosts.find(name.as_str())?;
        }
        Ok(())
    }
}
