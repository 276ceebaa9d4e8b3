//! How the runs of a publisher add up, and how long they are kept.

use nixfleet_core::{
    model::{branches::Target, names::Branch, time::Moment},
    publication::{
        index::{Lack, MOST_KEPT, ManifestId, Publications},
        manifest::{Manifest, SourceKind},
    },
};

use crate::fixtures::*;

fn relayed(known: &Publications, attribute: &str) -> Option<ManifestId> {
    known.relayed(&on_manifests(report(1, 1), attribute), &commit(2), None).map(|it| it.manifest)
}

#[test]
fn runs_add_up_and_an_error_takes_no_system_away() {
    let known = publications([manifest(2, "a b! c"), manifest(2, "a! b"), manifest(2, "c=9 d!")]);
    let found = ["a", "b", "c", "d", "e"].map(|it| relayed(&known, it).map(|id| id.0));
    assert_eq!(found, [Some(1), Some(2), Some(3), Some(3), None]);
}

#[test]
fn an_older_manifest_that_is_uploaded_again_replaces_nothing() {
    let newer = Manifest { published_at: Moment::from_seconds(5), ..manifest(2, "a=9") };
    assert_eq!(relayed(&publications([newer, manifest(2, "a")]), "a"), Some(ManifestId(1)));
}

#[test]
fn another_branch_serves_a_trial_and_as_a_hint_but_no_switch() {
    let next: Branch = "next".parse().unwrap();
    let known = publications([Manifest { branch: next.clone(), ..manifest(2, "a") }]);
    let mut host = on_manifests(report(1, 1), "a");
    assert_eq!(known.lack(&host, &commit(2), None), Some(Lack::Manifest));
    assert_eq!(known.lack(&host, &commit(2), Some(&next)), None);

    host.source = SourceKind::Git;
    assert_eq!(known.entry(&host, &commit(2)).map(|it| it.system.clone()), Some(Ok(system(2))));
    assert!(known.relayed(&host, &commit(2), None).is_none());
}

#[test]
fn the_oldest_expire_unless_they_are_needed() {
    let newest = u8::try_from(MOST_KEPT).unwrap() + 3;
    let mut known = publications((1..=newest).map(|it| manifest(it, "a")));
    known.expire(|it| *it == commit(2));
    assert_eq!(
        [1, 2, 3, 4, newest].map(|it| known.has(&commit(it))),
        [false, true, false, true, true]
    );
}

#[test]
fn with_no_repository_the_target_is_the_newest_commit_whatever_its_date_or_its_arrival() {
    let backdated = Manifest { committed_at: 0, ..manifest(3, "a") };
    let branches = publications([backdated, manifest(1, "a"), manifest(2, "a")]).branches();
    let main: Branch = "main".parse().unwrap();
    assert_eq!(branches.target(Some(&main)), Target::At(commit(3)));
    assert_eq!(branches.behind(Some(&main), &commit(1)), Some(2));
    assert_eq!(branches.target(None), Target::Unknown);
}
