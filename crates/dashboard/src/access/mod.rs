//! Who is asking, and from where.

mod actor;
mod caller;
mod client;
mod headers;
pub mod password;
mod throttle;
pub mod token;
pub mod totp;

pub use actor::Actor;
pub use caller::{Caller, Proof};
pub use client::Client;
pub use headers::{SESSION_COOKIE, bearer_token};
pub use throttle::{Attempts, Throttle};
