//! Repositories as people really have them work, or fail with a message that names the cause.

use std::{fs, os::unix::fs::symlink};

use nixfleet_e2e::*;

use crate::support::{
    flakes::push_flake_that_needs,
    idle_host::{fails, idle_fleet, started},
    servers::{Forge, private_repository},
};

#[track_caller]
fn switches(web: &Host) {
    let before = web.running_system();
    web.run(CommandKind::PullSwitch).succeeds();
    assert_ne!(web.running_system(), before);
}

#[test]
fn a_system_that_is_not_where_the_platform_has_it() {
    let fleet = idle_fleet();
    fleet.repo.git(["mv", "flake.nix", "systems.nix"]);
    let flake = "{ outputs = _: { hive.nodes = ((import ./systems.nix).outputs { }).hosts; }; }";
    fleet.repo.write("flake.nix", flake);
    fleet.repo.bump();

    switches(started(&fleet, r#"repo.attribute = 'hive.nodes."web"'"#));
}

#[test]
fn a_flake_in_a_subdirectory() {
    let fleet = idle_fleet();
    fleet.repo.edit(|_, _| {});
    fleet.repo.write("my infra/nix/hosts/web/tests/ok", "#!/bin/sh\n");
    fleet.repo.git(["mv", "flake.nix", "fleet.json", "my infra/nix"]);
    fleet.repo.push("Move the flake");

    fails(started(&fleet, ""), Cause::MissingFlake, "repo.directory");
    let web = started(&fleet, "repo.directory = './my infra/nix/'");
    switches(web);
    web.run(CommandKind::Test).ends(State::Success, Code::TestPassed);
}

#[test]
fn links_odd_names_and_line_end_rules() {
    let fleet = idle_fleet();
    let (work, outside) = (fleet.repo.work_tree(), fleet.sandbox.write("outside/kept", "kept"));
    fleet.repo.write("größe & co/-rf [1].txt", "text\r\n");
    fleet.repo.write(".gitattributes", "* text=auto\n*.txt eol=crlf\n");
    symlink("größe & co/-rf [1].txt", work.join("linked")).unwrap();
    symlink("/nix/store/gone-result", work.join("result")).unwrap();
    symlink(outside.parent().unwrap(), work.join("away")).unwrap();
    fleet.repo.git(["tag", "main-tag"]);
    push_flake_that_needs(&fleet, "builtins.readFile ./linked");
    // A tag with the branch's name, on an older commit, must not win over the branch.
    fleet.repo.git(["push", "origin", "refs/tags/main-tag:refs/tags/main"]);
    let web = started(&fleet, "");
    switches(web);

    fs::remove_file(work.join("away")).unwrap();
    fleet.repo.write("away/kept", "replaced");
    fleet.repo.bump();
    switches(web);
    assert_eq!(fs::read_to_string(outside).unwrap(), "kept");
}

#[test]
fn spaces_in_the_url_and_the_state_directory_and_a_slash_in_the_branch() {
    let fleet = idle_fleet();
    fleet.repo.bump();
    let moved = fleet.sandbox.path("my config.git");
    fleet.repo.git(["clone", "--bare", ".", moved.to_str().unwrap()]);
    fleet.repo.git(["push", moved.to_str().unwrap(), "HEAD:refs/heads/release/26.05"]);
    let repo = format!("repo = {{ url = {moved:?}, branch = 'release/26.05' }}");
    fleet.dashboard.configure(&repo);
    fleet.dashboard.restart();

    let state = fleet.host("web").path("Application Support");
    switches(started(&fleet, &format!("state_dir = {state:?}\n{repo}")));
}

#[test]
fn a_source_that_is_itself_shallow() {
    let fleet = idle_fleet();
    fleet.repo.bump();
    let url = format!("file://{}", fleet.repo.url());
    fleet.repo.git(["clone", "--bare", "--depth=1", &url, "../shallow.git"]);
    let shallow = format!("repo.url = {:?}", fleet.sandbox.path("shallow.git"));
    fails(started(&fleet, &shallow), Cause::MissingRepository, "--unshallow");
}

#[test]
fn a_stale_lock_file_is_named_and_never_updated_on_the_host() {
    let fleet = idle_fleet();
    let input = private_repository(&fleet.sandbox);
    let flake = r#"{ inputs.new = { url = "git+file://URL"; flake = false; }; outputs = _: { }; }"#;
    fleet.repo.write("flake.nix", flake.replace("URL", input.to_str().unwrap()));
    fleet.repo.bump();
    fails(started(&fleet, ""), Cause::LockFileOutdated, "nix flake lock");
}

#[test]
fn an_empty_repository_or_another_default_branch() {
    let fleet = idle_fleet();
    fleet.repo.git(["init", "--bare", "../empty.git"]);
    fails(started(&fleet, "repo.branch = 'master'"), Cause::MissingBranch, "repo.branch");
    let empty =
        format!("repo = {{ url = {:?}, branch = 'main' }}", fleet.sandbox.path("empty.git"));
    fails(started(&fleet, &empty), Cause::MissingBranch, "repo.branch");
}

#[test]
fn the_dashboards_mirror_outlives_a_network_failure_and_is_replaced_when_damaged() {
    let fleet = idle_fleet();
    let mirror = fleet.dashboard.data_dir().join("repo.git");
    wait_until("a first target", || mirror.join("refs/heads/target").exists());
    fleet.dashboard.kill();
    fs::write(mirror.join("mark"), "").unwrap();

    // A stand-in for a link that carries the list of branches, and drops in the fetch.
    let dropping = "#!/bin/sh\n\
        [ \"$1\" = fetch ] || PATH=${PATH#*:} exec git \"$@\"\n\
        echo 'fatal: read error: Connection reset by peer' >&2; exit 128\n";
    fleet.sandbox.write("dropping/git", dropping);
    let path =
        format!("{}:{}", fleet.sandbox.path("dropping").display(), std::env::var("PATH").unwrap());
    fleet.dashboard.start_with(fleet.dashboard.command().env("PATH", path));
    wait_until("the failure", || fleet.dashboard.log().contains("cannot read `repo.url`"));
    assert!(mirror.join("mark").exists());

    fleet.dashboard.kill();
    fs::write(mirror.join("config"), "[damaged").unwrap();
    let commit = fleet.repo.bump();
    fleet.dashboard.start();
    becomes_the_target(&fleet, commit.as_str());
}

#[track_caller]
fn becomes_the_target(fleet: &Fleet, commit: &str) {
    wait_until("the new target", || {
        fleet.api.get("/fleet").json::<Value>()["target"]["id"] == commit
    });
}

#[test]
fn a_user_whose_new_repositories_are_sha256() {
    let fleet = Fleet::of([HostSpec::new("web").env("GIT_DEFAULT_HASH", "sha256")]);
    let web = fleet.host("web");
    fleet.sandbox.write(web.path("home/.gitconfig"), "[init]\ndefaultObjectFormat = sha256\n");
    fleet.dashboard.kill();
    let _ = fs::remove_dir_all(fleet.dashboard.data_dir().join("repo.git"));

    // Nix keeps a repository of its own for a remote input.
    let forge = Forge::start(&fleet.sandbox, None);
    let url = format!("http://me:{}@{}/remote.git", Forge::TOKEN, forge.address);
    let (bare, rev) = (format!("http://{}/remote.git", forge.address), fleet.repo.head());
    let input = format!(r#"builtins.fetchGit {{ url = "{bare}"; ref = "main"; rev = "{rev}"; }}"#);
    push_flake_that_needs(&fleet, &input);

    fleet.dashboard.start_with(fleet.dashboard.command().env("GIT_DEFAULT_HASH", "sha256"));
    becomes_the_target(&fleet, fleet.repo.head().as_str());
    web.online();
    switches(started(&fleet, &format!("repo.url = '{url}'")));
}

#[test]
fn a_repository_that_turns_to_sha256_and_back() {
    let fleet = idle_fleet();
    let web = started(&fleet, "evaluate_on_pull = false");
    web.run(CommandKind::Pull).succeeds();

    let convert = "mv ../remote.git ../sha1.git && git init -q --bare --object-format=sha256 ../remote.git \
        && git fast-export main | git -C ../remote.git fast-import --quiet \
        && git -C ../remote.git rev-parse main";
    let in_work_tree = |script| {
        fleet
            .sandbox
            .command("sh")
            .current_dir(fleet.repo.work_tree())
            .args(["-c", script])
            .succeeds()
    };
    let commit = in_work_tree(convert);
    fleet.dashboard.restart();
    becomes_the_target(&fleet, &commit);
    web.online();
    for protocol in [2, 0] {
        fleet
            .sandbox
            .write(web.path("home/.gitconfig"), format!("[protocol]\nversion = {protocol}"));
        fails(web, Cause::MissingRepository, "--object-format=sha1");
    }

    // A stand-in for a Nix that reads SHA-256, which is yet to be released.
    let nix = fs::read(web.path("bin/nix")).unwrap();
    fleet.sandbox.write(web.path("bin/nix"), "#!/bin/sh\n");
    web.force(CommandKind::Pull).succeeds();
    let head = fs::read_to_string(web.state_dir().join("repo/.git/refs/heads/main")).unwrap();
    assert_eq!(head.trim(), commit);

    fleet.sandbox.write(web.path("bin/nix"), nix);
    in_work_tree("rm -r ../remote.git && mv ../sha1.git ../remote.git");
    fleet.repo.bump();
    switches(web);
}

#[test]
fn git_is_told_where_the_machine_keeps_its_certificates() {
    let fleet = Fleet::of([HostSpec::new("web").env("NIX_SSL_CERT_FILE", "/absent").stopped()]);
    let (web, path) = (fleet.host("web"), std::env::var("PATH").unwrap());
    // A stand-in for nixpkgs' git, on a machine that lacks the one file which that looks for.
    let git = format!(
        "#!/bin/sh\ncase \" $* \" in *' fetch '* | *' ls-remote '*)\n\
         grep -q 'BEGIN CERTIFICATE' \"$NIX_SSL_CERT_FILE\" || exit 128 ;;\nesac\n\
         PATH='{path}' exec git \"$@\"\n"
    );
    fleet.sandbox.write(web.path("bin/git"), git);

    fleet.dashboard.kill();
    let commit = fleet.repo.bump();
    let path = format!("{}:{path}", web.path("bin").display());
    fleet.dashboard.start_with(fleet.dashboard.command().env("PATH", path));
    becomes_the_target(&fleet, commit.as_str());
    switches(started(&fleet, ""));
}

#[test]
fn config_and_token_files_saved_on_windows() {
    let fleet = idle_fleet();
    let web = fleet.host("web");
    web.configure(&format!("url = 'http://{}/'", web.link.address()));
    let windows = |text: String| format!("\u{feff}{}", text.replace('\n', " \r\n"));
    let utf16 = |text: String| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let read = |path| fs::read_to_string(path).unwrap();
    let token = windows(format!("{}\n", Dashboard::ENROLMENT_TOKEN));
    fs::write(web.path("agent.toml"), utf16(windows(read(web.path("agent.toml"))))).unwrap();
    fs::write(fleet.dashboard.config_file(), windows(read(fleet.dashboard.config_file()))).unwrap();
    fs::write(web.path("token"), &token).unwrap();
    fs::write(fleet.sandbox.path("dashboard/enrolment-token"), utf16(token)).unwrap();

    fleet.dashboard.restart();
    web.agent.start();
    web.online();
    fleet.repo.bump();
    switches(web);
}
