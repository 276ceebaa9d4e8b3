//! Each notification, from its cause to a receiver on loopback.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::mpsc,
    thread,
};

use nixfleet_e2e::*;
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

fn answer(mut stream: impl Read + Write) -> Option<Post> {
    let mut reader = BufReader::new(&mut stream);
    let head: Vec<_> =
        (&mut reader).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    let length = head.iter().find_map(|it| it.strip_prefix("content-length: ")?.parse().ok())?;
    let mut body = String::new();
    reader.take(length).read_to_string(&mut body).unwrap();
    let _ = stream.write_all(b"HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n");
    Some((head.join("\n"), body))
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

    fleet.dashboard.restart();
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
    fleet.dashboard.restart();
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
    let mut agent = AgentLogin::new("web").connect(&fleet.api);
    agent.report.reboot_needed = true;
    agent.heartbeat();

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
    let mut agent = AgentLogin::new("web").connect(&fleet.api);
    agent.report.reboot_needed = true;
    agent.heartbeat();

    assert_contains(trusted.next().0, "authorization: Bearer hook-token-0123456789");
    wait_until("the miss to be logged", || fleet.dashboard.log().contains("number 2 did not get"));
    assert!(impostor.requests.try_recv().is_err());
}
