//! `nixfleet publish`.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use nixfleet_core::model::{names::CommitId, store_path::StorePath};
use nixfleet_e2e::*;
use nixfleet_protocol::api::PublicationView;

use crate::support::configurations::{self, SHARED_WORK, builds, collect_garbage};

fn publish(fleet: &Fleet, arguments: &[&str]) -> Outcome {
    fleet.publisher().command(fleet).arg("--json").args(arguments).outcome()
}

/// With no key, no cache and no dashboard.
fn evaluation(fleet: &Fleet, arguments: &[&str]) -> Command {
    let mut command = fleet.sandbox.command(program("nixfleet"));
    command.current_dir(fleet.repo.work_tree());
    command.args(["publish", "--evaluate-only", "--json"]).args(arguments);
    command
}

fn host(outcome: &Outcome, name: &str) -> Value {
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let found = report["hosts"].as_array().unwrap().iter().find(|it| it["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {}", outcome.text())).clone()
}

fn system(outcome: &Outcome, name: &str) -> StorePath {
    let host = host(outcome, name);
    host["system"].as_str().unwrap_or_else(|| panic!("{host}")).parse().unwrap()
}

fn error(outcome: &Outcome, name: &str) -> String {
    let host = host(outcome, name);
    host["error"].as_str().unwrap_or_else(|| panic!("{host}")).to_owned()
}

fn publication(fleet: &Fleet, commit: &CommitId) -> PublicationView {
    fleet.api.get(&format!("/manifests/{commit}")).expect(200).json()
}

#[test]
fn a_host_runs_what_was_published_and_gets_its_tests_but_no_other_file() {
    let fleet = Fleet::of([HostSpec::new("web").on_manifests()]);
    let web = fleet.host("web");
    fleet.repo.write("secrets.txt", "hunter2");
    fleet.repo.write("shared/list.sh", "#!/bin/sh\necho files: */*/*/* *\n");
    let tests = fleet.repo.work_tree().join("hosts/web/tests");
    fs::create_dir_all(&tests).unwrap();
    std::os::unix::fs::symlink("../../../shared/list.sh", tests.join("list.sh")).unwrap();
    let commit = fleet.repo.bump();

    let published = fleet.publish();
    assert_contains(&published.stdout, format!("Published {} on main for 1 of 1", commit.short()));
    assert_contains(&published.stderr, "[1/1] web: evaluated");
    fleet.fetch();
    web.run(CommandKind::PullSwitch).succeeds();
    assert_eq!(web.running_system(), fleet.repo.system("web", &commit));
    assert_eq!((web.count(Stage::Fetch), web.count(Stage::Evaluate)), (0, 0));

    let run = web.run(CommandKind::Test);
    run.succeeds();
    assert_contains(run.output(), "files: hosts/web/tests/list.sh hosts\n");
}

#[test]
fn no_kind_of_broken_host_keeps_the_others_from_being_published() {
    let fleet = Fleet::builder().start();
    let commit = configurations::push(
        &fleet,
        r#"a = { };
        b.note = throw "b is not ready";
        c.note = { }.typo;
        d = { };
        e.note = abort "e gave up";
        f.note = let loop = loop; in loop;
        g.note = let deep = n: 1 + deep n; in deep 0;
        h.note = builtins.readFile /etc/passwd;
        i.note = failing;
        j.note = failing;
        k.system = "aarch64-darwin";
        z = { };"#,
    );
    let outcome = publish(&fleet, &["--workers", "2"]).exits(1);

    for name in ["a", "d", "z"] {
        assert!(fleet.publisher().holds(&system(&outcome, name)), "{name}");
    }
    let reasons = [
        ("b", "b is not ready"),
        ("c", "attribute 'typo' missing"),
        ("e", "e gave up"),
        ("f", "infinite recursion"),
        ("g", "stack overflow"),
        ("h", "pure"),
        ("i", "compiler-1.0.drv"),
        ("j", "compiler-1.0.drv"),
        ("k", "aarch64-darwin"),
    ];
    for (name, reason) in reasons {
        assert_contains(error(&outcome, name), reason);
    }
    let view = publication(&fleet, &commit);
    assert_eq!((view.systems, view.errors.len()), (3, reasons.len()));
    assert!(view.errors.iter().any(|it| it.message.contains("b is not ready")), "{view:?}");
}

