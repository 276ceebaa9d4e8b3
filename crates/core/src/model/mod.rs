//! The values that everything else is made of. Each is checked once, when it is made.

#[macro_use]
pub(crate) mod words;

pub mod access;
pub mod branches;
pub mod names;
pub mod release;
pub mod selection;
pub mod store_path;
pub mod time;
