//! Why a derivation was not built.

use super::caches;
use crate::diagnosis::{
    failure::Cause,
    rule::{NIX, Rule, Voice},
};

const BUILDER_FAILED: &str = "builder for '*' failed";

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    Rule::new(Cause::HashMismatch, NIX, &["hash mismatch"])
    .hint("What was downloaded is not what the repository pins. If the change is expected, commit \
           the hash shown as \"got\", or run `nix flake update INPUT` for a flake input."),

    Rule::new(Cause::NoBuilder, NIX, &["cannot build on '"])
    .only_from(&[Voice::RemoteBuilder])
    .along_with("failed to find a machine for remote build")
    .hint("Root on the host must reach that remote builder without a prompt. Check that it is up, \
           and its key in `nix.buildMachines`."),

    Rule::new(Cause::NoBuilder, NIX, &["is required to build", "required system or feature"])
    .hint("This host cannot build that. Check `nixpkgs.hostPlatform` and the agent's \
           `configuration`, or give the host a remote builder or a binary cache."),

    Rule::new(Cause::NoBuilder, NIX, &["unable to start any build"])
    .says("no binary cache has all of the system, and the host may not build (`max-jobs = 0`)")
    .hint("Copy the system to the host's cache and ask again. Nix remembers for an hour what a \
           cache lacked (`narinfo-cache-negative-ttl`)."),

    Rule::new(Cause::BuildTimeout, NIX, &["timed out after * seconds"])
    .hint("Raise `timeout` or `max-silent-time` in the host's Nix settings, or build on a faster \
           machine and serve the result from a binary cache."),

    Rule::new(Cause::FileCollision, NIX, &["contain a conflicting subpath", "collision between"])
    .only_from(&[Voice::Builder])
    .says("two packages in one environment have a file of the same name")
    .hint("The output names both. Remove one, or say which wins with `lib.hiPrio`."),

    Rule::new(Cause::DerivationFailed, NIX, &[BUILDER_FAILED])
    .along_with(caches::DID_NOT_ANSWER)
    .hint("A binary cache did not answer, so the host built this itself. Bring the cache back if \
           it has the result. Otherwise `nix log DERIVATION` on the host shows the whole log."),

    Rule::new(Cause::DerivationFailed, NIX, &[BUILDER_FAILED, "cannot build '"])
    .hint("`nix log DERIVATION` on the host shows the whole log. Push a fix and run the command again."),

    Rule::new(Cause::DerivationFailed, NIX, &["is not allowed to refer to"])
    .hint("Take that dependency out, or allow it in `allowedReferences` or \
           `system.forbiddenDependenciesRegexes`, whichever forbids it."),

    Rule::new(Cause::DerivationFailed, NIX, &["dependencies of derivation", "build of '*' failed"])
    .hint("The command's output names the first derivation that failed."),
];
