//! Managing accounts, and reading the audit log.

use axum::{Extension, extract::State, http::StatusCode};
use nixfleet_core::model::names::Handle;
use nixfleet_protocol::api::{ApiError, AuditEntry, NewUser, Page, UserChange, UserView};

use super::{
    app::App,
    extract::{Json, Path, Query},
};
use crate::{
    access::{Caller, password},
    engine::requests::accounts::{AddUser, ChangeUser, RemoveUser},
    problem::Result,
    store::{Account, PageRequest},
};

/// Every account.
#[utoipa::path(get, path = "/api/v1/users", responses((status = 200, body = Vec<UserView>)))]
pub async fn list_users(State(app): State<App>) -> Result<Json<Vec<UserView>>> {
    Ok(Json(app.reads.accounts().await?.into_iter().map(view).collect()))
}

/// Makes an account.
#[utoipa::path(
    post, path = "/api/v1/users", request_body = NewUser,
    responses((status = 201, body = UserView), (status = 409, body = ApiError))
)]
pub async fn add_user(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Json(NewUser { name, role, password }): Json<NewUser>,
) -> Result<(StatusCode, Json<UserView>)> {
    let password_hash = password::hash(password).await?;
    let account =
        app.engine.ask(AddUser { name, role, password_hash, actor: caller.actor }).await?;
    Ok((StatusCode::CREATED, Json(view(account))))
}

/// Changes an account, and ends its sessions.
#[utoipa::path(
    patch, path = "/api/v1/users/{name}", params(("name" = String, Path)), request_body = UserChange,
    responses((status = 204), (status = 409, body = ApiError))
)]
pub async fn change_user(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Path(name): Path<Handle>,
    Json(UserChange { role, password, disable_totp }): Json<UserChange>,
) -> Result<StatusCode> {
    let password_hash = match password {
        Some(password) => Some(password::hash(password).await?),
        None => None,
    };
    app.engine
        .ask(ChangeUser { name, role, password_hash, disable_totp, actor: caller.actor })
        .await?;
    app.revocations.send_replace(());
    Ok(StatusCode::NO_CONTENT)
}

/// Removes an account, and ends its sessions.
#[utoipa::path(
    delete, path = "/api/v1/users/{name}", params(("name" = String, Path)),
    responses((status = 204), (status = 409, body = ApiError))
)]
pub async fn remove_user(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Path(name): Path<Handle>,
) -> Result<StatusCode> {
    app.engine.ask(RemoveUser { name, actor: caller.actor }).await?;
    app.revocations.send_replace(());
    Ok(StatusCode::NO_CONTENT)
}

/// Who did what, newest first.
#[utoipa::path(get, path = "/api/v1/audit", params(PageRequest), responses((status = 200, body = Page<AuditEntry>)))]
pub async fn audit_log(
    State(app): State<App>,
    Query(page): Query<PageRequest>,
) -> Result<Json<Page<AuditEntry>>> {
    app.reads.audit(page).await.map(Json)
}

fn view(account: Account) -> UserView {
    let Account { name, role, totp_secret, created_at, .. } = account;
    UserView { name, role, totp: totp_secret.is_some(), created_at }
}
