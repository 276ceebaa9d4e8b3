//! `kill` ends a job's whole process tree, and counts only once the host has confirmed it.

use std::{fs, time::Duration};

use nixfleet_e2e::*;
use nixfleet_protocol::api::ActionRequest;

/// Starts a plain child, one that ignores SIGTERM, and an orphan that also leaves the session.
fn stubborn_tree(web: &Host) -> String {
    let pids = web.path("pids");
    let linger = format!("echo $$ >>{}; exec sleep 600", pids.display());
    format!(
        "sh -c '{linger}' &
         sh -c 'trap \"\" TERM; {linger}' &
         (setsid sh -c 'trap \"\" TERM; {linger}' &)
         wait"
    )
}

fn tree_of(web: &Host) -> Vec<Pid> {
    wait_for("the tree to grow", || {
        let pids = fs::read_to_string(web.path("pids")).ok()?;
        let pids: Vec<_> = pids.lines().map(|it| Pid(it.parse().unwrap())).collect();
        (pids.len() == 3).then_some(pids)
    })
}

fn assert_dead(tree: &[Pid]) {
    let alive: Vec<_> = tree.iter().filter(|it| it.is_alive()).collect();
    assert!(alive.is_empty(), "{alive:?} outlived the kill");
}

#[test]
fn kills_a_build_that_ignores_sigterm_after_the_agent_has_restarted() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    fleet.repo.change(|system| system.build = stubborn_tree(web));
    let run = web.run(CommandKind::PullSwitch);
    let tree = tree_of(web);
    web.agent.stop();
    run.reaches(State::AwaitingReconnect);
    web.agent.start();
    run.reaches(State::Running);

    run.act(Action::Kill);

    run.ends(State::Killed, Code::Killed);
    assert_dead(&tree);
    assert!(!run.liveness().running);
    assert_eq!(web.activations(), []);

    fleet.repo.change(|system| system.build.clear());
    web.run(CommandKind::PullSwitch).succeeds();
}

#[test]
fn sigterm_comes_five_seconds_before_sigkill() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let farewell = web.path("farewell");
    let trap = format!("trap 'touch {}; exit 1' TERM", farewell.display());
    fleet.repo.write("hosts/web/tests/1.sh", format!("#!/bin/sh\n{trap}\n{}", stubborn_tree(web)));
    fleet.repo.write("hosts/web/tests/2.sh", format!("#!/bin/sh\n{}", web.step(Stage::Test)));
    fleet.repo.push("Add a test that hangs");
    web.run(CommandKind::Pull).succeeds();
    let run = web.run(CommandKind::Test);
    let tree = tree_of(web);

    run.act(Action::Kill);

    let ended = run.ends(State::Killed, Code::Killed).summary.finished_at.unwrap();
    assert_dead(&tree);
    assert!(farewell.exists());
    assert!(ended.since(run.logs(Code::KillRequested).timestamp) >= Duration::from_secs(5));
    assert_eq!(web.count(Stage::Test), 0, "the next script must not start");
}

#[test]
fn a_kill_waits_for_a_host_that_is_offline() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    fleet.repo.bump();
    let build = web.hold(Stage::Build);
    let run = web.run(CommandKind::PullSwitch);
    build.reached();
    web.link.cut();
    web.offline();

    assert!(!run.act(Action::Kill).summary.is_final);
    fleet.dashboard.restart();
    web.link.restore();

    run.ends(State::Killed, Code::Killed);
    wait_until("the runner to end", || web.runners().is_empty());
}

#[test]
fn killing_an_activation_needs_force_and_the_guard_still_acts() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let before = web.running_system();
    fleet.repo.change(|system| system.activated = web.step(Stage::Test));
    let half_switched = web.hold(Stage::Test);
    let run = web.run(CommandKind::PullSwitch);
    half_switched.reached();
    assert_ne!(web.running_system(), before);

    let kill = |force| run.try_act(&ActionRequest { action: Action::Kill, minutes: None, force });
    assert_contains(kill(false).expect(409).text, "force");
    kill(true).expect(200);

    let view = run.verdict();
    assert!(matches!(view.summary.state, State::Killed | State::RolledBack), "{view:#?}");
    assert_eq!([web.running_system(), web.boot_system()], [before.clone(), before]);
}

#[test]
fn a_process_that_outlives_the_job_does_not_keep_it_running() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let pid_file = web.path("daemon.pid");
    let daemon = format!("sleep 600 & echo $! >{}", pid_file.display());
    fleet.repo.change(|system| system.activate = daemon.clone());

    let run = web.run(CommandKind::PullSwitch);

    run.ends(State::Success, Code::GoalAchieved);
    assert!(!run.liveness().running);
    web.run(CommandKind::RestartAgent).succeeds();
    assert!(Pid(fs::read_to_string(pid_file).unwrap().trim().parse().unwrap()).is_alive());
}
