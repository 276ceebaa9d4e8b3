//! What a person is told before a rollout starts.

use nixfleet_e2e::*;
use nixfleet_protocol::api::Preview;

use super::story::freeze;

#[test]
fn it_names_the_waves_and_whom_the_rollout_would_overrule_or_wait_for_and_starts_nothing() {
    let fleet = Fleet::of(["ahead", "away", "back", "cold", "same"]);
    let commit = fleet.repo.bump();
    let switches = ["back", "same"].map(|name| fleet.host(name).run(CommandKind::PullSwitch));
    switches.iter().for_each(|it| drop(it.succeeds()));
    fleet.repo.bump();
    let (ahead, back) = (
        fleet.host("ahead").run(CommandKind::PullSwitch),
        fleet.host("back").run(CommandKind::Rollback),
    );
    [ahead, back].iter().for_each(|it| drop(it.succeeds()));
    fleet.host("away").take_offline();
    freeze(&fleet, json!({ "hosts": ["cold"] }));
    let commands = fleet.api.commands("");
    let mut order = json!({ "hosts": ["*"], "commit": commit.short(), "wave_size": 2 });

    let preview: Preview = fleet.api.post("/rollouts/preview", &order).expect(200).json();

    let names = |hosts: &[_]| Vec::from_iter(hosts.iter().map(ToString::to_string)).join(" ");
    let warnings = preview
        .warnings
        .iter()
        .map(|it| format!("{} {} {}", it.code, it.is_grave, names(&it.hosts)));
    assert_eq!(
        Vec::from_iter(warnings),
        [
            "downgrade true ahead",
            "undoes_rollback true back",
            "undone true back",
            "frozen false cold",
            "offline false away",
            "unchanged false same",
        ]
    );
    assert_eq!(
        Vec::from_iter(preview.waves.iter().map(|it| names(&it.hosts))),
        ["ahead", "back away", "cold same"]
    );
    assert_eq!(preview.commit, commit);
    let shown = fleet
        .cli(["rollout", "start", "*", "--commit", commit.short(), "--dry-run"])
        .exits(0)
        .stdout;
    assert_contains(shown, "warning: it undoes the rollback of: back");

    order["canary_hosts"] = json!(["ahead", "smae"]);
    for route in ["/rollouts/preview", "/rollouts"] {
        assert_contains(fleet.api.post(route, &order).refused(400, "bad_request").message, "smae");
    }
    assert_eq!((fleet.api.commands(""), Rollout::all(&fleet)), (commands, vec![]));
}
