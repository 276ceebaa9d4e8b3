//! Hosts that are configured with different branches, and what the dashboard knows of each.

use std::fs;

use nixfleet_core::{host::status::Standing, model::names::CommitId};
use nixfleet_e2e::*;
use nixfleet_protocol::api::{CommitView, FleetView};

/// Polling is all but off, so that each look has a cause.
fn builder() -> FleetBuilder {
    Fleet::builder().dashboard("repo.poll = '1d'")
}

fn agent_on(fleet: &Fleet, name: &str, branch: &str) -> ScriptedAgent {
    let mut login = AgentLogin::new(name);
    login.register.report.branch = branch.parse().ok();
    login.connect(&fleet.api)
}

fn push_to(fleet: &Fleet, branch: &str, subject: &str) -> CommitId {
    fleet.repo.git(["commit", "--all", "--allow-empty", "--message", subject]);
    fleet.repo.git(["push", "--force", "origin", &format!("HEAD:refs/heads/{branch}")]);
    fleet.repo.head()
}

/// Each branch in use, with its tip's subject or its error.
fn branches(fleet: &Fleet) -> Vec<String> {
    let view: FleetView = fleet.api.get("/fleet").expect(200).json();
    let lines = view.branches.into_iter().map(|it| {
        let found = it.target_error.or(it.target.map(|tip| tip.subject)).unwrap_or_default();
        format!("{}: {found}", it.name)
    });
    lines.collect()
}

fn subjects(fleet: &Fleet, query: &str) -> Vec<String> {
    let commits: Vec<CommitView> = fleet.api.get(&format!("/commits?{query}")).expect(200).json();
    commits.into_iter().map(|it| it.subject).collect()
}

fn former_tips(fleet: &Fleet) -> String {
    let mirror = fleet.dashboard.data_dir().join("repo.git");
    let list = ["for-each-ref", "--format=%(subject)", "--sort=subject", "refs/former"];
    fleet.sandbox.command("git").arg("--git-dir").arg(mirror).args(list).succeeds()
}

#[test]
fn a_host_is_judged_and_switched_by_its_own_branch() {
    let next = HostSpec::new("next").config("repo.branch = 'next'").stopped();
    let fleet = builder().host("stable").host(next).start();
    let (stable, next, main) = (fleet.host("stable"), fleet.host("next"), fleet.repo.head());
    fleet.repo.edit(|_, _| {});
    let ahead = push_to(&fleet, "next", "Try something");
    next.agent.start();
    next.online();

    next.run(CommandKind::PullSwitch).succeeds();
    stable.run(CommandKind::PullSwitch).succeeds();
    let judged = |host: &Host| {
        let it = host.view().host;
        (it.branch.unwrap().to_string(), it.running_commit.unwrap(), it.standing, it.commits_behind)
    };
    assert_eq!(judged(next), ("next".into(), ahead.clone(), Standing::Current, Some(0)));

    push_to(&fleet, "next", "Try more");
    assert_eq!(subjects(&fleet, "branch=next&limit=2&fetch=true"), ["Try more", "Try something"]);
    assert_eq!(judged(next), ("next".into(), ahead, Standing::Behind, Some(1)));
    assert_eq!(judged(stable), ("main".into(), main, Standing::Current, Some(0)));
}

#[test]
fn branches_are_watched_while_hosts_use_them_and_a_missing_one_spoils_no_other() {
    let fleet = builder().start();
    push_to(&fleet, "main", "Stable");
    push_to(&fleet, "größer/next", "Ahead");
    fleet.api.get("/commits?branch=gr%C3%B6%C3%9Fer/next&fetch=true").refused(404, "not_found");

    let _agents = [agent_on(&fleet, "a", "größer/next"), agent_on(&fleet, "b", "typo")];
    let missing = "typo: it has no branch typo; push that branch, or correct `repo.branch`";
    let all = ["main: Stable", "größer/next: Ahead", missing];
    wait_until("both branches to be looked at", || branches(&fleet) == all);
    assert_contains(fleet.api.host("b").host.status.git.message, "no branch typo");
    fleet.api.get("/commits?branch=typo").refused(404, "not_found");

    fleet.dashboard.restart();
    wait_until("offline hosts' branches to be looked at", || branches(&fleet) == all);

    // The new name is a directory where the old one was a file.
    fleet.repo.git(["push", "origin", ":größer/next"]);
    push_to(&fleet, "größer", "Renamed");
    let _renamed = agent_on(&fleet, "c", "größer");
    fleet.api.delete("/hosts/a").expect(204);
    fleet.api.delete("/hosts/b").expect(204);
    wait_until("the rest", || branches(&fleet) == ["main: Stable", "größer: Renamed"]);
}

#[test]
fn the_branches_with_the_most_hosts_are_watched_if_there_are_too_many() {
    let fleet = builder().start();
    let names = (0..40).map(|it| format!("b{it:02}")).chain(["b39".to_owned()]);
    names.zip(0..).for_each(|(branch, host)| drop(agent_on(&fleet, &format!("h{host}"), &branch)));
    let view: FleetView = fleet.api.get("/fleet").expect(200).json();
    let names: Vec<_> = view.branches.iter().map(|it| it.name.as_str()).collect();
    assert_eq!((names.len(), &names[..3]), (33, &["main", "b39", "b00"][..]));
}

#[test]
fn commits_are_listed_as_last_seen_unless_a_fetch_is_asked_for() {
    let fleet = builder().start();
    assert_eq!(subjects(&fleet, ""), ["Change the systems"]);
    push_to(&fleet, "main", "Second");
    assert_eq!(subjects(&fleet, "limit=1"), ["Change the systems"]);
    assert_eq!(subjects(&fleet, "fetch=true"), ["Second", "Change the systems"]);
    fleet.api.get("/commits?branch=a..b").refused(400, "bad_request");

    fs::rename(fleet.repo.url(), fleet.sandbox.path("moved.git")).unwrap();
    fleet.api.get("/commits?fetch=true").refused(409, "no_target");
    assert_eq!(subjects(&fleet, "limit=1"), ["Second"]);
}

#[test]
fn a_tip_that_is_forced_off_is_kept_until_a_branch_has_it_again() {
    let fleet = builder().start();
    let first = fleet.repo.head();
    let force = |commit: &CommitId| {
        fleet.repo.git(["reset", "--hard", commit.as_str()]);
        fleet.repo.git(["push", "--force", "origin", "HEAD:main"]);
    };
    let formers_after_a_look = || {
        subjects(&fleet, "fetch=true");
        former_tips(&fleet)
    };
    let one = push_to(&fleet, "main", "One");
    assert_eq!(formers_after_a_look(), "");
    force(&first);
    assert_eq!(formers_after_a_look(), "One");

    push_to(&fleet, "main", "Two");
    formers_after_a_look();
    fleet.dashboard.kill();
    force(&first);
    // As a power cut leaves it. The mirror is replaced, and what it knew is carried over.
    fs::write(fleet.dashboard.data_dir().join("repo.git/refs/heads/target.lock"), "").unwrap();
    fleet.dashboard.start();
    assert_eq!(formers_after_a_look(), "One\nTwo");

    force(&one);
    assert_eq!(formers_after_a_look(), "Two");
}
