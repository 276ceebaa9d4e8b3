//! A binary cache that fails stops only an update that cannot be had without it.

use std::fs;

use nixfleet_core::{model::store_path::StorePath, text};
use nixfleet_e2e::*;
use nixfleet_protocol::api::CommandView;

use crate::support::servers::{Cache, Fault};

/// At the greeting, when asked about a path, and in the download. Nix treats each differently.
const BAD_GATEWAYS: [Fault; 3] =
    [Fault::BadGateway("/"), Fault::BadGateway(".narinfo"), Fault::BadGateway("/nar/")];
const SILENCES: [Fault; 2] = [Fault::Silence(".narinfo"), Fault::Silence("/nar/")];

fn fleet() -> Fleet {
    Fleet::of([HostSpec::new("web").config("watchdog = { grace = '4s', max_retries = 0 }")])
}

fn push_and_cache(fleet: &Fleet) -> (StorePath, Cache) {
    let system = fleet.repo.build("web", &fleet.repo.bump());
    let cache = Cache::holding(&fleet.sandbox, &system);
    (system, cache)
}

fn set_up_nix(fleet: &Fleet, caches: &str, more: &str) {
    let settings =
        format!("substituters = {caches}\nrequire-sigs = false\ndownload-attempts = 1\n{more}");
    fleet.sandbox.write(fleet.host("web").path("home/.config/nix/nix.conf"), settings);
}

#[track_caller]
fn assert_blames_the_cache(view: &CommandView, cause: Cause) {
    assert_eq!(view.cause, Some(cause), "{view:#?}");
    let hint = view.hint.as_deref().unwrap();
    assert!(hint.contains("cache") && !hint.contains("DNS"), "{hint}");
}

#[test]
fn a_host_builds_what_a_failing_cache_withholds() {
    let fleet = fleet();
    let web = fleet.host("web");
    for fault in BAD_GATEWAYS {
        let (system, cache) = push_and_cache(&fleet);
        set_up_nix(&fleet, &cache.serve(fault), "");

        let run = web.run(CommandKind::PullSwitch);

        run.ends(State::Success, Code::GoalAchieved);
        assert_contains(text::plain(&run.output()), "HTTP error 502");
        assert_contains(run.output(), "built version");
        assert_eq!(web.running_system(), system);
    }
}

#[test]
fn a_host_that_must_not_build_takes_it_from_the_cache_that_works() {
    let fleet = fleet();
    let web = fleet.host("web");
    for fault in BAD_GATEWAYS.into_iter().chain(SILENCES) {
        let (system, cache) = push_and_cache(&fleet);
        let (failing, working) = (cache.serve(fault), cache.serve(Fault::None));
        set_up_nix(&fleet, &format!("{failing}?priority=1 {working}?priority=2"), "max-jobs = 0");

        let run = web.run(CommandKind::PullSwitch);

        run.ends(State::Success, Code::GoalAchieved);
        assert_contains(run.output(), &failing);
        assert_contains(run.output(), format!("from '{working}"));
        assert_eq!(web.running_system(), system);
    }
}

#[test]
fn with_no_other_way_the_failure_names_the_cache() {
    let fleet = fleet();
    let web = fleet.host("web");
    let (system, cache) = push_and_cache(&fleet);
    for fault in BAD_GATEWAYS.into_iter().chain([SILENCES[0]]) {
        let failing = cache.serve(fault);
        set_up_nix(&fleet, &failing, "max-jobs = 0");

        let view = web.run(CommandKind::PullSwitch).ends(State::Partial, Code::PartialGitOnly);

        assert_blames_the_cache(&view, Cause::CacheUnavailable);
        assert_contains(format!("{view:?}"), &failing);
    }
    let working = cache.serve(Fault::None);
    set_up_nix(&fleet, &working, "max-jobs = 0\nrequire-sigs = true");
    assert_blames_the_cache(&web.run(CommandKind::PullSwitch).verdict(), Cause::CacheSignature);

    set_up_nix(&fleet, &working, "max-jobs = 0");
    web.run(CommandKind::PullSwitch).ends(State::Success, Code::GoalAchieved);
    assert_eq!(web.running_system(), system);
}

#[test]
fn a_cache_that_the_flake_names_serves_the_build_if_the_host_accepts_that() {
    let fleet = fleet();
    let web = fleet.host("web");
    let (system, cache) = push_and_cache(&fleet);
    let url = cache.serve(Fault::None);
    let flake = fs::read_to_string(fleet.repo.work_tree().join("flake.nix")).unwrap();
    let wish = format!("nixConfig.extra-substituters = [ {url:?} ];\n  outputs =");
    fleet.repo.write("flake.nix", flake.replacen("outputs =", &wish, 1));
    fleet.repo.push("Name a cache");

    set_up_nix(&fleet, "", "max-jobs = 0");
    assert_eq!(web.run(CommandKind::PullSwitch).verdict().cause, Some(Cause::NoBuilder));

    set_up_nix(&fleet, "", "max-jobs = 0\naccept-flake-config = true");
    let run = web.run(CommandKind::PullSwitch);

    run.ends(State::Success, Code::GoalAchieved);
    assert_contains(run.output(), format!("from '{url}"));
    assert_eq!(web.running_system(), system);
}

#[test]
fn a_build_that_fails_meanwhile_keeps_its_cause_and_mentions_the_cache() {
    let fleet = fleet();
    let (_, cache) = push_and_cache(&fleet);
    fleet.repo.change(|system| system.build = "exit 7".into());
    for fault in &BAD_GATEWAYS[..2] {
        set_up_nix(&fleet, &cache.serve(*fault), "");
        let view = fleet.host("web").run(CommandKind::PullSwitch).verdict();
        assert_blames_the_cache(&view, Cause::DerivationFailed);
    }
}
