//! A command's output. Clients pull it from the database, so a slow one holds nothing up.

use axum::{body::Body, extract::State, http::header::CONTENT_TYPE, response::IntoResponse};
use futures_util::stream;
use nixfleet_core::model::names::CommandId;
use nixfleet_protocol::api::OutputLines;
use serde::Deserialize;
use tokio::time::{Instant, timeout_at};
use utoipa::IntoParams;

use super::{
    app::App,
    commands::LONG_POLL,
    extract::{Json, Path, Query},
};
use crate::problem::{Problem, Result};

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct Position {
    /// The first line wanted, counted from 0.
    from: u64,
    /// Wait up to 25 s if there is nothing new.
    wait: bool,
}

/// About a megabyte of output, for following a command.
#[utoipa::path(
    get, path = "/api/v1/commands/{id}/lines", params(("id" = String, Path), Position),
    responses((status = 200, body = OutputLines))
)]
pub async fn lines(
    State(app): State<App>,
    Path(id): Path<CommandId>,
    Query(Position { from, wait }): Query<Position>,
) -> Result<Json<OutputLines>> {
    let (mut watch, until) = (app.reads.watch(&id), Instant::now() + LONG_POLL);
    loop {
        let lines = app.reads.output(id.clone(), from).await?;
        let is_news = !wait || lines.done || lines.next > from;
        if is_news || timeout_at(until, watch.changed()).await.is_err() {
            return Ok(Json(lines));
        }
    }
}

/// All the output so far, as plain text.
#[utoipa::path(
    get, path = "/api/v1/commands/{id}/output", params(("id" = String, Path)),
    responses((status = 200, body = String))
)]
pub async fn output(
    State(app): State<App>,
    Path(id): Path<CommandId>,
) -> Result<impl IntoResponse> {
    // Reading the first part here makes an unknown command a 404, not a broken stream.
    let first = app.reads.output(id.clone(), 0).await?;
    let parts = stream::try_unfold((0, Some(first)), move |(from, ready)| {
        let (app, id) = (app.clone(), id.clone());
        async move {
            let lines = match ready {
                Some(lines) => lines,
                None => app.reads.output(id, from).await?,
            };
            let next = lines.next;
            Ok::<_, Problem>((next > from).then(|| (with_any_cut(lines, from), (next, None))))
        }
    });
    Ok(([(CONTENT_TYPE, "text/plain; charset=utf-8")], Body::from_stream(parts)))
}

fn with_any_cut(lines: OutputLines, from: u64) -> String {
    match lines.first - from {
        0 => lines.text,
        cut => format!(
            "[{cut} lines were cut here, by the dashboard's `retention` settings]\n{}",
            lines.text
        ),
    }
}
