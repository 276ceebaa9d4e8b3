//! The commits that the dashboard has manifests of, and what one would change on the hosts.

use clap::Args;
use nixfleet_core::model::names::{Branch, CommitPrefix, Tag};
use nixfleet_protocol::api::{FleetPlan, PublicationView};
use nixfleet_support::clock;
use serde::Serialize;

use crate::{context::Context, error::Result, render};

const NOTHING: &str = "Nothing has been published. `nixfleet publish` does that, in a checkout.";

#[derive(Args)]
pub struct PublishedArgs {
    /// Show this commit, whole or by its first digits, against what each host runs
    commit: Option<CommitPrefix>,
    /// Only these hosts: names, or globs such as 'web*'
    #[arg(value_name = "HOST")]
    hosts: Vec<String>,
    /// Only hosts with this tag; repeat it to allow several
    #[arg(long = "tag", short = 't', value_name = "TAG", value_delimiter = ',')]
    #[arg(requires = "commit")]
    tags: Vec<Tag>,
    /// For a commit that is published on several
    #[arg(long, value_name = "NAME", requires = "commit")]
    branch: Option<Branch>,
}

#[derive(Serialize)]
struct Query {
    hosts: String,
    tags: String,
    branch: Option<Branch>,
}

#[derive(Serialize)]
struct Shown {
    publication: PublicationView,
    plan: FleetPlan,
}

pub async fn run(cx: &Context, args: PublishedArgs) -> Result<()> {
    let PublishedArgs { commit, hosts, tags, branch } = args;
    let Some(commit) = commit else { return list(cx).await };
    let path = format!("/manifests/{commit}");
    let publication = cx.client.get_with(&path, &[("branch", &branch)]).await?;
    let tags = Vec::from_iter(tags.iter().map(Tag::as_str)).join(",");
    let query = Query { hosts: hosts.join(","), tags, branch };
    let plan = cx.client.get_with(&format!("/commits/{commit}/plan"), &query).await?;
    let shown = Shown { publication, plan };
    cx.ui.result(&shown, || {
        let about = render::publication::details(&shown.publication, clock::now());
        format!("{about}\n{}", render::plan::plan(&shown.plan))
    });
    Ok(())
}

async fn list(cx: &Context) -> Result<()> {
    let all: Vec<PublicationView> = cx.client.get("/manifests").await?;
    cx.ui.result(&all, || match all.is_empty() {
        true => NOTHING.to_owned(),
        false => render::publication::table(&all, clock::now()).to_string(),
    });
    Ok(())
}
