//! A system is built from the files that the commit's author sees, or it is not built.

use std::fs;

use nixfleet_e2e::*;

use crate::support::{
    flakes::write_flake_that_copies_itself,
    idle_host::{fails, idle_fleet, started},
    servers::Forge,
};

/// `repository NAME` makes one beside the fleet's, and enters it.
const TOOLS: &str = r#"
    git config --global protocol.file.allow always
    repository() { git init -q --initial-branch=main "../$1"; cd "../$1"; }
    commit() { git add --all; git commit -qm Change; }
"#;

fn fleet() -> Fleet {
    let fleet = idle_fleet();
    write_flake_that_copies_itself(&fleet);
    fleet
}

/// Runs a script in the author's work tree.
#[track_caller]
fn author(fleet: &Fleet, script: &str) -> String {
    let mut shell = fleet.sandbox.command("sh");
    shell.current_dir(fleet.repo.work_tree()).args(["-ec", &[TOOLS, script].concat()]).succeeds()
}

fn url_with_token(forge: &Forge) -> String {
    format!("repo.url = 'http://me:{}@{}/remote.git'", Forge::TOKEN, forge.address)
}

#[track_caller]
fn assert_runs_what_the_author_sees(fleet: &Fleet, directory: &str) {
    let system = fleet.host("web").running_system();
    author(
        fleet,
        &format!("diff -r --no-dereference --exclude=.git '{directory}' {system}/source >&2"),
    );
    let commit = fleet.repo.git(["log", "-1", "--format=%H %ct"]);
    assert_eq!(fs::read_to_string(system.as_path().join("commit")).unwrap().trim(), commit);
}

#[track_caller]
fn deploys_what_the_author_sees(fleet: &Fleet) {
    fleet.repo.bump();
    fleet.host("web").run(CommandKind::PullSwitch).ends(State::Success, Code::GoalAchieved);
    assert_runs_what_the_author_sees(fleet, ".");
}

/// Pushes and deploys, and gives what the system then has at that path.
#[track_caller]
fn deployed(fleet: &Fleet, path: &str) -> Option<Vec<u8>> {
    let web = fleet.host("web");
    fleet.repo.bump();
    web.run(CommandKind::PullSwitch).ends(State::Success, Code::GoalAchieved);
    fs::read(web.running_system().as_path().join("source").join(path)).ok()
}

/// No command may get round the refusal by way of what an earlier one has left in the clone.
#[track_caller]
fn refuses(fleet: &Fleet, cause: Cause, fix: &str) {
    let web = fleet.host("web");
    fleet.repo.bump();
    fails(web, cause, fix);
    for command in [CommandKind::Pull, CommandKind::Switch, CommandKind::Build] {
        let commit = Some(fleet.repo.head());
        let request = Request { force: true, commit, ..Request::new(command) };
        assert_eq!(web.run_with(&request).verdict().cause, Some(cause), "{command}");
    }
    let host = web.view().host;
    assert_ne!(host.commit, Some(fleet.repo.head()));
    assert_eq!(host.status.git.status, Health::Error);
}

#[test]
fn private_submodules_with_relative_urls_one_inside_another() {
    let fleet = fleet();
    let forge = Forge::start(&fleet.sandbox, None);
    author(
        &fleet,
        "(repository inner; echo inner >value; commit)
         (repository outer; echo outer >value; git submodule add ../inner 'deep [er]'; commit)
         git submodule add ../outer secrets; git submodule update --init --recursive
         git config --file .gitmodules submodule.secrets.update none
         git config --file .gitmodules submodule.secrets.shallow true",
    );
    started(&fleet, &url_with_token(&forge));
    deploys_what_the_author_sees(&fleet);

    // The commit names the submodule's commit, and not its branch.
    author(
        &fleet,
        "(cd ../outer; echo second >value; commit); git -C secrets pull -q
         (cd ../outer; echo third >value; commit)",
    );
    assert_eq!(deployed(&fleet, "secrets/value").unwrap(), b"second\n");

    author(
        &fleet,
        "git rm -q secrets; mkdir secrets; echo 'now an ordinary directory' >secrets/value",
    );
    deploys_what_the_author_sees(&fleet);
}

