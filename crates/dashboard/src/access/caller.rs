//! Logins: a bearer token or a session cookie, and the role that it carries.

use axum::{
    Extension,
    extract::{Request, State},
    http::HeaderMap,
    middleware::Next,
    response::Response,
};
use nixfleet_core::model::access::Role;
use nixfleet_protocol::api::{CSRF_HEADER, Session};
use nixfleet_support::clock;

use super::{
    Actor, Client, Digest,
    headers::{bearer_token, session_cookie},
};
use crate::{
    api::App,
    problem::{Problem, Result},
    store::{self, Account, Reader, Store},
};

#[derive(Clone)]
pub enum Proof {
    Token(Digest),
    Session(Digest),
}

/// Someone who has logged in. [`require`] puts one into each request that it lets through.
#[derive(Clone)]
pub struct Caller {
    pub session: Session,
    pub proof: Proof,
    pub actor: Actor,
}

impl Proof {
    fn from(headers: &HeaderMap) -> Option<Self> {
        let token = bearer_token(headers).map(|token| Self::Token(Digest::of(token)));
        token.or_else(|| session_cookie(headers).map(|cookie| Self::Session(Digest::of(cookie))))
    }

    /// Who this proves someone to be, if it is valid now.
    pub async fn check(&self, reader: &Reader) -> store::Result<Option<Session>> {
        let proof = self.clone();
        reader.read(move |store| proof.holder(store)).await
    }

    fn holder(&self, store: &Store) -> store::Result<Option<Session>> {
        Ok(match self {
            Self::Session(hash) => {
                store.session_account(hash, clock::now())?.map(|it| it.session())
            }
            Self::Token(hash) => store.valid_token(hash, clock::now())?.map(|token| Session {
                name: token.name,
                role: token.role,
                token: true,
                has_password: false,
                totp: false,
            }),
        })
    }
}

impl Account {
    pub fn session(&self) -> Session {
        Session {
            name: self.name.clone(),
            role: self.role,
            token: false,
            has_password: self.password_hash.is_some(),
            totp: self.totp_secret.is_some(),
        }
    }
}

/// Middleware that lets through only callers who have at least `role`.
pub async fn require(
    State((app, role)): State<(App, Role)>,
    Extension(client): Extension<Client>,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    let Some(proof) = Proof::from(request.headers()) else {
        return Err(no_login(&app.reader).await?);
    };
    let Some(session) = proof.check(&app.reader).await? else {
        return Err(match proof {
            Proof::Session(_) => no_login(&app.reader).await?,
            Proof::Token(_) => Problem::unauthorized(
                "unauthorized",
                "the token is unknown, expired or revoked; make one on the page, or with `sudo nixfleet-admin token create`",
            ),
        });
    };
    if !session.token && !request.method().is_safe() && !request.headers().contains_key(CSRF_HEADER)
    {
        let message =
            format!("a request that uses the login cookie needs the {CSRF_HEADER} header");
        return Err(Problem::forbidden("csrf", message));
    }
    if session.role < role {
        let message =
            format!("this needs the {role} role, and {} has {}", session.name, session.role);
        return Err(Problem::forbidden("forbidden", message));
    }
    let kind = if session.token { "token:" } else { "" };
    let actor = Actor::remote(format!("{kind}{}", session.name), client.address);
    request.extensions_mut().insert(Caller { session, proof, actor });
    Ok(next.run(request).await)
}

async fn no_login(reader: &Reader) -> Result<Problem> {
    Ok(if reader.read(Store::has_accounts).await? {
        Problem::unauthorized("unauthorized", "log in, or send `Authorization: Bearer TOKEN`")
    } else {
        let message = "there is no account yet; open the link that the dashboard printed when it \
                       started, or send `Authorization: Bearer TOKEN`";
        Problem::unauthorized("setup_required", message)
    })
}
