//! Changes to accounts, by an admin or by their owners. Passwords arrive hashed, as that is slow.

use nixfleet_core::model::{access::Role, names::Handle};
use nixfleet_protocol::api::TotpOffer;

use crate::{
    access::{Actor, totp},
    digest::Digest,
    engine::{batch::Batch, fleet::Fleet, request::Request},
    problem::{Problem, Result},
    store::Account,
};

pub struct AddUser {
    pub name: Handle,
    pub role: Role,
    pub password_hash: String,
    pub actor: Actor,
}

impl Request for AddUser {
    type Answer = Account;

    fn carry_out(self, _: &mut Fleet, batch: &mut Batch) -> Result<Account> {
        let Self { name, role, password_hash, actor } = self;
        if batch.store().account(name.as_str())?.is_some() {
            let message = format!("there is already an account {name}");
            return Err(Problem::conflict("name_taken", message));
        }
        batch.audit(&actor, "user.create", format!("{name} as {role}"))?;
        let account = Account::new(name, role, Some(password_hash), batch.now());
        batch.store().save_account(&account)?;
        Ok(account)
    }
}

pub struct ChangeUser {
    pub name: Handle,
    pub role: Option<Role>,
    pub password_hash: Option<String>,
    pub disable_totp: bool,
    pub actor: Actor,
}

impl Request for ChangeUser {
    type Answer = ();

    fn carry_out(self, _: &mut Fleet, batch: &mut Batch) -> Result<()> {
        let Self { name, role, password_hash, disable_totp, actor } = self;
        let mut account = named(&name, batch)?;
        if role.is_some_and(|role| role != Role::Admin) {
            keep_an_admin(&account, batch)?;
        }
        let changes = [
            role.map(|role| format!("role {role}")),
            password_hash.is_some().then(|| "new password".to_owned()),
            disable_totp.then(|| "codes off".to_owned()),
        ];
        let changes: Vec<_> = changes.into_iter().flatten().collect();
        account.role = role.unwrap_or(account.role);
        account.password_hash = password_hash.or(account.password_hash);
        account.totp_secret.take_if(|_| disable_totp);
        batch.store().save_account(&account)?;
        batch.store().end_sessions(&name, None)?;
        Ok(batch.audit(&actor, "user.change", format!("{name}: {}", changes.join(", ")))?)
    }
}

pub struct RemoveUser {
    pub name: Handle,
    pub actor: Actor,
}

impl Request for RemoveUser {
    type Answer = ();

    fn carry_out(self, _: &mut Fleet, batch: &mut Batch) -> Result<()> {
        keep_an_admin(&named(&self.name, batch)?, batch)?;
        batch.store().remove_account(&self.name)?;
        Ok(batch.audit(&self.actor, "user.remove", self.name)?)
    }
}

/// Ends the account's other sessions too.
pub struct ChangePassword {
    pub session: Digest,
    pub password_hash: String,
    pub actor: Actor,
}

impl Request for ChangePassword {
    type Answer = ();

    fn carry_out(self, _: &mut Fleet, batch: &mut Batch) -> Result<()> {
        let account = of_session(&self.session, batch)?;
        batch.store().end_sessions(&account.name, Some(&self.session))?;
        batch.audit(&self.actor, "account.password", &account.name)?;
        let password_hash = Some(self.password_hash);
        Ok(batch.store().save_account(&Account { password_hash, ..account })?)
    }
}

pub struct OfferTotp {
    pub session: Digest,
}

impl Request for OfferTotp {
    type Answer = TotpOffer;

    fn carry_out(self, _: &mut Fleet, batch: &mut Batch) -> Result<TotpOffer> {
        let account = of_session(&self.session, batch)?;
        if account.totp_secret.is_some() {
            let message = "codes are on already; turn them off first";
            return Err(Problem::conflict("totp_enabled", message));
        }
        let offer = totp::offer(&account.name);
        batch
            .store()
            .save_account(&Account { totp_offer: Some(offer.secret.clone()), ..account })?;
        Ok(offer)
    }
}

pub struct SetTotp {
    pub session: Digest,
    pub code: String,
    pub enable: bool,
    pub actor: Actor,
}

impl Request for SetTotp {
    type Answer = ();

    fn carry_out(self, _: &mut Fleet, batch: &mut Batch) -> Result<()> {
        let account = of_session(&self.session, batch)?;
        let (secret, action, missing) = if self.enable {
            (
                &account.totp_offer,
                "account.totp.enable",
                "no secret has been offered; ask for one first",
            )
        } else {
            (&account.totp_secret, "account.totp.disable", "codes are off already")
        };
        let secret = secret.clone().ok_or_else(|| Problem::conflict("no_totp", missing))?;
        if !totp::spend(batch.store(), &account.name, &secret, &self.code, batch.now())? {
            let message = "that code is wrong or has been used; wait for the next, and check the device's clock";
            return Err(Problem::forbidden("bad_code", message));
        }
        batch.audit(&self.actor, action, &account.name)?;
        let totp_secret = self.enable.then_some(secret);
        Ok(batch.store().save_account(&Account { totp_secret, totp_offer: None, ..account })?)
    }
}

fn named(name: &Handle, batch: &Batch) -> Result<Account> {
    let account = batch.store().account(name.as_str())?;
    account.ok_or_else(|| Problem::not_found(format!("there is no account {name}")))
}

/// An owner is found by their session, since a token may have the same name as an account.
fn of_session(session: &Digest, batch: &Batch) -> Result<Account> {
    batch.store().session_account(session, batch.now())?.ok_or_else(Problem::session_ended)
}

fn keep_an_admin(leaving: &Account, batch: &Batch) -> Result<()> {
    let is_other_admin = |it: &Account| it.role == Role::Admin && it.name != leaving.name;
    if leaving.role == Role::Admin && !batch.store().accounts()?.iter().any(is_other_admin) {
        let message = format!("{} is the only admin; make another one first", leaving.name);
        return Err(Problem::conflict("last_admin", message));
    }
    Ok(())
}
