//! Private repositories and private flake inputs, by SSH key and by token, with no secret let out.

use std::path::Path;

use nixfleet_e2e::*;

use crate::support::{
    idle_host::{fails, idle_fleet, started},
    servers::{Forge, Sshd, private_repository, push_flake_with_input},
};

/// Gives the dashboard and the agent these `[repo]` settings, and starts both afresh.
fn use_settings(fleet: &Fleet, settings: &str) {
    fleet.dashboard.configure(settings);
    fleet.dashboard.restart();
    started(fleet, settings);
}

/// Looks in the API, the process lists that the forge saw, and every file but the config's own.
#[track_caller]
pub fn assert_kept_secret(fleet: &Fleet, forge: &Forge, secret: &str) {
    let mut shown = forge.seen();
    assert_contains(&shown, "git-remote-http");
    for path in ["/hosts/web", "/commands", "/log", "/audit", "/fleet"] {
        shown += &fleet.api.get(path).expect(200).text;
    }
    for command in fleet.api.commands("") {
        shown += &Run::new(&fleet.api, command.summary.id).output();
    }
    assert!(!shown.contains(secret), "{shown}");

    let mut grep = fleet.sandbox.command("grep");
    grep.args([
        "-rlF",
        "--exclude=*.toml",
        "--exclude=secret-*",
        "--exclude-dir=nix",
        "--devices=skip",
        secret,
        ".",
    ]);
    // Nothing found proves little of a grep that has failed, so it is given one thing to find.
    let planted = fleet.sandbox.write("planted", secret);
    assert_eq!(grep.outcome().stdout.trim(), "./planted");
    std::fs::remove_file(planted).unwrap();
}

#[test]
fn an_ssh_key_serves_the_poll_the_clone_and_a_flake_input() {
    let fleet = idle_fleet();
    let (web, sshd) = (fleet.host("web"), Sshd::start(&fleet.sandbox));
    let input = format!("git+{}?ref=main", sshd.url(private_repository(&fleet.sandbox)));
    push_flake_with_input(&fleet, &input, |nix| {
        let hosts = fleet.sandbox.path("hosts-of-the-laptop");
        let ssh = format!(
            "ssh -F none -i {} -o StrictHostKeyChecking=accept-new -o UserKnownHostsFile={}",
            fleet.sandbox.path("client").display(),
            hosts.display(),
        );
        nix.env("GIT_SSH_COMMAND", ssh);
    });

    // The repository itself is still a local path, so these failures are the input's.
    started(&fleet, &Sshd::settings(&sshd.key, &sshd.no_known_hosts));
    fails(web, Cause::UnknownHostKey, "repo.known_hosts_file");
    started(&fleet, &Sshd::settings(&sshd.wrong_key, &sshd.known_hosts));
    fails(web, Cause::GitAuthentication, "repo.ssh_key_file");

    let access = Sshd::settings(&sshd.key, &sshd.known_hosts);
    use_settings(&fleet, &format!("repo.url = '{}'\n{access}", sshd.url(fleet.repo.url())));
    let commit = fleet.repo.bump();
    web.run(CommandKind::PullSwitch).succeeds();
    let view = web.view().host;
    assert_eq!((view.commit, view.status.git.status), (Some(commit), Health::Ok));
}

#[test]
fn an_unknown_or_changed_host_key_is_never_accepted() {
    let fleet = idle_fleet();
    let (web, sshd) = (fleet.host("web"), Sshd::start(&fleet.sandbox));
    let url = format!("repo.url = '{}'", sshd.url(fleet.repo.url()));
    let cases: [(&Path, &Path, _, _, _); 3] = [
        (&sshd.key, &sshd.no_known_hosts, Cause::UnknownHostKey, "ssh-keyscan", "is not known"),
        (
            &sshd.key,
            &sshd.outdated_known_hosts,
            Cause::UnknownHostKey,
            "was replaced",
            "not the known one",
        ),
        (
            &sshd.wrong_key,
            &sshd.known_hosts,
            Cause::GitAuthentication,
            "repo.ssh_key_file",
            "did not accept",
        ),
    ];
    for (key, hosts, cause, fix, complaint) in cases {
        use_settings(&fleet, &format!("{url}\n{}", Sshd::settings(key, hosts)));
        wait_until("the poll to fail", || fleet.api.get("/fleet").text.contains(complaint));
        fails(web, cause, fix);
    }
    assert_eq!(std::fs::read_to_string(&sshd.no_known_hosts).unwrap(), "");
}

