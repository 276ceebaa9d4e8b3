//! The nix-darwin and home-manager drivers, against stand-in systems with those tools' layouts.

mod going_back;
mod machine;

use std::{fs, path::Path};

use nixfleet_e2e::*;

use crate::support::mounts::{can_mount, start_with_mount};

const NAME: &str = "me@laptop.example.org";

/// `attribute` is a directory of shell scripts, with `$out` filled in.
fn push_system(fleet: &Fleet, attribute: &str, scripts: Value) {
    let flake = r##"{
      outputs = { self }: let
        fleet = builtins.fromJSON (builtins.readFile ./fleet.json);
        scripts = builtins.fromJSON (builtins.readFile ./scripts.json);
        write = name: ''
          { echo "#!/bin/sh -e"; echo "out=$out"; cat ${builtins.toFile name scripts.${name}}; } >$out/${name}
          chmod +x $out/${name}
        '';
      in {
        ATTRIBUTE = derivation {
          name = "stand-in";
          inherit (fleet) system;
          builder = "/bin/sh";
          PATH = fleet.path;
          args = [ "-ec" ("mkdir $out\n" + toString (map write (builtins.attrNames scripts))) ];
        };
      };
    }"##;
    fleet.repo.write("flake.nix", flake.replace("ATTRIBUTE", attribute));
    fleet.repo.write("scripts.json", scripts.to_string());
    fleet.repo.push("Change the system");
}

fn fleet_on(platform: &str) -> Fleet {
    let fleet = Fleet::of([HostSpec::new(NAME).env("USER", "me").stopped()]);
    fleet.host(NAME).unconfigure("profile");
    fleet.host(NAME).configure(&format!("platform = '{platform}'"));
    fleet
}

#[track_caller]
fn assert_same(link: &Path, other: &Path) {
    assert_eq!(link.canonicalize().unwrap(), other.canonicalize().unwrap());
}

#[test]
fn home_manager_before_and_after_it_left_the_profile_to_its_caller() {
    let fleet = fleet_on("home-manager");
    let host = fleet.host(NAME);
    host.agent.start();
    host.online();
    let attribute = format!("homeConfigurations.{NAME:?}.activationPackage");
    let profile = host.path("home/.local/state/nix/profiles/home-manager");
    let current = host.path("home/.local/state/home-manager/gcroots/current-home");
    let complete = format!("nix-store --realise $out --add-root {current:?}");
    let in_profile = format!("\"$(readlink -f {profile:?})\"");

    let sets_the_profile = format!(
        "[ $# = 0 ]; [ {in_profile} != $out ]; mkdir -p $(dirname {profile:?})
         nix-env --profile {profile:?} --set $out; {complete}"
    );
    push_system(&fleet, &attribute, json!({ "activate": sets_the_profile }));
    host.run(CommandKind::PullSwitch).ends(State::Success, Code::GoalAchieved);
    let first = current.canonicalize().unwrap();

    let finds_it_set =
        format!("[ \"$*\" = '--driver-version 1' ]; [ {in_profile} = $out ]; {complete}");
    push_system(&fleet, &attribute, json!({ "activate": finds_it_set, "gen-version": "" }));
    host.run(CommandKind::PullSwitch).ends(State::Success, Code::GoalAchieved);
    let second = current.canonicalize().unwrap();
    assert_ne!(first, second);

    let in_the_way = "echo \"Existing file '$HOME/.zshrc' would be clobbered\"; exit 1";
    push_system(&fleet, &attribute, json!({ "activate": in_the_way, "gen-version": "" }));
    let view = host.run(CommandKind::PullSwitch).ends(State::RolledBack, Code::ActivationFailed);
    assert_eq!(view.cause, Some(Cause::FilesInTheWay));
    assert_same(&profile, &second);

    host.run(CommandKind::Rollback).succeeds();
    assert_same(&current, &first);
    assert_same(&profile, &first);
}

#[test]
fn a_home_manager_specialisation_counts_as_current_and_is_kept() {
    let fleet = fleet_on("home-manager");
    let host = fleet.host(NAME);
    host.agent.start();
    host.online();
    let profile = host.path("home/.local/state/nix/profiles/home-manager");
    let current = host.path("home/.local/state/home-manager/gcroots/current-home");
    let flake = format!(
        r##"{{ outputs = {{ self }}: let
          fleet = builtins.fromJSON (builtins.readFile ./fleet.json);
          generation = name: more: derivation {{
            name = "${{name}}-${{toString fleet.hosts.{NAME:?}.version}}";
            inherit (fleet) system;
            builder = "/bin/sh";
            PATH = fleet.path;
            args = [ "-ec" ''
              mkdir -p $out/specialisation; touch $out/gen-version; ${{more}}
              echo '#!/bin/sh' >$out/activate; chmod +x $out/activate
              echo '[ $# != 0 ] || nix-env -p {profile:?} --set' $out >>$out/activate
              echo 'nix-store --add-root {current:?} -r' $out >>$out/activate
            '' ];
          }};
        in {{
          homeConfigurations.{NAME:?}.activationPackage =
            generation "plain" "ln -s ${{generation "dark" ""}} $out/specialisation/dark";
        }}; }}"##
    );
    fleet.repo.write("flake.nix", flake);
    fleet.repo.bump();
    host.run(CommandKind::PullSwitch).succeeds();

    let dark = profile.join("specialisation/dark").canonicalize().unwrap();
    host.command(dark.join("activate")).succeeds();
    assert_same(&profile, &dark);
    host.agent.kill();
    let view = host.until("dark", |it| {
        it.host.running_system.as_ref().is_some_and(|it| it.name() == "dark-2")
    });
    assert_eq!(view.host.status.system.status, Health::Ok);

    fleet.repo.bump();
    host.online();
    host.run(CommandKind::PullSwitch).succeeds();
    assert_same(&current, &profile.join("specialisation/dark"));
    assert_ne!(current.canonicalize().unwrap(), dark);
}

#[test]
fn darwin_runs_a_real_user_activation_first_and_skips_the_stub() {
    if !can_mount() {
        return;
    }
    let fleet = fleet_on("darwin");
    let host = fleet.host(NAME);
    let run = host.path("run");
    fs::create_dir(&run).unwrap();
    start_with_mount(&fleet, host, &format!("--bind {run:?} /run"));
    let attribute = format!("darwinConfigurations.{NAME:?}.system");
    let profile = fleet.sandbox.path("nix/var/profiles/system");
    let activate = format!(
        "[ \"$(readlink -f {profile:?})\" = $out ]; echo system part; ln -sfn $out {run:?}/current-system"
    );

    push_system(
        &fleet,
        &attribute,
        json!({ "activate": activate, "activate-user": "echo user part" }),
    );
    let switch = host.run(CommandKind::PullSwitch);
    switch.ends(State::Success, Code::GoalAchieved);
    assert_contains(switch.output(), "user part\nsystem part\n");

    let stub = "# nix-darwin: deprecated\nexit 1";
    push_system(&fleet, &attribute, json!({ "activate": activate, "activate-user": stub }));
    host.run(CommandKind::PullSwitch).ends(State::Success, Code::GoalAchieved);
    assert_same(&profile, &run.join("current-system"));
}
