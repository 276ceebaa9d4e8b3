//! The host alone decides which commits it takes, whatever the dashboard asks for.

use std::{fs, path::PathBuf};

use nixfleet_core::model::names::CommitId;
use nixfleet_e2e::*;

use super::trials::{push_to, try_out};
use crate::support::{flakes::write_flake_that_copies_itself, servers::private_repository};

fn ssh_key(fleet: &Fleet, name: &str) -> PathBuf {
    let key = fleet.sandbox.path(name);
    fleet
        .sandbox
        .command("ssh-keygen")
        .args(["-qt", "ed25519", "-N", "", "-f"])
        .arg(&key)
        .succeeds();
    key
}

/// Returns the public key, armoured.
fn gpg_key(fleet: &Fleet, address: &str) -> String {
    let gpg = || fleet.sandbox.command("gpg");
    gpg().args(["--batch", "--passphrase=", "--quick-generate-key", address, "ed25519"]).succeeds();
    gpg().args(["--export", "--armor", address]).succeeds()
}

fn push_signed(fleet: &Fleet, format: &str, key: &str) -> CommitId {
    fleet.repo.edit(|_, _| {});
    let (format, key) = (format!("gpg.format={format}"), format!("--gpg-sign={key}"));
    fleet.repo.git(["-c", &format, "commit", "--all", &key, "--message=Signed"]);
    fleet.repo.git(["push", "origin", "HEAD:main"]);
    fleet.repo.head()
}

fn forced_to(commit: &CommitId) -> Request {
    Request { force: true, commit: Some(commit.clone()), ..Request::new(CommandKind::PullSwitch) }
}

#[track_caller]
fn assert_refuses(host: &Host, commit: &CommitId, why: Cause) {
    let touched = || (host.count(Stage::Evaluate), host.activations(), host.view().host.commit);
    let before = touched();
    let view = host.run_with(&forced_to(commit)).ends(State::Failed, Code::ExitNonzero);
    assert_eq!(view.cause, Some(why));
    assert_eq!(touched(), before, "nothing of it may be checked out, evaluated or run");
}

fn trust(host: &Host, key: &str, file: PathBuf) {
    host.configure(&format!("signing.{key} = {file:?}"));
    host.agent.start();
    host.online();
}

#[test]
fn a_signature_covers_a_submodule_since_the_commit_names_its_content() {
    let fleet = Fleet::of([HostSpec::new("web").stopped()]);
    let (web, key) = (fleet.host("web"), ssh_key(&fleet, "own"));
    let public = fs::read_to_string(key.with_extension("pub")).unwrap();
    trust(web, "ssh_allowed_signers_file", fleet.sandbox.write("signers", format!("me {public}")));
    write_flake_that_copies_itself(&fleet);
    private_repository(&fleet.sandbox);
    fleet.repo.git([
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        "../private",
        "secrets",
    ]);

    assert_refuses(web, &fleet.repo.bump(), Cause::UnsignedCommit);

    push_signed(&fleet, "ssh", key.to_str().unwrap());
    fleet.sandbox.write("private/value", "changed by someone without a key\n");
    fleet.repo.git(["-C", "../private", "commit", "--all", "--message=Unsigned"]);
    web.run(CommandKind::PullSwitch).succeeds();
    let value = web.running_system().as_path().join("source/secrets/value");
    assert_eq!(fs::read_to_string(value).unwrap(), "private\n");
}

#[test]
fn with_ssh_signers_only_their_commits_pass_and_never_an_older_one() {
    let fleet = Fleet::of([HostSpec::new("web").stopped()]);
    let web = fleet.host("web");
    let (own, other) = (ssh_key(&fleet, "own"), ssh_key(&fleet, "other"));
    let public = fs::read_to_string(own.with_extension("pub")).unwrap();
    trust(web, "ssh_allowed_signers_file", fleet.sandbox.write("signers", format!("me {public}")));
    let (own, other) = (own.to_str().unwrap(), other.to_str().unwrap());

    assert_refuses(web, &fleet.repo.bump(), Cause::UnsignedCommit);
    assert_refuses(web, &push_signed(&fleet, "ssh", other), Cause::UnknownSigner);

    let older = push_signed(&fleet, "ssh", own);
    web.run_with(&forced_to(&push_signed(&fleet, "ssh", own))).succeeds();
    assert_refuses(web, &older, Cause::OlderCommit);

    web.configure("allow_older_commits = true");
    web.agent.stop();
    web.offline();
    web.agent.start();
    web.online();
    web.run_with(&forced_to(&older)).succeeds();
    assert_eq!(web.running_system(), fleet.repo.system("web", &older));
}

#[test]
fn with_gpg_keys_only_those_count_and_not_the_users_own_keyring() {
    let fleet = Fleet::of([HostSpec::new("web").stopped()]);
    let web = fleet.host("web");
    let own = fleet.sandbox.write("own.asc", gpg_key(&fleet, "own@example.org"));
    let other = fleet.sandbox.write("other.asc", gpg_key(&fleet, "other@example.org"));
    web.command("gpg").args(["--batch", "--no-autostart", "--import"]).arg(other).succeeds();
    trust(web, "gpg_keys_file", own);

    assert_refuses(web, &push_signed(&fleet, "openpgp", "other@example.org"), Cause::UnknownSigner);
    web.run_with(&forced_to(&push_signed(&fleet, "openpgp", "own@example.org"))).succeeds();
}

#[test]
fn a_commit_that_is_not_on_the_branch_is_refused() {
    let fleet = Fleet::builder().host("web").without_target().start();
    let web = fleet.host("web");
    let dropped = fleet.repo.bump();
    web.run(CommandKind::Pull).succeeds();

    // One that the host still has from before a force-push, and one that it has never seen.
    fleet.repo.git(["reset", "--hard", "HEAD~"]);
    fleet.repo.bump();
    fleet.repo.git(["commit", "--allow-empty", "--message=Aside"]);
    fleet.repo.git(["push", "origin", "HEAD:refs/heads/aside"]);
    assert_refuses(web, &dropped, Cause::NotOnBranch);
    assert_refuses(web, &fleet.repo.head(), Cause::NotOnBranch);
}

#[test]
fn a_trial_needs_a_signature_too() {
    let fleet = Fleet::of([HostSpec::new("web").config("repo.try_branches = ['next']").stopped()]);
    let (web, key) = (fleet.host("web"), ssh_key(&fleet, "own"));
    let public = fs::read_to_string(key.with_extension("pub")).unwrap();
    trust(web, "ssh_allowed_signers_file", fleet.sandbox.write("signers", format!("me {public}")));

    push_to(&fleet, "next", &[]);
    let view = try_out(&fleet, "next").ends(State::Failed, Code::ExitNonzero);
    assert_eq!((view.cause, web.count(Stage::Evaluate)), (Some(Cause::UnsignedCommit), 0));

    let key = format!("user.signingKey={}", key.display());
    push_to(&fleet, "next", &["-c", "gpg.format=ssh", "-c", "commit.gpgSign=true", "-c", &key]);
    try_out(&fleet, "next").succeeds();
}
