//! `freeze` and `thaw`.

use std::time::Duration;

use nixfleet_core::model::time::Moment;
use nixfleet_e2e::*;

use crate::cli::{
    releases::line_with,
    scripting::{column, connect, json_of},
};

fn three_hosts() -> (Fleet, [ScriptedAgent; 3]) {
    let fleet = Fleet::builder().start();
    let hosts = [("db", "prod"), ("lab", "dev"), ("web", "prod")];
    let agents = hosts.map(|(name, tag)| connect(&fleet, name, &[tag]));
    (fleet, agents)
}

fn frozen(fleet: &Fleet) -> Vec<String> {
    column(&fleet.cli(["hosts", "--frozen", "--json"]).exits(0), "name")
}

#[test]
fn a_freeze_is_shown_wherever_it_is_in_the_way() {
    let (fleet, _agents) = three_hosts();
    let run = |line: &str| fleet.cli(line.split(' '));
    for (slip, advice) in [
        ("freeze web", "give --reason"),
        ("freeze --reason sale", "give --tag or --all"),
        ("freeze --for 1h", "give --tag or --all"),
        ("freeze web --all --reason sale", "cannot be used with"),
        ("freeze wbe --reason sale", "did you mean `web`?"),
        ("freeze web --reason=", "`reason`"),
        ("freeze web --reason sale --for 0s", "at least 1"),
        ("freeze web --reason sale --for soon", "--for"),
        ("thaw", "give --tag or --all"),
        ("thaw 00000000000000000000", "there is no freeze"),
        ("thaw 00000000000000000000 web", "not both"),
    ] {
        assert_contains(run(slip).exits(2).stderr, advice);
    }
    assert_eq!(run("freeze").exits(0).stdout, "Nothing is frozen.\n");

    let freeze =
        json_of(&run("freeze --all --exclude-tag dev --reason sale --for 4h --json").exits(0));
    let _late = connect(&fleet, "late", &[]);
    assert_eq!(frozen(&fleet), ["db", "late", "web"]);

    let until: Moment = serde_json::from_value(freeze["until"].clone()).unwrap();
    let until =
        (until + Duration::from_secs(9 * 3600)).timestamp().strftime("%F %T JST").to_string();
    let in_tokyo =
        |line: &str| fleet.cli_command().env("TZ", "JST-9").args(line.split(' ')).succeeds();
    let row = line_with(&in_tokyo("freeze"), freeze["id"].as_str().unwrap());
    assert!(row.ends_with(&format!("{until} token:e2e sale")), "{row}");
    let words = format!("the whole fleet, except the tag dev, by token:e2e, until {until}: sale");
    assert_contains(in_tokyo("status"), &words);
    assert_contains(in_tokyo("status"), "3 frozen");
    assert_contains(in_tokyo("host web"), &words);
    assert_contains(line_with(&in_tokyo("hosts"), "web "), ", frozen");

    let refusal = run("pull-switch web").exits(3).stdout;
    for part in ["(frozen)", "sale", "repeat it with --force", "nixfleet thaw web"] {
        assert_contains(&refusal, part);
    }
    assert_contains(run("rollout start web").exits(4).stdout, "sale");
}

#[test]
fn a_thaw_frees_no_host_that_it_did_not_name_and_spares_a_colleagues_freeze() {
    let (fleet, _agents) = three_hosts();
    let run = |line: &str| fleet.cli(line.split(' '));
    let freeze = |what: &str| json_of(&run(&format!("freeze {what} --json")).exits(0));
    let thaw = |what: &str| column(&run(&format!("thaw {what} --json")).exits(0), "reason");
    let incident = freeze("--tag prod --reason incident");
    freeze("db --reason disk");

    let refusal = run("thaw web").exits(3).stderr;
    assert_contains(refusal, format!("nixfleet thaw {}", incident["id"].as_str().unwrap()));
    assert_eq!(thaw("lab"), [""; 0]);
    assert_eq!(frozen(&fleet), ["db", "web"]);

    let thawed = run("thaw --tag prod").exits(0);
    assert_eq!(thawed.stdout, "thawed: the tag prod, by token:e2e: incident\n");
    assert_contains(thawed.stderr, "still frozen: db, by token:e2e: disk");
    assert_eq!(frozen(&fleet), ["db"]);

    let by_id = freeze("lab --reason cables");
    freeze("web lab --reason move");
    assert_eq!(thaw(by_id["id"].as_str().unwrap()), ["cables"]);
    assert_eq!(thaw("--all"), ["move", "disk"]);
    assert_eq!(frozen(&fleet), [""; 0]);
}
