//! Commit statuses, on a real Gitea and on stand-ins for GitHub and GitLab.

use std::time::Duration;

use nixfleet_core::model::names::CommitId;
use nixfleet_e2e::*;

use super::story::{assert_runs, follow_of, push};
use crate::support::servers::{Gitea, StatusApi};

const DEPLOYED: &str = "success: 1 of 1 hosts run it";
const UNAPPROVED: &str = "pending: Waits for approval";

fn fleet() -> Fleet {
    Fleet::builder()
        .host(HostSpec::new("web").tags(&["prod"]))
        .dashboard("follow = [{ tag = 'prod', approval = true }]")
        .start()
}

fn connect(fleet: &Fleet, settings: &str, token: &str) {
    let file = fleet.sandbox.write("forge-token", token);
    fleet.dashboard.configure(&format!("forge = {{ {settings}, token_file = {file:?} }}"));
    fleet.dashboard.restart();
}

fn approve(fleet: &Fleet, commit: &CommitId) -> Rollout {
    fleet.cli(["approve", "prod", commit.as_str()]).exits(0);
    Rollout::of(fleet, commit)
}

/// Waits for a status such as `pending: Rolling out`.
#[track_caller]
fn becomes(expected: &str, newest: impl Fn() -> Option<Value>) -> Value {
    let is_it = |status: &Value| {
        // Gitea takes a `state`, and gives it back as `status`.
        let state = status["state"].as_str().or(status["status"].as_str()).unwrap();
        format!("{state}: {}", status["description"].as_str().unwrap()) == expected
    };
    wait_for(expected, || newest().filter(is_it))
}

#[track_caller]
fn warns_of(fleet: &Fleet, text: &str) {
    wait_until(text, || follow_of(fleet, "prod").warnings.iter().any(|it| it.contains(text)));
}

#[test]
fn gitea_shows_how_each_commit_fared_and_what_it_refuses_is_written_later() {
    let fleet = fleet();
    let Some(gitea) = Gitea::start(&fleet.sandbox) else { return };
    let good = push(&fleet);
    gitea.mirror(&fleet.repo);
    let (repository, url) = (Gitea::REPOSITORY, gitea.api_url());
    let settings = format!("kind = 'gitea', repository = '{repository}', api_url = '{url}'");
    connect(&fleet, &settings, &gitea.token("read:repository"));
    warns_of(&fleet, "the token needs the scope write:repository");

    fleet.sandbox.write("forge-token", gitea.token("write:repository") + "\r\n");
    let status = becomes(UNAPPROVED, || gitea.status(&good));
    assert_eq!(status["context"], "nixfleet/prod");
    approve(&fleet, &good);
    becomes(DEPLOYED, || gitea.status(&good));
    assert_runs(&fleet, "web", &good);

    let skipped = push(&fleet);
    warns_of(&fleet, &format!("{} cannot be written: Gitea answered", skipped.short()));
    gitea.mirror(&fleet.repo);
    becomes(UNAPPROVED, || gitea.status(&skipped));

    let bad = fleet.repo.change(|system| system.build = "exit 1".to_owned());
    gitea.mirror(&fleet.repo);
    fleet.fetch();
    approve(&fleet, &bad);
    fleet.dashboard.restart();
    becomes("failure: Failed; the dashboard has the cause", || gitea.status(&bad));
    becomes(&format!("warning: Superseded by {}", bad.short()), || gitea.status(&skipped));
    becomes(DEPLOYED, || gitea.status(&good));
    wait_until("the warning to go", || follow_of(&fleet, "prod").warnings.is_empty());
}

