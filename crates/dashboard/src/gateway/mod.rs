//! Where agents connect: the login, and then one task for each link.

mod inbound;
mod link;

use axum::{
    Extension,
    extract::{State, WebSocketUpgrade, ws::rejection::WebSocketUpgradeRejection},
    http::{HeaderMap, StatusCode},
    response::Response,
};
use nixfleet_protocol::{
    agent::{CREDENTIAL_HEADER, HOST_HEADER},
    limits::MESSAGE_BYTES,
};

use crate::{
    access::{Client, Digest, bearer_token},
    api::App,
    engine::AgentLogin,
    problem::{Problem, Result},
};

/// Nearly every message is a heartbeat, and each of ten thousand links holds this buffer.
const READ_BUFFER_BYTES: usize = 1024;
/// A host's own secret is all that protects its name, so a guessable one is refused.
const SHORTEST_CREDENTIAL: usize = 16;

/// The agents' WebSocket.
#[utoipa::path(get, path = "/api/v1/agent", responses((status = 101)))]
pub async fn connect(
    State(app): State<App>,
    Extension(client): Extension<Client>,
    headers: HeaderMap,
    upgrade: std::result::Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response> {
    let upgrade = upgrade?;
    let login = login(&headers, &client)?;
    let checked = login.clone();
    app.engine.call(move |engine| engine.check_login(&checked)).await?;
    let engine = app.engine.clone();
    Ok(upgrade
        .read_buffer_size(READ_BUFFER_BYTES)
        .write_buffer_size(0)
        .max_write_buffer_size(MESSAGE_BYTES)
        .max_frame_size(MESSAGE_BYTES)
        .max_message_size(MESSAGE_BYTES)
        .on_upgrade(move |socket| async move {
            // A task of its own lets go of the upgrade's state, which would stay for the link's life.
            tokio::spawn(link::serve(Box::new(socket), Box::new(login), engine));
        }))
}

fn login(headers: &HeaderMap, client: &Client) -> Result<AgentLogin> {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let credential = header(CREDENTIAL_HEADER).filter(|it| it.len() >= SHORTEST_CREDENTIAL);
    let (Some(name), Some(token), Some(credential)) =
        (header(HOST_HEADER), bearer_token(headers), credential)
    else {
        let message = format!(
            "an agent sends Authorization, {HOST_HEADER} and {CREDENTIAL_HEADER}; check that no proxy \
             removes them"
        );
        return Err(Problem::unauthorized("unauthorized", message));
    };
    Ok(AgentLogin {
        name: name.parse().map_err(Problem::bad_request)?,
        token: Digest::of(token),
        credential: Digest::of(credential),
        address: client.address,
    })
}

impl From<WebSocketUpgradeRejection> for Problem {
    fn from(_: WebSocketUpgradeRejection) -> Self {
        let message =
            "this is a WebSocket; a reverse proxy must pass on the Upgrade and Connection headers";
        Self::new(StatusCode::UPGRADE_REQUIRED, "upgrade_required", message)
    }
}
