//! Why a step failed, and what to do about it.

pub mod advice;
pub mod classify;
pub mod failure;
pub mod halt;
mod output;
mod rules;
#[cfg(test)]
mod tests;
