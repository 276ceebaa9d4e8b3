//! Nothing that a dashboard sends makes a host run an unsigned system or an older manifest.

use std::fs;

use nixfleet_core::{
    model::time::Moment,
    publication::manifest::{Manifest, SignedManifest},
};
use nixfleet_e2e::*;

use super::{Scene, cause_of, system};

#[test]
fn a_manifest_that_no_trusted_publisher_signed_for_this_host_changes_nothing() {
    let mut scene = Scene::with("");
    let deployed = scene.next();
    scene.deploys(&deployed);
    // The cache has both, well signed, so only the manifest stands in the way.
    let (good, other) = (scene.next(), scene.next());
    let signed = scene.publisher.sign(&good);

    let text = signed.text.replace(system(&good).as_str(), system(&other).as_str());
    let altered = SignedManifest { text, ..signed.clone() };
    let unsigned = SignedManifest { signature: String::new(), ..signed.clone() };
    let as_a_commit = scene.publisher.sign_in("git", signed.text.clone());
    let foreign = Publisher::named(&scene.fleet.sandbox, "stranger").sign(&good);
    let aside = Manifest { branch: "next".parse().unwrap(), ..good.clone() };
    let systems = [(Publisher::attribute("db"), system(&good))].into();
    let of_another_host = Manifest { systems, ..good.clone() };
    let [aside, of_another_host] = [aside, of_another_host].map(|it| scene.publisher.sign(&it));

    for (sent, cause, fix) in [
        (Some(&altered), Cause::AlteredManifest, "who can write to the dashboard"),
        (Some(&unsigned), Cause::AlteredManifest, "Publish the commit again"),
        (Some(&as_a_commit), Cause::AlteredManifest, "Publish the commit again"),
        (Some(&foreign), Cause::ForeignManifest, "allowed-signers"),
        (Some(&aside), Cause::NotOnBranch, "Merge it into main"),
        (Some(&of_another_host), Cause::MissingManifest, "nixfleet publish"),
        (None, Cause::MissingManifest, "nixfleet publish"),
    ] {
        let done = scene.fails(sent, cause, fix);
        assert_eq!(done.report.commit.as_ref(), Some(&deployed.commit), "{cause}");
    }
    let request =
        Request { commit: Some(other.commit.clone()), ..Request::new(CommandKind::Build) };
    let of_another_commit = scene.dashboard.run(request, Some(&signed));
    assert_eq!(cause_of(&of_another_commit), Some(Cause::MissingManifest));
    assert!(!system(&good).as_path().exists() && !system(&other).as_path().exists());

    scene.deploys(&good);
}

#[test]
fn an_older_manifest_is_refused_by_every_way_in() {
    let mut scene = Scene::with("repo.try_branches = ['main']");
    let first = scene.web().running_system();
    let (older, mut newer) = (scene.next(), scene.next());
    // By their dates alone the parent would pass for the newer one.
    newer.committed_at = older.committed_at - 60;
    scene.deploys(&older);
    scene.deploys(&newer);

    let (published_at, systems) = (Moment::from_seconds(1), older.systems.clone());
    let earlier_run = Manifest { published_at, systems, ..newer.clone() };
    for manifest in [&older, &earlier_run] {
        let signed = scene.publisher.sign(manifest);
        let done = scene.fails(Some(&signed), Cause::ReplayedManifest, "allow_older_commits");
        assert_eq!(done.report.evaluation.unwrap().system, Some(system(&newer)));

        let switched = scene.run(CommandKind::Switch, manifest);
        let tried = scene.dashboard.try_out("main", &signed);
        assert_eq!([cause_of(&switched), cause_of(&tried)], [Some(Cause::ReplayedManifest); 2]);
    }
    let far_back = Request { system: Some(first), ..Request::new(CommandKind::Rollback) };
    assert_eq!(cause_of(&scene.dashboard.run(far_back, None)), Some(Cause::OlderCommit));
    assert_eq!(scene.web().activations(), [system(&older), system(&newer)]);

    scene.web().configure("allow_older_commits = true");
    scene.web().agent.kill();
    scene.deploys(&older);
}

#[test]
fn a_system_that_a_person_has_installed_bars_older_manifests_once_it_is_known() {
    let mut scene = Scene::with("");
    let (older, newer) = (scene.next(), scene.next());
    scene.web().switch_by_hand(&scene.fleet.repo.build("web", &newer.commit));
    scene.run(CommandKind::Pull, &newer);
    let signed = scene.publisher.sign(&older);
    scene.fails(Some(&signed), Cause::ReplayedManifest, "allow_older_commits");
}

#[test]
fn a_manifest_that_was_pulled_stops_counting_once_its_key_is_off_the_list() {
    let mut scene = Scene::with("");
    let manifest = scene.next();
    assert_eq!(scene.run(CommandKind::Pull, &manifest).result.exit_code, 0);
    let list = scene.publisher.allowed_signers();
    let trusted = fs::read_to_string(&list).unwrap();

    fs::copy(Publisher::named(&scene.fleet.sandbox, "successor").allowed_signers(), &list).unwrap();
    for command in [CommandKind::Switch, CommandKind::Test] {
        let done = scene.dashboard.run(Request::new(command), None);
        assert_eq!(cause_of(&done), Some(Cause::ForeignManifest), "{command}");
    }

    // As an editor on Windows saves it.
    fs::write(&list, format!("\u{feff}# Publishers\r\n{}\r\n", trusted.trim())).unwrap();
    scene.dashboard.run(Request::new(CommandKind::Switch), None);
    assert_eq!(scene.web().activations(), [system(&manifest)]);
}
