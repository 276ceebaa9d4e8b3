//! Following the branch, maintenance windows and push webhooks.

use std::time::SystemTime;

use nixfleet_core::model::names::CommitId;
use nixfleet_e2e::*;
use nixfleet_protocol::api::FleetView;

const SECRET: &str = "a secret that the forge knows";
const PUSH: &str = r#"{"ref":"refs/heads/main"}"#;
/// The HMAC-SHA-256 of `PUSH` under `SECRET`.
const SIGNATURE: &str = "79a1a83737fce69bc7930c3830ddfac9fc899cae3309375fdc146206f87d25c0";

/// Polling is all but off, so that only a webhook or a restart finds a new commit.
fn accept_webhooks(fleet: &Fleet) {
    let file = fleet.sandbox.write("webhook-secret", SECRET);
    fleet.dashboard.configure(&format!("repo = {{ poll = '1d', webhook_secret_file = {file:?} }}"));
    fleet.dashboard.restart();
    target_becomes(fleet, &fleet.repo.head());
}

fn webhook(fleet: &Fleet, header: &str, value: &str) -> Response {
    let forge = fleet.dashboard.anonymous();
    forge.call("POST", "/api/v1/webhook").header(header, value).body(PUSH).send()
}

fn target(fleet: &Fleet) -> Option<CommitId> {
    fleet.api.get("/fleet").expect(200).json::<FleetView>().target.map(|it| it.id)
}

fn target_becomes(fleet: &Fleet, commit: &CommitId) {
    wait_until("the target to move", || target(fleet).as_ref() == Some(commit));
}

/// Follows `prod` in a window that opens and closes this many hours from now, in Tokyo.
fn follow_in_window(fleet: &Fleet, from: u64, to: u64) {
    let hour = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() / 3600 + 9;
    let [from, to] = [from, to].map(|it| format!("'{:02}:00'", (hour + it) % 24));
    let window = format!("{{ from = {from}, to = {to}, time_zone = 'Asia/Tokyo' }}");
    fleet.dashboard.configure(&format!("follow = [{{ tag = 'prod', window = {window} }}]"));
    fleet.dashboard.restart();
}

#[test]
fn a_signed_webhook_from_each_forge_moves_the_target_and_no_other_does() {
    let fleet = Fleet::builder().start();
    accept_webhooks(&fleet);
    for (header, value) in [
        ("x-hub-signature-256", format!("sha256={SIGNATURE}").as_str()),
        ("x-gitea-signature", SIGNATURE),
        ("x-forgejo-signature", SIGNATURE),
        ("x-gitlab-token", SECRET),
    ] {
        let before = target(&fleet);
        fleet.repo.write("README", header);
        let pushed = fleet.repo.push("Change the README");
        webhook(&fleet, header, &value[..value.len() - 2]).expect(401);
        assert_eq!(target(&fleet), before);
        assert!(webhook(&fleet, header, value).status < 300, "{header}");
        target_becomes(&fleet, &pushed);
    }
}

#[test]
fn a_push_is_rolled_out_once_to_the_tag_that_follows() {
    let prod = HostSpec::new("a").config("tags = ['prod']");
    let fleet = Fleet::builder().host(prod).host("b").start();
    fleet.dashboard.configure("follow = [{ tag = 'prod' }]");
    accept_webhooks(&fleet);
    Rollout::of(&fleet, &fleet.repo.head()).shows("completed: a=passed");

    let bad = fleet.repo.change(|system| system.activate = "exit 1".to_owned());
    webhook(&fleet, "x-gitlab-token", SECRET);
    let halted = Rollout::of(&fleet, &bad).shows("halted: a=failed");
    assert_eq!(halted.summary.requested_by, "follow:prod");
    fleet.dashboard.restart();
    target_becomes(&fleet, &bad);

    let fix = fleet.repo.change(|system| system.activate.clear());
    webhook(&fleet, "x-gitlab-token", SECRET);
    Rollout::of(&fleet, &fix).shows("completed: a=passed");
    assert_eq!(fleet.host("a").running_system(), fleet.repo.system("a", &fix));
    assert_eq!(Rollout::all(&fleet).len(), 3);
    assert_eq!(fleet.api.commands("host=b"), []);
}

#[test]
fn a_commit_waits_for_the_maintenance_window() {
    let fleet = Fleet::of([HostSpec::new("a").config("tags = ['prod']")]);
    let pushed = fleet.repo.bump();
    follow_in_window(&fleet, 3, 5);
    let announced = |message: &str| message.contains(pushed.short()) && message.contains("window");
    wait_until("the wait to be logged", || {
        fleet.api.log("").iter().any(|it| announced(&it.message))
    });
    assert_eq!(Rollout::all(&fleet), []);

    follow_in_window(&fleet, 23, 2);
    Rollout::of(&fleet, &pushed).shows("completed: a=passed");
}
