//! `try`: a commit of another branch, which leaves the host's own as it is.

use nixfleet_core::model::names::CommitId;
use nixfleet_e2e::*;
use nixfleet_protocol::api::CommandView;

const ALLOWED: &str = "repo.try_branches = ['try/*']";

/// Pushes new systems to `branch`, on top of what the work tree is at.
pub(super) fn push_to(fleet: &Fleet, branch: &str, options: &[&str]) -> CommitId {
    fleet.repo.edit(|_, _| {});
    fleet.repo.git(options.iter().copied().chain(["commit", "--all", "--message=An idea"]));
    fleet.repo.git(["push", "--force", "origin", &format!("HEAD:refs/heads/{branch}")]);
    fleet.repo.head()
}

pub(super) fn try_out(fleet: &Fleet, branch: &str) -> Run {
    let order = json!({ "command": "try", "branch": branch });
    let view: CommandView = fleet.api.post("/hosts/web/commands", &order).expect(202).json();
    Run::new(&fleet.api, view.summary.id)
}

#[test]
fn a_trial_leaves_no_mark_on_the_clone_on_later_updates_or_on_the_way_back() {
    let config = format!("allow_older_commits = false\n{ALLOWED}");
    let fleet = Fleet::of([HostSpec::new("web").config(&config)]);
    let web = fleet.host("web");
    let first = web.running_system();
    let main = fleet.repo.bump();
    web.run(CommandKind::PullSwitch).succeeds();
    let (deployed, before) = (web.running_system(), web.view());

    push_to(&fleet, "try/a", &[]);
    try_out(&fleet, "try/a").succeeds();
    let tried = push_to(&fleet, "try/b", &[]);
    let view = try_out(&fleet, "try/b").succeeds();

    assert_eq!(view.system, Some(web.running_system()));
    assert_eq!(web.running_system(), fleet.repo.system("web", &tried));
    let during = web.view();
    assert_eq!(during.host.running_commit.as_ref(), Some(&tried));
    assert_eq!(during.host.status.system.message, format!("runs {} on trial", tried.short()));
    assert_eq!(during.host.status.git, before.host.status.git);
    assert_eq!(during.expected_system, before.expected_system);
    assert_eq!(during.previous_system.as_ref(), Some(&deployed));
    assert!(web.state_dir().join("roots/trial/held").exists());

    // The deployed commit is an ancestor of the trial's, and is not too old for that.
    web.run(CommandKind::Switch).succeeds();
    let after = web.view();
    assert_eq!((web.running_system(), after.host.running_commit), (deployed, Some(main)));
    assert_eq!(after.previous_system, Some(first));
    assert!(!web.state_dir().join("roots/trial").exists());

    // A clone that had kept the first name could not take the second.
    fleet.repo.git(["push", "origin", "--delete", "try/a"]);
    push_to(&fleet, "try/a/b", &[]);
    try_out(&fleet, "try/a/b").succeeds();
}

#[test]
fn with_no_repository_at_the_dashboard_the_host_takes_the_tip_and_keeps_it_once_merged() {
    let fleet =
        Fleet::builder().host(HostSpec::new("web").config(ALLOWED)).without_target().start();
    let web = fleet.host("web");
    let first = web.running_system();
    let missing = try_out(&fleet, "try/a").ends(State::Failed, Code::ExitNonzero);
    assert_eq!(missing.cause, Some(Cause::MissingBranch));
    assert_eq!(missing.hint.as_deref(), Some("Push try/a first."));

    let tried = push_to(&fleet, "try/a", &[]);
    assert_eq!(try_out(&fleet, "try/a").succeeds().commit.as_ref(), Some(&tried));
    assert_eq!(web.view().host.commit, None);

    fleet.repo.git(["push", "origin", "HEAD:main"]);
    web.run(CommandKind::PullSwitch).succeeds();
    let view = web.view();
    assert_eq!(view.host.status.system.message, format!("runs {}", tried.short()));
    assert_eq!((web.activations().len(), view.previous_system), (1, Some(first)));
}

#[test]
fn a_commit_that_is_not_on_the_branch_or_is_older_than_the_deployed_one_is_refused() {
    let config = format!("allow_older_commits = false\n{ALLOWED}");
    let fleet =
        Fleet::builder().host(HostSpec::new("web").config(&config)).without_target().start();
    let web = fleet.host("web");
    push_to(&fleet, "try/old", &[]);
    let main = fleet.repo.bump();
    web.run(CommandKind::PullSwitch).succeeds();

    let old = try_out(&fleet, "try/old").ends(State::Failed, Code::ExitNonzero);
    assert_eq!(old.cause, Some(Cause::OlderCommit));
    assert_eq!(old.hint.as_deref(), Some("Rebase try/old on main."));

    let order = json!({ "command": "try", "branch": "try/old", "commit": main });
    let view: CommandView = fleet.api.post("/hosts/web/commands", &order).expect(202).json();
    let elsewhere = Run::new(&fleet.api, view.summary.id).ends(State::Failed, Code::ExitNonzero);
    assert_eq!((elsewhere.cause, web.activations().len()), (Some(Cause::NotOnBranch), 1));
}
