//! The decisions, driven through their public interface on a virtual clock.
#![cfg(test)]

mod check;
mod fixtures;
mod lifecycle;
mod publications;
mod rollout;
mod switch;
