//! One client of the live feed.

use std::{sync::Arc, time::Duration};

use axum::{
    Extension,
    extract::{
        State, WebSocketUpgrade,
        ws::{Message, WebSocket, rejection::WebSocketUpgradeRejection},
    },
    response::Response,
};
use nixfleet_protocol::{encode, live::LiveMessage};
use tokio::time::{interval, timeout};

use super::{App, Services};
use crate::{
    access::{Caller, Proof},
    problem::{Problem, Result},
};

/// Catches a login that has expired, or that was ended from the server's shell.
const RECHECK_EVERY: Duration = Duration::from_secs(5);
/// Long enough for the snapshot of a large fleet on a slow line.
const WRITE_TIME: Duration = Duration::from_secs(60);
/// Clients have nothing to say.
const INCOMING_BYTES: usize = 1024;

/// A WebSocket with a snapshot of the fleet, and then numbered deltas.
#[utoipa::path(get, path = "/api/v1/live", responses((status = 101)))]
pub async fn live(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    upgrade: std::result::Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response> {
    let seat = Arc::clone(&app.live_clients).try_acquire_owned().map_err(|_| {
        let limit = Services::MAX_LIVE_CLIENTS;
        Problem::unavailable(
            "too_many_clients",
            format!("{limit} live clients are connected; close one"),
        )
    })?;
    Ok(upgrade?
        .read_buffer_size(INCOMING_BYTES)
        .max_frame_size(INCOMING_BYTES)
        .max_message_size(INCOMING_BYTES)
        .on_upgrade(async move |socket| {
            feed(socket, &app, &caller.proof).await;
            drop(seat);
        }))
}

/// Returns when anything goes wrong. The client's remedy is always the same: connect again.
async fn feed(mut socket: WebSocket, app: &App, proof: &Proof) -> Option<()> {
    let mut revocations = app.revocations.subscribe();
    let mut recheck = interval(RECHECK_EVERY);
    let (snapshot, mut deltas) = app.engine.call(|engine| Ok(engine.subscribe()?)).await.ok()?;
    let mut outgoing = Some(encode(&LiveMessage::Snapshot(Box::new(snapshot))).into());
    loop {
        if let Some(text) = outgoing.take() {
            timeout(WRITE_TIME, socket.send(Message::Text(text))).await.ok()?.ok()?;
        }
        tokio::select! {
            biased;
            _ = revocations.changed() => drop(proof.check(&app.reader).await.ok()??),
            _ = recheck.tick() => drop(proof.check(&app.reader).await.ok()??),
            delta = deltas.recv() => outgoing = Some(delta.ok()?),
            incoming = socket.recv() => drop(incoming?.ok()?),
        }
    }
}
