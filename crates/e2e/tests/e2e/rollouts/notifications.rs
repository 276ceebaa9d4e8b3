//! Each notification, from its cause to a receiver on loopback.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    thread,
};

use nixfleet_core::host::health::{CheckReport, CheckState, HealthReport};
use nixfleet_e2e::*;
use nixfleet_protocol::api::Freeze;
use rustls::{ServerConnection, StreamOwned};

use crate::support::servers::{Authority, Certificate};

/// A request's head and body.
type Post = (String, String);

/// Stands in for a webhook's, ntfy's or Slack's server.
struct Receiver {
    url: String,
    requests: mpsc::Receiver<Post>,
}

impl Receiver {
    fn start() -> Self {
        Self::serving("http", answer)
    }

    fn with_tls(certificate: &Certificate) -> Self {
        let config = certificate.server_config();
        Self::serving("https", move |tcp| {
            answer(StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), tcp))
        })
    }

    /// It answers 503 while `is_up` is false.
    fn while_up(is_up: &Arc<AtomicBool>) -> Self {
        let is_up = Arc::clone(is_up);
        Self::serving("http", move |tcp| {
            let is_up = is_up.load(Ordering::SeqCst);
            answer_with(tcp, if is_up { 204 } else { 503 }).filter(|_| is_up)
        })
    }

    fn serving(scheme: &str, answer: impl Fn(TcpStream) -> Option<Post> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("{scheme}://{}/s3cret-path", listener.local_addr().unwrap());
        let (sender, requests) = mpsc::channel();
        thread::spawn(move || {
            listener.incoming().flatten().filter_map(answer).try_for_each(|it| sender.send(it))
        });
        Self { url, requests }
    }

    fn table(&self, kind: &str) -> String {
        format!("[[notify]]\nkind = '{kind}'\nurl = '{}'\n", self.url)
    }

    /// Requests come in order, so a repeat fails the next check.
    fn next(&self) -> Post {
        self.requests.recv_timeout(PATIENCE).expect("a notification")
    }

    #[track_caller]
    fn gets(&self, event: &str, host: Option<&str>) -> Value {
        let body: Value = serde_json::from_str(&self.next().1).unwrap();
        assert_eq!((&body["event"], &body["host"]), (&json!(event), &json!(host)), "{body}");
        body
    }
}

fn answer(stream: impl Read + Write) -> Option<Post> {
    answer_with(stream, 204)
}

fn answer_with(mut stream: impl Read + Write, status: u16) -> Option<Post> {
    let mut reader = BufReader::new(&mut stream);
    let head: Vec<_> =
        (&mut reader).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    let length = head.iter().find_map(|it| it.strip_prefix("content-length: ")?.parse().ok())?;
    let mut body = String::new();
    reader.take(length).read_to_string(&mut body).unwrap();
    let _ = write!(stream, "HTTP/1.1 {status} So\r\nconnection: close\r\n\r\n");
    Some((head.join("\n"), body))
}

#[track_caller]
fn metric_becomes(fleet: &Fleet, name: &str, value: usize) {
    let line = format!("nixfleet_{name} {value}\n");
    wait_until(&line, || fleet.api.call("GET", "/metrics").send().text.contains(&line));
}

/// What was delivered a moment before a crash is sent again.
#[track_caller]
fn restart_once_delivered(fleet: &Fleet, never_delivered: usize) {
    metric_becomes(fleet, "notifications_undelivered", never_delivered);
    fleet.dashboard.restart();
}

fn needs_reboot(fleet: &Fleet, host: &str) -> ScriptedAgent {
    let mut agent = AgentLogin::new(host).connect(&fleet.api);
    agent.report.reboot_needed = true;
    agent.heartbeat();
    wait_until("the host to be flagged", || fleet.api.host(host).host.reboot_needed);
    agent
}

fn health(state: CheckState) -> Option<HealthReport> {
    let (name, message) = ("web".to_owned(), "HTTP 502".to_owned());
    let checks = vec![CheckReport { name, state, message, since: Default::default() }];
    Some(HealthReport { checks, ..HealthReport::default() })
}

#[test]
fn a_failure_a_rollback_a_halt_and_a_stale_agent_are_each_sent_once() {
    // It accepts connections and never answers.
    let dead = TcpListener::bind("127.0.0.1:0").unwrap();
    let dead =
        format!("[[notify]]\nkind = 'webhook'\nurl = 'http://{}'\n", dead.local_addr().unwrap());
    let receiver = Receiver::start();
    let fleet =
        Fleet::builder().host("web").dashboard(&(dead + &receiver.table("webhook"))).start();
    let (web, running) = (fleet.host("web"), fleet.repo.head());
    web.run(CommandKind::Pull).succeeds();

    fleet.repo.change(|system| system.build = "exit 1".to_owned());
    let run = web.run(CommandKind::PullSwitch);
    let failure = receiver.gets("failure", Some("web"));
    assert_eq!(failure["command"], run.id.as_str());
    // The clone has moved to the commit that does not build.
    assert_eq!(failure["running_commit"], running.as_str());
    assert_contains(failure["message"].to_string(), format!("Runs {}: ", running.short()));

    fleet
        .repo
        .change(|system| (system.build, system.activate) = (String::new(), "exit 1".to_owned()));
    let rollout = Rollout::start(&fleet, json!({}));
    receiver.gets("rollback", Some("web"));
    assert_eq!(receiver.gets("rollout_halted", None)["rollout"], rollout.id.as_str());

    restart_once_delivered(&fleet, 3);
    web.online();
    fleet.repo.change(|system| {
        (system.activate, system.expects) =
            (String::new(), Expects::Agent { package: Stamp::Next, commit: Stamp::Next })
    });
    web.run(CommandKind::PullSwitch).ends(State::StaleBinary, Code::StaleBinaryDetected);
    receiver.gets("stale_agent", Some("web"));
}