#[test]
fn a_submodule_out_of_reach_is_refused_unless_it_is_left_out() {
    let fleet = fleet();
    author(
        &fleet,
        "(repository theme; echo dark >value; commit); git submodule add ../theme theme",
    );
    started(&fleet, "");
    deploys_what_the_author_sees(&fleet);

    author(&fleet, "cd theme; echo unpushed >value; commit");
    refuses(&fleet, Cause::MissingSubmodule, "Push that commit");

    author(&fleet, "echo '/theme nixfleet-as-stored' >.gitattributes");
    assert_eq!(deployed(&fleet, "theme/value"), None);
    author(&fleet, "rm .gitattributes");
    refuses(&fleet, Cause::MissingSubmodule, "`/theme nixfleet-as-stored`");

    started(&fleet, "repo.as_stored = ['th*']");
    assert_eq!(deployed(&fleet, "theme/value"), None);
    started(&fleet, "repo = { as_stored = [], submodules = false }");
    assert_eq!(deployed(&fleet, "theme/value"), None);
}

#[test]
fn a_repository_that_was_added_like_a_folder_is_refused() {
    let fleet = fleet();
    let web = started(&fleet, "");
    web.run(CommandKind::Pull).succeeds();
    author(&fleet, "git init -q nvim; cd nvim; echo set >init.vim; commit");
    refuses(&fleet, Cause::MissingSubmodule, "git submodule add");
}

const LFS: &str = "git lfs install --local; git lfs track '*.png'";

#[test]
fn lfs_files_behind_a_token_and_in_a_submodule() {
    let fleet = fleet();
    let forge = Forge::start(&fleet.sandbox, None);
    author(
        &fleet,
        &format!(
            "(repository art; {LFS}; echo logo >logo.png; commit); git submodule add ../art art
             (cd art; git lfs install --local; git lfs pull)
             echo 'from before LFS' >old.png; git add old.png; {LFS}
             head -c 300000 /dev/urandom >'wall paper.png'; : >empty.png
             git config --file .lfsconfig lfs.fetchexclude '*.png'"
        ),
    );
    let web = started(&fleet, &url_with_token(&forge));
    deploys_what_the_author_sees(&fleet);
    assert_contains(forge.seen(), "POST /remote.git/info/lfs/objects/batch");

    // The copy that git-lfs keeps turns into something else of the same size.
    let copies = web.state_dir().join("repo/.git/lfs/objects");
    author(
        &fleet,
        &format!(
            "for it in $(find {copies:?} -size +200k); do head -c 300000 /dev/zero >$it; done"
        ),
    );
    fleet.repo.bump();
    fails(web, Cause::LfsPointer, "ask again");
    deploys_what_the_author_sees(&fleet);
}

#[test]
fn an_lfs_file_out_of_reach_is_refused_unless_it_is_left_out() {
    let fleet = fleet();
    let web = started(&fleet, "");
    author(&fleet, &format!("{LFS}; mkdir art; echo picture >art/wall.png"));
    deploys_what_the_author_sees(&fleet);

    author(&fleet, "echo unpushed >art/wall.png; git config core.hooksPath /dev/null");
    refuses(&fleet, Cause::LfsPointer, "git lfs push");

    // A stand-in for a host without the program.
    fleet.sandbox.write(web.path("bin/git-lfs"), "#!/bin/sh\nexit 127\n");
    refuses(&fleet, Cause::LfsPointer, "pkgs.git-lfs");

    // What `git lfs install` leaves in the user's config.
    let filter = "[filter \"lfs\"]\nprocess = git-lfs filter-process\nrequired = true\n";
    fleet.sandbox.write(web.path("home/.gitconfig"), filter);
    author(&fleet, "echo 'art/** nixfleet-as-stored' >>.gitattributes");
    assert!(deployed(&fleet, "art/wall.png").unwrap().starts_with(b"version https://git-lfs"));
}

