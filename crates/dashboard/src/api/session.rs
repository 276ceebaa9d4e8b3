//! Logging in and out.

use std::time::Duration;

use axum::{
    Extension,
    extract::State,
    http::{StatusCode, header::SET_COOKIE},
    response::{IntoResponse, Response},
};
use nixfleet_core::model::access::Role;
use nixfleet_protocol::api::{ApiError, LinkLogin, Login, Session, Setup};
use nixfleet_support::{clock, secret::Secret};

use super::{App, extract::Json};
use crate::{
    access::{Actor, Attempts, Caller, Client, Digest, Proof, SESSION_COOKIE, password, totp},
    engine::Engine,
    problem::{Problem, Result},
    store::{Account, Grant},
};

const SESSION_TIME: Duration = Duration::from_hours(14 * 24);

/// Who is asking.
#[utoipa::path(get, path = "/api/v1/session", responses((status = 200, body = Session)))]
pub async fn who_am_i(Extension(caller): Extension<Caller>) -> Json<Session> {
    Json(caller.session)
}

/// Logs in with a password, and sets the cookie.
#[utoipa::path(
    post, path = "/api/v1/session", request_body = Login,
    responses((status = 200, body = Session), (status = 401, body = ApiError), (status = 429, body = ApiError))
)]
pub async fn log_in(
    State(app): State<App>,
    Extension(client): Extension<Client>,
    Json(Login { username, password, totp }): Json<Login>,
) -> Result<Response> {
    let attempts = Attempts::From(Client::network(client.address));
    app.throttle.attempt(&attempts)?;
    let name = username.trim().to_owned();
    let account = app.reader.read(move |store| store.account(&name)).await?;
    let hash = account.as_ref().and_then(|it| it.password_hash.clone());
    let right = password::verify(password, hash.clone()).await;
    let Some(Account { name, totp_secret, .. }) = account else { return Err(bad_login()) };
    if right {
        app.throttle.forgive(&attempts);
    }

    let (code, guesses) = (totp.filter(|code| !code.trim().is_empty()), Attempts::On(name.clone()));
    if right && totp_secret.is_some() {
        if code.is_none() {
            return Err(Problem::unauthorized(
                "totp_required",
                "enter the code from your authenticator app",
            ));
        }
        app.throttle.attempt(&guesses)?;
    }
    let opened = app.engine.call(move |engine| {
        // The account may have changed while the hash was being checked.
        let account =
            engine.store.account(name.as_str())?.filter(|it| right && it.password_hash == hash);
        match account {
            Some(account) if second_factor(engine, &account, code.as_deref())? => {
                open(engine, &account, client)
            }
            _ => {
                engine.audit(&Actor::remote(&name, client.address), "login.failed", &name)?;
                Err(bad_login())
            }
        }
    });
    let opened = opened.await?;
    if totp_secret.is_some() {
        app.throttle.forgive(&guesses);
    }
    Ok(opened.into_response(&app, client))
}

/// Logs in with the token of a one-time link.
#[utoipa::path(
    post, path = "/api/v1/session/link", request_body = LinkLogin,
    responses((status = 200, body = Session), (status = 401, body = ApiError))
)]
pub async fn log_in_by_link(
    State(app): State<App>,
    Extension(client): Extension<Client>,
    Json(LinkLogin { token }): Json<LinkLogin>,
) -> Result<Response> {
    let link = Digest::of(&token);
    let opened = app.engine.call(move |engine| {
        let Some(Grant::Login(name)) = engine.store.link(&link, engine.now)? else {
            return Err(bad_link());
        };
        let account = engine.store.account(name.as_str())?.ok_or_else(bad_link)?;
        engine.store.remove_link(&link)?;
        open(engine, &account, client)
    });
    Ok(opened.await?.into_response(&app, client))
}

/// Makes the first account, an admin, and logs in.
#[utoipa::path(
    post, path = "/api/v1/setup", request_body = Setup,
    responses((status = 200, body = Session), (status = 401, body = ApiError))
)]
pub async fn set_up(
    State(app): State<App>,
    Extension(client): Extension<Client>,
    Json(Setup { token, username, password }): Json<Setup>,
) -> Result<Response> {
    let link = Digest::of(&token);
    // Hashing is costly, so a stranger's request ends before it.
    let looked_up = link.clone();
    app.reader
        .read(move |store| store.link(&looked_up, clock::now()))
        .await?
        .ok_or_else(bad_link)?;
    let hash = password::hash(password).await?;
    let opened = app.engine.call(move |engine| {
        let grant = engine.store.link(&link, engine.now)?;
        if !matches!(grant, Some(Grant::FirstAccount)) || engine.store.has_accounts()? {
            return Err(bad_link());
        }
        let account = Account::new(username, Role::Admin, Some(hash), engine.now);
        engine.store.remove_link(&link)?;
        engine.store.save_account(&account)?;
        engine.audit(
            &Actor::remote(&account.name, client.address),
            "user.create",
            &account.name,
        )?;
        open(engine, &account, client)
    });
    Ok(opened.await?.into_response(&app, client))
}

/// Ends this session.
#[utoipa::path(delete, path = "/api/v1/session", responses((status = 204)))]
pub async fn log_out(
    State(app): State<App>,
    Extension(client): Extension<Client>,
    Extension(caller): Extension<Caller>,
) -> Result<Response> {
    let Proof::Session(session) = caller.proof else {
        return Err(Problem::bad_request(
            "a token has no session to end; revoke the token instead",
        ));
    };
    let ended = app.engine.call(move |engine| {
        engine.store.end_session(&session)?;
        Ok(engine.audit(&caller.actor, "logout", caller.session.name)?)
    });
    ended.await?;
    app.revocations.send_replace(());
    Ok((StatusCode::NO_CONTENT, [(SET_COOKIE, cookie(&app, client, "", Duration::ZERO))])
        .into_response())
}

struct Opened {
    secret: Secret,
    session: Session,
}

impl Opened {
    fn into_response(self, app: &App, client: Client) -> Response {
        (
            [(SET_COOKIE, cookie(app, client, self.secret.expose(), SESSION_TIME))],
            Json(self.session),
        )
            .into_response()
    }
}

fn open(engine: &Engine, account: &Account, client: Client) -> Result<Opened> {
    let secret = Secret::generate("nfs_");
    engine.store.add_session(
        &Digest::of(secret.expose()),
        &account.name,
        engine.now + SESSION_TIME,
    )?;
    engine.audit(&Actor::remote(&account.name, client.address), "login", &account.name)?;
    Ok(Opened { secret, session: account.session() })
}

fn second_factor(engine: &Engine, account: &Account, code: Option<&str>) -> Result<bool> {
    let Some(secret) = &account.totp_secret else { return Ok(true) };
    Ok(totp::spend(&engine.store, &account.name, secret, code.unwrap_or_default(), engine.now)?)
}

fn cookie(app: &App, client: Client, value: &str, lasts: Duration) -> String {
    format!(
        "{SESSION_COOKIE}={value}; Path={}/; Max-Age={}; HttpOnly; SameSite=Strict{}",
        app.config.prefix(),
        lasts.as_secs(),
        if client.secure { "; Secure" } else { "" }
    )
}

fn bad_login() -> Problem {
    Problem::unauthorized(
        "bad_login",
        "the name, password or code is wrong, or the code has been used",
    )
}

fn bad_link() -> Problem {
    let message = "this link has been used or has expired; make another with `sudo nixfleet-admin login-link`";
    Problem::unauthorized("bad_link", message)
}
