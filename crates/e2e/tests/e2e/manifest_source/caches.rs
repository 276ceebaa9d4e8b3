//! A published system comes from the host's own caches, signed, or not at all.

use nixfleet_core::publication::manifest::Manifest;
use nixfleet_e2e::*;

use super::Scene;
use crate::support::servers::{Cache, Fault};

/// Over HTTP, since Nix remembers nothing of a directory. The host would take any path by itself.
fn serve_cache(scene: &Scene, fault: Fault) {
    let url = Cache::at(scene.publisher.cache()).serve(fault);
    let keys = scene.publisher.nix_settings();
    let settings =
        format!("{keys}substituters = {url}\nrequire-sigs = false\ndownload-attempts = 1\n");
    scene.fleet.sandbox.write(scene.web().path("home/.config/nix/nix.conf"), settings);
}

/// The manifest of a new system that nobody has built.
fn unstocked(scene: &Scene) -> Manifest {
    let (repo, commit) = (&scene.fleet.repo, scene.fleet.repo.bump());
    let systems = [(Publisher::attribute("web"), repo.system("web", &commit))].into();
    Manifest { systems, ..scene.publisher.manifest(repo, &commit, &[]) }
}

#[test]
fn a_system_that_is_lacking_unsigned_or_out_of_reach_is_neither_built_nor_run() {
    let mut scene = Scene::with("watchdog.max_retries = 0");
    let stocked = scene.publisher.sign(&scene.next());
    serve_cache(&scene, Fault::BadGateway(".narinfo"));
    scene.fails(Some(&stocked), Cause::CacheUnavailable, "cache");

    serve_cache(&scene, Fault::None);
    let unsigned = unstocked(&scene);
    let path = scene.fleet.repo.build("web", &unsigned.commit);
    let copy = ["copy", "--to", &scene.publisher.cache_url(), path.as_str()];
    scene.fleet.sandbox.command("nix").args(copy).succeeds();
    scene.publisher.evict(&path);
    let signed = scene.publisher.sign(&unsigned);
    scene.fails(Some(&signed), Cause::CacheSignature, "trusted-public-keys");

    let (lacking, builds) = (unstocked(&scene), scene.web().count(Stage::Build));
    let signed = scene.publisher.sign(&lacking);
    let done = scene.fails(Some(&signed), Cause::NotInCache, "`--to`");
    assert_contains(done.result.failure.unwrap().message, super::system(&lacking).as_str());
    assert_eq!(scene.web().count(Stage::Build), builds);

    // Nix would go on believing for an hour that the cache lacks it.
    let stocked = scene.publisher.manifest(&scene.fleet.repo, &lacking.commit, &["web"]);
    scene.deploys(&stocked);
}
