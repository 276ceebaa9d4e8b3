//! API tokens.

use std::time::Duration;

use axum::{Extension, extract::State, http::StatusCode};
use nixfleet_core::model::{names::Handle, time::Moment};
use nixfleet_protocol::api::{ApiError, IssuedToken, NewToken, TokenView};
use nixfleet_support::secret::Secret;

use super::{
    App,
    extract::{Json, Path},
};
use crate::{
    access::{Actor, Caller, Digest},
    problem::{Problem, Result},
    store::Store,
};

/// Every token, without its secret.
#[utoipa::path(get, path = "/api/v1/tokens", responses((status = 200, body = Vec<TokenView>)))]
pub async fn list_tokens(State(app): State<App>) -> Result<Json<Vec<TokenView>>> {
    Ok(Json(app.reader.read(Store::tokens).await?))
}

/// Makes a token. Its secret is shown this once.
#[utoipa::path(
    post, path = "/api/v1/tokens", request_body = NewToken,
    responses((status = 201, body = IssuedToken), (status = 409, body = ApiError))
)]
pub async fn add_token(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Json(token): Json<NewToken>,
) -> Result<(StatusCode, Json<IssuedToken>)> {
    let made = app
        .engine
        .call(move |engine| create_token(&engine.store, token, &caller.actor, engine.now));
    Ok((StatusCode::CREATED, Json(IssuedToken { token: made.await?.expose().to_owned() })))
}

/// Revokes a token, and closes its sockets.
#[utoipa::path(
    delete, path = "/api/v1/tokens/{name}", params(("name" = String, Path)),
    responses((status = 204), (status = 404, body = ApiError))
)]
pub async fn revoke_token(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Path(name): Path<Handle>,
) -> Result<StatusCode> {
    let revoked = app.engine.call(move |engine| {
        if !engine.store.remove_token(&name)? {
            return Err(Problem::not_found(format!("there is no token {name}")));
        }
        Ok(engine.audit(&caller.actor, "token.revoke", name)?)
    });
    revoked.await?;
    app.revocations.send_replace(());
    Ok(StatusCode::NO_CONTENT)
}

pub fn create_token(store: &Store, token: NewToken, actor: &Actor, now: Moment) -> Result<Secret> {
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
