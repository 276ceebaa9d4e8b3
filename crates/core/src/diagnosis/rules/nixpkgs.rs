//! What the module system and nixpkgs refuse.

use crate::diagnosis::{
    failure::Cause,
    rule::{EVALUATION, Rule},
};

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    Rule::new(Cause::FailedAssertion, EVALUATION, &["failed assertions:"])
    .hint("A module refuses this configuration. Change what each line asks for, and push."),

    Rule::new(Cause::UnknownOption, EVALUATION, &["the option `*' does not exist"])
    .hint("Correct its name, or import the module that declares it. After an update of nixpkgs or \
           home-manager, their release notes say what became of it."),

    Rule::new(Cause::ConflictingDefinitions, EVALUATION, &[
        "the option `*' has conflicting definition", "the option `*' is defined multiple times",
    ])
    .hint("Remove one of the definitions, or say which wins with `lib.mkForce` or `lib.mkDefault`."),

    Rule::new(Cause::ConflictingDefinitions, EVALUATION, &["the option `*' is already declared in"])
    .hint("A module is imported twice, or nixpkgs now has one of the same name. Remove one import, \
           or list nixpkgs' module in `disabledModules`."),

    Rule::new(Cause::InvalidOption, EVALUATION, &["a definition for option `*' is not of type"])
    .hint("Give the option a value of that type in the file named, and push."),

    Rule::new(Cause::InvalidOption, EVALUATION, &[
        "the option `*' was accessed but has no value", "the option `*' is used but not defined",
    ])
    .hint("Set that option for this host, or give it a default, and push."),

    Rule::new(Cause::InvalidOption, EVALUATION, &["module `*' has an unsupported attribute"])
    .hint("A module that has `options` or `config` must keep all its settings inside `config`."),

    Rule::new(Cause::UnfreePackage, EVALUATION, &["has an unfree license"])
    .hint("Allow it in the configuration with `nixpkgs.config.allowUnfreePredicate` or \
           `allowUnfree`. If the flake imports nixpkgs itself, put that in the `config` that it \
           passes. A host reads no environment variable for this."),

    Rule::new(Cause::InsecurePackage, EVALUATION, &["is marked as insecure"])
    .hint("Move to a version that is maintained, or accept the risk by adding its name and version \
           to `nixpkgs.config.permittedInsecurePackages`."),

    Rule::new(Cause::BrokenPackage, EVALUATION, &["is marked as broken", "package*has problems"])
    .hint("Remove the package, or lock nixpkgs at a commit where it builds. The output gives the \
           `nixpkgs.config` setting that tries it anyway."),

    Rule::new(Cause::UnsupportedPackage, EVALUATION, &["is not available on the requested hostplatform"])
    .hint("Leave it out on this platform, as with `lib.optionals pkgs.stdenv.isLinux`, or correct \
           `nixpkgs.hostPlatform`."),

    Rule::new(Cause::RemovedPackage, EVALUATION, &[
        "error: * has been removed", "error: * has been renamed to",
    ])
    .hint("The locked nixpkgs no longer has it. Use the replacement that it names, or remove it."),

    Rule::new(Cause::NixTooOld, EVALUATION, &["this version of nixpkgs requires"])
    .says("this host's Nix is too old for the locked nixpkgs")
    .hint(super::host::UPDATE_NIX),
];
