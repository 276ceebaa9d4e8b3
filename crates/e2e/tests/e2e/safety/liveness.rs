//! Whether a job runs is asked of the job, never of its launcher or of a bare process id.

use std::fs;

use nixfleet_e2e::*;

/// Starts a switch that stays in its build for as long as the gate lives.
fn building(fleet: &Fleet, host: &Host) -> (Run, Gate, Pid) {
    fleet.repo.bump();
    let build = host.hold(Stage::Build);
    let run = host.run(CommandKind::PullSwitch);
    build.reached();
    assert!(run.liveness().running);
    (run, build, host.runners()[0])
}

#[test]
fn a_launcher_that_lives_on_does_not_keep_a_job_running() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let (run, _build, runner) = building(&fleet, web);
    let launcher = runner.parent().unwrap();

    // While its parent is stopped, the dead runner even keeps its place in the process table.
    launcher.signal(Signal::STOP);
    runner.signal(Signal::KILL);
    wait_until("the runner to die", || !runner.is_alive());
    launcher.signal(Signal::CONT);

    run.ends(State::Failed, Code::Interrupted);
    assert!(!run.liveness().running);
    assert_eq!(web.processes(), [launcher], "the orphaned build has been ended too");
}

#[test]
fn a_stranger_with_the_runners_pid_is_neither_the_job_nor_killed() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let (run, _build, runner) = building(&fleet, web);
    web.agent.stop();
    runner.signal(Signal::KILL);

    let mut stranger = fleet.sandbox.spawn("stranger", fleet.sandbox.command("sleep").arg("600"));
    let file = web.state_dir().join(format!("jobs/{}/runner.json", run.id));
    let mut record: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    assert_eq!(record["pid"], runner.0);
    record["pid"] = stranger.pid().0.into();
    fs::write(file, record.to_string()).unwrap();
    web.agent.start();

    run.ends(State::Failed, Code::Interrupted);
    assert_eq!(stranger.status(), None);
}

#[test]
fn a_runner_that_is_frozen_itself_can_still_be_killed() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let (run, _build, runner) = building(&fleet, web);
    runner.signal(Signal::STOP);

    run.act(Action::Kill);
    run.reaches(State::Killed);
    assert_eq!(web.processes(), Vec::from_iter(web.agent.pid()));
}
