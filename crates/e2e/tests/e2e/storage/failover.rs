//! Two dashboards on one PostgreSQL.

use std::{
    io::{Read, Write},
    net::TcpStream,
    os::unix::net::UnixDatagram,
};

use nixfleet_core::model::access::DashboardRole::{Leader, Standby};
use nixfleet_e2e::*;
use nixfleet_protocol::api::FleetView;

use super::database::test;

fn stands_by(dashboard: &Dashboard, why: &str) {
    wait_until(why, || {
        let answer = dashboard.anonymous().call("GET", "/readyz").try_send();
        answer.is_ok_and(|it| it.status == 503 && it.text.contains(why))
    });
}

#[test]
fn a_switch_outlasts_a_leader_that_is_killed_and_then_a_crash_of_the_database() {
    if !Postgres::is_installed() {
        return;
    }
    let fleet = Fleet::builder().with_standby().host("web").start();
    let (web, standby) = (fleet.host("web"), fleet.api_of(fleet.standby()));
    stands_by(fleet.standby(), &format!(":{} leads", fleet.dashboard.address().port()));
    standby.get("/hosts").refused(503, "standby");
    wait_until("the standby to be listed", || {
        fleet.cli(["status"]).exits(0).stdout.contains("standby")
    });
    assert_contains(
        web.agent_command().arg("doctor").outcome().exits(0).text(),
        fleet.standby().url(),
    );

    fleet.repo.bump();
    let (build, activation) = (web.hold(Stage::Build), web.hold(Stage::Activate));
    let mut cli = fleet.sandbox.spawn("cli", fleet.cli_command().args(["pull-switch", "web"]));
    build.reached();
    cli.prints("building");
    fleet.dashboard.kill();
    wait_until("the standby to take over", || fleet.standby().leads());
    fleet.dashboard.start();
    stands_by(&fleet.dashboard, "leads");

    build.open();
    activation.reached();
    fleet.postgres().stop();
    [&fleet.dashboard, fleet.standby()]
        .iter()
        .for_each(|it| stands_by(it, "cannot use its database"));
    activation.open();
    fleet.postgres().start();

    assert!(cli.exits().success(), "{}", cli.log());
    let commands = fleet.api_of(fleet.leader_and_other()[0]).commands("");
    assert_eq!(Vec::from_iter(commands.iter().map(|it| it.summary.state)), [State::Success]);
    assert_eq!(web.activations().len(), 1);
}

#[test]
fn a_frozen_leader_is_left_and_does_nothing_when_it_wakes() {
    if !Postgres::is_installed() {
        return;
    }
    let fleet = Fleet::builder().with_standby().host("web").start();
    let (frozen, next) = (fleet.dashboard.pid(), fleet.api_of(fleet.standby()));
    let stranded = AgentLogin::new("stranded").connect(&fleet.api);
    frozen.signal(Signal::STOP);
    let mut late = TcpStream::connect(fleet.dashboard.address()).unwrap();
    let (token, body) = (fleet.api.token(), json!({ "command": "test" }).to_string());
    let head = format!(
        "host: x\r\nconnection: close\r\nauthorization: Bearer {token}\r\ncontent-length: {}",
        body.len()
    );
    write!(late, "POST /api/v1/hosts/stranded/commands HTTP/1.1\r\n{head}\r\n\r\n{body}").unwrap();

    // The CLI finds the new leader, and so does the agent, though its old link is still open.
    fleet.cli(["hosts"]).exits(0);
    wait_until("the agent to move", || next.host("web").host.online);
    assert_contains(fleet.host("web").agent.log(), "has taken over");

    frozen.signal(Signal::CONT);
    let mut answer = String::new();
    drop(late.read_to_string(&mut answer));
    assert!(!answer.starts_with("HTTP/1.1 2"), "{answer}");
    assert_eq!(stranded.closes(), []);
    stands_by(&fleet.dashboard, "leads");
    assert_eq!(next.commands(""), []);
}

