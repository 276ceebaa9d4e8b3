use std::{io::Write, path::Path, time::Duration};

use axum::{
    Router,
    http::{HeaderMap, StatusCode, Uri},
};
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::Mutex};

use super::{receiver::ATTEMPTS, *};

const HASTY: Patience =
    Patience { timeout: Duration::from_secs(60), first_pause: Duration::from_millis(1) };

struct Delivery {
    uri: Uri,
    headers: HeaderMap,
    body: String,
}

impl Delivery {
    fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

/// A receiver on loopback that gives these answers in turn, and 200 from then on.
struct Inbox {
    url: String,
    deliveries: mpsc::UnboundedReceiver<Delivery>,
}

impl Inbox {
    async fn answering(statuses: &[u16]) -> Self {
        let (sender, deliveries) = mpsc::unbounded_channel();
        let statuses = Arc::new(Mutex::new(Vec::from(statuses).into_iter()));
        let app = Router::new().fallback(move |uri, headers, body| async move {
            sender.send(Delivery { uri, headers, body }).unwrap();
            StatusCode::from_u16(statuses.lock().await.next().unwrap_or(200)).unwrap()
        });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/topic", listener.local_addr().unwrap());
        tokio::spawn(async { axum::serve(listener, app).await });
        Self { url, deliveries }
    }

    fn config(&self, kind: &str, more: &str) -> NotifyConfig {
        config(&format!("kind = {kind:?}\nurl = {:?}\n{more}", self.url))
    }

