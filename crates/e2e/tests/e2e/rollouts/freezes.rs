//! A freeze stops every change that is not forced, and no rollback.

use nixfleet_core::host::waiting::Wait;
use nixfleet_e2e::*;
use nixfleet_protocol::api::{AuditEntry, Page};

use super::story::{assert_runs, follow_of, freeze, push, thaw};
use crate::cli::scripting::in_background;

#[test]
fn a_freeze_gives_way_only_to_force_and_to_rollbacks_and_is_audited() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let before = web.running_system();
    let commit = fleet.repo.bump();
    let build = web.hold(Stage::Build);
    let overtaken = web.run(CommandKind::PullSwitch);
    build.reached();

    let frozen = freeze(&fleet, json!({ "all": true }));
    build.open();

    overtaken.ends(State::Killed, Code::Frozen);
    fleet.dashboard.restart();
    web.online();
    assert_contains(
        web.request(CommandKind::PullSwitch).refused(409, "frozen").message,
        "the sale is on",
    );
    assert_eq!(web.activations(), []);
    web.force(CommandKind::PullSwitch).succeeds();
    assert_runs(&fleet, "web", &commit);
    web.run(CommandKind::Rollback).succeeds();
    assert_eq!(web.running_system(), before);

    let viewer = fleet.dashboard.client("guest", "viewer");
    viewer.delete(&format!("/freezes/{}", frozen.id)).refused(403, "forbidden");
    thaw(&fleet, &frozen);
    let audit: Page<AuditEntry> = fleet.api.get("/audit").expect(200).json();
    let entries = audit.items.iter().filter(|it| it.subject.contains(frozen.id.as_str()));
    let entries: Vec<_> = entries.map(|it| format!("{} {}", it.actor, it.action)).collect();
    assert_eq!(entries, ["token:e2e freeze.thaw", "token:e2e freeze.add"]);
}

#[test]
fn a_freeze_holds_a_rollout_and_not_its_rollback() {
    let fleet = Fleet::of(["a", "b"]);
    let a = fleet.host("a");
    let (before, commit) = (a.running_system(), fleet.repo.bump());
    let canary = a.hold(Stage::Activate);
    let mut script = in_background(&fleet, "script", &["rollout", "start", "*"]);
    canary.reached();

    freeze(&fleet, json!({ "all": true }));
    canary.open();

    let rollout = Rollout::of(&fleet, &commit);
    assert_eq!(rollout.shows("running: a=passed b=waiting").summary.label, "Frozen");
    assert_eq!(script.exits().code(), Some(4), "{}", script.log());
    assert_contains(script.log(), "the sale is on");
    rollout.act("rollback");
    rollout.shows("rolled_back: a=rolled_back b=withdrawn");
    assert_eq!((a.running_system(), fleet.host("b").count(Stage::Fetch)), (before, 0));
}

#[test]
fn the_newest_commit_goes_when_a_freeze_runs_out() {
    let web = HostSpec::new("web").tags(&["prod"]);
    let fleet = Fleet::builder().host(web).dashboard("follow = [{ tag = 'prod' }]").start();
    Rollout::of(&fleet, &fleet.repo.head()).shows("completed: web=passed");
    let open_ended = freeze(&fleet, json!({ "tags": ["prod"] }));
    push(&fleet);
    let newest = push(&fleet);
    let follow = follow_of(&fleet, "prod");
    assert_eq!((follow.commit.as_ref(), follow.waiting_for), (Some(&newest), Some(Wait::Freeze)));

    let brief = freeze(&fleet, json!({ "hosts": ["web"], "seconds": 2 }));
    thaw(&fleet, &open_ended);

    let view = Rollout::of(&fleet, &newest).shows("completed: web=passed");
    assert!(Some(view.summary.created_at) >= brief.until);
    assert_eq!(fleet.host("web").activations(), [fleet.repo.system("web", &newest)]);
    assert_eq!(fleet.api.get("/freezes").json::<Value>(), json!([]));
}