#[test]
fn git_crypt_files_need_the_right_key_unless_they_are_left_out() {
    let fleet = fleet();
    started(&fleet, "").run(CommandKind::Pull).succeeds();
    author(
        &fleet,
        "(repository other; git-crypt init; git-crypt export-key ../wrong.key)
         git-crypt init; git-crypt export-key \"../the fleet's.key\"
         mkdir secrets; echo hunter2 >secrets/wifi; echo 'secrets/** filter=git-crypt' >.gitattributes",
    );
    let key = |name| format!("repo.git_crypt_key_file = {:?}", fleet.sandbox.path(name));
    refuses(&fleet, Cause::EncryptedFile, "repo.git_crypt_key_file");
    started(&fleet, &key("wrong.key"));
    refuses(&fleet, Cause::EncryptedFile, "export-key");

    started(&fleet, &key("the fleet's.key"));
    deploys_what_the_author_sees(&fleet);

    // The same commit is evaluated again, since the setting changes its files.
    let web = started(&fleet, "repo.as_stored = ['secrets/']");
    web.force(CommandKind::Switch).succeeds();
    let wifi = fs::read(web.running_system().as_path().join("source/secrets/wifi")).unwrap();
    assert!(wifi.starts_with(b"\0GITCRYPT"));
}

#[test]
fn any_other_filter_must_be_in_the_hosts_git_config_and_work() {
    let fleet = fleet();
    let web = started(&fleet, "");
    web.run(CommandKind::Pull).succeeds();
    author(
        &fleet,
        "for way in clean smudge; do git config filter.rot13.$way 'tr a-z n-za-m'; done
         echo plain >motd; echo 'motd filter=rot13' >.gitattributes",
    );
    let define = |smudge| {
        fleet
            .sandbox
            .write(web.path("home/.gitconfig"), format!("[filter \"rot13\"]\nsmudge = {smudge}"))
    };
    refuses(&fleet, Cause::GitFilter, "filter.rot13.smudge");
    define("false");
    refuses(&fleet, Cause::GitFilter, "`/motd nixfleet-as-stored`");
    define("tr a-z n-za-m");
    deploys_what_the_author_sees(&fleet);
}

#[test]
fn attributes_that_convert_a_file_or_keep_it_out_of_an_archive() {
    let fleet = fleet();
    let web = started(&fleet, "");
    // Neither may the git settings of the agent's user change anything.
    let attributes = fleet.sandbox.write(web.path("home/attributes"), "motd export-ignore\n");
    let settings =
        format!("[core]\nautocrlf = true\nsymlinks = false\nattributesFile = {attributes:?}");
    fleet.sandbox.write(web.path("home/.gitconfig"), settings);
    author(
        &fleet,
        r"mkdir docs; echo text >docs/page; echo '$Format:%h$' >motd; ln -s motd link
          echo '$Id$' >id; printf 'a\r\n' >run.bat; printf 'a\0\n\0' >wide",
    );
    let lines = ["", "/docs export-ignore", "motd export-subst", "id ident", "*.bat text eol=crlf"];
    for line in lines.into_iter().chain(["wide working-tree-encoding=UTF-16LE"]) {
        author(
            &fleet,
            &format!("echo '{line}' >.gitattributes; git add --all; git add --renormalize ."),
        );
        author(&fleet, "rm id; git checkout id");
        deploys_what_the_author_sees(&fleet);
    }
}

#[test]
fn an_edit_in_the_clone_reaches_no_system_and_no_test() {
    let fleet = fleet();
    let state = fleet.host("web").path("Application Support");
    fleet.repo.edit(|_, _| {});
    author(
        &fleet,
        "(repository theme; echo dark >value; commit)
         mkdir -p 'my infra/hosts/web/tests'; mv *.nix fleet.json 'my infra'
         git submodule add ../theme 'my infra/theme'",
    );
    let test = "#!/bin/sh\ngrep dark \"$(dirname \"$0\")/../../../theme/value\"\n";
    fleet.repo.write("my infra/hosts/web/tests/theme", test);
    fleet.repo.push("Move the flake");
    let settings =
        format!("state_dir = {state:?}\nevaluate_on_pull = false\nrepo.directory = 'my infra'");
    let web = started(&fleet, &settings);
    web.run(CommandKind::Pull).succeeds();
    let edit = format!(
        "cd '{}/repo/my infra'; echo edit | tee stray theme/stray theme/value",
        state.display()
    );

    author(&fleet, &edit);
    web.run(CommandKind::Switch).ends(State::Success, Code::GoalAchieved);
    assert_runs_what_the_author_sees(&fleet, "my infra");

    author(&fleet, &edit);
    web.run(CommandKind::Test).ends(State::Success, Code::TestPassed);
}
