//! An account's own password and second factor.

use axum::{Extension, extract::State, http::StatusCode};
use nixfleet_protocol::api::{ApiError, PasswordChange, ScannableTotpOffer, TotpCode};

use super::{App, extract::Json};
use crate::{
    access::{Attempts, Caller, Digest, Proof, password, totp},
    engine::Engine,
    problem::{Problem, Result},
    store::Account,
};

/// Changes the caller's password, and ends their other sessions.
#[utoipa::path(
    put, path = "/api/v1/account/password", request_body = PasswordChange,
    responses((status = 204), (status = 403, body = ApiError))
)]
pub async fn change_password(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Json(change): Json<PasswordChange>,
) -> Result<StatusCode> {
    let current = with_account(&app, &caller, |_, account| Ok(account.password_hash)).await?;
    if current.is_some() {
        let guesses = Attempts::On(caller.session.name.clone());
        app.throttle.attempt(&guesses)?;
        if !password::verify(change.current, current).await {
            return Err(Problem::forbidden("bad_password", "the current password is wrong"));
        }
        app.throttle.forgive(&guesses);
    }
    let password_hash = Some(password::hash(change.password).await?);
    let (actor, session) = (caller.actor.clone(), session_of(&caller)?);
    let changed = with_account(&app, &caller, move |engine, account| {
        engine.store.end_sessions(&account.name, Some(&session))?;
        engine.audit(&actor, "account.password", &account.name)?;
        Ok(engine.store.save_account(&Account { password_hash, ..account })?)
    });
    changed.await?;
    app.revocations.send_replace(());
    Ok(StatusCode::NO_CONTENT)
}

/// Offers a TOTP secret. It is not asked for at login until it has been enabled.
#[utoipa::path(
    post, path = "/api/v1/account/totp",
    responses((status = 200, body = ScannableTotpOffer), (status = 409, body = ApiError))
)]
pub async fn offer_totp(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
) -> Result<Json<ScannableTotpOffer>> {
    let offered = with_account(&app, &caller, |engine, account| {
        if account.totp_secret.is_some() {
            return Err(Problem::conflict(
                "totp_enabled",
                "codes are on already; turn them off first",
            ));
        }
        let offer = totp::offer(&account.name);
        engine
            .store
            .save_account(&Account { totp_offer: Some(offer.secret.clone()), ..account })?;
        Ok(offer)
    });
    Ok(Json(totp::with_qr_code(offered.await?)))
}

/// Turns codes on, given one from the offered secret.
#[utoipa::path(
    post, path = "/api/v1/account/totp/enable", request_body = TotpCode,
    responses((status = 204), (status = 403, body = ApiError))
)]
pub async fn enable_totp(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Json(TotpCode { code }): Json<TotpCode>,
) -> Result<StatusCode> {
    set_totp(&app, caller, code, true).await
}

/// Turns codes off, given a current one.
#[utoipa::path(
    post, path = "/api/v1/account/totp/disable", request_body = TotpCode,
    responses((status = 204), (status = 403, body = ApiError))
)]
pub async fn disable_totp(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Json(TotpCode { code }): Json<TotpCode>,
) -> Result<StatusCode> {
    set_totp(&app, caller, code, false).await
}

async fn set_totp(app: &App, caller: Caller, code: String, enable: bool) -> Result<StatusCode> {
    session_of(&caller)?;
    let (actor, guesses) = (caller.actor.clone(), Attempts::On(caller.session.name.clone()));
    app.throttle.attempt(&guesses)?;
    let changed = with_account(app, &caller, move |engine, account| {
        let (secret, action, missing) = if enable {
            (
                account.totp_offer.clone(),
                "account.totp.enable",
                "no secret has been offered; ask for one first",
            )
        } else {
            (account.totp_secret.clone(), "account.totp.disable", "codes are off already")
        };
        let secret = secret.ok_or_else(|| Problem::conflict("no_totp", missing))?;
        if !totp::spend(&engine.store, &account.name, &secret, &code, engine.now)? {
            let message = "that code is wrong or has been used; wait for the next, and check the device's clock";
            return Err(Problem::forbidden("bad_code", message));
        }
        engine.audit(&actor, action, &account.name)?;
        let totp_secret = enable.then_some(secret);
        Ok(engine.store.save_account(&Account { totp_secret, totp_offer: None, ..account })?)
    });
    changed.await?;
    app.throttle.forgive(&guesses);
    Ok(StatusCode::NO_CONTENT)
}

/// Finds the account by its session, since a token may have the same name as someone's account.
async fn with_account<T: Send + 'static>(
    app: &App,
    caller: &Caller,
    work: impl FnOnce(&Engine, Account) -> Result<T> + Send + 'static,
) -> Result<T> {
    let session = session_of(caller)?;
    let done = app.engine.call(move |engine| {
        let account = engine.store.session_account(&session, engine.now)?;
        work(
            engine,
            account
                .ok_or_else(|| Problem::unauthorized("unauthorized", "the session has ended"))?,
        )
    });
    done.await
}

fn session_of(caller: &Caller) -> Result<Digest> {
    match &caller.proof {
        Proof::Session(session) => Ok(session.clone()),
        Proof::Token(_) => {
            Err(Problem::bad_request("a token has no account; log in with a password"))
        }
    }
}
