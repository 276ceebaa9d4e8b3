//! How a commit gets from the repository to a host.

mod branches;
mod contents;
pub mod private;
mod pull;
mod shapes;
mod signing;
mod trials;
