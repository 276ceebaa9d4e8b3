//! A binary cache that fails a host, which could not do without it.

use super::network;
use crate::diagnosis::{
    failure::Cause,
    rule::{NIX, Rule, Voice},
};

/// Nix only warns of this, and goes on to build what the cache would have given it.
pub const DID_NOT_ANSWER: &str = "unable to download*/nix-cache-info'";

const ABOUT_A_CACHE: &[Voice] = &[Voice::Cache];
const REPAIR: &str = "That binary cache is failing, and the host cannot get the system without it. \
    Bring it back, or add another cache or a remote builder that has the system, and ask again.";

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    Rule::new(Cause::CacheSignature, NIX, &["not signed by any of the keys", "lacks a signature by a trusted key"])
    .only_from(&[Voice::Cache, Voice::Tool])
    .hint("Add the cache's public key to `nix.settings.trusted-public-keys`, or sign what it holds \
           with a key that the host trusts (`nix store sign`)."),

    Rule::new(Cause::CacheDamaged, NIX, &[
        "hash mismatch importing path", "does not exist in binary cache", "nar info file*is corrupt",
    ])
    .only_from(ABOUT_A_CACHE)
    .hint("The binary cache's copy is damaged or gone. Delete that path from the cache and copy it \
           there again."),

    Rule::new(Cause::CacheRefused, NIX, &["http error 401", "does not appear to be a binary cache"])
    .only_from(ABOUT_A_CACHE)
    .hint("Check that binary cache's address in `nix.settings.substituters`. If it is private, \
           give the host a current login in the file that `nix.settings.netrc-file` names."),

    Rule::new(Cause::CacheUnavailable, NIX, &["ssl peer certificate"])
    .only_from(ABOUT_A_CACHE)
    .hint("The host does not trust that binary cache's certificate. Check its dates and the host's \
           clock, or add its authority to `security.pki.certificateFiles`."),

    Rule::new(Cause::CacheUnavailable, NIX, &["resolve host"])
    .only_from(ABOUT_A_CACHE)
    .hint("The host cannot look up that binary cache's name. Check it in \
           `nix.settings.substituters`, and the host's resolver."),

    Rule::new(Cause::CacheUnavailable, NIX, &["unable to download"])
    .only_from(ABOUT_A_CACHE)
    .hint(REPAIR),

    // With `fallback` on, Nix 2.8 aborts where it should go on without the cache.
    Rule::new(Cause::CacheUnavailable, NIX, &["what():*substituter '*' is disabled"])
    .even_before_a_signal()
    .says("a binary cache failed, and Nix crashed over it")
    .hint(REPAIR),

    Rule::new(Cause::CacheUnavailable, NIX, &[DID_NOT_ANSWER])
    .only_from(&[Voice::Aside])
    .along_with(network::SOURCE_OUT_OF_REACH)
    .hint(REPAIR),

    Rule::new(Cause::CacheUnavailable, NIX, &["some substitutes for the outputs*failed"])
    .hint(REPAIR),
];
