//! A job that shows no sign of life says so, and only a network step is tried again.

use nixfleet_e2e::*;

fn with_grace(grace: &str, more: &str) -> Fleet {
    Fleet::of([HostSpec::new("web").config(&format!("[watchdog]\ngrace = '{grace}'\n{more}"))])
}

/// Serves the repository over `git://`, behind a relay that starts out silent.
fn silent_remote(fleet: &Fleet) -> (Relay, Process, Port) {
    let port = Port::reserve();
    let mut git = fleet.sandbox.command("git");
    git.args(["daemon", "--verbose", "--export-all", "--reuseaddr", "--listen=127.0.0.1"]);
    let daemon = fleet.sandbox.spawn("git", git.arg(format!("--port={}", port.address.port())));
    daemon.prints("Ready to rumble");
    let relay = Relay::to(port.address);
    relay.silence();
    let web = fleet.host("web");
    web.configure(&format!("repo.url = 'git://{}{}'", relay.address(), fleet.repo.url()));
    web.run(CommandKind::RestartAgent).succeeds();
    (relay, daemon, port)
}

#[test]
fn a_quiet_build_that_uses_the_cpu_raises_no_alarm() {
    let fleet = with_grace("5s", "");
    // It computes now and then for three times the grace period, and prints nothing.
    let compile = "for _ in $(seq 30); do head -c 20000000 /dev/zero | cksum >sum; sleep 0.5; done";
    fleet.repo.change(|system| system.build = compile.into());

    let run = fleet.host("web").run(CommandKind::PullSwitch);

    run.ends(State::Success, Code::GoalAchieved);
    let alarms = [Code::Stalled, Code::Retrying, Code::Stuck, Code::Orphaned];
    let log = run.log();
    assert!(!log.iter().any(|it| alarms.contains(&it.code)), "{log:#?}");
}

#[test]
fn a_stalled_activation_is_shown_and_never_retried() {
    let fleet = with_grace("3s", "");
    let web = fleet.host("web");
    fleet.repo.bump();
    let activation = web.hold(Stage::Activate);
    let run = web.run(CommandKind::PullSwitch);
    activation.reached();

    let view = run.until("a stall", |it| {
        it.summary.stalled_since.is_some() && it.summary.phase == Some(Phase::Activating)
    });

    assert_eq!(view.summary.label, "Stalled");
    assert!(web.view().host.command.unwrap().stalled_since.is_some());
    activation.open();
    run.ends(State::Success, Code::GoalAchieved);
    run.logs(Code::Recovered);
    assert_eq!(web.count(Stage::Activate), 1);
}

#[test]
fn a_remote_that_accepts_and_says_nothing_ends_in_a_named_failure() {
    let fleet = with_grace("2s", "");
    let (remote, _daemon, _port) = silent_remote(&fleet);

    let run = fleet.host("web").run(CommandKind::Pull);

    let view = run.ends(State::Failed, Code::ExitNonzero);
    assert_eq!(view.cause, Some(Cause::Stalled));
    assert!(view.hint.is_some());
    assert_eq!(run.log().iter().filter(|it| it.code == Code::Retrying).count(), 3);
    assert_eq!(remote.connections(), 4);
}

#[test]
fn a_stalled_fetch_is_retried_and_shown_as_recovered() {
    let fleet = with_grace("3s", "");
    let (remote, _daemon, _port) = silent_remote(&fleet);
    let run = fleet.host("web").run(CommandKind::Pull);
    wait_until("the first fetch", || remote.connections() > 0);

    remote.forget();

    run.ends(State::Success, Code::GoalAchieved);
    run.logs(Code::Retrying);
    assert!(run.log().iter().any(|it| it.code == Code::Recovered && it.message.contains("retry")));
}

#[test]
fn a_fetch_that_fails_in_passing_is_retried() {
    let fleet = with_grace("90s", "");
    let (remote, _daemon, _port) = silent_remote(&fleet);
    let run = fleet.host("web").run(CommandKind::Pull);
    wait_until("the first fetch", || remote.connections() > 0);

    remote.cut();
    remote.restore();

    run.ends(State::Success, Code::GoalAchieved);
    run.logs(Code::Retrying);
    assert_eq!(remote.connections(), 2);
}

#[test]
fn the_warn_policy_shows_a_stall_and_retries_nothing() {
    let fleet = with_grace("2s", "stall_policy = 'warn'");
    let (remote, _daemon, _port) = silent_remote(&fleet);
    let run = fleet.host("web").run(CommandKind::Pull);

    run.until("a stalled fetch", |it| {
        it.summary.stalled_since.is_some() && it.summary.phase == Some(Phase::Fetching)
    });
    remote.restore();

    run.ends(State::Success, Code::GoalAchieved);
    assert_eq!(remote.connections(), 1);
}

#[test]
fn settings_out_of_range_are_clamped_with_a_warning() {
    let fleet = with_grace("365d", "max_retries = 99");
    let web = fleet.host("web");

    let run = web.run(CommandKind::Pull);

    run.succeeds();
    let log = run.log();
    for key in ["watchdog.grace", "watchdog.max_retries"] {
        assert_contains(web.agent.log(), key);
        assert!(
            log.iter().any(|it| it.code == Code::Notice && it.message.contains(key)),
            "{log:#?}"
        );
    }
}
