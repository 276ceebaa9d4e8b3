//! A host that tries another branch, while its tag follows the main one.

use nixfleet_core::{
    host::{waiting::Wait, wanted::Reason},
    model::names::CommitId,
};
use nixfleet_e2e::*;
use nixfleet_protocol::api::HostDetail;

use super::story::{assert_runs, push, waits_for};
use crate::cli::scripting::{column, json_of};

/// The commit is on `try/idea`. The work tree is back on the main branch.
fn fleet_with_an_idea() -> (Fleet, CommitId) {
    let web = HostSpec::new("web").tags(&["prod"]).config("repo.try_branches = ['try/*']");
    let fleet = Fleet::builder().host(web).dashboard("follow = [{ tag = 'prod' }]").start();
    Rollout::of(&fleet, &fleet.repo.head()).shows("completed: web=passed");
    fleet.repo.edit(|_, _| {});
    fleet.repo.git(["commit", "--all", "--message=An idea"]);
    fleet.repo.git(["push", "origin", "HEAD:refs/heads/try/idea"]);
    let idea = fleet.repo.head();
    fleet.repo.git(["reset", "--hard", "HEAD~"]);
    (fleet, idea)
}

#[test]
fn following_leaves_a_trial_alone_and_takes_the_host_back_when_it_is_ended() {
    let (fleet, idea) = fleet_with_an_idea();
    let web = fleet.host("web");
    fleet.cli(["try", "web"]).exits(2);
    fleet.cli(["try", "web", "try/idea", "--end"]).exits(2);
    assert_contains(fleet.cli(["try", "web", "--end"]).exits(3).stderr, "not on a trial");
    assert_contains(fleet.cli(["try", "web", "try/ideas"]).text(), "try/ideas");

    fleet.cli(["try", "web", "try/idea", "--for", "2h"]).exits(0);
    let pushed = push(&fleet);

    assert!(waits_for(web, Wait::Trial).host.trial.unwrap().until.is_some());
    assert_contains(fleet.cli(["hosts"]).exits(0).stdout, ", on trial");
    assert_eq!(web.activations(), [fleet.repo.system("web", &idea)]);
    assert_eq!(Rollout::all(&fleet).len(), 1);

    let ended = fleet.cli(["try", "web", "--end", "--json"]).exits(0);
    assert_eq!(column(&ended, "command"), ["rollback"]);
    Rollout::of(&fleet, &pushed).shows("completed: web=passed");
    assert_runs(&fleet, "web", &pushed);
}

#[test]
fn a_trial_returns_when_its_time_is_up_or_its_host_is_back() {
    let (fleet, idea) = fleet_with_an_idea();
    let web = fleet.host("web");
    let (before, tried) = (web.running_system(), fleet.repo.system("web", &idea));
    let has_returned = || {
        let is_back = |it: &HostDetail| {
            it.host.online
                && it.host.trial.is_none()
                && it.host.command.as_ref().is_some_and(|it| it.is_final)
        };
        let host = web.until("the trial is over", is_back).host;
        assert_eq!((host.wanted.unwrap().reason, host.frozen), (Reason::Follow, None));
    };

    fleet.cli(["try", "web", "try/idea", "--for", "1s"]).exits(0);
    has_returned();

    fleet.cli(["try", "web", "try/idea"]).exits(0);
    web.take_offline();
    assert_eq!(json_of(&fleet.cli(["try", "web", "--end", "--json"]).exits(4)), json!([]));
    web.agent.start();
    has_returned();
    assert_eq!(web.activations(), [tried.clone(), before.clone(), tried, before]);
}

#[test]
fn a_trial_whose_commit_is_merged_stays_with_no_second_activation() {
    let (fleet, idea) = fleet_with_an_idea();
    let web = fleet.host("web");
    fleet.cli(["try", "web", "try/idea", "--for", "2h"]).exits(0);

    fleet.repo.git(["merge", "--no-ff", "--message=Take the idea", idea.as_str()]);
    fleet.repo.git(["push", "origin", "HEAD:main", ":try/idea"]);
    fleet.fetch();

    let merge = fleet.repo.head();
    Rollout::of(&fleet, &merge).shows("completed: web=passed");
    let host = web.view().host;
    assert_eq!((host.running_commit, host.trial), (Some(merge), None));
    assert_eq!(web.activations(), [fleet.repo.system("web", &idea)]);
}
