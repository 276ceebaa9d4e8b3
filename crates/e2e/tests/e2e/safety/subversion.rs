//! Neither the system on trial nor a stuck process can talk the guard out of acting.

use nixfleet_e2e::*;
use nixfleet_protocol::api::ActionRequest;

fn fleet_with(config: &str) -> Fleet {
    Fleet::of([HostSpec::new("web").config(config)])
}

/// A switch whose activation is being held.
fn activating(fleet: &Fleet) -> (Run, Gate) {
    let web = fleet.host("web");
    let activation = web.hold(Stage::Activate);
    let run = web.run(CommandKind::PullSwitch);
    activation.reached();
    (run, activation)
}

#[test]
fn an_activation_that_prints_for_ever_out_of_contact_is_rolled_back() {
    let fleet = fleet_with("guard.max_out_of_contact = '15s'\nguard.deadline = '4s'");
    let web = fleet.host("web");
    let old = web.running_system();
    fleet.repo.change(|it| it.activated = "while :; do echo retrying; sleep 0.5; done".into());
    let (run, activation) = activating(&fleet);
    web.link.cut();
    activation.open();

    web.job_reaches(&run, Phase::RollingBack);
    web.link.restore();

    run.ends(State::RolledBack, Code::NoContact);
    assert_contains(run.logs(Code::Notice).message, "has gone on for 15 s");
    assert_eq!(web.running_system(), old);
}

#[test]
fn a_test_script_that_hangs_fails_and_is_ended_with_its_children() {
    let fleet = fleet_with("guard.on_failed_tests = true\ntest_time_limit = '1s'");
    let web = fleet.host("web");
    fleet
        .repo
        .write("hosts/web/tests/hangs.sh", "#!/bin/sh\ntrap 'exit 0' TERM\nsleep 601 & wait\n");
    fleet.repo.bump();

    let view = web.run(CommandKind::PullSwitch).ends(State::RolledBack, Code::TestsFailed);

    assert_eq!(view.tests[0].exit_code, 124);
    assert!(web.processes().iter().all(|it| !it.arguments().contains(&"601".to_owned())));
}

#[test]
fn the_system_on_trial_cannot_change_its_own_guard() {
    let fleet = fleet_with("guard.deadline = '2s'");
    let web = fleet.host("web");
    let old = web.running_system();
    fleet.repo.bump();
    let (run, activation) = activating(&fleet);
    web.link.cut();
    web.agent.stop();
    web.runners()[0].signal(Signal::KILL);
    web.configure("guard.enable = false\nguard.deadline = '1h'");
    activation.open();

    web.agent.start();

    web.job_reaches(&run, Phase::RollingBack);
    web.link.restore();
    run.ends(State::RolledBack, Code::NoContact);
    assert_eq!(web.running_system(), old);
}

#[test]
fn an_agent_under_another_name_neither_confirms_nor_claims_that_name() {
    let fleet = fleet_with("guard.deadline = '3s'");
    let web = fleet.host("web");
    let old = web.running_system();
    fleet.repo.change(|it| it.activated = format!("{} >/dev/null", web.step(Stage::Test)));
    let activated = web.hold(Stage::Test);
    let run = web.run(CommandKind::PullSwitch);
    activated.reached();
    web.configure("name = 'db'");
    let way_back = web.hold(Stage::Activate);
    activated.open();

    way_back.reached();
    web.configure("name = 'web'");
    way_back.open();

    run.ends(State::RolledBack, Code::NoContact);
    assert_eq!(web.running_system(), old);
    assert!(fleet.api.find_host("db").is_none());
}

#[test]
fn only_the_dashboard_that_asked_confirms_wherever_it_is() {
    let other = Fleet::builder().start();
    for has_moved in [true, false] {
        let fleet = fleet_with("guard.deadline = '10s'");
        let web = fleet.host("web");
        let behind_another_port = Relay::to(fleet.dashboard.address());
        let address =
            if has_moved { behind_another_port.address() } else { other.dashboard.address() };
        fleet.repo.change(|it| it.activated = format!("{} >/dev/null", web.step(Stage::Test)));
        let activated = web.hold(Stage::Test);
        let run = web.run(CommandKind::PullSwitch);
        activated.reached();
        web.configure(&format!("url = 'http://{address}'"));
        let way_back = web.hold(Stage::Activate);
        activated.open();

        if has_moved {
            run.succeeds();
        } else {
            wait_until("the other dashboard's host", || other.api.find_host("web").is_some());
            way_back.reached();
            web.configure(&format!("url = 'http://{}'", web.link.address()));
            way_back.open();
            run.ends(State::RolledBack, Code::NoContact);
        }
    }
}

#[test]
fn a_stopped_runner_does_not_survive_a_forced_kill() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let old = web.running_system();
    fleet.repo.change(|it| it.activated = format!("{} >/dev/null", web.step(Stage::Test)));
    let activated = web.hold(Stage::Test);
    let run = web.run(CommandKind::PullSwitch);
    activated.reached();
    let stopped = web.runners()[0];
    stopped.signal(Signal::STOP);

    run.try_act(&ActionRequest { action: Action::Kill, minutes: None, force: true }).expect(200);

    run.ends(State::Killed, Code::Killed);
    assert!(!stopped.is_alive());
    assert_eq!(web.running_system(), old);
    web.run(CommandKind::RestartAgent).succeeds();
}

#[test]
fn the_guard_of_a_stopped_runner_acts_with_nobody_to_ask_for_it() {
    let fleet = fleet_with("guard.deadline = '1s'\nwatchdog.grace = '15s'");
    let web = fleet.host("web");
    let old = web.running_system();
    fleet.repo.bump();
    let (run, activation) = activating(&fleet);
    web.runners()[0].signal(Signal::STOP);
    web.link.cut();
    activation.open();

    web.job_reaches(&run, Phase::RollingBack);
    web.link.restore();

    run.ends(State::RolledBack, Code::NoContact);
    assert_eq!(web.running_system(), old);
}

#[test]
fn a_job_that_has_not_begun_does_not_hold_up_a_host_that_was_moved_by_hand() {
    for is_renamed in [true, false] {
        let (fleet, other) = (Fleet::of(["web"]), Fleet::builder().start());
        let web = fleet.host("web");
        fleet.repo.bump();
        let build = web.hold(Stage::Build);
        let run = web.run(CommandKind::PullSwitch);
        build.reached();
        web.agent.stop();
        build.open();
        web.job_reaches(&run, Phase::Waiting);

        let (api, name, change) = match is_renamed {
            true => (&fleet.api, "db", "name = 'db'".to_owned()),
            false => (&other.api, "web", format!("url = '{}'", other.dashboard.url())),
        };
        web.configure(&change);
        web.agent.start();

        wait_until("the host", || api.find_host(name).is_some_and(|it| it.host.online));
        wait_until("the old job's end", || web.runners().is_empty());
        api.run(name, &Request::new(CommandKind::RestartAgent)).succeeds();
        assert_eq!(web.activations(), []);
    }
}
