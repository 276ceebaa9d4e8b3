//! Why git cannot read a repository, be it the fleet's, a submodule or a flake input.

use crate::diagnosis::{
    failure::Cause,
    rule::{EVALUATION, GIT, GIT_OR_NIX, Rule},
};

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    Rule::new(Cause::MissingProgram, GIT_OR_NIX, &[
        ": 1: *: not found", ": command not found", "cannot run ssh",
        "executing 'git': no such file", "executing \"git\": no such file",
    ])
    .hint("Put that program on the service's PATH; for the agent, add it to \
           `services.nixfleet-agent.extraPackages`."),

    Rule::new(Cause::UnknownHostKey, GIT_OR_NIX, &[
        "remote host identification has changed", "host key for * has changed",
    ])
    .says("the git server's SSH host key is not the known one")
    .hint("Ask the server's owner whether its key was replaced. Only if so, put the new key in \
           the file that `repo.known_hosts_file` names."),

    Rule::new(Cause::UnknownHostKey, GIT_OR_NIX, &["host key verification failed"])
    .says("the git server's SSH host key is not known")
    .hint("Get the key with `ssh-keyscan HOST`, compare it with the one that the server's owner \
           publishes, and put it in the file that `repo.known_hosts_file` names."),

    Rule::new(Cause::GitAuthentication, GIT_OR_NIX, &["unprotected private key file"])
    .says("ssh ignores a private key that other users can read")
    .hint("Run `chmod 600` on the file that `repo.ssh_key_file` names."),

    Rule::new(Cause::GitAuthentication, GIT_OR_NIX, &[
        "load key*invalid format", "load key*error in libcrypto", "load key*permission denied",
        "identity file*not accessible",
    ])
    .says("ssh cannot use the private key")
    .hint("`repo.ssh_key_file` must name a readable private key with no passphrase, Unix line \
           ends and a final newline. Try `ssh-keygen -y -f FILE`."),

    Rule::new(Cause::GitAuthentication, GIT_OR_NIX, &[
        "permission denied (", "too many authentication failures",
    ])
    .says("the git server did not accept the SSH key")
    .hint("Set `repo.ssh_key_file` to a key with no passphrase, and give its public half read \
           access to the repository and to every private flake input."),

    Rule::new(Cause::GitAuthentication, GIT_OR_NIX, &[
        "authentication failed for", "could not read username", "could not read password",
        "returned error: 401", "returned error: 403", "http basic: access denied",
        "batch response: authorization error",
    ])
    .says("the git server wants a valid token")
    .hint("Set `repo.token_file` to a file with a token that may read the repository and has not \
           expired. It is sent only to the server in `repo.url`."),

    Rule::new(Cause::MissingBranch, GIT, &["couldn't find remote ref"])
    .hint("Set `repo.branch` to a branch that the repository has; `git ls-remote --heads URL` \
           lists them."),

    Rule::new(Cause::MissingInput, EVALUATION, &["couldn't find remote ref"])
    .hint("A flake input names a branch that is gone. Correct its `ref`, run `nix flake lock`, and push."),

    Rule::new(Cause::MissingRepository, GIT_OR_NIX, &[
        "could not resolve hostname github:", "could not resolve hostname gitlab:",
        "could not resolve hostname sourcehut:",
    ])
    .says("a flake reference stands where git needs a URL")
    .hint("Set `repo.url` to what `git clone` takes, such as `https://github.com/me/nixcfg.git`."),

    Rule::new(Cause::MissingRepository, GIT_OR_NIX, &[
        "dubious ownership", "not owned by current user",
    ])
    .hint("Git reads a local repository only for its owner. Change its owner, or serve it over \
           SSH and set `repo.url` to that."),

    Rule::new(Cause::MissingRepository, GIT_OR_NIX, &[
        "does not appear to be a git repository", "repository not found", "repository '*' not found",
        "repository '*' does not exist", "project you were looking for could not be found",
        "is this a git repository?", "repository not exported",
    ])
    .hint("Check `repo.url`, or the URL of the submodule or flake input: a path must exist on the \
           host. Many servers also say this of a private repository that the key or token may \
           not read."),

    Rule::new(Cause::MissingRepository, GIT, &["shallow roots are not allowed"])
    .says("the repository is itself a shallow clone, so its history cannot be checked")
    .hint("Run `git fetch --unshallow` in it, or set `repo.url` to a whole one."),

    Rule::new(Cause::MissingRepository, GIT, &["mismatched algorithms"])
    .says("the repository names its commits by SHA-256, and hosts read only SHA-1")
    .hint("Convert it with `git fast-export` and `git fast-import`."),

    Rule::new(Cause::LfsPointer, GIT, &["remote missing object", "object does not exist on the server"])
    .says("the LFS server does not have it")
    .hint("Run `git lfs push --all origin` where it was committed."),

    Rule::new(Cause::MissingSubmodule, GIT, &["fetched in submodule path*did not contain"])
    .hint("Push that commit to the submodule's own repository. `git push \
           --recurse-submodules=on-demand` does so every time."),

    Rule::new(Cause::MissingSubmodule, GIT, &["no url found for submodule path"])
    .hint("That folder is a repository of its own, so git stored none of its files. Add it with \
           `git submodule add URL PATH`, or run `git rm --cached PATH`, remove its `.git` and add \
           its files."),

    Rule::new(Cause::MissingSubmodule, GIT, &["transport 'file' not allowed"])
    .says("a submodule's URL is a path on its author's machine")
    .hint("Give it a URL that the host can reach with `git submodule set-url`, and push."),
];
