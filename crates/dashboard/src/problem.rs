//! Why a request was not carried out, in the one form that clients see.

use std::fmt::Display;

use axum::{
    Json,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use nixfleet_core::text;
use nixfleet_protocol::api::{ApiError, CommandView};

use crate::store::StoreError;

pub type Result<T> = std::result::Result<T, Problem>;

#[derive(Debug, Clone, thiserror::Error)]
#[error("{}", body.message)]
pub struct Problem {
    status: StatusCode,
    body: ApiError,
}

impl Problem {
    pub fn new(status: StatusCode, code: &str, message: impl Display) -> Self {
        // Some messages quote the request.
        let message = text::one_line(&message.to_string(), 1000);
        Self {
            status,
            body: ApiError { code: code.to_owned(), message, alternatives: Vec::new(), id: None },
        }
    }

    pub fn bad_request(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "bad_request", message)
    }

    pub fn unauthorized(code: &str, message: impl Display) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, code, message)
    }

    pub fn forbidden(code: &str, message: impl Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, code, message)
    }

    pub fn not_found(message: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", message)
    }

    pub fn conflict(code: &str, message: impl Display) -> Self {
        Self::new(StatusCode::CONFLICT, code, message)
    }

    pub fn unavailable(code: &str, message: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, code, message)
    }

    pub fn blocked(command: &CommandView) -> Self {
        let mut problem = Self::conflict(command.summary.code.as_str(), &command.summary.message);
        problem.body.alternatives.clone_from(&command.alternatives);
        problem.body.id = Some(command.summary.id.clone());
        problem
    }

    /// Whether the database failed, so that the transaction around it cannot be kept.
    pub fn is_storage(&self) -> bool {
        matches!(self.status, StatusCode::INSUFFICIENT_STORAGE | StatusCode::INTERNAL_SERVER_ERROR)
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::DiskFull => Self::new(StatusCode::INSUFFICIENT_STORAGE, "disk_full", error),
            _ => Self::new(StatusCode::INTERNAL_SERVER_ERROR, "storage_failed", error),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let challenge = (self.status == StatusCode::UNAUTHORIZED)
            .then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (self.status, challenge, Json(self.body)).into_response()
    }
}
