//! The tags that follow the branch.

use axum::{Extension, extract::State};
use nixfleet_core::model::names::Tag;
use nixfleet_protocol::api::{ApiError, ApprovalOrder, FollowView};

use super::{
    app::App,
    extract::{Json, Path},
};
use crate::{access::Caller, engine::requests::rollouts::Approve, problem::Result};

/// Each followed tag, with the commit that goes next and what that waits for.
#[utoipa::path(get, path = "/api/v1/follows", responses((status = 200, body = Vec<FollowView>)))]
pub async fn list_follows(State(app): State<App>) -> Json<Vec<FollowView>> {
    Json(app.reads.fleet().await.follows)
}

/// Lets a tag take exactly this commit.
#[utoipa::path(
    post, path = "/api/v1/follows/{tag}/approve", params(("tag" = String, Path)),
    request_body = ApprovalOrder,
    responses((status = 200, body = FollowView), (status = 409, body = ApiError))
)]
pub async fn approve(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Path(tag): Path<Tag>,
    Json(ApprovalOrder { commit }): Json<ApprovalOrder>,
) -> Result<Json<FollowView>> {
    app.look_at_repository(Some(&commit)).await?;
    app.engine.ask(Approve { tag, commit, actor: caller.actor }).await.map(Json)
}
