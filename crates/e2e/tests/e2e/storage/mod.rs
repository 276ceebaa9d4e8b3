//! What the dashboard and the agent keep on disk.

mod agent_state;
mod cleaning;
mod database;
mod reads;
