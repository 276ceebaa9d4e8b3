//! Who is let through to a route.

use axum::{
    Extension,
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use nixfleet_core::model::access::Role;
use nixfleet_protocol::api::CSRF_HEADER;

use super::app::App;
use crate::{
    access::{Actor, Caller, Client, Proof},
    problem::{Problem, Result},
};

/// Middleware that lets through only callers who have at least `role`.
pub async fn require(
    State((app, role)): State<(App, Role)>,
    Extension(client): Extension<Client>,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    let Some(proof) = Proof::carried_by(request.headers()) else {
        return Err(no_login(&app).await?);
    };
    let Some(session) = app.reads.session(proof.clone()).await? else {
        return Err(match proof {
            Proof::Session(_) => no_login(&app).await?,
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

async fn no_login(app: &App) -> Result<Problem> {
    Ok(if app.reads.has_accounts().await? {
        Problem::unauthorized("unauthorized", "log in, or send `Authorization: Bearer TOKEN`")
    } else {
        let message = "there is no account yet; open the link that the dashboard printed when it \
                       started, or send `Authorization: Bearer TOKEN`";
        Problem::unauthorized("setup_required", message)
    })
}
