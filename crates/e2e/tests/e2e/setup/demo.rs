//! `scripts/demo`, run from a read-only copy by a user who is not root, as `nix run` does.

use std::{
    fs,
    os::unix::{fs::PermissionsExt, process::CommandExt as _},
    path::Path,
    process::Command,
};

use nixfleet_e2e::*;

const NOBODY: u32 = 65534;

struct Demo(Sandbox);

impl Demo {
    fn install() -> Self {
        let sandbox = Sandbox::create();
        let project = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        let sources = ["scripts", "demo"].map(|it| project.join(it));
        let programs = ["nixfleet", "nixfleet-agent", "nixfleet-dashboard"].map(program);
        sandbox.command("cp").arg("-RL").args(sources).args(programs).arg(".").succeeds();
        sandbox.command("chmod").args(["-R", "a+rX", "."]).succeeds();
        sandbox.command("chmod").args(["-R", "a-w", "scripts", "demo"]).succeeds();
        fs::create_dir(sandbox.path("tmp")).unwrap();
        fs::set_permissions(sandbox.path("tmp"), fs::Permissions::from_mode(0o777)).unwrap();
        Self(sandbox)
    }

    fn command(&self) -> Command {
        let mut command = self.bash();
        command.arg("scripts/demo").env("NIXFLEET_BIN", self.0.root());
        command
    }

    fn bash(&self) -> Command {
        let mut command = self.0.command("bash");
        command.env("TMPDIR", self.0.path("tmp"));
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    fn assert_left_nothing(&self) {
        let left: Vec<_> = self.0.processes().into_iter().map(Pid::arguments).collect();
        assert!(left.is_empty(), "{left:#?}");
        assert_eq!(fs::read_dir(self.0.path("tmp")).unwrap().count(), 0);
    }
}

#[test]
fn once_updates_two_hosts_by_following_and_one_by_hand_and_leaves_nothing() {
    let demo = Demo::install();

    let text = demo.command().arg("--once").outcome().exits(0).text();

    assert_contains(&text, "running and verified");
    assert_contains(&text, "nixfleet follows");
    let table = text.split_once("nixfleet hosts").unwrap().1;
    for (host, by) in [("web1", "follow:web"), ("web2", "follow:web"), ("db", "token:demo")] {
        let row = |line: &str| [host, "current", by].iter().all(|it| line.contains(it));
        assert!(table.lines().any(row), "{host} is not current by {by} in:\n{text}");
    }
    demo.assert_left_nothing();
}

#[test]
fn its_instructions_work_and_a_signal_ends_it_in_the_middle_of_a_job() {
    let demo = Demo::install();
    let mut process = demo.0.spawn("demo", &mut demo.command());
    process.prints("Ctrl-C");
    let text = process.log();
    let instructions = text.split_once("Your turn").unwrap().1.lines();
    let lines: Vec<_> = instructions.filter_map(|it| it.strip_prefix("    ")).collect();
    let [enter, good_push, switch_db, follows, sicken, look_at_db, mend, bad_push, hosts] =
        lines[..]
    else {
        panic!("{text}")
    };
    let follow = |lines: &[&str]| demo.bash().args(["-ec", &lines.join("\n")]).outcome();
    let shows = |line: &str, parts: &[&str]| {
        let has_all = |row: &str| parts.iter().all(|it| row.contains(it));
        wait_until(&format!("`{line}` to show {parts:?}"), || {
            follow(&[enter, line]).stdout.lines().any(has_all)
        });
    };

    let link = text.split_whitespace().find_map(|it| it.strip_prefix("http://")).unwrap();
    let (address, token) = link.split_once("/#/login/").unwrap();
    Api::new(address.parse().unwrap())
        .with_header(nixfleet_protocol::api::CSRF_HEADER, "1")
        .post("/session/link", &json!({ "token": token }))
        .expect(200);

    follow(&[enter, good_push, switch_db, "nixfleet test db"]).exits(0);
    let good = follow(&[enter, "git rev-parse --short=7 HEAD"]).exits(0).stdout;
    shows(follows, &[good.trim(), "completed"]);

    follow(&[enter, sicken]).exits(0);
    shows(look_at_db, &["the check services fails", "the disk is full"]);
    follow(&[enter, mend]).exits(0);
    shows(look_at_db, &["1 check passes"]);

    follow(&[enter, bad_push]).exits(0);
    shows(follows, &["halted"]);
    shows("nixfleet show web1", &["the guard went back"]);
    shows(hosts, &["web1", "failing", good.trim()]);
    shows(hosts, &["web2", "behind", good.trim()]);

    let hang = "echo 'sleep 600' >start.sh && git commit -am Hang && git push";
    follow(&[enter, hang, "nixfleet pull-switch --detach db"]).exits(0);
    let hangs = |it: Pid| it.arguments() == ["sleep", "600"];
    wait_until("the activation", || demo.0.processes().into_iter().any(hangs));
    process.pid().signal(Signal::TERM);
    assert_eq!(process.exits().code(), Some(143));
    demo.assert_left_nothing();
}

#[test]
fn without_a_terminal_it_says_what_to_install() {
    let demo = Demo::install();
    let hide_nix = "command() { [[ $2 != nix ]] && builtin command \"$@\"; }";
    let startup = demo.0.write("startup.sh", hide_nix);
    fs::set_permissions(&startup, fs::Permissions::from_mode(0o644)).unwrap();

    let outcome = demo.command().env("BASH_ENV", startup).arg("--once").outcome().exits(1);

    assert_contains(outcome.stderr, "nix-bin");
    demo.assert_left_nothing();
}