#[test]
fn a_token_file_serves_the_poll_the_clone_and_an_input_on_the_same_server() {
    let fleet = idle_fleet();
    let (web, forge) = (fleet.host("web"), Forge::start(&fleet.sandbox, None));
    private_repository(&fleet.sandbox);
    push_flake_with_input(
        &fleet,
        &format!("git+http://{}/private?ref=main", forge.address),
        |nix| {
            log_in(&fleet, nix);
        },
    );
    // A helper of the user's own would write the token to disk.
    fleet.sandbox.write(web.path("home/.gitconfig"), "[credential]\nhelper = store\n");

    use_settings(&fleet, &format!("repo.url = 'http://{}/remote.git'", forge.address));
    fails(web, Cause::GitAuthentication, "repo.token_file");
    let token = fleet.sandbox.write("secret-token", "an-expired-token");
    use_settings(&fleet, &format!("repo.token_file = {token:?}"));
    fails(web, Cause::GitAuthentication, "expired");

    // A new token needs no restart.
    fleet.sandbox.write(token, format!("\u{feff}{} \r\n", Forge::TOKEN));
    let before = forge.seen().len();
    fleet.repo.change(|system| system.activate = "env".to_owned());
    let run = web.run(CommandKind::PullSwitch);
    run.succeeds();
    assert_eq!(web.view().host.status.git.status, Health::Ok);
    assert_contains(&forge.seen()[before..], "POST /private/git-upload-pack");
    let output = run.output();
    assert!(output.contains("PATH=") && !output.contains("NIXFLEET_GIT"), "{output}");
    assert_kept_secret(&fleet, &forge, Forge::TOKEN);
}

#[test]
fn credentials_in_the_url_work_and_are_never_shown() {
    let fleet = idle_fleet();
    let (web, forge) = (fleet.host("web"), Forge::start(&fleet.sandbox, None));
    let url = |password| format!("repo.url = 'http://me:{password}@{}/remote.git'", forge.address);

    use_settings(&fleet, &url("a-wrong-password"));
    fails(web, Cause::GitAuthentication, "repo.token_file");
    assert_kept_secret(&fleet, &forge, "a-wrong-password");

    use_settings(&fleet, &url(Forge::TOKEN));
    web.run(CommandKind::Pull).succeeds();
    assert!(!web.agent_command().arg("doctor").succeeds().contains(Forge::TOKEN));
    assert_kept_secret(&fleet, &forge, Forge::TOKEN);
}

#[test]
fn the_token_goes_to_no_other_server() {
    let fleet = idle_fleet();
    let [ours, other] = [(); 2].map(|()| Forge::start(&fleet.sandbox, None));
    private_repository(&fleet.sandbox);
    push_flake_with_input(
        &fleet,
        &format!("git+http://{}/private?ref=main", other.address),
        |nix| {
            log_in(&fleet, nix);
        },
    );
    let token = fleet.sandbox.write("secret-token", Forge::TOKEN);
    let settings =
        format!("repo = {{ url = 'http://{}/remote.git', token_file = {token:?} }}", ours.address);
    use_settings(&fleet, &settings);

    // The other server would accept the token, if it were sent.
    fails(fleet.host("web"), Cause::GitAuthentication, "only to the server");
    assert_eq!(fleet.host("web").view().host.commit, Some(fleet.repo.head()));
}

/// Gives the person who locks the flake their own way in.
fn log_in(fleet: &Fleet, nix: &mut std::process::Command) {
    let askpass =
        format!("#!/bin/sh\ncase $1 in User*) echo me ;; *) echo {} ;; esac\n", Forge::TOKEN);
    nix.env("GIT_ASKPASS", fleet.sandbox.write("secret-askpass", askpass));
}
