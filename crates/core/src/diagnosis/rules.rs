//! What each known failure looks like, and how to fix it.

use super::{classify::Step, output::Voice};
use crate::diagnosis::failure::Cause;

pub(super) struct Rule {
    pub cause: Cause,
    pub steps: &'static [Step],
    pub voices: &'static [Voice],
    /// Lower-case text within one line, where `*` stands for anything.
    pub signs: &'static [&'static str],
    /// A sign that some line, by any voice, must show as well.
    pub context: Option<&'static str>,
    /// Without one, the line that matched is quoted.
    pub summary: Option<&'static str>,
    pub hint: &'static str,
}

impl Rule {
    const fn new(cause: Cause, steps: &'static [Step], signs: &'static [&'static str]) -> Self {
        Self { cause, steps, voices: &[Voice::Tool], signs, context: None, summary: None, hint: "" }
    }

    const fn also_in_build_logs(self) -> Self {
        Self { voices: &[Voice::Tool, Voice::Builder], ..self }
    }

    const fn also_in_quoted_source(self) -> Self {
        Self { voices: &[Voice::Tool, Voice::Aside], ..self }
    }

    const fn along_with(self, sign: &'static str) -> Self {
        Self { context: Some(sign), ..self }
    }

    const fn says(self, summary: &'static str) -> Self {
        Self { summary: Some(summary), ..self }
    }

    const fn hint(self, hint: &'static str) -> Self {
        Self { hint, ..self }
    }
}

const ANY: &[Step] = &[Step::Fetch, Step::Evaluate, Step::Build, Step::Activate];
const GIT: &[Step] = &[Step::Fetch];
const NIX: &[Step] = &[Step::Evaluate, Step::Build];
/// Nix runs git for flake inputs, so git's errors appear in its steps too.
const GIT_OR_NIX: &[Step] = &[Step::Fetch, Step::Evaluate, Step::Build];
const ACTIVATION: &[Step] = &[Step::Activate];

const APPS_DENIED: &[&str] = &["permission denied when trying to update apps"];
const SUDO_ASKED: &[&str] =
    &["sudo: a terminal is required", "sudo: a password is required", "sudo: no tty present"];

pub(super) const KILLED_HINT: &str = "If nobody killed it, the host probably ran out of memory: look for \
    \"Out of memory\" in `journalctl -k`.";

/// The first rule that matches wins, so causes come before the symptoms that they lead to.
#[rustfmt::skip]
pub(super) const RULES: &[Rule] = &[
    Rule::new(Cause::DiskFull, ANY, &[
        "no space left on device", "disk quota exceeded", "database or disk is full",
        "lack of free disk space", "out of diskspace",
    ])
    .also_in_build_logs()
    .says("a disk is full")
    .hint("Find it with `df -h /nix /boot /tmp`. `nix-collect-garbage --delete-older-than 14d` \
           frees the store, and the next switch then clears old kernels from /boot."),

    Rule::new(Cause::OutOfMemory, ANY, &[
        "out of memory", "cannot allocate memory", "std::bad_alloc", "memory exhausted",
        "killed signal terminated program", "builder*failed due to signal 9",
        "builder*failed with exit code 137",
    ])
    .also_in_build_logs()
    .says("it ran out of memory, or was killed as if it had")
    .hint("Add swap, lower `max-jobs` and `cores` in the host's Nix settings, or build on a \
           larger machine and serve the result from a binary cache."),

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
    ])
    .says("the git server wants a valid token")
    .hint("Set `repo.token_file` to a file with a token that may read the repository and has not \
           expired. It is sent only to the server in `repo.url`."),

    Rule::new(Cause::GitAuthentication, NIX, &[
        "unable to download*http error 401", "unable to download*http error 403",
        "unable to download*github.com*http error 404", "unable to download*/api/v4/*http error 404",
    ])
    .hint("If that input is private or rate-limited, set `repo.access_tokens_file` to a file with \
           a line such as `github.com=TOKEN`. Otherwise check the input's URL."),

    Rule::new(Cause::Certificate, GIT_OR_NIX, &[
        "certificate verification failed", "ssl certificate problem", "ssl peer certificate",
        "certificate subject name", "problem with the ssl ca cert", "server verification failed",
    ])
    .says("a server's TLS certificate is not trusted")
    .hint("Check the host's clock. For a private certificate authority, add it to the system's \
           trust store (`security.pki.certificateFiles`), which git and Nix read."),

    Rule::new(Cause::MissingBranch, GIT, &[
        "couldn't find remote ref", "remote branch * not found",
    ])
    .hint("Set `repo.branch` to a branch that the repository has; `git ls-remote --heads URL` \
           lists them."),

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
    .hint("Check `repo.url`, or the URL of the submodule or flake input. Many servers also say \
           this of a private repository that the key or token may not read."),

    Rule::new(Cause::MissingRepository, GIT, &["shallow roots are not allowed"])
    .says("the repository is itself a shallow clone, so its history cannot be checked")
    .hint("Run `git fetch --unshallow` in it, or set `repo.url` to a whole one."),

    Rule::new(Cause::MissingRepository, GIT, &["mismatched algorithms"])
    .says("the repository names its commits by SHA-256, and hosts read only SHA-1")
    .hint("Convert it with `git fast-export` and `git fast-import`."),

    Rule::new(Cause::HashMismatch, NIX, &["hash mismatch"])
    .hint("What was downloaded is not what the repository pins. If the change is expected, commit \
           the hash shown as \"got\", or run `nix flake update INPUT` for a flake input."),

    Rule::new(Cause::Network, GIT_OR_NIX, &[
        "could not resolve host", "couldn't resolve host", "could not resolve proxy",
        "couldn't resolve proxy", "temporary failure in name resolution", "failed to connect to",
        "couldn't connect to server", "could not connect to server", "connect to host * port",
        "unable to connect to", "connection reset by", "connection closed by", "connection timed out",
        "operation timed out", "timeout was reached", "network is unreachable", "no route to host",
        "empty reply from server", "server returned nothing", "rpc failed", "fatal: early eof",
        "remote end hung up unexpectedly", "unexpected disconnect", "timeout, server * not responding",
        "returned error: 5", "returned error: 429", "http error 5", "http error 429",
        "failure when receiving data", "transferred a partial file", "connect tunnel failed",
        "from proxy after connect", "ssl connect error", "gnutls_handshake() failed",
        "packet write*failed", "unable to write to remote", "usually happens due to networking issues",
    ])
    .hint("Check that the server is up, and the host's DNS, route and `HTTPS_PROXY`. \
           `nixfleet-agent doctor` on the host tests each in turn."),

    Rule::new(Cause::Network, NIX, &["curl: (6) ", "curl: (7) ", "curl: (28) ", "curl: (56) "])
    .also_in_build_logs()
    .along_with("cannot download * from any mirror")
    .hint("A source could not be downloaded. Check the host's network, and the `HTTPS_PROXY` of \
           the Nix daemon."),

    // Git ends most failures with this, so it counts only when nothing above has said more.
    Rule::new(Cause::Network, GIT_OR_NIX, &["could not read from remote repository"])
    .says("the git server closed the connection without an answer")
    .hint("Check that the server is up, and `repo.url`. `nixfleet-agent doctor` on the host \
           tries it again."),

    Rule::new(Cause::LockFileOutdated, NIX, &[
        "requires lock file changes", "lock file contains unlocked input", "cannot write modified lock file",
    ])
    .says("flake.lock does not match the inputs in flake.nix")
    .hint("Run `nix flake lock`, then commit and push flake.lock."),

    Rule::new(Cause::MissingFlake, NIX, &[
        "does not contain a '*flake.nix'", "/flake.nix' does not exist", "/flake.nix': no such file",
    ])
    .says("the commit has no flake.nix where one is expected")
    .hint("Commit flake.nix, or set `repo.directory` to the directory that holds it."),

    Rule::new(Cause::MissingAttribute, NIX, &["does not provide attribute"])
    .hint("Add this host to the flake, or set `configuration` (`profile.attribute` on the profile \
           platform) to a name that `nix flake show` lists."),

    Rule::new(Cause::DerivationFailed, NIX, &["is required to build", "required system or feature"])
    .hint("This host cannot build that. Check `nixpkgs.hostPlatform` and the agent's \
           `configuration`, or give the host a remote builder or a binary cache."),

    Rule::new(Cause::DerivationFailed, NIX, &["builder for '*' failed", "cannot build '"])
    .hint("`nix log DERIVATION` on the host shows the whole log. Push a fix and run the command again."),

    Rule::new(Cause::DerivationFailed, NIX, &["dependencies of derivation", "build of '*' failed"])
    .hint("The command's output names the first derivation that failed."),

    Rule::new(Cause::EvaluationError, NIX, &["gitcrypt"])
    .also_in_quoted_source()
    .says("it reads a file that git-crypt has encrypted")
    .hint("Hosts build the commit as it is stored, never unlocked. Keep secrets with sops-nix or \
           agenix, or in a private flake input."),

    Rule::new(Cause::EvaluationError, NIX, &["syntax error, unexpected end of file"])
    .along_with(".nix:1:1:")
    .hint("That file is empty or binary. If git-crypt encrypts it, note that hosts build the commit \
           as it is stored: keep secrets with sops-nix or agenix, or in a private flake input."),

    Rule::new(Cause::EvaluationError, NIX, &["cannot be represented as a nix string"])
    .hint("That file is binary. If git-crypt encrypts it, note that hosts build the commit as it \
           is stored: keep secrets with sops-nix or agenix, or in a private flake input."),

    Rule::new(Cause::EvaluationError, NIX, &["version https://git-lfs"])
    .also_in_quoted_source()
    .says("it reads a Git LFS pointer in place of the file")
    .hint("Hosts do not download LFS objects. Commit that file to git itself, or fetch it by its \
           hash with `fetchurl`."),

    Rule::new(Cause::EvaluationError, NIX, &[
        "-source/*' does not exist", "getting status of '*-source/", "opening file '*': no such file",
    ])
    .hint("Nix sees only committed files. Commit that one; if it is in a submodule, set \
           `repo.submodules = true`; if it is the flake's own directory, correct `repo.directory`."),

    Rule::new(Cause::EvaluationError, NIX, &["error:"])
    .hint("Fix the configuration and push. `nix build --show-trace` on that commit shows where \
           the error comes from."),

    Rule::new(Cause::ActivationLockHeld, ACTIVATION, &["could not acquire lock"])
    .says("another activation is running on the host")
    .hint("Wait for it to end, then switch again. `fuser /run/nixos/switch-to-configuration.lock` \
           names the process."),

    Rule::new(Cause::SecretDecryption, ACTIVATION, &[
        "failed to decrypt", "error getting data key", "no identity matched any of the recipients",
        "no readable identities found", "no matching keys found", "snippet 'setupsecrets*' failed",
        "snippet 'agenixinstall' failed",
    ])
    .says("a secret would not decrypt")
    .hint("Encrypt it for this host's key (`sops updatekeys FILE` or `agenix --rekey`), and check \
           that the private key is on the host."),

    Rule::new(Cause::FilesInTheWay, ACTIVATION, &["unexpected files in /etc"])
    .says("files that nix-darwin does not manage are in the way in /etc")
    .hint("Check the files listed, rename each to NAME.before-nix-darwin, and switch again."),

    Rule::new(Cause::FilesInTheWay, ACTIVATION, &["existing file*would be clobbered by backing up"])
    .hint("That is the backup of an earlier switch. Move it away, or set \
           `home-manager.overwriteBackup = true`, and switch again."),

    Rule::new(Cause::FilesInTheWay, ACTIVATION, &[
        "existing file*is in the way", "existing file*would be clobbered",
    ])
    .hint("Move that file away, or set `force = true` on it. Or have such files backed up, links \
           excepted: set `services.nixfleet-agent.backupFileExtension` (the agent's \
           `backup_file_extension`), or `home-manager.backupFileExtension` where home-manager is \
           a module of the system."),

    Rule::new(Cause::AppManagement, ACTIVATION, APPS_DENIED)
    .along_with("home-manager requires")
    .says("macOS does not let the agent change the apps that home-manager has copied")
    .hint("Every switch will stop here. Turn `targets.darwin.copyApps` off, and \
           `targets.darwin.linkApps` on with a new `directory`, as docs/macos.md shows."),

    Rule::new(Cause::AppManagement, ACTIVATION, APPS_DENIED)
    .says("macOS does not let the agent change the apps in /Applications/Nix Apps")
    .hint("Every switch will stop here while that folder holds an app. Have the apps linked \
           instead, as docs/macos.md shows. Or move them from `environment.systemPackages` to \
           `homebrew.casks`, and apply that commit with `darwin-rebuild switch` at the Mac."),

    Rule::new(Cause::PasswordNeeded, ACTIVATION, SUDO_ASKED)
    .along_with("homebrew bundle...")
    .says("Homebrew called sudo, and nobody was there to give the password")
    .hint("Install, upgrade or remove that cask with `brew` in a terminal at the Mac, and switch \
           again. With `homebrew.onActivation.upgrade` off, a cask that is installed asks no more."),

    Rule::new(Cause::PasswordNeeded, ACTIVATION, SUDO_ASKED)
    .says("a step called sudo, and nobody was there to give the password")
    .hint("An agent has no terminal. Take that step out of the activation, or allow its command \
           without a password in sudoers."),

    Rule::new(Cause::FullDiskAccess, ACTIVATION, &["could not write domain"])
    .hint("macOS protects those settings from the agent, at every switch. Take them out of \
           `system.defaults` or `targets.darwin.defaults`, and set them at the Mac."),

    Rule::new(Cause::FullDiskAccess, ACTIVATION, &["full disk access"])
    .says("macOS wants Full Disk Access for this change")
    .hint("Apply this commit once with `darwin-rebuild switch` in a terminal at the Mac."),

    Rule::new(Cause::Bootloader, ACTIVATION, &["failed to install bootloader"])
    .says("the bootloader could not be installed")
    .hint("Check that /boot is mounted, writable and has room, then switch again."),

    Rule::new(Cause::PreSwitchCheck, ACTIVATION, &["changes to critical components of the system"])
    .says("this change cannot be applied to a running system")
    .hint("Install it for the next boot, and reboot the host."),

    Rule::new(Cause::PreSwitchCheck, ACTIVATION, &["pre-switch check*failed"])
    .says("a pre-switch check refused the new system")
    .hint("Its output says why. The checks are defined in `system.preSwitchChecks`."),

    Rule::new(Cause::MissingProgram, ACTIVATION, &[": command not found"])
    .hint("Refer to that program by its store path in the activation script."),
];
