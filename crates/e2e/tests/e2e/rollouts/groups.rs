//! How many hosts of a tag may be away at once, and which tags go first.

use nixfleet_core::host::waiting::Wait;
use nixfleet_e2e::*;

use super::story::{mend, sicken, start_with_check, waits_for};
use crate::cli::scripting::in_background;

#[test]
fn one_budget_counts_switching_offline_and_unhealthy_hosts_across_rollouts() {
    let db = |name| HostSpec::new(name).tags(&["db"]);
    let hosts = Fleet::builder().host(db("db1")).host(db("db2")).host(db("db3").stopped());
    let fleet = hosts.dashboard("group = [{ tag = 'db', max_unavailable = 1 }]").start();
    let [db1, db2, db3] = ["db1", "db2", "db3"].map(|name| fleet.host(name));
    start_with_check(db3);
    fleet.repo.bump();
    let activation = db1.hold(Stage::Activate);
    let first = Rollout::start(&fleet, json!({ "hosts": ["db1"] }));
    activation.reached();

    let mut script = in_background(&fleet, "script", &["rollout", "start", "db2"]);

    script.prints("db1 is switching");
    let second = Rollout::of(&fleet, &fleet.repo.head());
    sicken(db3);
    db3.until("it is unhealthy", |it| it.host.trouble.is_some());
    activation.open();
    first.shows("completed: db1=passed");
    assert_contains(second.waits_for(Wait::Group), "db3 is unhealthy");

    db1.take_offline();
    mend(db3);
    db3.until("it is well", |it| it.host.trouble.is_none());
    assert_contains(second.waits_for(Wait::Group), "db1 is offline");
    waits_for(db2, Wait::Group);
    assert_eq!(db2.count(Stage::Fetch), 0);

    db1.agent.start();
    second.shows("completed: db2=passed");
    assert_eq!(script.exits().code(), Some(0), "{}", script.log());
}

#[test]
fn a_group_waits_for_all_of_the_one_before_it_even_those_that_are_offline() {
    let host = |name, tag| HostSpec::new(name).tags(&[tag]);
    let hosts = Fleet::builder()
        .host(host("db", "db"))
        .host(host("disk1", "storage"))
        .host(host("disk2", "storage"));
    let fleet = hosts.dashboard("group = [{ tag = 'db', after = ['storage'] }]").start();
    fleet.host("disk2").take_offline();
    fleet.repo.bump();

    let rollout = Rollout::start(&fleet, json!({}));

    rollout.shows("running: db=pending disk1=passed disk2=waiting");
    assert_contains(rollout.waits_for(Wait::Group), "storage");
    fleet.host("disk2").agent.start();
    rollout.shows("completed: db=passed disk1=passed disk2=passed");
    let commands = fleet.api.commands("");
    assert_eq!(
        Vec::from_iter(commands.iter().map(|it| it.host.as_str())),
        ["disk1", "disk2", "db"]
    );
    assert!(commands[1].summary.finished_at <= Some(commands[2].summary.created_at));
}

#[test]
fn a_cycle_is_a_config_error_that_names_its_tags() {
    for (key, tables) in [
        ("group", "[{ tag = 'db', after = ['app'] }, { tag = 'app', after = ['db'] }]"),
        ("follow", "[{ tag = 'db', after = 'app' }, { tag = 'app', after = 'db' }]"),
    ] {
        let sandbox = Sandbox::create();
        let dashboard = Dashboard::new(&sandbox);
        dashboard.configure(&format!("repo.url = '/srv/fleet.git'\n{key} = {tables}"));
        let refusal = dashboard.command().arg("check").outcome();
        assert_ne!(refusal.code, Some(0));
        assert_contains(&refusal.stderr, format!("{key}.after"));
        assert_contains(&refusal.stderr, "db after app after db");
    }
}
