//! An agent's first message, and whether this dashboard can serve the agent that sent it.

use nixfleet_core::text;
use nixfleet_protocol::{
    agent::{FromAgent, OLDEST_VERSION, Register, VERSION},
    decode,
};
use serde::Deserialize;

/// The part of `register` that no version changes, so it is read even where the rest cannot be.
#[derive(Deserialize)]
struct Greeting {
    payload: Versions,
}

#[derive(Deserialize)]
struct Versions {
    #[serde(rename = "protocol")]
    newest: u32,
    /// Absent until an agent gives up a version.
    #[serde(rename = "oldest_protocol", default)]
    oldest: u32,
}

/// An error says why the agent is refused, and what to do about it.
pub fn read(json: &str) -> Result<Register, String> {
    let versions = serde_json::from_str(json).map(|Greeting { payload }| payload);
    let too_new = |needed| {
        format!(
            "the agent needs protocol {needed}, and this dashboard speaks up to {VERSION}; update \
             the dashboard, or take the host back to an older agent"
        )
    };
    match (versions, decode(json)) {
        (Ok(Versions { newest, .. }), _) if newest < OLDEST_VERSION => Err(format!(
            "the agent speaks protocol {newest}, and this dashboard needs at least \
             {OLDEST_VERSION}; update the agent on the host itself"
        )),
        (Ok(Versions { oldest, .. }), _) if oldest > VERSION => Err(too_new(oldest)),
        (_, Ok(FromAgent::Register(register))) => Ok(*register),
        (_, Ok(_)) => Err("the first message must be `register`".to_owned()),
        (Ok(Versions { newest, .. }), Err(_)) if newest > VERSION => Err(too_new(newest)),
        (_, Err(error)) => Err(format!(
            "a message was malformed: {}; run the agent of the dashboard's release",
            text::one_line(&error.to_string(), 300)
        )),
    }
}