#[test]
fn what_fails_to_build_is_tried_once_however_many_hosts_need_it() {
    let fleet = Fleet::builder().start();
    configurations::push(&fleet, "a.note = failing; b.note = failing; c = { };");
    let outcome = fleet.publisher().command(&fleet).outcome().exits(1);
    assert_eq!(builds(&fleet), ["c", "compiler"]);
    assert_contains(&outcome.stdout, "for 1 of 3 hosts");
    assert_eq!(outcome.stdout.matches("its last line: the compiler gave up").count(), 2);
}

#[test]
fn one_evaluator_serves_many_hosts_and_gives_what_nix_itself_does() {
    let fleet = Fleet::builder().start();
    let note = r#""${self} ${self.rev} ${toString self.lastModified} ${toString self.revCount}""#;
    let hosts: Vec<_> = (0..8).map(|it| format!(r#""web{it}.eu".note = {note};"#)).collect();
    let commit = configurations::push(&fleet, &hosts.concat());

    let alone = evaluation(&fleet, &["--workers", "1"]).outcome().exits(0);
    assert_eq!(alone.stderr.matches(SHARED_WORK).count(), 1);
    let together = evaluation(&fleet, &["--workers", "3"]).outcome().exits(0);
    assert_eq!(alone.stdout, together.stdout);
    assert!(builds(&fleet).is_empty());

    let attribute = r#"nixosConfigurations."web5.eu".config.system.build.toplevel"#;
    assert_eq!(host(&alone, "web5.eu")["attribute"], attribute);
    let flake = format!("git+file://{}?rev={commit}", fleet.repo.work_tree().display());
    let installable = format!("{flake}#{attribute}.outPath");
    let by_nix = fleet.sandbox.command("nix").args(["eval", "--raw", &installable]).succeeds();
    assert_eq!(system(&alone, "web5.eu").as_str(), by_nix);
}

#[test]
fn a_host_that_outgrows_the_memory_limit_is_named_and_the_others_are_evaluated() {
    let fleet = Fleet::builder().start();
    // It holds on to all that it makes, and would take about 3 GB.
    let greedy = "let rows = builtins.genList (_: builtins.genList (n: n) 10000) 5000; in \
        builtins.deepSeq rows (toString (builtins.length rows))";
    configurations::push(&fleet, &format!("a = {{ }}; greedy.note = {greedy}; z = {{ }};"));
    let arguments = ["--workers", "2", "--max-memory", "300M"];
    let outcome = evaluation(&fleet, &arguments).outcome().exits(1);
    assert_contains(error(&outcome, "greedy"), "more than 300.00 MiB of memory");
    for name in ["a", "z"] {
        assert_eq!(system(&outcome, name).name(), format!("nixos-system-{name}-25.05"));
    }
}

#[test]
fn a_host_whose_evaluation_never_ends_is_named_and_the_others_are_evaluated() {
    let fleet = Fleet::builder().start();
    let endless = "let spin = n: if n == 0 then 0 else spin (n - 1) + spin (n - 1); in spin 99";
    configurations::push(&fleet, &format!("a = {{ }}; endless.note = {endless}; z = {{ }};"));
    let outcome = evaluation(&fleet, &["--workers", "1", "--max-time", "8s"]).outcome().exits(1);
    assert_contains(error(&outcome, "endless"), "longer than 8 s; raise --max-time");
    for name in ["a", "z"] {
        assert_eq!(system(&outcome, name).name(), format!("nixos-system-{name}-25.05"));
    }
}

#[test]
fn a_system_that_the_cache_has_is_neither_built_nor_fetched() {
    let fleet = Fleet::builder().start();
    configurations::push(&fleet, "db = { }; web = { };");
    publish(&fleet, &[]).exits(0);
    collect_garbage(&fleet);

    let commit = configurations::push(&fleet, r#"db = { }; web.note = "new";"#);
    let roots = fleet.sandbox.path("roots");
    let outcome = publish(&fleet, &["--roots", roots.to_str().unwrap()]).exits(0);
    assert_eq!(builds(&fleet), ["db", "web", "web"]);
    assert_eq!(["db", "web"].map(|it| host(&outcome, it)["cached"] == true), [true, false]);
    assert!(!system(&outcome, "db").as_path().exists());
    assert_eq!(publication(&fleet, &commit).systems, 2);

    collect_garbage(&fleet);
    assert!(system(&outcome, "web").as_path().exists(), "--roots keeps it");
}

#[test]
fn a_package_that_the_cache_has_lost_is_copied_again() {
    let fleet = Fleet::builder().start();
    configurations::push(&fleet, r#"db = { }; web.packages = [ "curl-8.1" ];"#);
    let web = system(&publish(&fleet, &[]).exits(0), "web");
    let listed = fs::read_to_string(web.as_path().join("sw")).unwrap();
    let curl: StorePath = listed.trim().parse().unwrap();
    fs::remove_file(fleet.publisher().entry_of(&curl)).unwrap();

    let outcome = publish(&fleet, &[]).exits(0);
    assert_eq!(["db", "web"].map(|it| host(&outcome, it)["cached"] == true), [true, false]);
    assert!(fleet.publisher().holds(&curl));
}

#[test]
fn a_run_for_macs_is_not_failed_by_a_nixos_host_that_it_cannot_evaluate() {
    let fleet = Fleet::builder().start();
    configurations::push(
        &fleet,
        r#"web.note = throw "needs Linux"; mac.system = "aarch64-darwin";"#,
    );
    evaluation(&fleet, &["--system", "aarch64-darwin"]).outcome().exits(0);
    evaluation(&fleet, &["--system", "aarch64-darwin,x86_64-linux"]).outcome().exits(1);
}

#[test]
fn runs_for_one_commit_add_up() {
    let fleet = Fleet::builder().start();
    let hosts = r#"db = { }; web = { }; mac.system = "aarch64-darwin";"#;
    let commit = configurations::push(&fleet, hosts);
    let only = |name: &str| format!("nixosConfigurations.{name}.config.system.build.toplevel");
    publish(&fleet, &["--attribute", &only("db")]).exits(0);
    assert_eq!(publication(&fleet, &commit).systems, 1);

    let (web, mac, platform) = (only("web"), only("mac"), configurations::platform());
    publish(&fleet, &["--attribute", &web, "--attribute", &mac, "--system", &platform]).exits(0);
    let view = publication(&fleet, &commit);
    assert_eq!((view.systems, view.errors.len()), (2, 0));
}

#[test]
fn a_mistake_is_refused_before_anything_is_built() {
    let fleet = Fleet::builder().start();
    let commit = configurations::push(&fleet, "web = { };");
    let refused = |arguments: &[&str], code: i32, words: &str| {
        assert_contains(publish(&fleet, arguments).exits(code).stderr, words);
    };
    refused(&["--commit", "nowhere"], 2, "has no commit `nowhere`");
    refused(&["--attribute", "colmenaHive.nodes.*"], 2, "matches `colmenaHive.nodes.*`");
    refused(&["--system", "x86-linux"], 2, "no host is for x86-linux");
    refused(&["--tests-dir", "../work"], 2, "has no directory ../work");

    let viewer = fleet.dashboard.client("onlooker", "viewer");
    fleet.publisher().command(&fleet).env("NIXFLEET_TOKEN", viewer.token()).outcome().exits(5);
    let mut no_key = fleet.cli_command();
    no_key.current_dir(fleet.repo.work_tree()).args(["publish", "--key", "flake.nix"]);
    assert_contains(no_key.outcome().exits(2).stderr, "--key: cannot sign with it");

    fleet.repo.write("hosts.nix", "_: { }");
    refused(&[], 3, "uncommitted changes in 1 file (hosts.nix)");
    fleet.repo.git(["checkout", "--quiet", "-b", "other"]);
    fleet.repo.git(["commit", "--all", "--message", "Elsewhere"]);
    fleet.repo.git(["checkout", "--quiet", "main"]);
    refused(&["--commit", "other"], 2, "is not on main");
    fleet.repo.git(["checkout", "--quiet", "--detach"]);
    refused(&[], 2, "name the commit's branch with --branch");

    assert!(builds(&fleet).is_empty());
    fleet.api.get(&format!("/manifests/{commit}")).expect(404);
}

#[test]
fn nothing_is_published_that_the_cache_did_not_take() {
    let fleet = Fleet::builder().start();
    let commit = configurations::push(&fleet, "web = { };");
    // Nix can read this cache, and finds no such compression when it comes to write.
    let broken = fleet.publisher().signing_cache_url().replace("=none", "=typo");
    let complaint = |cache: &str, code| {
        let mut command = fleet.cli_command();
        command.current_dir(fleet.repo.work_tree()).args(["publish", "--to", cache, "--key"]);
        command.arg(fleet.publisher().key()).outcome().exits(code).stderr
    };
    assert_contains(complaint(&broken, 1), "cannot copy to the cache, so nothing was published");
    assert_contains(complaint(&fleet.publisher().cache_url(), 2), "secret-key=FILE");
    fleet.api.get(&format!("/manifests/{commit}")).expect(404);
}

#[test]
fn a_checkout_and_a_key_as_ci_makes_them_will_do() {
    let fleet = Fleet::builder().start();
    let sandbox = &fleet.sandbox;
    let git = |directory: &str, arguments: &[&str]| {
        let mut git = sandbox.command("git");
        git.args(["-c", "protocol.file.allow=always", "-C", directory]).args(arguments).succeeds()
    };
    sandbox.write("private/note", "from the submodule");
    git("private", &["init", "--quiet"]);
    git("private", &["add", "note"]);
    git("private", &["commit", "--message", "Add a note"]);
    let private = sandbox.path("private");
    git("work", &["submodule", "add", private.to_str().unwrap(), "nix/private"]);
    configurations::write(&fleet, "nix", "web.note = builtins.readFile ./private/note;");
    let commit = fleet.repo.push("Move the flake");

    let remote = format!("file://{}", fleet.repo.url());
    git(".", &["clone", "--quiet", "--depth=1", &remote, "the runner"]);
    git("the runner", &["checkout", "--quiet", "--detach"]);
    let pasted = fs::read_to_string(fleet.publisher().key()).unwrap().trim().replace('\n', "\r\n");
    let key = sandbox.write("the runner/key", pasted);
    fs::set_permissions(&key, fs::Permissions::from_mode(0o666)).unwrap();
    let run = || {
        let mut command = fleet.cli_command();
        command.args(["publish", "--json", "--branch", "main", "--flake", "the runner/nix"]);
        command.arg("--key").arg(&key).outcome()
    };

    assert_contains(run().exits(1).stderr, "real content of nix/private: run `git submodule");
    git("the runner", &["submodule", "--quiet", "update", "--init"]);
    let web = system(&run().exits(0), "web");
    assert_contains(fs::read_to_string(web.as_path().join("sw")).unwrap(), "from the submodule");
    assert_eq!(publication(&fleet, &commit).branch.as_str(), "main");
}

#[test]
fn ciphertext_is_not_taken_for_a_file() {
    let fleet = Fleet::builder().start();
    fleet.repo.write(".gitattributes", "secret filter=git-crypt\n");
    fleet.repo.write("secret", "\0GITCRYPT\0");
    configurations::push(&fleet, "web = { };");
    let outcome = evaluation(&fleet, &[]).outcome().exits(1);
    assert_contains(outcome.stderr, "real content of secret: run `git-crypt unlock`");

    fleet.repo.write(".gitattributes", "secret filter=git-crypt nixfleet-as-stored\n");
    fleet.repo.push("Do without the secret");
    evaluation(&fleet, &[]).succeeds();
}

#[test]
fn a_cancelled_run_ends_its_nix_and_removes_its_files() {
    let fleet = Fleet::of([HostSpec::new("web").stopped()]);
    fleet.repo.bump();
    let build = fleet.host("web").hold(Stage::Build);
    let mut command = fleet.publisher().command(&fleet);
    let mut process = fleet.sandbox.spawn("publish", command.args(["--attribute", "hosts.*"]));
    let scratch = || {
        let entries = fs::read_dir(fleet.sandbox.path("home")).unwrap().flatten();
        entries.filter(|it| it.file_name().to_string_lossy().starts_with("nixfleet-")).count()
    };
    let is_building = || {
        let mut arguments = fleet.sandbox.processes().into_iter().flat_map(Pid::arguments);
        arguments.any(|it| it == "--keep-going")
    };
    build.reached();
    assert!(is_building() && scratch() > 0);

    process.pid().signal(Signal::TERM);
    assert_eq!(process.exits().code(), Some(130));
    wait_until("the end of the build", || !is_building());
    assert_eq!(scratch(), 0);
}
