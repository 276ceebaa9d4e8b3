//! Managing accounts, and reading the audit log.

use axum::{Extension, extract::State, http::StatusCode};
use nixfleet_core::model::{access::Role, names::Handle};
use nixfleet_protocol::api::{ApiError, AuditEntry, NewUser, Page, UserChange, UserView};

use super::{
    App,
    extract::{Json, Path, Query},
};
use crate::{
    access::{Caller, password},
    problem::{Problem, Result},
    store::{Account, PageRequest, Store},
};

/// Every account.
#[utoipa::path(get, path = "/api/v1/users", responses((status = 200, body = Vec<UserView>)))]
pub async fn list_users(State(app): State<App>) -> Result<Json<Vec<UserView>>> {
    Ok(Json(app.reader.read(Store::accounts).await?.into_iter().map(view).collect()))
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
    let hash = password::hash(password).await?;
    let added = app.engine.call(move |engine| {
        if engine.store.account(name.as_str())?.is_some() {
            return Err(Problem::conflict(
                "name_taken",
                format!("there is already an account {name}"),
            ));
        }
        engine.audit(&caller.actor, "user.create", format!("{name} as {role}"))?;
        let account = Account::new(name, role, Some(hash), engine.now);
        engine.store.save_account(&account)?;
        Ok(account)
    });
    Ok((StatusCode::CREATED, Json(view(added.await?))))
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
    let hash = match password {
        Some(password) => Some(password::hash(password).await?),
        None => None,
    };
    let changed = app.engine.call(move |engine| {
        let mut account = find(&engine.store, &name)?;
        if role.is_some_and(|role| role != Role::Admin) {
            keep_an_admin(&engine.store, &account)?;
        }
        let changes = [
            role.map(|role| format!("role {role}")),
            hash.is_some().then(|| "new password".to_owned()),
            disable_totp.then(|| "codes off".to_owned()),
        ];
        let changes: Vec<_> = changes.into_iter().flatten().collect();
        account.role = role.unwrap_or(account.role);
        account.password_hash = hash.or(account.password_hash);
        account.totp_secret.take_if(|_| disable_totp);
        engine.store.save_account(&account)?;
        engine.store.end_sessions(&name, None)?;
        Ok(engine.audit(&caller.actor, "user.change", format!("{name}: {}", changes.join(", ")))?)
    });
    changed.await?;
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
    let removed = app.engine.call(move |engine| {
        keep_an_admin(&engine.store, &find(&engine.store, &name)?)?;
        engine.store.remove_account(&name)?;
        Ok(engine.audit(&caller.actor, "user.remove", name)?)
    });
    removed.await?;
    app.revocations.send_replace(());
    Ok(StatusCode::NO_CONTENT)
}

/// Who did what, newest first.
#[utoipa::path(get, path = "/api/v1/audit", params(PageRequest), responses((status = 200, body = Page<AuditEntry>)))]
pub async fn audit_log(
    State(app): State<App>,
    Query(page): Query<PageRequest>,
) -> Result<Json<Page<AuditEntry>>> {
    Ok(Json(app.reader.read(move |store| store.audit(page)).await?))
}

fn find(store: &Store, name: &Handle) -> Result<Account> {
    store
        .account(name.as_str())?
        .ok_or_else(|| Problem::not_found(format!("there is no account {name}")))
}

fn keep_an_admin(store: &Store, leaving: &Account) -> Result<()> {
    let is_other_admin = |it: &Account| it.role == Role::Admin && it.name != leaving.name;
    if leaving.role == Role::Admin && !store.accounts()?.iter().any(is_other_admin) {
        let message = format!("{} is the only admin; make another one first", leaving.name);
        return Err(Problem::conflict("last_admin", message));
    }
    Ok(())
}

fn view(account: Account) -> UserView {
    let Account { name, role, totp_secret, created_at, .. } = account;
    UserView { name, role, totp: totp_secret.is_some(), created_at }
}
