//! Making an API token, for the API and for the server's shell.

use std::time::Duration;

use nixfleet_core::model::time::Moment;
use nixfleet_protocol::api::{NewToken, TokenView};
use nixfleet_support::secret::Secret;

use super::actor::Actor;
use crate::{
    digest::Digest,
    problem::{Problem, Result},
    store::Store,
};

pub fn create(store: &Store, token: NewToken, actor: &Actor, now: Moment) -> Result<Secret> {
    let NewToken { name, role, expires_in_seconds } = token;
    let expires_at = expires_in_seconds.map(|seconds| now + Duration::from_secs(seconds));
    let token = TokenView { name, role, created_at: now, expires_at };
    let secret = Secret::generate("nft_");
    if !store.add_token(&token, &Digest::of(secret.expose()))? {
        let message =
            format!("there is already a token {}; revoke it, or choose another name", token.name);
        return Err(Problem::conflict("name_taken", message));
    }
    store.append_audit(&actor.did("token.create", format!("{} as {role}", token.name), now))?;
    Ok(secret)
}
