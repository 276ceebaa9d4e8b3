//! `test` runs a host's own scripts.

use nixfleet_e2e::*;

#[test]
fn the_first_script_fails_although_the_last_one_passes() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    fleet.repo.write("hosts/web/tests/20-last.sh", "#!/bin/sh\necho 'all is well'\n");
    fleet.repo.write("hosts/web/tests/10-first.sh", "#!/bin/sh\necho 'port 80 is shut'; exit 3\n");
    fleet.repo.push("Add tests");
    web.run(CommandKind::Pull).succeeds();

    let run = web.run(CommandKind::Test);

    let view = run.ends(State::Failed, Code::TestFailed);
    let results: Vec<_> = view.tests.iter().map(|it| (it.name.as_str(), it.exit_code)).collect();
    assert_eq!(results, [("10-first.sh", 3), ("20-last.sh", 0)]);
    assert_contains(&view.summary.message, "10-first.sh");
    assert_contains(run.output(), "port 80 is shut");
    assert_eq!(web.view().host.status.tests.status, Health::Error);
}

#[test]
fn a_pass_counts_only_for_the_system_that_was_running() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let tests = || web.view().host.status.tests.status;
    web.run(CommandKind::Pull).succeeds();
    web.run(CommandKind::Test).ends(State::Partial, Code::NoTests);
    assert_eq!(tests(), Health::Unknown);

    fleet.repo.write("hosts/web/tests/up.sh", "#!/bin/sh\n");
    fleet.repo.bump();
    web.run(CommandKind::Pull).succeeds();
    web.run(CommandKind::Test).ends(State::Success, Code::TestPassed);
    assert_eq!(tests(), Health::Ok);

    web.run(CommandKind::Switch).succeeds();
    assert_eq!(tests(), Health::Outdated);
}
