mod actions;
mod follow;
mod properties;
mod waves;
mod world;
