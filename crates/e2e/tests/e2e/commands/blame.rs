//! An evaluation that fails is held against the commit only if it would fail on a sound host too.

use std::fs::{self, File};

use nixfleet_e2e::*;

use crate::support::flakes::push_flake_that_needs;

fn set_up_nix(fleet: &Fleet, settings: &str) {
    fleet.sandbox.write(fleet.host("web").path("home/.config/nix/nix.conf"), settings);
}

/// The pull must fail for this cause, and leave no verdict on the commit.
#[track_caller]
fn assert_is_the_hosts_fault(web: &Host, pull: &Run, cause: Cause, fix: &str) {
    let view = pull.ends(State::Failed, Code::ExitNonzero);
    assert_eq!(view.cause, Some(cause), "{view:#?}");
    assert_contains(view.hint.unwrap(), fix);
    let system = web.view().host.status.system;
    assert_ne!(system.status, Health::Error, "{system:?}");
    let facts = fs::read_to_string(web.state_dir().join("facts.json")).unwrap_or_default();
    assert!(!facts.contains("evaluation failed"), "{facts}");
}

#[test]
fn a_pull_whose_evaluation_is_killed_fails_and_the_next_one_works() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    for signal in [Signal::KILL, Signal::TERM] {
        // The real Nix is in the middle of the evaluation while it builds what that imports.
        let (step, system) = (web.step(Stage::Build), fleet.repo.head());
        let import = format!(
            r#"import (derivation {{ name = "{system}"; builder = "/bin/sh"; args = [ "-c" "{step}; echo 1 >$out" ];
                inherit (builtins.fromJSON (builtins.readFile ./fleet.json)) system;
                PATH = "/usr/bin:/bin"; NIXFLEET_SANDBOX = "{}"; }})"#,
            fleet.sandbox.root().display(),
        );
        push_flake_that_needs(&fleet, &import);
        let gate = web.hold(Stage::Build);
        let pull = web.run(CommandKind::Pull);
        gate.reached();

        let evaluates = |it: &Pid| it.arguments().contains(&"eval".to_owned());
        assert!(web.processes().into_iter().find(evaluates).unwrap().signal(signal));

        assert_is_the_hosts_fault(web, &pull, Cause::Killed, "memory");
        gate.open();
        web.force(CommandKind::Pull).ends(State::Success, Code::GoalAchieved);
        assert!(web.view().expected_system.is_some());
    }
}

#[test]
fn other_faults_of_the_host_fail_a_pull_too() {
    let fleet =
        Fleet::of([HostSpec::new("web").config("watchdog = { grace = '3s', max_retries = 0 }")]);
    let web = fleet.host("web");
    let pull = || {
        fleet.repo.bump();
        web.run(CommandKind::Pull)
    };

    set_up_nix(&fleet, &format!("store = unix://{}", fleet.sandbox.path("no-daemon").display()));
    assert_is_the_hosts_fault(web, &pull(), Cause::NixDaemon, "nix-daemon");
    set_up_nix(&fleet, "");

    let lock = File::open(fleet.sandbox.path("nix/var/db/big-lock")).unwrap();
    lock.lock().unwrap();
    assert_is_the_hosts_fault(web, &pull(), Cause::StoreLocked, "lslocks");
    drop(lock);

    let nobody = Port::reserve();
    set_up_nix(&fleet, "download-attempts = 1");
    let (url, hash) = (format!("http://{}/a.tar.gz", nobody.address), "0".repeat(52));
    push_flake_that_needs(
        &fleet,
        &format!(r#"fetchTarball {{ url = "{url}"; sha256 = "{hash}"; }}"#),
    );
    assert_is_the_hosts_fault(web, &pull(), Cause::Network, "server is up");
}

#[test]
fn each_fault_of_the_commit_has_its_cause_and_a_fix_that_needs_no_flag() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let faults = [
        ("import <nixpkgs> { }", Cause::ImpureEvaluation, "flake input"),
        ("import /etc/nixos/hardware.nix", Cause::ImpureEvaluation, "relative path"),
        ("builtins.currentSystem", Cause::ImpureEvaluation, "nixpkgs.hostPlatform"),
        ("import ./hardware.nix", Cause::MissingFile, "git add"),
        ("let a = a; in a", Cause::InfiniteRecursion, "lib.mkIf"),
        ("assert false; 1", Cause::FailedAssertion, "assert"),
    ];
    for (expression, cause, fix) in faults {
        push_flake_that_needs(&fleet, expression);

        web.run(CommandKind::Pull).ends(State::Success, Code::GoalAchieved);
        let system = web.view().host.status.system;
        assert_eq!(system.status, Health::Error, "{expression}");

        let switch = web.run(CommandKind::Switch);
        let view = switch.ends(State::Failed, Code::ExitNonzero);
        assert_eq!(view.cause, Some(cause), "{view:#?}");
        assert_contains(view.hint.as_ref().unwrap(), fix);
        let shown = format!("{view:#?} {system:?} {}", switch.output());
        assert!(shown.contains("error:") && !shown.contains("--impure"), "{shown}");
    }
    assert_eq!(web.activations(), []);
}
