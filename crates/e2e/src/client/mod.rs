//! What a test talks to the dashboard with: as an operator, a browser or an agent.

pub(crate) mod api;
pub(crate) mod live;
pub(crate) mod response;
pub(crate) mod rollout;
pub(crate) mod run;
pub(crate) mod scripted;
pub(crate) mod socket;
