//! Hosts that put updates off. Files stand in for sysfs, and scripts for `busctl` and `notify-send`.

use std::fs;

use nixfleet_core::host::waiting::Wait;
use nixfleet_e2e::*;

use super::story::push;
use crate::support::mounts::{can_mount, start_in_mount};

/// Its name would make the laptop the canary.
fn fleet(settings: &str) -> Fleet {
    let laptop = HostSpec::new("laptop").config(settings).stopped();
    let laptop = laptop.env("DBUS_SESSION_BUS_ADDRESS", "unix:path=/nonexistent");
    let fleet = Fleet::of([laptop, HostSpec::new("web")]);
    let shown = fleet.sandbox.path("shown");
    stand_in(&fleet, "notify-send", &format!("echo \"$*\" >>{shown:?}"));
    fleet
}

fn stand_in(fleet: &Fleet, program: &str, script: &str) {
    let file = fleet.host("laptop").path("bin").join(program);
    fleet.sandbox.write(file, format!("#!/bin/sh\n{script}\n"));
}

fn connect(laptop: &Host) {
    laptop.agent.start();
    laptop.online();
}

fn roll_out(fleet: &Fleet) -> Rollout {
    push(fleet);
    Rollout::start(fleet, json!({}))
}

#[track_caller]
fn defers(laptop: &Host, why: &str) {
    laptop.until(why, |it| {
        let waiting = it.host.waiting.as_ref().filter(|it| it.wait == Wait::Deferred);
        waiting.is_some_and(|it| it.message.contains(why) && it.until.is_some())
    });
}

fn at(laptop: &Host, words: &[&str]) -> Outcome {
    laptop.agent_command().args(words).outcome()
}

#[test]
fn an_update_waits_for_its_user_through_restarts_and_pushes_and_holds_up_nobody() {
    let fleet = fleet("defer.until_accepted = '2h'");
    let laptop = fleet.host("laptop");
    assert_contains(at(laptop, &["status"]).exits(1).stderr, "check that the agent is running");
    connect(laptop);
    assert_contains(at(laptop, &["accept"]).exits(1).stderr, "no update is waiting");

    let first = roll_out(&fleet).shows("completed: laptop=waiting web=passed");
    assert_contains(first.summary.message, "1 deferred");
    defers(laptop, "its user has yet to accept");
    let until = laptop.view().host.waiting.unwrap().until;
    let shown = || fs::read_to_string(fleet.sandbox.path("shown")).unwrap_or_default();
    wait_until("a notification", || shown().contains("within 2 h. Run `nixfleet-agent accept`"));

    laptop.agent.kill();
    fleet.dashboard.restart();
    fleet.host("web").online();
    laptop.online();
    let second = roll_out(&fleet);
    second.shows("completed: laptop=waiting web=passed");
    let head = fleet.repo.head();
    wait_until("the newer commit", || at(laptop, &["status"]).stdout.contains(head.short()));
    assert_eq!(laptop.view().host.waiting.unwrap().until, until);

    assert_contains(at(laptop, &["defer", "30m"]).exits(0).stdout, "asked for more time");
    assert!(laptop.activations().is_empty());
    at(laptop, &["accept"]).exits(0);
    second.shows("completed: laptop=passed web=passed");
    wait_until("nothing to wait", || at(laptop, &["status"]).stdout.contains("No update"));

    // The next one is asked for afresh, and is forgotten with its rollout.
    let third = roll_out(&fleet);
    defers(laptop, "its user has yet to accept");
    third.act("cancel");
    wait_until("nothing to wait", || at(laptop, &["status"]).stdout.contains("No update"));
    laptop.run(CommandKind::PullSwitch).succeeds();
}

#[test]
fn a_metered_link_holds_an_update_for_no_longer_than_its_delay() {
    let fleet = fleet("defer.on_metered = '15s'");
    let laptop = fleet.host("laptop");
    stand_in(&fleet, "busctl", "echo u 3");
    connect(laptop);
    let rollout = roll_out(&fleet);
    defers(laptop, "its link is metered");
    assert_eq!(laptop.count(Stage::Fetch), 0);
    rollout.shows("completed: laptop=passed web=passed");
}

#[test]
fn an_update_waits_for_the_mains_but_not_for_a_mouse() {
    if !can_mount() {
        return;
    }
    let fleet = fleet("defer.on_battery = '8h'");
    let laptop = fleet.host("laptop");
    let set = |file: &str, word| fleet.sandbox.write(format!("class/power_supply/{file}"), word);
    for supply in ["BAT0", "mouse"] {
        set(&format!("{supply}/type"), "Battery\n");
        set(&format!("{supply}/status"), "Discharging\n");
    }
    set("mouse/scope", "Device\n");
    let class = fleet.sandbox.path("class");
    let _mount = start_in_mount(&fleet, laptop, &format!("--bind {class:?} /sys/class"));

    let rollout = roll_out(&fleet);
    rollout.shows("completed: laptop=waiting web=passed");
    defers(laptop, "it is on battery");
    set("BAT0/status", "Charging\n");
    rollout.shows("completed: laptop=passed web=passed");
}
