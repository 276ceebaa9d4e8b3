//! Why a step failed, and what to do about it.

pub mod advice;
pub mod classify;
pub mod failure;
pub mod halt;
mod output;
mod rule;
mod rules;
mod step;
#[cfg(test)]
mod tests;
