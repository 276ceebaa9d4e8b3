//! Rollouts from the command line: where following them ends, and with which exit code.

use nixfleet_e2e::*;

use crate::cli::scripting::{column, json_of};

#[test]
fn a_rollout_is_followed_to_its_halt_and_to_its_end() {
    let fleet = Fleet::of(["a", "b"]);
    fleet.repo.change(|system| system.build = "echo 'missing header' >&2; false".into());
    let halted = fleet.cli(["rollout", "start", "*", "--canary", "b", "--json"]).exits(1);
    assert_contains(&halted.stderr, "missing header");
    let halted = json_of(&halted);
    assert_eq!(halted["state"], "halted");
    assert_eq!(fleet.host("a").count(Stage::Build), 0);
    let id = halted["id"].as_str().unwrap();
    assert_contains(fleet.cli(["rollout", "show", id]).exits(0).stdout, "rollout cancel");
    fleet.cli(["rollout", "cancel", id]).exits(0);
    fleet.cli(["rollout", "resume", id]).exits(3);

    let before = fleet.host("a").running_system();
    fleet.repo.change(|system| system.build.clear());
    assert_contains(fleet.cli(["rollout", "start", "*"]).exits(0).stdout, "2 passed");
    let rollouts = fleet.cli(["rollout", "list", "--json"]).exits(0);
    assert_eq!(column(&rollouts, "state"), ["completed", "cancelled"]);
    assert_ne!(fleet.host("a").running_system(), before);
    fleet.cli(["rollout", "rollback", &column(&rollouts, "id")[0]]).exits(0);
    assert_eq!(fleet.host("a").running_system(), before);
}

#[test]
fn a_rollback_that_leaves_a_host_switched_is_no_success() {
    let fleet = Fleet::of(["a"]);
    let a = fleet.host("a");
    fleet
        .repo
        .change(|system| system.activate = format!("test ! -e {}", a.path("refuse").display()));
    a.run(CommandKind::PullSwitch).succeeds();
    fleet.repo.change(|system| system.activate.clear());
    let done = json_of(&fleet.cli(["rollout", "start", "*", "--json"]).exits(0));
    let id = done["id"].as_str().unwrap();
    std::fs::write(a.path("refuse"), "").unwrap();
    fleet.cli(["rollout", "rollback", id]).exits(1);

    a.agent.stop();
    a.offline();
    fleet.cli(["rollout", "rollback", id]).exits(4);
}

#[test]
fn a_rollout_whose_hosts_are_all_offline_is_undecided() {
    let fleet = Fleet::of(["a"]);
    fleet.repo.bump();
    fleet.host("a").agent.stop();
    fleet.host("a").offline();
    assert_contains(fleet.cli(["rollout", "start", "*"]).exits(4).stdout, "every host is offline");
}