#[test]
fn a_leader_that_is_cut_off_lets_its_agents_go_and_each_dashboards_host_goes_alone() {
    if !Postgres::is_installed() {
        return;
    }
    let fleet =
        Fleet::builder().with_standby().without_target().dashboard("own_host = 'two'").start();
    let (first, second, wire) =
        (&fleet.dashboard, fleet.standby(), Relay::to(fleet.postgres().address()));
    second.kill();
    first.configure(&format!(
        "own_host = 'one'\ndatabase.url = 'postgresql://postgres@{}/postgres'",
        wire.address()
    ));
    first.restart();
    wait_until("the first to lead", || first.leads());
    second.configure("group = [{ tag = 'db', max_unavailable = 1 }]");
    second.start();
    let logins = ["one", "two", "web"].map(AgentLogin::new);
    let agents = logins.each_ref().map(|it| it.connect(&fleet.api));
    wait_until("both to be known", || {
        let mut known = fleet.api.get("/fleet").json::<FleetView>().dashboards;
        known.sort_by_key(|it| it.role);
        known
            .iter()
            .map(|it| (it.role, it.has_other_settings))
            .eq([(Leader, false), (Standby, true)])
    });
    let run = fleet.api.run("web", &test());
    agents[2].accept();
    let deadline = run.reaches(State::Running).deadline;
    let rollout =
        Rollout::start(&fleet, json!({ "hosts": ["one", "two"], "commit": "c".repeat(40) })).view();
    assert_eq!(
        Vec::from_iter(rollout.members.iter().map(|it| (it.host.as_str(), it.wave))),
        [("two", 0), ("one", 1)]
    );

    agents[1].accept();
    let beside = fleet.api.request("one", &Request::new(CommandKind::PullSwitch));
    assert_contains(beside.text, "dashboards run here and on two");

    wire.silence();
    agents[2].closes();
    wait_until("the second to take over", || second.leads());
    assert!(Run::new(&fleet.api_of(second), run.id.clone()).view().deadline > deadline);
    wire.restore();
    stands_by(first, "leads");
}

#[test]
fn a_tip_that_was_forced_off_during_a_failover_still_keeps_its_hosts_from_going_back() {
    if !Postgres::is_installed() {
        return;
    }
    let fleet = Fleet::builder()
        .with_standby()
        .host(HostSpec::new("web").tags(&["prod"]))
        .dashboard("follow = [{ tag = 'prod' }]")
        .start();
    fleet.repo.bump();
    let newer = fleet.repo.bump();
    fleet.fetch();
    Rollout::following(&fleet, "prod", &newer).shows("completed: web=passed");

    fleet.standby().kill();
    fleet.dashboard.kill();
    fleet.repo.git(["reset", "--hard", "HEAD~"]);
    fleet.repo.git(["push", "--force", "origin", "HEAD:main"]);
    fleet.standby().start();
    wait_until("the standby to take over", || fleet.standby().leads());
    let next = fleet.api_of(fleet.standby());
    wait_until("the host to be left alone", || {
        let host = next.host("web").host;
        host.online && host.waiting.is_some_and(|it| it.message.contains("which is newer than"))
    });
    assert_eq!(fleet.host("web").activations().len(), 1);
}

#[test]
fn a_standby_does_not_take_over_a_database_that_was_migrated_beyond_it_meanwhile() {
    if !Postgres::is_installed() {
        return;
    }
    let fleet = Fleet::builder().with_standby().without_target().start();
    stands_by(fleet.standby(), "leads");
    fleet.sql("UPDATE meta SET value = '999' WHERE key = 'oldest_reader'");
    fleet.dashboard.kill();
    wait_until("its refusal", || fleet.standby().log().contains("that knows schema 999"));
    assert!(!fleet.standby().leads());
}

#[test]
fn systemd_hears_that_a_standby_is_ready_only_once_it_has_reached_the_database() {
    if !Postgres::is_installed() {
        return;
    }
    let fleet = Fleet::builder().with_standby().without_target().start();
    let (standby, path) = (fleet.standby(), fleet.sandbox.path("notify"));
    let systemd = UnixDatagram::bind(&path).unwrap();
    systemd.set_nonblocking(true).unwrap();
    let is_told = || systemd.recv(&mut [0; 64]).is_ok();
    standby.kill();
    fleet.postgres().stop();
    standby.start_with(standby.command().env("NOTIFY_SOCKET", &path));
    stands_by(standby, "cannot use its database");
    assert!(!is_told());
    fleet.postgres().start();
    wait_until("it to say so", is_told);
}

#[test]
fn a_job_that_the_database_has_lost_ends_the_command_before_it() {
    if !Postgres::is_installed() {
        return;
    }
    let fleet = Fleet::builder().on(Store::Postgres).without_target().start();
    let mut login = AgentLogin::new("web");
    let agent = login.connect(&fleet.api);
    let run = fleet.api.run("web", &test());
    agent.accept();
    run.reaches(State::Running);
    drop(agent);

    login.register.jobs = vec!["f".repeat(20).parse().unwrap()];
    let _agent = login.connect(&fleet.api);
    run.ends(State::Ignored, Code::Restored);
    assert_eq!(fleet.api.host("web").host.ignored_job.as_ref(), login.register.jobs.first());
}
