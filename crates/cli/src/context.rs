//! What every subcommand that talks to a dashboard needs.

use std::time::Duration;

use crate::{client::Client, ui::Ui};

pub struct Context {
    pub client: Client,
    pub ui: Ui,
    /// How long to wait for a dashboard that goes away while we follow something.
    pub patience: Duration,
}
