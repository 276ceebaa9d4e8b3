//! The tags that follow the branch, and approving their next commit.

use clap::Args;
use nixfleet_core::model::names::{CommitPrefix, Tag};
use nixfleet_protocol::api::{ApprovalOrder, FollowView};

use super::ask_once;
use crate::{context::Context, error::Result, render};

const NO_FOLLOWS: &str =
    "No tag follows the branch. A [[follow]] in the dashboard's config makes one.";

#[derive(Args)]
pub struct ApproveArgs {
    /// A tag that follows the branch with `approval = true`
    tag: Tag,
    /// The commit, whole or by its first digits; `nixfleet follows` shows which one waits
    commit: CommitPrefix,
}

pub async fn list(cx: &Context) -> Result<()> {
    let follows: Vec<FollowView> = cx.client.get("/follows").await?;
    cx.ui.result(&follows, || match follows.is_empty() {
        true => NO_FOLLOWS.to_owned(),
        false => render::follows::overview(&follows),
    });
    Ok(())
}

pub async fn approve(cx: &Context, ApproveArgs { tag, commit }: ApproveArgs) -> Result<()> {
    let (path, order) = (format!("/follows/{tag}/approve"), ApprovalOrder { commit });
    let follow: FollowView = ask_once(cx, &path, &order, "follows").await?;
    cx.ui.result(&follow, || {
        let has_begun = follow
            .current_commit
            .as_ref()
            .is_some_and(|it| it.as_str().starts_with(order.commit.as_str()));
        let state = match &follow.rollout {
            Some(id) if has_begun => format!("to watch its rollout: nixfleet rollout follow {id}"),
            _ => render::follows::line(&follow),
        };
        format!("{} is approved for {tag}\n  {state}", order.commit)
    });
    Ok(())
}
