//! Updating many hosts, and telling people about it.

mod decisions;
mod dry_run;
mod follow;
mod freezes;
mod groups;
mod halts;
mod laptops;
mod notifications;
mod promotion;
mod publications;
mod second_thoughts;
mod simulated;
mod soak;
mod stages;
mod statuses;
mod story;
mod trials;
