mod actions;
mod follow;
mod freezes;
mod groups;
mod properties;
mod soak;
mod waves;
mod world;
