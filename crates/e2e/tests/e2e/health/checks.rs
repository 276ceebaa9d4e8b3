//! Checks against real servers and programs.

use std::{
    fs,
    io::Write,
    net::TcpListener,
    sync::{
        Arc,
        atomic::{AtomicU16, AtomicUsize, Ordering::SeqCst},
    },
};

use nixfleet_core::host::{health::CheckState, status::Standing};
use nixfleet_e2e::*;
use rustls::{ServerConnection, StreamOwned};

use super::{break_app, fleet_with_a_check, turns};
use crate::support::{
    idle_host::idle_fleet,
    servers::{Authority, Head, answering, serve},
};

const OFTEN: &str = "interval = '100ms'";

#[test]
fn a_host_is_failing_while_a_web_server_or_a_port_is() {
    let (status, port) = (Arc::new(AtomicU16::new(200)), Port::reserve());
    let answer = status.clone();
    let server = serve(move |mut client| {
        let is_known = Head::read(&mut client)?.target() == "/healthz?full=1";
        write!(client, "HTTP/1.1 {} X\r\n\r\n", if is_known { answer.load(SeqCst) } else { 404 })
    });
    let database = TcpListener::bind(port.address).unwrap();
    let config = format!(
        "checks.web = {{ http = 'http://{server}/healthz?full=1', {OFTEN} }}
         checks.db = {{ tcp = '{}', {OFTEN} }}",
        port.address
    );
    // A check is about the host itself, so it passes a proxy by.
    let proxy = format!("http://{}", answering("HTTP/1.1 503 Proxy\r\n\r\n"));
    let fleet = Fleet::of([HostSpec::new("web").config(&config).env("http_proxy", &proxy)]);
    let web = fleet.host("web");
    turns(web, Health::Ok, "2 checks pass");

    status.store(502, SeqCst);
    let view = turns(web, Health::Error, "the check web fails: HTTP 502");
    assert_eq!(view.host.standing, Standing::Failing);
    let checks = view.health_report.unwrap().checks;
    let states = Vec::from_iter(checks.iter().map(|it| (it.name.as_str(), it.state)));
    assert_eq!(states, [("db", CheckState::Passing), ("web", CheckState::Failing)]);

    status.store(302, SeqCst);
    assert_ne!(turns(web, Health::Ok, "2 checks pass").host.standing, Standing::Failing);
    drop(database);
    turns(web, Health::Error, "the check db fails: Connection refused");
}

#[test]
fn flapping_and_changing_messages_are_no_news() {
    let requests = Arc::new(AtomicUsize::new(0));
    let counted = requests.clone();
    let flapping = serve(move |mut client| {
        Head::read(&mut client)?;
        let status = if counted.fetch_add(1, SeqCst).is_multiple_of(3) { 200 } else { 500 };
        write!(client, "HTTP/1.1 {status} X\r\n\r\n")
    });
    let config = format!(
        "checks.flapping = {{ http = 'http://{flapping}', failures = 3, {OFTEN} }}
         checks.wordy = {{ command = ['sh', '-c', 'echo process $$; exit 3'], {OFTEN} }}"
    );
    let fleet = Fleet::of([HostSpec::new("web").config(&config)]);
    let web = fleet.host("web");
    turns(web, Health::Error, "the check wordy fails: exit code 3: process ");
    let is_decided = |state| state != CheckState::Pending;
    let first = web.until("both have a result", |it| {
        it.health_report.iter().flat_map(|it| &it.checks).all(|it| is_decided(it.state))
    });

    let enough = requests.load(SeqCst) + 12;
    wait_until("many more runs", || requests.load(SeqCst) > enough);
    assert_eq!(web.view().health_report, first.health_report);
    assert_eq!(first.health_report.unwrap().checks[0].state, CheckState::Passing);
}

#[test]
fn what_hangs_or_floods_is_ended_at_its_time_limit_and_holds_nothing_up() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let limits = "failures = 1, time_limit = '300ms', interval = '1h'";
    let config = format!(
        "checks.hangs = {{ command = ['sh', '-c', 'trap \"\" TERM; sleep 601 & wait'], {limits} }}
         checks.floods = {{ command = ['yes', '601'], {limits} }}
         checks.silent = {{ http = 'http://{}', {limits} }}
         checks.leaves = {{ command = ['sh', '-c', 'sleep 601 &'] }}",
        silent.local_addr().unwrap()
    );
    let fleet = Fleet::of([HostSpec::new("web").config(&config)]);
    let web = fleet.host("web");

    let words = "the checks floods, hangs and silent fail (floods: no result within 300 ms)";
    turns(web, Health::Error, words);
    let is_left = |it: &Pid| it.arguments().iter().any(|argument| argument.contains("601"));
    wait_until("their processes to be gone", || !web.processes().iter().any(is_left));
    assert!(web.answers());
}

#[test]
fn a_restart_does_not_make_a_sick_host_look_well() {
    let fleet = fleet_with_a_check("");
    let web = fleet.host("web");
    break_app(web);
    web.agent.start();
    let before = turns(web, Health::Error, "the check app fails: exit code 1: out of order");

    web.agent.stop();
    web.offline();
    let gate = web.hold(Stage::Test);
    web.configure(&format!("checks.app.command = ['sh', '-c', {:?}]", web.step(Stage::Test)));
    web.configure("checks.app.time_limit = '5m'");
    web.agent.start();
    assert_eq!(web.online().health_report, before.health_report);
    gate.open();
    turns(web, Health::Ok, "1 check passes");
}

#[test]
fn the_doctor_runs_each_check_and_trusts_what_the_system_trusts() {
    let fleet = idle_fleet();
    let web = fleet.host("web");
    let authority = Authority::new(&fleet.sandbox, "private");
    let tls = authority.issue(1).server_config();
    let server = serve(move |client| {
        let mut client = StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), client);
        Head::read(&mut client)?;
        client.write_all(b"HTTP/1.1 204 X\r\n\r\n")
    });
    let program = web.path("ready");
    web.configure(&format!(
        "checks = {{ a.http = 'https://{server}', b.command = [{program:?}] }}"
    ));

    let text = web.agent_command().arg("doctor").outcome().exits(1).stdout;
    assert_contains(&text, "a: the certificate of 127.0.0.1 is not signed by an authority");
    assert_contains(&text, format!("b: cannot run {}: No such file", program.display()));
    assert_contains(&text, "correct [checks.b]");

    std::os::unix::fs::symlink(fs::canonicalize("/bin/sh").unwrap(), program).unwrap();
    let mut doctor = web.agent_command();
    let text = doctor.arg("doctor").env("NIX_SSL_CERT_FILE", &authority.file).succeeds();
    assert_contains(&text, "a: HTTP 204");
}
