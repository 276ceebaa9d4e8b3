//! `nixfleet await`.

use nixfleet_e2e::*;
use nixfleet_protocol::api::{Deployment, DeploymentState};

fn fleet(hosts: &[&str], follow: &str) -> Fleet {
    let hosts = hosts.iter().map(|it| HostSpec::new(it).tags(&["prod"]));
    hosts.fold(Fleet::builder(), FleetBuilder::host).dashboard(follow).start()
}

/// For the tag `prod`, in the fleet's checkout.
fn command(fleet: &Fleet, arguments: &[&str]) -> std::process::Command {
    let mut command = fleet.cli_command();
    command.args(["await", "--tag", "prod"]).args(arguments).current_dir(fleet.repo.work_tree());
    command
}

#[test]
fn it_waits_through_an_approval_and_a_restart_and_its_exit_code_is_the_outcome() {
    let fleet = fleet(&["web"], "follow = [{ tag = 'prod', approval = true }]");
    let run = |arguments: &[&str]| command(&fleet, arguments).outcome();
    let skipped = fleet.repo.bump();
    let good = fleet.repo.bump();
    fleet.fetch();
    assert_contains(run(&["--timeout", "0s"]).exits(4).stdout, "it waits for approval");

    let mut waiting = fleet.sandbox.spawn("await", &mut command(&fleet, &[]));
    waiting.prints("it waits for approval");
    fleet.dashboard.restart();
    fleet.host("web").online();
    assert_eq!(waiting.status(), None);
    fleet.cli(["approve", "prod", good.as_str()]).exits(0);
    assert_eq!(waiting.exits().code(), Some(0), "{}", waiting.log());
    assert_eq!(fleet.host("web").running_system(), fleet.repo.system("web", &good));

    assert_contains(run(&["--commit", skipped.short()]).exits(1).stdout, "Superseded");
    let json = run(&["--commit", "HEAD~1", "--or-newer", "--json"]).exits(0).stdout;
    let last: Deployment = serde_json::from_str(&json).unwrap();
    assert_eq!((last.commit, last.state, last.running), (good, DeploymentState::Deployed, 1));

    let build = fleet.host("web").hold(Stage::Build);
    let bad = fleet.repo.change(|system| system.build = "exit 1".to_owned());
    fleet.fetch();
    fleet.cli(["approve", "prod", bad.as_str()]).exits(0);
    build.reached();
    let rollout = Rollout::of(&fleet, &bad);
    rollout.act("pause");
    assert_contains(run(&[]).exits(4).stdout, "paused");
    rollout.act("resume");
    build.open();
    let failed = run(&[]).exits(1);
    assert_contains(failed.stdout, "web failed");
    assert_contains(failed.stderr, format!("nixfleet rollout show {}", rollout.id));
}

#[test]
fn an_offline_host_is_waited_for_unless_that_is_waived() {
    let fleet = fleet(&["web", "laptop"], "");
    fleet.host("laptop").take_offline();
    fleet.repo.bump();
    fleet.host("web").run(CommandKind::PullSwitch).succeeds();
    assert_contains(command(&fleet, &["--allow-offline"]).succeeds(), "offline: laptop");
    command(&fleet, &["--timeout", "1s"]).outcome().exits(4);

    let mut waiting = fleet.sandbox.spawn("await", &mut command(&fleet, &[]));
    waiting.prints("offline: laptop");
    waiting.pid().signal(Signal::INT);
    assert_eq!(waiting.exits().code(), Some(130));

    // Right after a restart, a host may only be slow to redial.
    fleet.dashboard.restart();
    let early = command(&fleet, &["--allow-offline", "--timeout", "0s"]).outcome().exits(4);
    assert_contains(early.stdout, "reconnecting");
}

#[test]
fn what_names_nothing_is_wrong_usage_and_is_not_waited_for() {
    let fleet = fleet(&["web"], "");
    let head = fleet.repo.head();
    let refusal = |arguments: &[&str]| command(&fleet, arguments).outcome().exits(2).stderr;
    assert_contains(refusal(&["--commit", "no-such-branch"]), "git finds no commit");
    assert_contains(refusal(&["--commit", "0123456789ab"]), "push it, or give its whole id");
    assert_contains(refusal(&["--branch", "next"]), "are on main");
    let misspelt = fleet.cli(["await", "--tag", "prodd", "--commit", head.as_str()]).exits(2);
    assert_contains(misspelt.stderr, "did you mean prod?");

    fleet.dashboard.kill();
    let away = command(&fleet, &["--retry-for", "1s"]).outcome().exits(5);
    assert_contains(away.stdout, "trying again");
}
