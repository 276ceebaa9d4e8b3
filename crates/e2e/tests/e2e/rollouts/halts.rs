//! After a halt: starting again, the fix, and the way back.

use nixfleet_core::{host::status::Standing, rollout::MemberState};
use nixfleet_e2e::*;

use super::story::{assert_runs, member};
use crate::cli::scripting::json_of;

#[test]
fn the_fix_is_offered_in_place_of_resuming_and_reaches_the_failed_and_the_offline() {
    let fleet = Fleet::of(["a", "b", "c"]);
    let (b, c) = (fleet.host("b"), fleet.host("c"));
    c.take_offline();
    fleet.repo.change(|system| system.build = "exit 1".to_owned());
    let bad = Rollout::start(&fleet, json!({ "max_parallel": 7 }));
    let halted = bad.shows("halted: a=failed b=pending c=withdrawn").summary;
    assert_contains(halted.message, "0 of 3 hosts passed, 1 failed, 1 withdrawn");
    let id = bad.id.as_str();
    assert_contains(fleet.cli(["rollout", "fix", id]).exits(3).stderr, "push the fix first");

    fleet.repo.edit(|_, system| system.build.clear());
    let fix = fleet.repo.push("Mend the build");

    let refusal = fleet.cli(["rollout", "resume", id]).exits(3).stderr;
    let offer = format!("nixfleet rollout fix {id}");
    for part in [fix.short(), "Mend the build", &offer] {
        assert_contains(&refusal, part);
    }
    assert_contains(fleet.cli(["rollout", "show", id]).exits(0).stdout, offer);
    assert_eq!(b.count(Stage::Fetch), 0);

    let mended = json_of(&fleet.cli(["rollout", "fix", id, "--json"]).exits(0));
    assert_eq!(mended["plan"]["max_parallel"], 7);
    c.agent.start();
    Rollout::of(&fleet, &fix).shows("completed: a=passed b=passed c=passed");
    assert_runs(&fleet, "a", &fix);
    assert_eq!((c.count(Stage::Build), c.activations()), (1, vec![fleet.repo.system("c", &fix)]));
    bad.try_act("resume").refused(409, "not_allowed");
}

#[test]
fn a_person_can_insist_on_the_halted_commit_and_a_second_pause_resumes_nothing() {
    let fleet = Fleet::of(["a", "b"]);
    let commit = fleet.repo.change_host("a", |system| system.build = "exit 1".to_owned());
    let build = fleet.host("b").hold(Stage::Build);
    let rollout = Rollout::start(&fleet, json!({}));
    rollout.shows("halted: a=failed b=pending");
    fleet.repo.push("Something else");

    fleet.cli(["rollout", "resume", rollout.id.as_str(), "--force"]).exits(0);

    build.reached();
    rollout.act("pause");
    rollout.try_act("pause").refused(409, "not_allowed");
    build.open();
    let view = rollout.shows("paused: a=failed b=passed");
    assert_eq!(member(&view, "b").running_commit, Some(commit));
}

/// With no guard, an activation that fails at its end leaves the host as failed units do on NixOS.
#[test]
fn a_canary_that_was_left_broken_does_not_pass_as_already_current() {
    let fleet = Fleet::of([HostSpec::new("a").config("guard.enable = false"), "b".into()]);
    let a = fleet.host("a");
    let broken = fleet.repo.change(|system| system.activated = "exit 1".to_owned());
    Rollout::start(&fleet, json!({})).shows("halted: a=failed b=pending");
    assert_runs(&fleet, "a", &broken);

    let again = Rollout::start(&fleet, json!({}));

    again.shows("halted: a=failed b=pending");
    assert_eq!(fleet.host("b").count(Stage::Fetch), 0);

    fleet.repo.change(|system| system.activated.clear());
    a.run(CommandKind::Build).succeeds();
    assert_eq!(a.view().host.standing, Standing::Failing, "a preview mends nothing");
    a.run(CommandKind::PullSwitch).succeeds();
    assert_eq!(a.view().host.standing, Standing::Current);

    fleet.repo.change(|system| system.build = "exit 1".to_owned());
    assert_eq!(a.run(CommandKind::Build).verdict().summary.state, State::Failed);
    assert_eq!(a.view().host.standing, Standing::Behind, "nor does one break anything");
}

#[test]
fn a_rollback_says_what_it_did_and_keeps_which_host_failed_and_why() {
    let fleet = Fleet::of(["a", "b"]);
    fleet.repo.change_host("b", |system| system.activate = "exit 1".to_owned());
    let rollout = Rollout::start(&fleet, json!({}));
    let why = member(&rollout.shows("halted: a=passed b=failed"), "b").message.clone();
    fleet.host("a").take_offline();
    let roll_back = || fleet.cli(["rollout", "rollback", rollout.id.as_str()]);

    let waiting = roll_back().exits(4).stdout;

    assert_contains(&waiting, "Partly rolled back");
    assert_contains(&waiting, format!("it had failed ({why})"));
    let repair = fleet.repo.build("a", &fleet.repo.bump());
    fleet.host("a").switch_by_hand(&repair);
    fleet.host("a").agent.start();
    let view = rollout.shows("rolled_back: a=withdrawn b=rolled_back");
    assert_eq!(view.summary.counts[&MemberState::RolledBack], 1);
    assert_eq!(member(&view, "b").failure.as_ref().unwrap().message, why);
    assert_contains(view.summary.failure.unwrap(), "b failed");
    assert_contains(roll_back().exits(1).stdout, "keeps that");
}