    async fn next(&mut self) -> Delivery {
        tokio::time::timeout(Duration::from_secs(60), self.deliveries.recv())
            .await
            .unwrap()
            .unwrap()
    }
}

fn config(toml: &str) -> NotifyConfig {
    nixfleet_support::config::parse(toml, Path::new("dashboard.toml")).unwrap()
}

fn notification(event: Event, message: &str) -> Notification {
    Notification {
        event,
        host: "web1".parse().ok(),
        running_commit: None,
        command: None,
        rollout: None,
        title: "web1: größer".to_owned(),
        message: message.to_owned(),
        link: Some("https://fleet.example.org/#/hosts/web1".to_owned()),
        timestamp: Moment::from_seconds(60),
    }
}

fn notifier(configs: &[NotifyConfig]) -> Notifier {
    Notifier::with_patience(configs, HASTY).unwrap()
}

#[tokio::test]
async fn a_webhook_gets_json_and_its_token() {
    let mut inbox = Inbox::answering(&[]).await;
    let mut token = tempfile::NamedTempFile::new().unwrap();
    writeln!(token, "s3cret").unwrap();
    let config = inbox.config("webhook", &format!("token_file = {:?}", token.path()));
    notifier(&[config]).send(notification(Event::Rollback, "\x1b[31mwent\x1b[0m back"));

    let delivery = inbox.next().await;
    assert_eq!(delivery.headers["authorization"], "Bearer s3cret");
    let expected = json!({
        "id": delivery.headers["idempotency-key"].to_str().unwrap(),
        "event": "rollback",
        "host": "web1",
        "running_commit": null,
        "command": null,
        "rollout": null,
        "title": "web1: größer",
        "message": "went back",
        "link": "https://fleet.example.org/#/hosts/web1",
        "timestamp": "1970-01-01T00:01:00Z",
    });
    assert_eq!(delivery.json(), expected);
}

#[tokio::test]
async fn ntfy_gets_plain_text_that_is_never_an_attachment() {
    let mut inbox = Inbox::answering(&[]).await;
    notifier(&[inbox.config("ntfy", "")]).send(notification(Event::Failure, &"𝄞".repeat(5000)));

    let Delivery { uri, body, .. } = inbox.next().await;
    let click = "https%3A%2F%2Ffleet.example.org%2F%23%2Fhosts%2Fweb1";
    assert_eq!(uri, *format!("/topic?title=web1%3A+gr%C3%B6%C3%9Fer&priority=high&click={click}"));
    assert!(body.starts_with('𝄞') && body.len() <= 4096, "{} bytes", body.len());
}

#[tokio::test]
async fn slack_gets_no_markup_from_a_host() {
    let mut inbox = Inbox::answering(&[]).await;
    notifier(&[inbox.config("slack", "")]).send(notification(Event::Failure, "<!channel> & co"));

    let body = inbox.next().await.json();
    let text = "web1: größer\n&lt;!channel&gt; &amp; co\nhttps://fleet.example.org/#/hosts/web1";
    assert_eq!((&body["text"], &body["mrkdwn"]), (&json!(text), &json!(false)));
}

#[tokio::test]
async fn only_passing_failures_are_retried_and_not_for_ever() {
    let mut statuses = vec![429, 200, 404, 302];
    statuses.extend([503; ATTEMPTS as usize]);
    let mut inbox = Inbox::answering(&statuses).await;
    let notifier = notifier(&[inbox.config("webhook", "")]);
    let attempts = [("busy", 2), ("gone", 1), ("moved", 1), ("down", ATTEMPTS), ("fine", 1)];
    attempts.iter().for_each(|(name, _)| notifier.send(notification(Event::Failure, name)));

    let mut ids = Vec::new();
    for (name, attempts) in attempts {
        for _ in 0..attempts {
            let body = inbox.next().await.json();
            assert_eq!(body["message"], name);
            ids.push(body["id"].clone());
        }
    }
    ids.dedup();
    assert_eq!(ids.len(), attempts.len());
}

#[tokio::test]
async fn a_silent_receiver_holds_up_nobody_and_its_queue_is_bounded() {
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let dead = config(&format!("kind = 'slack'\nurl = 'http://{}'", silent.local_addr().unwrap()));
    let mut inbox = Inbox::answering(&[]).await;
    let notifier = notifier(&[dead, inbox.config("webhook", "events = ['host_offline']")]);
    for _ in 0..QUEUE_LENGTH + 4 {
        notifier.send(notification(Event::Failure, "not wanted by the second"));
    }
    notifier.send(notification(Event::HostOffline, "wanted"));

    assert_eq!(inbox.next().await.json()["message"], "wanted");
    assert_eq!(notifier.queues[0].dropped.load(Ordering::Relaxed), 5);
}

#[tokio::test]
async fn a_bad_table_is_named_without_its_url() {
    for (table, fix) in [
        ("kind = 'slack'", "set `url`"),
        ("kind = 'slack'\nurl = 'https://x/s3cret'\nurl_file = '/x'", "only one"),
        ("kind = 'slack'\nurl = 'hooks.example.org/s3cret'", "starts with https://"),
        ("kind = 'slack'\nurl = 'https://x/s3cret'\nevents = []", "`events` is empty"),
        ("kind = 'ntfy'\nurl = 'https://ntfy.example.org'", "its topic"),
        ("kind = 'slack'\nurl_file = '/no/such/file'", "`notify.url_file`"),
    ] {
        let config = config(table);
        let said = format!("{config:?} ") + &Notifier::start(&[config]).err().unwrap().to_string();
        assert!(said.contains(fix) && !said.contains("s3cret"), "{said}");
    }
}

#[test]
fn each_bad_ending_has_its_event() {
    for (state, code, event) in [
        (State::Failed, Code::ExitNonzero, Some(Event::Failure)),
        (State::Partial, Code::UnitsFailed, Some(Event::Failure)),
        (State::Timeout, Code::ReconnectTimeout, Some(Event::Failure)),
        (State::RolledBack, Code::NoContact, Some(Event::Rollback)),
        (State::StaleBinary, Code::StaleBinaryDetected, Some(Event::StaleAgent)),
        (State::Partial, Code::RebootRequired, Some(Event::RebootNeeded)),
        (State::Partial, Code::NoTests, None),
        (State::Killed, Code::Killed, None),
        (State::Success, Code::GoalAchieved, None),
    ] {
        assert_eq!(Event::of(state, code), event, "{state} {code}");
    }
}
