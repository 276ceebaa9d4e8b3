//! The network between a host and the dashboard fails, and comes back.

use std::time::{Duration, Instant};

use nixfleet_e2e::*;

#[test]
fn a_reconnect_gives_no_verdict_until_the_job_has_one() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    fleet.repo.bump();
    let gates = [Stage::Build, Stage::Activate].map(|stage| web.hold(stage));
    let run = web.run(CommandKind::PullSwitch);

    for gate in gates {
        gate.reached();
        web.link.cut();
        run.reaches(State::AwaitingReconnect);
        web.link.restore();
        run.reaches(State::Running);
        assert!(run.liveness().running);
        assert_eq!(run.view().post_check, None);
        gate.open();
    }

    run.ends(State::Success, Code::GoalAchieved);
    assert_eq!(web.count(Stage::Activate), 1);
}

#[test]
fn the_network_goes_during_a_switch_and_the_verdict_follows_its_return() {
    let fleet = Fleet::of([HostSpec::new("web").config("guard.enable = false")]);
    let web = fleet.host("web");
    let commit = fleet.repo.change(|system| system.agent = Stamp::Next);
    let activation = web.hold(Stage::Activate);
    let run = web.run(CommandKind::PullSwitch);
    activation.reached();

    web.link.cut();
    activation.open();
    assert_eq!(web.agent.has_exited(1), Some(101), "the agent restarts without the dashboard");
    assert_eq!(web.running_system(), fleet.repo.system("web", &commit));
    run.reaches(State::AwaitingReconnect);

    web.link.restore();
    run.ends(State::Success, Code::GoalAchievedWithAgent);
    assert_contains(run.output(), "activated version 2");
}

#[test]
fn a_connection_that_dies_silently_is_replaced_within_a_minute() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    fleet.repo.bump();

    web.link.forget();
    let since = Instant::now();
    // The dashboard sends this into the dead connection, and must send it again.
    let run = web.run(CommandKind::PullSwitch);
    run.until("the agent to take it", |it| it.started_at.is_some());

    assert!(since.elapsed() < Duration::from_secs(60), "it took {:?}", since.elapsed());
    run.ends(State::Success, Code::GoalAchieved);
    assert_eq!(web.count(Stage::Activate), 1);
}

#[test]
fn a_slow_link_carries_a_burst_of_output_without_being_taken_for_dead() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    fleet.repo.write("hosts/web/tests/talk", "#!/bin/sh\nseq -f '%099.0f' 3000\n");
    fleet.repo.bump();
    web.run(CommandKind::Pull).succeeds();

    // As one message, the output would take longer than a link may be silent.
    web.link.throttle(10_000);
    let run = web.run(CommandKind::Test);
    run.ends(State::Success, Code::TestPassed);

    assert_eq!(run.output().lines().filter(|line| line.len() == 99).count(), 3000);
    assert_eq!(web.link.connections(), 1);
}

/// libfaketime stands in for sleep: the date jumps, and the timers do not.
#[test]
fn a_laptop_that_wakes_reconnects_without_waiting_for_its_old_link() {
    let fleet = Fleet::of([HostSpec::new("web").stopped()]);
    let web = fleet.host("web");
    let date = fleet.sandbox.write("date", "+0");
    let mut agent = web.command("faketime");
    // The wrapper only finds the library. Its own offset would override the file's.
    agent.args(["-m", "--exclude-monotonic", "-f", "+0", "env", "-u", "FAKETIME"]);
    agent.arg(web.path("current/bin/nixfleet-agent")).arg("--config").arg(web.path("agent.toml"));
    agent.env("FAKETIME_TIMESTAMP_FILE", &date).env("FAKETIME_NO_CACHE", "1");
    let _agent = fleet.sandbox.spawn("laptop", &mut agent);
    web.online();

    web.link.forget();
    let woke = Instant::now();
    fleet.sandbox.write("date", "+8h");
    wait_until("a new connection", || web.link.connections() == 2);

    assert!(woke.elapsed() < Duration::from_secs(10), "it took {:?}", woke.elapsed());
    web.run(CommandKind::Pull).succeeds();
}

#[test]
fn a_failed_attempt_to_connect_logs_its_cause_once() {
    let fleet = Fleet::of([HostSpec::new("web").stopped()]);
    let web = fleet.host("web");
    web.link.cut();

    web.agent.start();
    wait_until("five attempts", || web.link.connections() >= 5);

    let log = web.agent.log();
    assert_eq!(log.matches("the connection was closed").count(), 1, "{log}");
    web.link.restore();
    web.online();
    assert_eq!(web.agent.exits(), []);
}

#[test]
fn an_offline_host_is_refused_even_with_force() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    web.agent.stop();
    assert!(web.offline().host.last_seen.is_some());

    let forced = Request { force: true, ..Request::new(CommandKind::PullSwitch) };
    fleet.api.request("web", &forced).refused(409, "host_offline");
}
