//! `kill -9` of the agent or the dashboard changes nothing about a switch.

use nixfleet_e2e::*;

const LINES: usize = 300;

#[derive(Clone, Copy, PartialEq)]
enum Victim {
    Agent,
    Dashboard,
    Both,
}

/// Prints numbered lines in three parts: before the kill, while the victim is dead, and after.
fn chatter(web: &Host) -> String {
    let print = |part| format!("seq -f 'line %g' {} {}", part * LINES + 1, (part + 1) * LINES);
    let [kill, restart] = [Stage::Test, Stage::Fetch].map(|stage| web.step(stage));
    [print(0), kill, print(1), restart, print(2)].join("\n")
}

fn survives(victim: Victim, stage: Stage) {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let commit = fleet.repo.change(|system| {
        system.agent = Stamp::Next;
        match stage {
            Stage::Build => system.build = chatter(web),
            _ => system.activate = chatter(web),
        }
    });
    let kill = web.hold(Stage::Test);
    let run = web.run(CommandKind::PullSwitch);
    kill.reached();
    // The fetch is over by now, so its gate is free for the script's second stop.
    let restart = web.hold(Stage::Fetch);

    if victim != Victim::Dashboard {
        web.agent.stop();
    }
    if victim != Victim::Agent {
        fleet.dashboard.kill();
    }
    kill.open();
    restart.reached();
    if victim != Victim::Agent {
        fleet.dashboard.start();
    }
    web.agent.start();
    restart.open();

    run.ends(State::Success, Code::GoalAchievedWithAgent);
    let system = fleet.repo.system("web", &commit);
    assert_eq!(web.running_system(), system);
    assert_eq!(web.activations(), [system]);
    assert_eq!(web.count(Stage::Build), 1);

    let output = run.output();
    let numbers = output.lines().filter_map(|it| it.rsplit_once("line ")?.1.parse::<usize>().ok());
    assert!(numbers.eq(1..=3 * LINES), "lines are lost, repeated or out of order:\n{output}");
    for once in ["building", "built", "activating", "activated"] {
        assert_eq!(output.matches(&format!("{once} version 2\n")).count(), 1, "{output}");
    }
}

#[test]
fn the_agent_dies_during_the_build() {
    survives(Victim::Agent, Stage::Build);
}

#[test]
fn the_agent_dies_during_the_activation() {
    survives(Victim::Agent, Stage::Activate);
}

#[test]
fn the_dashboard_dies_during_the_build() {
    survives(Victim::Dashboard, Stage::Build);
}

#[test]
fn the_dashboard_dies_during_the_activation() {
    survives(Victim::Dashboard, Stage::Activate);
}

#[test]
fn both_die_during_the_build() {
    survives(Victim::Both, Stage::Build);
}

#[test]
fn both_die_during_the_activation() {
    survives(Victim::Both, Stage::Activate);
}

#[test]
fn a_build_that_fails_while_both_are_dead_is_still_a_failure() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    fleet.repo.change(|system| system.build = "echo 'the compiler gave up'; exit 1".into());
    let build = web.hold(Stage::Build);
    let run = web.run(CommandKind::PullSwitch);
    build.reached();

    web.agent.stop();
    fleet.dashboard.kill();
    build.open();
    wait_until("the runner to end", || web.runners().is_empty());
    fleet.dashboard.start();
    web.agent.start();

    run.ends(State::Partial, Code::PartialGitOnly);
    assert_contains(run.output(), "the compiler gave up");
    assert_eq!(web.activations(), []);
}

#[test]
fn a_job_whose_runner_dies_is_interrupted() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let before = web.running_system();
    fleet.repo.bump();
    let build = web.hold(Stage::Build);
    let run = web.run(CommandKind::PullSwitch);
    build.reached();

    assert!(web.runners()[0].signal(Signal::KILL));

    let view = run.ends(State::Failed, Code::Interrupted);
    assert_contains(view.summary.message, before.short());
    assert!(!run.liveness().running);
    build.open();
    web.run(CommandKind::PullSwitch).succeeds();
}

#[test]
fn a_switch_whose_runners_keep_dying_ends_and_is_not_green() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    fleet.repo.bump();
    let activation = web.hold(Stage::Activate);
    let run = web.run(CommandKind::PullSwitch);
    activation.reached();

    let mut killed = Vec::new();
    for _ in 0..4 {
        let next = || web.runners().into_iter().find(|it| !killed.contains(it));
        let runner = wait_for("another runner", next);
        assert!(runner.signal(Signal::KILL));
        killed.push(runner);
    }
    activation.open();

    run.ends(State::Failed, Code::Interrupted);
    assert_eq!(web.activations().len(), 1);
    fleet.repo.bump();
    web.run(CommandKind::PullSwitch).succeeds();
}
