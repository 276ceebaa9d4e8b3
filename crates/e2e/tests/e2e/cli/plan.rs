//! `nixfleet plan`.

use nixfleet_core::publication::plan::FleetPlan;
use nixfleet_e2e::*;

use crate::support::configurations::{self, builds, collect_garbage};

/// It knows of no dashboard.
fn plan(fleet: &Fleet, arguments: &[&str]) -> Outcome {
    let mut command = fleet.sandbox.command(program("nixfleet"));
    command.current_dir(fleet.repo.work_tree()).args(["plan", "--base", "HEAD~"]);
    command.args(arguments).outcome()
}

fn read(outcome: &Outcome) -> FleetPlan {
    serde_json::from_str(&outcome.stdout).unwrap()
}

#[test]
fn an_update_groups_hosts_by_their_change_in_every_format() {
    let fleet = Fleet::builder().start();
    let base = configurations::push(
        &fleet,
        r#"web1.packages = [ "curl-8.1" ]; web2.packages = [ "curl-8.1" "jq-1.7" ];
        db = { }; idle = { }; old = { };"#,
    );
    let commit = configurations::push(
        &fleet,
        r#"web1 = { release = "25.11"; packages = [ "curl-8.2" ]; };
        web2 = { release = "25.11"; packages = [ "curl-8.2" "jq-1.7" ]; };
        db.kernel = "6.12"; idle = { }; new = { };"#,
    );

    let found = read(&plan(&fleet, &["--format", "json"]).exits(0));
    assert_eq!((&found.commit, found.base.as_ref()), (&commit, Some(&base)));
    let groups: Vec<_> = found
        .groups
        .iter()
        .map(|it| (it.hosts.join(" "), it.diff.changed[0].name.as_str(), it.diff.reboot_needed))
        .collect();
    assert_eq!(groups, [("web1 web2".to_owned(), "curl", false), ("db".to_owned(), "linux", true)]);
    assert!(found.groups.iter().all(|it| it.diff.size_after > 0));
    assert_eq!(found.unchanged, 1);
    assert_eq!(found.added, ["new"]);
    assert_eq!(found.removed, ["old"]);
    assert_eq!(builds(&fleet), ["db", "db", "new", "web1", "web1", "web2", "web2"]);

    let counts = "3 changed (1 with a reboot), 1 unchanged, 1 added, 1 removed";
    let text = plan(&fleet, &[]).exits(0).stdout;
    for part in [counts, "2 hosts: web1, web2", "curl  8.1 → 8.2"] {
        assert_contains(&text, part);
    }
    let comment = plan(&fleet, &["--format", "markdown"]).exits(0).stdout;
    assert!(comment.starts_with("<!-- nixfleet-plan -->\n"), "{comment}");
    for part in [counts, "#### 1 host, with a reboot", "- `linux` `6.1` → `6.12`"] {
        assert_contains(&comment, part);
    }
}

#[test]
fn a_host_that_the_commit_breaks_fails_the_plan_and_one_that_it_mends_does_not() {
    let fleet = Fleet::builder().start();
    configurations::push(&fleet, "a = { }; b = { }; c = { };");
    configurations::push(&fleet, r#"a.note = throw "ask @all"; b.note = failing; c = { };"#);
    let comment = plan(&fleet, &["--format", "markdown"]).exits(1).stdout;
    for part in ["1 unchanged, 2 broken", "- `a`: `evaluation failed: ask @all", "compiler gave up"]
    {
        assert_contains(&comment, part);
    }

    configurations::push(&fleet, "a = { }; b = { }; c = { };");
    let mended = read(&plan(&fleet, &["--json"]).exits(0));
    assert_eq!(mended.unknown, ["a", "b"]);

    configurations::push(&fleet, "this is no Nix");
    assert_contains(plan(&fleet, &[]).exits(1).stderr, "syntax error");
    configurations::push(&fleet, "a = { };");
    let outcome = plan(&fleet, &["--json"]).exits(0);
    assert_contains(&outcome.stderr, "the base is broken");
    assert_eq!(read(&outcome).unknown, ["a"]);
}

#[test]
fn published_systems_are_compared_in_their_cache() {
    let fleet = Fleet::builder().start();
    let publisher = fleet.publisher();
    for hosts in ["web = { };", r#"web.kernel = "6.12";"#] {
        configurations::push(&fleet, hosts);
        publisher.command(&fleet).succeeds();
    }
    collect_garbage(&fleet);

    let blind = read(&plan(&fleet, &["--json", "--no-build"]).exits(0));
    assert_eq!(blind.unknown, ["web"]);
    let found = read(&plan(&fleet, &["--json", "--from", &publisher.cache_url()]).exits(0));
    let diff = &found.groups[0].diff;
    assert_eq!((diff.changed[0].name.as_str(), diff.reboot_needed), ("linux", true));
    assert_eq!(builds(&fleet), ["web", "web"]);
}
