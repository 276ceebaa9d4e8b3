//! What each known failure looks like, and how to fix it.

mod activation;
mod builds;
mod caches;
mod flakes;
mod git;
mod host;
mod network;
mod nixpkgs;

use super::rule::Rule;
pub(super) use host::KILLED_HINT;

/// The first rule that matches wins, so causes come before the symptoms that they lead to.
pub(super) fn all() -> impl Iterator<Item = &'static Rule> {
    [
        // These quote a configuration's own words, which may resemble any other failure.
        nixpkgs::RULES,
        host::RULES,
        git::RULES,
        caches::RULES,
        network::RULES,
        builds::RULES,
        flakes::RULES,
        activation::RULES,
    ]
    .into_iter()
    .flatten()
}
