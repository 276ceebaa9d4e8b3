//! Extractors whose refusals are [`Problem`]s, like every other error.

use std::time::Duration;

use axum::{
    body::Bytes,
    extract::{self, FromRequest, FromRequestParts, Request},
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use serde::{Serialize, de::DeserializeOwned};

use crate::problem::{Problem, Result};

const BODY_TIME: Duration = Duration::from_secs(20);

/// A request's body, within the limits of size and time.
pub struct Body(pub Bytes);

impl<S: Send + Sync> FromRequest<S> for Body {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        match tokio::time::timeout(BODY_TIME, Bytes::from_request(request, state)).await {
            Ok(Ok(bytes)) => Ok(Self(bytes)),
            Ok(Err(refusal)) if refusal.status() == StatusCode::PAYLOAD_TOO_LARGE => {
                let limit = nixfleet_protocol::limits::BODY_BYTES;
                Err(Problem::new(
                    refusal.status(),
                    "too_large",
                    format!("a body may have {limit} bytes"),
                ))
            }
            Ok(Err(refusal)) => Err(Problem::bad_request(refusal.body_text())),
            Err(_) => Err(Problem::new(
                StatusCode::REQUEST_TIMEOUT,
                "too_slow",
                "the body did not arrive in time",
            )),
        }
    }
}

/// JSON in either direction. No content type is needed: the Origin check is what stops other sites.
pub struct Json<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Json<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let Body(bytes) = Body::from_request(request, state).await?;
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let parsed =
            axum::Json::from_bytes(json).map_err(|it| Problem::bad_request(it.body_text()));
        parsed.map(|axum::Json(value)| Self(value))
    }
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        axum::Json(self.0).into_response()
    }
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let found = extract::Query::try_from_uri(&parts.uri);
        found.map(|it| Self(it.0)).map_err(|it| Problem::bad_request(it.body_text()))
    }
}

/// A path segment. One that cannot be a name or an id names nothing, so it is a 404.
pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let found = extract::Path::from_request_parts(parts, state).await;
        found.map(|it| Self(it.0)).map_err(|it| Problem::not_found(it.body_text()))
    }
}
