//! Why a flake does not evaluate.

use crate::diagnosis::{
    failure::Cause,
    rule::{EVALUATION, Rule},
};

const UNLOCK: &str = "If git-crypt encrypts it, set `repo.git_crypt_key_file`, and check that \
    `.gitattributes` gives it `filter=git-crypt` and not `nixfleet-as-stored`.";

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    Rule::new(Cause::LockFileOutdated, EVALUATION, &[
        "requires lock file changes", "cannot write modified lock file",
        "lock file contains unlocked input", "lockfile contains mutable lock",
        "cannot find flake*in the flake registries",
    ])
    .says("flake.lock does not match the inputs in flake.nix")
    .hint("Run `nix flake lock`, then commit and push flake.lock."),

    Rule::new(Cause::LockFileOutdated, EVALUATION, &["json.exception*last read: '*<u+000a><'"])
    .says("flake.lock, or another JSON file, holds the marks of a merge conflict")
    .hint("Take either side's flake.lock, run `nix flake lock`, then commit and push it."),

    Rule::new(Cause::MissingFlake, EVALUATION, &[
        "does not contain a '*flake.nix'", "/flake.nix' does not exist", "/flake.nix': no such file",
    ])
    .says("the commit has no flake.nix where one is expected")
    .hint("Commit flake.nix, or set `repo.directory` to the directory that holds it."),

    Rule::new(Cause::MissingAttribute, EVALUATION, &["does not provide attribute"])
    .hint("Add this host to the flake, or set `configuration` (`profile.attribute` on the profile \
           platform) to a name that `nix flake show` lists."),

    Rule::new(Cause::ImpureEvaluation, EVALUATION, &["cannot look up '<*>' in pure eval"])
    .hint("A host has no channels. Make that a flake input, and use the input in place of `<...>`. \
           In a NixOS module, `modulesPath` stands for `<nixpkgs/nixos/modules>`."),

    Rule::new(Cause::ImpureEvaluation, EVALUATION, &[
        "access to absolute path*is forbidden", "can not be resolved in pure mode",
    ])
    .hint("A host reads nothing outside the commit. Commit that file, and name it by a relative \
           path. If it is a secret that a service reads when it runs, write its path in quotes."),

    Rule::new(Cause::ImpureEvaluation, EVALUATION, &["attribute 'currentsystem' missing"])
    .hint("A flake is not told the platform. Set `nixpkgs.hostPlatform`, or pass `system` where \
           nixpkgs is imported."),

    Rule::new(Cause::ImpureEvaluation, EVALUATION, &["attribute 'currenttime' missing"])
    .hint("A flake is not told the time. `self.lastModified` is the commit's."),

    Rule::new(Cause::ImpureEvaluation, EVALUATION, &[
        "in pure evaluation mode, 'fetch", "on unlocked flake reference",
        "is not allowed in pure evaluation mode",
    ])
    .hint("The commit must pin all that it uses. Make that a flake input, or give it a `sha256` \
           or a `rev`."),

    Rule::new(Cause::EncryptedFile, EVALUATION, &["| *gitcrypt"])
    .also_in_asides()
    .along_with("syntax error")
    .says("it reads a file that git-crypt has encrypted")
    .hint(UNLOCK),

    Rule::new(Cause::EncryptedFile, EVALUATION, &["cannot be represented as a nix string"])
    .hint(UNLOCK),

    Rule::new(Cause::EvaluationError, EVALUATION, &["syntax error, unexpected end of file"])
    .along_with(".nix:1:1:")
    .hint("That file is empty or binary. If git-crypt encrypts it, set `repo.git_crypt_key_file`."),

    Rule::new(Cause::LfsPointer, EVALUATION, &["version https://git-lfs"])
    .also_in_asides()
    .says("it reads a Git LFS pointer in place of the file")
    .hint("Check that `.gitattributes` gives that file `filter=lfs` and not `nixfleet-as-stored`. \
           Of a flake input, hosts get only the pointers."),

    Rule::new(Cause::MissingFile, EVALUATION, &[
        "-source/*' does not exist", "-source/*': no such file", "is not tracked by git",
    ])
    .hint("A host sees only committed files: `git add` that one, and push. If it is in a \
           submodule, leave `repo.submodules` on. If it is the flake's own directory, correct \
           `repo.directory`."),

    Rule::new(Cause::MissingInput, EVALUATION, &[
        "error: path '/*' does not exist", "error: getting status of '/*': no such file",
    ])
    .hint("If that is a flake input, it is a path on its author's machine. Give it a URL that the \
           host can reach, or move it into the repository."),

    Rule::new(Cause::MissingInput, EVALUATION, &["cannot find git revision", "unable to download*http error 404"])
    .hint("That input is no longer where flake.lock says, or was never pushed. Push it, or run \
           `nix flake update INPUT` and push flake.lock."),

    Rule::new(Cause::MissingInput, EVALUATION, &["program 'git' failed", "error: *unable to download"])
    .hint("The host could not fetch an input. The lines before this one say more."),

    Rule::new(Cause::InfiniteRecursion, EVALUATION, &["infinite recursion encountered", "stack overflow"])
    .hint("A value depends on itself. In a module, keep `config` and `pkgs` out of `imports`, use \
           `lib.mkIf` in place of `if`, and pass other arguments in `specialArgs`."),

    Rule::new(Cause::FailedAssertion, EVALUATION, &["error: assertion '*' failed", "error: *is not equal to"])
    .hint("Change the configuration so that the `assert` at that place holds, and push."),

    Rule::new(Cause::EvaluationError, EVALUATION, &["error: syntax error", "error: attribute*already defined"])
    .hint("Correct that line, or the one before it, and push. `nix-instantiate --parse FILE` \
           checks a file."),

    Rule::new(Cause::EvaluationError, EVALUATION, &["error: undefined variable"])
    .hint("Correct that name, or add it to the file's arguments, and push."),

    Rule::new(Cause::EvaluationError, EVALUATION, &["called without required argument"])
    .hint("Pass that argument where the file is imported. A module gets its own from `specialArgs`."),

    Rule::new(Cause::EvaluationError, EVALUATION, &["called with unexpected argument"])
    .hint("Add that name, or `...`, to the function's arguments, and push."),

    Rule::new(Cause::EvaluationError, EVALUATION, &["error: attribute '*' missing"])
    .hint("Correct that name. A package may be absent from the locked nixpkgs, and a module's \
           argument may be absent from `specialArgs` (`extraSpecialArgs` for home-manager)."),

    Rule::new(Cause::EvaluationError, EVALUATION, &["error:"])
    .hint("Fix the configuration and push. `nix build --show-trace` on that commit shows where \
           the error comes from."),
];
