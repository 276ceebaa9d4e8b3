//! What is wrong with the machine or its Nix, whatever the commit.

use crate::diagnosis::{
    failure::Cause,
    rule::{ANY, NIX, Rule},
};

pub const KILLED_HINT: &str = "The commit is not at fault. If nobody killed it, the host ran \
    out of memory: look for \"Out of memory\" in `journalctl -k`, add swap, and ask again.";

pub const UPDATE_NIX: &str = "Update the host's Nix first: deploy a commit that only sets a newer \
    `nix.package`, or under home-manager upgrade the machine's own Nix.";

/// How Nix ends on SIGTERM, which is also how the agent gives up on it.
const INTERRUPTED: &str = "error: interrupted by the user";

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    Rule::new(Cause::DiskFull, ANY, &[
        "no space left on device", "disk quota exceeded", "database or disk is full",
        "lack of free disk space", "out of diskspace",
    ])
    .also_in_build_logs()
    .even_before_a_signal()
    .says("a disk is full")
    .hint("Find it with `df -h /nix /boot /tmp`. `nix-collect-garbage --delete-older-than 14d` \
           frees the store, and the next switch then clears old kernels from /boot."),

    Rule::new(Cause::OutOfMemory, ANY, &[
        "out of memory", "cannot allocate memory", "std::bad_alloc", "memory exhausted",
        "killed signal terminated program", "failed due to signal 9",
        "builder*failed with exit code 137",
    ])
    .also_in_build_logs()
    .even_before_a_signal()
    .says("it ran out of memory, or was killed as if it had")
    .hint("Add swap. For a build, you can also lower `max-jobs` and `cores` in the host's Nix \
           settings, or build on a larger machine and serve the result from a binary cache."),

    Rule::new(Cause::StoreLocked, NIX, &[
        "waiting for the big nix store lock", "waiting for lock on", "sqlite database*is busy",
    ])
    .also_in_asides()
    .along_with(INTERRUPTED)
    .hint("Another Nix process holds that lock. `lslocks` on the host names it: let it finish, or \
           end it, and ask again."),

    Rule::new(Cause::Killed, NIX, &[INTERRUPTED, "failed due to signal 15"])
    .says("a signal ended it")
    .hint(KILLED_HINT),

    Rule::new(Cause::ResourceLimit, NIX, &["too many open files"])
    .hint("Lower `max-jobs` in the host's Nix settings, or raise the limit on open files for the \
           agent's service and the Nix daemon (`LimitNOFILE` under systemd)."),

    Rule::new(Cause::NixDaemon, NIX, &["cannot connect to socket at", "cannot connect to daemon at"])
    .hint("The Nix daemon is not running. Start it on the host: `systemctl restart nix-daemon`, or \
           on a Mac `launchctl kickstart -k system/org.nixos.nix-daemon`."),

    Rule::new(Cause::NixDaemon, NIX, &["cannot open connection to remote store 'daemon'"])
    .says("the Nix daemon turned the agent away")
    .hint("Add the agent's user to `allowed-users` in the host's Nix settings. The daemon's log \
           (`journalctl -u nix-daemon`) gives any other reason."),

    Rule::new(Cause::NixDaemon, NIX, &["daemon disconnected unexpectedly", "error: unexpected end-of-file"])
    .says("the Nix daemon went away in the middle")
    .hint("It was restarted, crashed or ran out of memory: see `journalctl -u nix-daemon` on the \
           host, and ask again."),

    Rule::new(Cause::StoreDamaged, NIX, &[
        "file is not a database*/.cache/", "disk image is malformed*/.cache/",
    ])
    .hint("That file is only a cache. Delete it on the host, and ask again."),

    Rule::new(Cause::StoreDamaged, NIX, &["disk image is malformed"])
    .says("the database of the Nix store is damaged")
    .hint("Stop the Nix daemon, and rebuild /nix/var/nix/db/db.sqlite from what `sqlite3` gets out \
           of it with `.recover`. Keep a copy of the damaged file."),

    Rule::new(Cause::StoreDamaged, NIX, &[
        "error parsing derivation", "opening file '*.drv': no such file",
    ])
    .hint("A file in the store was lost, as in a power cut. Run `nix-store --verify \
           --check-contents --repair` on the host, and ask again."),

    Rule::new(Cause::StoreDamaged, NIX, &["cannot build missing derivation", "error: path '*' is not valid"])
    .hint("The garbage collector may have just taken it, so ask again. If that does not help, run \
           `nix-store --verify --repair` on the host."),

    Rule::new(Cause::StoreDamaged, NIX, &[": input/output error"])
    .hint("The host's disk is failing. See `journalctl -k`, and check the file system."),

    Rule::new(Cause::NotWritable, NIX, &[
        "error: remounting * writable", "error: *: read-only file system",
        "error: *: permission denied", "cannot open sqlite database",
    ])
    .hint("Nix must write to its store, and to `~/.cache/nix` of the agent's user. Check that \
           path's owner, and whether disk errors have made its file system read-only."),

    Rule::new(Cause::NixTooOld, NIX, &["lock file*has unsupported version", "unexpected flake input attribute"])
    .hint(UPDATE_NIX),

    Rule::new(Cause::NixSettings, NIX, &["experimental nix feature*is disabled"])
    .hint("Add it to `nix.settings.experimental-features`. Deploy that first, in a commit that \
           does not use the feature yet."),

    Rule::new(Cause::NixSettings, NIX, &["'allow-import-from-derivation' is disabled"])
    .hint("Commit the generated file in place of importing it from a derivation, or turn \
           `allow-import-from-derivation` on in the host's Nix settings."),

    Rule::new(Cause::NixSettings, NIX, &["has '__nochroot' set"])
    .hint("Take `__noChroot` out of that derivation, or first deploy `nix.settings.sandbox = \
           \"relaxed\"`."),

    Rule::new(Cause::NixSettings, NIX, &["specified in 'build-users-group' does not exist"])
    .hint("Make that group and its users on the host, as Nix's installer does, or correct \
           `build-users-group` in /etc/nix/nix.conf."),

    Rule::new(Cause::NixSettings, NIX, &[
        "kernel namespaces that are required for sandboxing", "unable to start build process",
    ])
    .says("Nix cannot set up its sandbox on this host")
    .hint("In a container, allow nested namespaces. Otherwise set `sandbox = false` in the host's \
           Nix settings."),
];