#[test]
fn a_needed_reboot_and_a_long_absence_are_each_sent_once() {
    let receiver = Receiver::start();
    let fleet = Fleet::builder()
        .dashboard(&format!("offline_after = '1s'\n{}", receiver.table("webhook")))
        .start();
    let mut agent = AgentLogin::new("web").connect(&fleet.api);
    agent.report.reboot_needed = true;
    agent.heartbeat();
    receiver.gets("reboot_needed", Some("web"));
    agent.report.boot_id = Some("changes the report, and not the flag".to_owned());
    agent.heartbeat();
    wait_until("the host to be flagged", || fleet.api.host("web").host.reboot_needed);

    drop(agent);
    receiver.gets("host_offline", Some("web"));
    restart_once_delivered(&fleet, 0);
    // Its absence would be the next thing that the receiver gets.
    let mut laptop = AgentLogin::new("a-laptop").connect(&fleet.api);
    laptop.report.often_offline = true;
    laptop.heartbeat();
    wait_until("its setting", || fleet.api.host("a-laptop").host.often_offline);
    drop(laptop);
    wait_until("its absence", || !fleet.api.host("a-laptop").host.online);
    drop(AgentLogin::new("db").connect(&fleet.api));
    receiver.gets("host_offline", Some("db"));
}

#[test]
fn ntfy_and_slack_get_their_own_formats_and_a_secret_url_is_not_logged() {
    let (ntfy, slack) = (Receiver::start(), Receiver::start());
    let fleet = Fleet::builder().start();
    let secret_url = fleet.sandbox.write("slack-url", &slack.url);
    let misplaced = format!("{}/s3cret-path", fleet.dashboard.url());
    fleet.dashboard.configure(&format!(
        "public_url = 'https://fleet.example.org'\n{}\
         [[notify]]\nkind = 'slack'\nurl_file = {secret_url:?}\n\
         [[notify]]\nkind = 'webhook'\nurl = {misplaced:?}\n",
        ntfy.table("ntfy")
    ));
    fleet.dashboard.restart();
    let _agent = needs_reboot(&fleet, "web");

    assert_contains(ntfy.next().0, "POST /s3cret-path?title=web+needs+a+reboot");
    let text = serde_json::from_str::<Value>(&slack.next().1).unwrap()["text"].to_string();
    assert_contains(&text, "web needs a reboot");
    assert_contains(&text, "https://fleet.example.org/#/hosts/web");
    wait_until("the miss to be logged", || fleet.dashboard.log().contains("number 3 did not get"));
    assert!(!fleet.dashboard.log().contains("s3cret"));
}

#[test]
fn over_https_only_a_receiver_that_is_trusted_gets_the_token() {
    let fleet = Fleet::builder().start();
    let authority = Authority::new(&fleet.sandbox, "ours");
    let trusted = Receiver::with_tls(&authority.issue(1));
    let impostor = Receiver::with_tls(&Authority::new(&fleet.sandbox, "theirs").issue(1));
    let token = fleet.sandbox.write("hook-token", "hook-token-0123456789\n");
    let access = format!("ca_file = {:?}\ntoken_file = {token:?}\n", authority.file);
    let tables = [&trusted, &impostor].map(|it| it.table("webhook") + &access);
    fleet.dashboard.configure(&tables.concat());
    fleet.dashboard.restart();
    let _agent = needs_reboot(&fleet, "web");

    assert_contains(trusted.next().0, "authorization: Bearer hook-token-0123456789");
    wait_until("the miss to be logged", || fleet.dashboard.log().contains("number 2 did not get"));
    assert!(impostor.requests.try_recv().is_err());
}

