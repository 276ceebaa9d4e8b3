//! Logins: a bearer token or a session cookie, and the role that it carries.

use axum::http::HeaderMap;
use nixfleet_core::model::time::Moment;
use nixfleet_protocol::api::Session;

use super::{
    actor::Actor,
    headers::{bearer_token, session_cookie},
};
use crate::{
    digest::Digest,
    store::{self, Account, Store},
};

#[derive(Clone)]
pub enum Proof {
    Token(Digest),
    Session(Digest),
}

/// Someone who has logged in. Each request to a guarded route has one.
#[derive(Clone)]
pub struct Caller {
    pub session: Session,
    pub proof: Proof,
    pub actor: Actor,
}

impl Proof {
    pub fn carried_by(headers: &HeaderMap) -> Option<Self> {
        let token = bearer_token(headers).map(|token| Self::Token(Digest::of(token)));
        token.or_else(|| session_cookie(headers).map(|cookie| Self::Session(Digest::of(cookie))))
    }

    /// Who this proves someone to be, if it is valid.
    pub fn holder(&self, store: &Store, now: Moment) -> store::Result<Option<Session>> {
        Ok(match self {
            Self::Session(hash) => store.session_account(hash, now)?.map(|it| it.session()),
            Self::Token(hash) => store.valid_token(hash, now)?.map(|token| Session {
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
