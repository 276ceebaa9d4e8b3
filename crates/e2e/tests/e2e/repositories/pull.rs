//! A pull ends with a clean clone at the pinned commit, whatever state the clone was in.

use std::{
    fs,
    path::{Path, PathBuf},
};

use nixfleet_core::model::names::CommitId;
use nixfleet_e2e::*;

/// The agent's own clone.
struct Checkout<'a>(&'a Fleet);

impl Checkout<'_> {
    fn path(&self) -> PathBuf {
        self.0.host("web").state_dir().join("repo")
    }

    /// Runs a script there, as a person who should not have.
    fn shell(&self, script: &str) -> String {
        self.0.sandbox.command("sh").args(["-ec", script]).current_dir(self.path()).succeeds()
    }

    fn assert_is_clean_at(&self, commit: &CommitId) {
        assert_eq!(self.shell("git rev-parse HEAD"), commit.as_str());
        assert_eq!(self.shell("git status --porcelain --ignored"), "");
        self.shell("git fsck --no-dangling");
        for unfinished in ["MERGE_HEAD", "rebase-merge", "index.lock"] {
            assert!(!self.path().join(".git").join(unfinished).exists(), "{unfinished} is left");
        }
        let read = |tree: &Path| fs::read_to_string(tree.join("fleet.json")).unwrap();
        assert_eq!(read(&self.path()), read(&self.0.repo.work_tree()));
        assert_eq!(self.0.host("web").view().host.commit.as_ref(), Some(commit));
    }
}

fn pulled_fleet() -> Fleet {
    let fleet = Fleet::of(["web"]);
    fleet.host("web").run(CommandKind::Pull).succeeds();
    fleet
}

fn repairs(damages: &[&str]) {
    let fleet = pulled_fleet();
    let (web, clone) = (fleet.host("web"), Checkout(&fleet));
    for damage in damages {
        clone.shell(damage);
        let commit = fleet.repo.bump();

        web.run(CommandKind::Pull).ends(State::Success, Code::GoalAchieved);

        clone.assert_is_clean_at(&commit);
        assert_eq!(web.view().expected_system, Some(fleet.repo.system("web", &commit)), "{damage}");
    }
}

#[test]
fn repairs_a_dirty_clone() {
    repairs(&["echo edit >>fleet.json; rm flake.nix; echo new >staged; git add staged
         mkdir stray; echo x >stray/file; git init -q nested
         mkdir -p .git/info; echo hidden >>.git/info/exclude; echo x >hidden"]);
}

#[test]
fn repairs_a_conflicted_clone() {
    let sides = "git checkout -qB ours; echo a >fleet.json; git commit -qam a
        git checkout -qB theirs HEAD~; echo b >fleet.json; git commit -qam b";
    repairs(&[
        &format!("{sides}; git merge ours || test -f .git/MERGE_HEAD"),
        &format!("{sides}; git rebase ours || test -d .git/rebase-merge"),
    ]);
}

#[test]
fn repairs_a_diverged_clone() {
    repairs(&["echo local >note; git add note; git commit -qm 'A local commit'"]);
}

#[test]
fn repairs_a_clone_on_the_wrong_branch() {
    repairs(&[
        "git checkout -qb experiment; git commit -q --allow-empty -m Experiment",
        "git checkout -q --orphan unborn",
    ]);
}

#[test]
fn repairs_a_clone_that_was_left_locked() {
    repairs(&["cd .git; mkdir -p refs/heads refs/remotes/origin
         touch index.lock HEAD.lock config.lock packed-refs.lock shallow.lock
         touch refs/heads/main.lock refs/remotes/origin/main.lock"]);
}

#[test]
fn repairs_a_corrupt_clone() {
    repairs(&[
        "for object in $(find .git/objects -type f); do rm -f $object; echo junk >$object; done",
        "echo junk >.git/index",
        ": >.git/HEAD",
        "echo '[junk' >.git/config",
        "rm -rf .git",
    ]);
}

#[test]
fn follows_a_force_push() {
    let fleet = pulled_fleet();
    let (web, clone) = (fleet.host("web"), Checkout(&fleet));
    let first = fleet.repo.head();
    fleet.repo.write("mistake", "");
    fleet.repo.bump();
    web.run(CommandKind::Pull).succeeds();

    fleet.repo.git(["reset", "--hard", first.as_str()]);
    let rewritten = fleet.repo.bump();
    web.run(CommandKind::Pull).ends(State::Success, Code::GoalAchieved);
    clone.assert_is_clean_at(&rewritten);

    fleet.repo.git(["checkout", "--orphan", "fresh-start"]);
    let unrelated = fleet.repo.bump();
    web.run(CommandKind::PullSwitch).ends(State::Success, Code::GoalAchieved);
    clone.assert_is_clean_at(&unrelated);
}

#[test]
fn a_git_that_exits_0_and_moves_nothing_is_no_success() {
    let fleet = pulled_fleet();
    let web = fleet.host("web");
    let old = fleet.repo.head();
    fleet.repo.bump();
    let real = fleet.sandbox.command("sh").args(["-c", "command -v git"]).succeeds();
    let idle = "case \" $* \" in *' reset '* | *' checkout '* | *' update-ref '*) exit 0 ;; esac";
    fleet.sandbox.write(web.path("bin/git"), format!("#!/bin/sh\n{idle}\nexec {real} \"$@\"\n"));

    let view = web.run(CommandKind::Pull).verdict();

    assert_eq!(Checkout(&fleet).shell("git rev-parse HEAD"), old.as_str());
    assert!(matches!(view.summary.state, State::Partial | State::Failed), "{view:#?}");
    assert_ne!(web.view().host.status.git.status, Health::Ok);
}

#[test]
fn a_failed_evaluation_marks_the_system_and_does_not_fail_the_pull() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    fleet.repo.change(|system| system.evaluation_error = Some("broken".into()));

    web.run(CommandKind::Pull).ends(State::Success, Code::GoalAchieved);

    let status = web.view().host.status;
    assert_eq!([status.git.status, status.system.status], [Health::Ok, Health::Error]);
}

#[test]
fn a_setting_turns_the_evaluation_off() {
    let fleet = Fleet::of([HostSpec::new("web").config("evaluate_on_pull = false")]);
    let web = fleet.host("web");

    web.run(CommandKind::Pull).ends(State::Success, Code::GoalAchieved);

    assert_eq!(web.count(Stage::Evaluate), 0);
    assert_eq!(web.view().host.status.system.status, Health::Unknown);
}

#[test]
fn with_no_target_a_pull_is_judged_against_the_fetched_tip() {
    let fleet = Fleet::builder().host("web").without_target().start();
    let web = fleet.host("web");
    let tip = fleet.repo.bump();

    let view = web.run(CommandKind::Pull).ends(State::Success, Code::GoalAchieved);

    assert_eq!((view.pre_check.code, view.commit), (Code::UnknownState, Some(tip.clone())));
    assert_eq!(web.view().host.status.git.status, Health::Unknown);
    Checkout(&fleet).assert_is_clean_at(&tip);
}
