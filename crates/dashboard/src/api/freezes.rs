//! Freezing and thawing.

use axum::{Extension, extract::State, http::StatusCode};
use nixfleet_core::model::names::FreezeId;
use nixfleet_protocol::api::{ApiError, Freeze, FreezeOrder};

use super::{
    app::App,
    extract::{Json, Path},
};
use crate::{
    access::Caller,
    engine::requests::freezes::{AddFreeze, Thaw},
    problem::Result,
};

/// Every freeze that is in force, newest first, those that rollbacks brought included.
#[utoipa::path(get, path = "/api/v1/freezes", responses((status = 200, body = Vec<Freeze>)))]
pub async fn list_freezes(State(app): State<App>) -> Json<Vec<Freeze>> {
    Json(app.reads.freezes().await)
}

/// Stops every change to some hosts, other than a rollback or a forced command.
#[utoipa::path(
    post, path = "/api/v1/freezes", request_body = FreezeOrder,
    responses((status = 201, body = Freeze), (status = 400, body = ApiError))
)]
pub async fn add_freeze(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Json(order): Json<FreezeOrder>,
) -> Result<(StatusCode, Json<Freeze>)> {
    let freeze = app.engine.ask(AddFreeze { order, actor: caller.actor }).await?;
    Ok((StatusCode::CREATED, Json(freeze)))
}

/// Ends a freeze. Whatever was waiting for that goes on.
#[utoipa::path(
    delete, path = "/api/v1/freezes/{id}", params(("id" = String, Path)),
    responses((status = 204), (status = 404, body = ApiError))
)]
pub async fn thaw(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<FreezeId>,
) -> Result<StatusCode> {
    app.engine.ask(Thaw { id, actor: caller.actor }).await?;
    Ok(StatusCode::NO_CONTENT)
}