#[test]
fn an_outage_and_a_crash_lose_nothing_and_a_person_gets_one_summary() {
    let is_up = Arc::default();
    let [hook, ntfy, removed] = [(); 3].map(|()| Receiver::while_up(&is_up));
    let tables = [removed.table("webhook"), hook.table("webhook"), ntfy.table("ntfy")];
    let fleet = Fleet::builder().dashboard(&tables.concat()).start();
    let hosts: Vec<_> = (10..40).map(|it| format!("web{it}")).collect();
    hosts.iter().for_each(|host| drop(needs_reboot(&fleet, host)));
    metric_becomes(&fleet, "notifications_undelivered", 90);

    fleet.dashboard.kill();
    is_up.store(true, Ordering::SeqCst);
    fleet.dashboard.configure(&tables[1..].concat());
    fleet.dashboard.start();

    hosts.iter().for_each(|host| drop(hook.gets("reboot_needed", Some(host))));
    let (head, body) = ntfy.next();
    assert_contains(head, "title=30+events%3A+30+to+reboot&priority=default");
    assert_contains(body, "web18, web19 and 20 more");
    metric_becomes(&fleet, "notifications_undelivered", 0);
    assert_contains(fleet.dashboard.log(), "30 notifications are dropped");
    assert!([hook, ntfy, removed].iter().all(|it| it.requests.try_recv().is_err()));
}

#[test]
fn a_restored_backup_does_not_repeat_old_news() {
    let is_up = Arc::default();
    let receiver = Receiver::while_up(&is_up);
    let fleet = Fleet::builder().dashboard(&receiver.table("webhook")).start();
    drop(needs_reboot(&fleet, "old"));
    let backup = fleet.sandbox.path("backup.db");
    fleet.dashboard.command().arg("backup").arg(&backup).succeeds();
    is_up.store(true, Ordering::SeqCst);
    receiver.gets("reboot_needed", Some("old"));

    fleet.dashboard.kill();
    fleet.dashboard.command().arg("restore").arg(&backup).succeeds();
    fleet.dashboard.start();
    drop(needs_reboot(&fleet, "new"));
    receiver.gets("reboot_needed", Some("new"));
}

#[test]
fn each_real_change_of_health_is_sent_once() {
    let receiver = Receiver::start();
    let table = receiver.table("webhook") + "events = ['unhealthy', 'recovered']";
    let fleet = Fleet::builder().dashboard(&table).start();
    let mut login = AgentLogin::new("web");
    login.register.report.health = health(CheckState::Pending);
    let turns = |agent: &mut ScriptedAgent, state| {
        agent.report.health = health(state);
        agent.heartbeat();
        wait_until("the report", || fleet.api.host("web").health_report == health(state));
    };
    let mut agent = login.connect(&fleet.api);
    turns(&mut agent, CheckState::Passing);
    agent.report.reboot_needed = true;
    turns(&mut agent, CheckState::Failing);
    assert_contains(receiver.gets("unhealthy", Some("web"))["message"].to_string(), "HTTP 502");
    metric_becomes(&fleet, "hosts_unhealthy", 1);
    metric_becomes(&fleet, "hosts{state=\"failing\"}", 1);

    // Its checks start afresh with its agent.
    turns(&mut login.connect(&fleet.api), CheckState::Failing);
    restart_once_delivered(&fleet, 0);
    turns(&mut login.connect(&fleet.api), CheckState::Failing);
    let mut agent = login.connect(&fleet.api);
    turns(&mut agent, CheckState::Passing);
    receiver.gets("recovered", Some("web"));
    metric_becomes(&fleet, "hosts_unhealthy", 0);

    turns(&mut agent, CheckState::Failing);
    receiver.gets("unhealthy", Some("web"));
    fleet.api.delete("/hosts/web").expect(204);
    turns(&mut AgentLogin::new("web").connect(&fleet.api), CheckState::Failing);
    receiver.gets("unhealthy", Some("web"));
}

#[test]
fn a_wanted_approval_and_a_completed_rollout_are_each_sent_once() {
    let receiver = Receiver::start();
    let config = receiver.table("webhook") + "[[follow]]\ntag = 'prod'\napproval = true";
    let fleet =
        Fleet::builder().host(HostSpec::new("web").tags(&["prod"])).dashboard(&config).start();
    let first = fleet.repo.head();
    let title = format!("{} waits for approval to go to prod", first.short());
    assert_eq!(receiver.gets("approval_wanted", None)["title"], title);

    restart_once_delivered(&fleet, 0);
    fleet.host("web").online();
    fleet.api.post("/follows/prod/approve", &json!({ "commit": first })).expect(200);
    let completed = receiver.gets("rollout_completed", None);
    assert_eq!(completed["rollout"], Rollout::of(&fleet, &first).id.as_str());

    restart_once_delivered(&fleet, 0);
    let second = fleet.repo.bump();
    fleet.api.get("/commits?fetch=true").expect(200);
    assert_contains(receiver.gets("approval_wanted", None)["title"].to_string(), second.short());
}

#[test]
fn frozen_hosts_are_counted_whether_online_or_not() {
    let fleet = Fleet::builder().start();
    let _online = ["web1", "db"].map(|it| AgentLogin::new(it).connect(&fleet.api));
    drop(AgentLogin::new("web2").connect(&fleet.api));
    let order = json!({ "hosts": ["web*"], "reason": "a sale" });
    let freeze: Freeze = fleet.api.post("/freezes", &order).expect(201).json();
    metric_becomes(&fleet, "hosts_frozen", 2);

    fleet.api.delete(&format!("/freezes/{}", freeze.id)).expect(204);
    metric_becomes(&fleet, "hosts_frozen", 0);
}
