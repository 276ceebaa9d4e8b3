//! Telling people what needs them, through a JSON webhook, ntfy or a Slack-style hook.
//!
//! The engine stores a notification together with its cause. Each receiver has a courier of its own
//! that delivers what is stored, so a dead one slows neither the engine nor the other receivers.

mod config;
mod courier;
mod event;
mod note;
mod pace;
mod receiver;
#[cfg(test)]
mod tests;

pub use config::{NotifyConfig, ReceiverId};
pub use courier::Notifier;
pub use event::{Envelope, Event, Notification, Undelivered};
