//! A soak watches, and only a host whose system changes is a canary.

use nixfleet_core::host::status::Standing;
use nixfleet_e2e::*;

use super::story::{LONG_SOAK, member, mend, sicken, start_with_check};
use crate::cli::scripting::in_background;

#[test]
fn a_canary_that_fails_its_tests_or_is_rolled_back_halts_the_soak() {
    for (command, why) in
        [(CommandKind::Test, "its tests fail"), (CommandKind::Rollback, "rolled it back")]
    {
        let fleet = Fleet::of(["a", "b"]);
        fleet.repo.write("hosts/a/tests/shop", "#!/bin/sh\nexit 1\n");
        fleet.repo.bump();
        let rollout =
            Rollout::start(&fleet, json!({ "soak_seconds": LONG_SOAK, "max_failures": 5 }));
        rollout.shows("soaking: a=passed b=pending");

        fleet.host("a").run(command).verdict();

        assert_contains(rollout.shows("halted: a=failed b=pending").summary.message, why);
        assert_eq!(fleet.host("b").count(Stage::Fetch), 0);
    }
}

#[test]
fn a_canary_that_turns_unhealthy_has_the_rollout_undo_itself() {
    let fleet = Fleet::of([HostSpec::new("a").stopped(), "b".into()]);
    let a = fleet.host("a");
    start_with_check(a);
    let (before, commit) = (a.running_system(), fleet.repo.bump());
    let arguments = ["rollout", "start", "*", "--soak", "1h", "--on-failure", "rollback"];
    let mut script = in_background(&fleet, "script", &arguments);
    let rollout = Rollout::of(&fleet, &commit);
    rollout.shows("soaking: a=passed b=pending");

    sicken(a);

    let view = rollout.shows("rolled_back: a=rolled_back b=withdrawn");
    assert_contains(&member(&view, "a").failure.as_ref().unwrap().message, "the check app fails");
    assert_eq!((a.running_system(), fleet.host("b").count(Stage::Fetch)), (before, 0));
    assert_eq!(script.exits().code(), Some(1), "{}", script.log());
    assert_contains(script.log(), "the check app fails");
    let host = a.view().host;
    assert_eq!((host.standing, host.frozen), (Standing::Behind, None));
}

#[test]
fn a_host_is_failing_for_as_long_as_it_is_unhealthy_whatever_its_last_command() {
    let fleet = Fleet::of([HostSpec::new("a").stopped()]);
    let a = fleet.host("a");
    start_with_check(a);
    sicken(a);
    a.until("it is failing", |it| it.host.standing == Standing::Failing);

    a.run(CommandKind::Build).succeeds();
    assert_eq!(a.view().host.standing, Standing::Failing);
    let view = Rollout::start(&fleet, json!({})).shows("halted: a=failed");
    assert_contains(&view.members[0].message, "the check app fails");

    mend(a);
    a.until("it is well", |it| it.host.standing == Standing::Current);
}

#[test]
fn a_host_that_the_commit_does_not_change_is_no_canary() {
    let fleet = Fleet::of(["a", "b", "c", "d"]);
    let unchanged = std::fs::read(fleet.repo.work_tree().join("fleet.json")).unwrap();
    let mut systems: Value = serde_json::from_slice(&unchanged).unwrap();
    for name in ["c", "d"] {
        systems["hosts"][name]["activate"] = json!("exit 1");
    }
    fleet.repo.write("fleet.json", systems.to_string());
    fleet.repo.push("Change only c and d");

    let rollout = Rollout::start(&fleet, json!({ "soak_seconds": LONG_SOAK, "max_failures": 5 }));

    let halted =
        wait_for("the halt", || Some(rollout.view()).filter(|it| it.summary.failure.is_some()));
    assert_contains(&halted.summary.message, "the canary c failed");
    assert!(member(&halted, "a").unchanged);
    let activated = fleet.hosts.iter().filter(|it| it.count(Stage::Activate) > 0);
    assert_eq!(Vec::from_iter(activated.map(Host::name)), ["c"]);
}