#[test]
fn github_is_told_each_thing_once_within_its_rate_limit_and_a_rollback_takes_success_back() {
    let (fleet, github) = (fleet(), StatusApi::github());
    let shows =
        |commit: &CommitId, expected: &str| becomes(expected, || github.statuses(commit).pop());
    let first = fleet.repo.head();
    connect(&fleet, &github.settings(), StatusApi::TOKEN);
    shows(&first, UNAPPROVED);

    let build = fleet.host("web").hold(Stage::Build);
    let commit = push(&fleet);
    let rollout = approve(&fleet, &commit);
    shows(&first, &format!("error: Superseded by {}", commit.short()));
    shows(&commit, "pending: Rolling out");
    github.limit_for(4);
    build.open();
    shows(&commit, DEPLOYED);
    assert_runs(&fleet, "web", &commit);
    let requests = github.requests();
    let limited = requests.iter().position(|it| it.1 == 403).unwrap();
    assert!(requests[limited + 1].0 - requests[limited].0 > Duration::from_secs(3));
    wait_until("it to be stored", || fleet.dashboard.log().contains("statuses are written again"));
    assert_contains(fleet.dashboard.log(), "it is written when the rate limit allows");

    let told = github.statuses(&commit);
    fleet.dashboard.restart();
    shows(&push(&fleet), UNAPPROVED);
    assert_eq!(github.statuses(&commit), told);

    rollout.act("rollback");
    shows(&commit, "failure: Failed; the dashboard has the cause");
}

#[test]
fn gitlab_gets_only_steps_that_its_jobs_can_take_and_a_wrong_token_is_shown() {
    let (fleet, gitlab) = (fleet(), StatusApi::gitlab());
    let commit = push(&fleet);
    let shows = |expected: &str| becomes(expected, || gitlab.statuses(&commit).pop());
    let metrics = || fleet.api.call("GET", "/metrics").send().expect(200).text;
    fleet.dashboard.configure("public_url = 'https://fleet.invalid'");
    connect(&fleet, &gitlab.settings(), "a-token-that-has-expired");
    warns_of(&fleet, "GitLab answered 401");
    assert_contains(fleet.cli(["status"]).exits(0).stdout, "forge.token_file");
    assert_contains(metrics(), "nixfleet_forge_ok 0\n");

    fleet.sandbox.write("forge-token", StatusApi::TOKEN);
    shows(UNAPPROVED);
    let build = fleet.host("web").hold(Stage::Build);
    let rollout = approve(&fleet, &commit);
    build.reached();
    shows("running: Rolling out");
    rollout.act("pause");
    wait_until("a step to be refused", || gitlab.requests().iter().any(|it| it.1 == 400));
    rollout.act("resume");
    build.open();

    let status = shows(DEPLOYED);
    assert_eq!(status["ref"], "main");
    assert_eq!(status["target_url"], format!("https://fleet.invalid/#/rollouts/{}", rollout.id));
    assert_contains(metrics(), "nixfleet_forge_ok 1\n");
    let log = fleet.dashboard.log();
    assert!(!log.contains("Cannot transition") && !log.contains("a-token-that"), "{log}");
}

#[test]
fn a_forge_table_that_cannot_work_is_refused_with_its_fix() {
    let dashboard = Dashboard::new(&Sandbox::create());
    let check = |keys: &str| {
        dashboard.unconfigure("forge");
        dashboard.configure(&format!("forge = {{ token_file = '/token', {keys} }}"));
        dashboard.command().arg("check").outcome()
    };
    let good = "kind = 'gitlab', repository = 'a/b/c'";
    assert_contains(check(good).exits(1).stderr, "add a [[follow]] table");
    dashboard.configure("repo.url = '/srv/fleet.git'\nfollow = [{ tag = 'prod' }]");
    check(good).exits(0);
    for (keys, fix) in [
        ("kind = 'gitea', repository = 'a/b'", "needs `api_url`"),
        ("kind = 'github', repository = 'a/b/c'", "more than two parts"),
        (
            "kind = 'github', repository = 'https://forge.invalid/a/b'",
            "without the forge's address",
        ),
        ("kind = 'github', repository = 'a/b', api_url = 'forge.invalid'", "starts with https://"),
        ("kind = 'github', repository = 'a/b', context = ''", "1 to 100 letters"),
    ] {
        assert_contains(check(keys).exits(1).stderr, fix);
    }
}
