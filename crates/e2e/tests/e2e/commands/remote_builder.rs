//! A host that must not compile has another machine's Nix build its system, over SSH.

use std::{env, fs, path::PathBuf};

use nixfleet_e2e::*;

use crate::support::{
    mounts::{UNSHARE, can_mount},
    servers::Sshd,
};

/// A stand-in for that machine: a Nix whose own store is mounted where the hosts have theirs.
fn builders_nix(sandbox: &Sandbox) -> PathBuf {
    fs::create_dir_all(sandbox.path("builder/store")).unwrap();
    let (root, path) = (sandbox.root().display(), env::var("PATH").unwrap());
    let script = format!(
        r#"#!/bin/sh
        export PATH='{path}' HOME={root}/builder NIX_CONF_DIR={root}/nix/etc
        export NIX_STORE_DIR={root}/nix/store NIX_STATE_DIR={root}/builder/var NIX_LOG_DIR={root}/builder/log
        exec {UNSHARE} sh -c 'mount --no-mtab --bind ~/store $NIX_STORE_DIR && exec nix-store "$@"' sh "$@"
        "#
    );
    sandbox.write("builder/nix-store", script)
}

#[test]
fn a_remote_builder_builds_the_system_and_its_log_and_its_errors_arrive() {
    if !can_mount() {
        return;
    }
    let fleet = Fleet::of(["web"]);
    let (web, sandbox) = (fleet.host("web"), &fleet.sandbox);
    let sshd = Sshd::start(sandbox);
    let builder = format!("ssh://127.0.0.1?remote-program={}", builders_nix(sandbox).display());
    sandbox.write(
        web.path("home/.config/nix/nix.conf"),
        format!("max-jobs = 0\nbuilders = {builder}\n"),
    );
    let ssh = format!("#!/bin/sh\nexec /usr/bin/ssh {} \"$@\"\n", sshd.ssh_options(sandbox));
    sandbox.write(web.path("bin/ssh"), ssh);

    fleet.repo.bump();
    let run = web.run(CommandKind::PullSwitch);
    run.succeeds();
    assert_contains(run.output(), "built version 2");
    let system = web.running_system();
    assert!(sandbox.path("builder/store").join(system.as_path().file_name().unwrap()).exists());

    fleet.repo.change(|it| it.build = "echo 'the compiler gave up'; exit 1".to_owned());
    let run = web.run(CommandKind::PullSwitch);
    run.ends(State::Partial, Code::PartialGitOnly);
    assert_contains(run.output(), "the compiler gave up");
    assert_eq!(web.running_system(), system);
}
