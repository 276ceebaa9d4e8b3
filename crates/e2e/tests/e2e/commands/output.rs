//! Output as programs really write it, from a test script, a build and an activation.

use nixfleet_e2e::*;

/// Each line of it has garbled or hung some tool's log.
const UNRULY: &str = r#"
echo first
echo reopened >/dev/stderr
printf 'dos\r\n'
printf '10%%\r50%%\rdone\n'
printf 'caf\351 \000nul\n'
printf '\033]0;title\007\033[2J\033[31mred\033[0m\n'
printf 'split \303'; printf '\251\n'
echo https://me:hunter2@example.org/repo
read -r answer || echo 'no input'
sleep 600 &
printf 'no newline'
exec >&- 2>&-
"#;

const TAMED: &str = "first\nreopened\ndos\ndone\ncaf\u{fffd} nul\n\x1b[31mred\x1b[0m\nsplit é\n\
                     https://***@example.org/repo\nno input\nno newline\n";

#[test]
fn an_unruly_script_or_activation_gives_clean_lines_and_ends() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    fleet.repo.write("hosts/web/tests/unruly", format!("#!/bin/sh\n{UNRULY}"));
    fleet.repo.change(|system| system.activated = format!("{UNRULY}\nexit 0"));

    for command in [CommandKind::PullSwitch, CommandKind::Test] {
        let run = web.run(command);
        run.succeeds();
        assert_contains(run.output(), TAMED);
    }
}

#[test]
fn a_flood_and_an_endless_line_arrive_whole_and_in_order() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let script = "#!/bin/sh\nseq 200000\nhead -c 1000000 /dev/zero | tr '\\0' x\n";
    fleet.repo.write("hosts/web/tests/flood", script);
    fleet.repo.change(|system| system.build = "seq 5000; printf 'caf\\351\\n'".to_owned());

    let build = web.run(CommandKind::Build);
    build.succeeds();
    let counted: String = (1..=5000).map(|n| format!("system-web-2> {n}\n")).collect();
    assert!(build.output().contains(&counted));

    let test = web.run(CommandKind::Test);
    test.succeeds();
    let output = test.output();
    let counted: String = (1..=200_000).map(|n| format!("{n}\n")).collect();
    assert!(output.contains(&counted));
    assert_eq!(output.matches('x').count(), 1_000_000);
}

#[test]
fn scripts_run_however_they_were_committed_or_say_why_not() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    for (name, text) in [
        ("1-not-executable.sh", "exit 0"),
        ("2-windows", "#!/bin/sh\r\nexit 0\r\n"),
        ("3-kills-its-group", "#!/bin/sh\nkill 0"),
        ("4 with spaces", "#!/bin/sh\ntest -e flake.nix"),
        ("README.md", "Not a script."),
    ] {
        fleet.repo.write(&format!("hosts/web/tests/{name}"), text);
    }
    fleet.repo.bump();
    web.run(CommandKind::Pull).succeeds();

    let run = web.run(CommandKind::Test);
    let view = run.ends(State::Failed, Code::TestFailed);
    assert_eq!(Vec::from_iter(view.tests.iter().map(|it| it.exit_code)), [0, 127, 143, 0]);
    assert_contains(run.output(), "end without a CR");
}
