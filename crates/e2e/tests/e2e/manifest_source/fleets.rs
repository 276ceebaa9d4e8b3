//! From `nixfleet publish`, through the real dashboard, to real agents of both sources.

use std::fs;

use nixfleet_core::{host::waiting::Wait, publication::manifest::SourceKind};
use nixfleet_e2e::*;

fn awaits(fleet: &Fleet) {
    let head = fleet.repo.head();
    fleet.cli(["await", "--tag", "prod", "--commit", head.as_str(), "--timeout", "2m"]).exits(0);
}

#[test]
fn a_mixed_tag_waits_for_the_manifest_and_downloads_while_its_canary_soaks() {
    let hosts = [HostSpec::new("canary"), HostSpec::new("board").on_manifests()];
    let hosts = hosts.into_iter().map(|it| it.tags(&["prod"]));
    let follow = "follow = [{ tag = 'prod', plan = { canary_hosts = ['canary'], soak = '1h' } }]";
    let fleet = hosts.fold(Fleet::builder(), FleetBuilder::host).dashboard(follow).start();
    let (canary, board) = (fleet.host("canary"), fleet.host("board"));
    let commit = fleet.repo.bump();
    fleet.fetch();
    board.until("waiting", |it| {
        it.host.waiting.as_ref().is_some_and(|it| it.wait == Wait::Manifest)
    });
    assert!(canary.activations().is_empty());

    fleet.publish();
    let system = fleet.repo.system("board", &commit);
    Rollout::following(&fleet, "prod", &commit).shows("soaking: board=pending canary=passed");
    board.until("done downloading", |it| {
        let latest = it.host.command.as_ref();
        latest.is_some_and(|it| it.command == CommandKind::Build && it.state == State::Success)
    });
    assert!(system.as_path().exists() && board.activations().is_empty());
    assert_eq!(canary.running_system(), fleet.repo.system("canary", &commit));
    // The canary may have followed the first commit too, if it connected before the board.
    let evaluations = fs::read_to_string(canary.path("stages/evaluate.log")).unwrap();
    assert_eq!(
        (evaluations.matches(commit.as_str()).count(), board.count(Stage::Evaluate)),
        (1, 0)
    );

    let shown = fleet.cli(["published", commit.short(), "--tag", "prod"]).exits(0).stdout;
    assert_contains(shown, "1 changed, 1 unchanged");
    assert_contains(fleet.cli(["published"]).exits(0).stdout, commit.short());
    let details = fleet.cli(["host", "board"]).exits(0).stdout;
    assert_contains(details, format!("{} gives {system}", commit.short()));
}

#[test]
fn a_commit_that_touches_no_host_is_deployed_without_an_activation() {
    let board = HostSpec::new("board").on_manifests().tags(&["prod"]);
    let fleet = Fleet::builder().host(board).dashboard("follow = [{ tag = 'prod' }]").start();
    fleet.repo.bump();
    fleet.publish();
    awaits(&fleet);

    fleet.repo.write("README.md", "Only words.");
    let commit = fleet.repo.push("Explain the fleet");
    fleet.publish();
    awaits(&fleet);
    let board = fleet.host("board");
    assert_eq!((board.view().host.running_commit, board.activations().len()), (Some(commit), 1));
}

#[test]
fn a_trial_needs_its_branch_published_and_stays_once_its_merge_is() {
    let spec = HostSpec::new("board").on_manifests().config("repo.try_branches = ['try/*']");
    let fleet = Fleet::of([spec]);
    let (board, repo) = (fleet.host("board"), &fleet.repo);
    repo.git(["checkout", "--quiet", "-b", "try/fix"]);
    repo.edit(|_, _| {});
    repo.git(["commit", "--all", "--message", "Try a fix"]);
    repo.git(["push", "--quiet", "origin", "try/fix"]);
    let commit = repo.head();
    assert_contains(fleet.cli(["try", "board", "try/fix"]).exits(3).text(), "nixfleet publish");

    fleet.publish();
    fleet.cli(["try", "board", "try/fix"]).exits(0);
    assert_eq!(board.running_system(), repo.system("board", &commit));

    repo.git(["checkout", "--quiet", "main"]);
    repo.git(["merge", "--quiet", "--ff-only", "try/fix"]);
    repo.git(["push", "--quiet", "origin", "main"]);
    fleet.fetch();
    board.until("waiting", |it| {
        it.host.waiting.as_ref().is_some_and(|it| it.wait == Wait::Manifest)
    });
    fleet.publish();
    let view = board.until("off its trial", |it| it.host.trial.is_none());
    assert_eq!(
        (view.host.running_commit, board.boot_system()),
        (Some(commit), board.running_system())
    );
}

#[test]
fn a_rollout_with_tests_takes_a_host_to_git_and_another_takes_it_back() {
    let fleet = Fleet::of([HostSpec::new("web").on_manifests()]);
    let web = fleet.host("web");
    let (config, next) = (web.path("agent.toml"), web.path("next.toml"));
    let on_manifests = fs::read(&config).unwrap();
    web.unconfigure("manifest");
    web.configure(&format!("repo.url = '{}'", fleet.repo.url()));
    let on_git = fs::read(&config).unwrap();
    fs::write(&config, &on_manifests).unwrap();
    fleet.repo.write("hosts/web/tests/works", "#!/bin/sh\n");

    for (settings, source) in [(on_git, SourceKind::Git), (on_manifests, SourceKind::Manifest)] {
        // As on NixOS, the system brings the agent's settings.
        fs::write(&next, settings).unwrap();
        let activated = format!("cp {} {}", next.display(), config.display());
        let commit = fleet.repo.change(|system| system.activated.clone_from(&activated));
        fleet.publish();
        fleet.fetch();
        Rollout::start(&fleet, json!({ "test": true })).shows("completed: web=passed");
        let host = web.view().host;
        assert_eq!((host.source, host.running_commit), (source, Some(commit)));
    }
}
