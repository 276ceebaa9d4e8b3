//! The agent's state directory: a full disk, a second agent, and old jobs.

use std::{fs, path::PathBuf};

use nixfleet_e2e::*;

use crate::support::mounts::{can_mount, start_in_mount, start_with_mount};

#[test]
fn a_full_disk_is_named_and_work_resumes_when_there_is_room() {
    if !can_mount() {
        return;
    }
    let fleet = Fleet::of([HostSpec::new("web").stopped()]);
    let web = fleet.host("web");
    let state = web.state_dir();
    fs::create_dir_all(&state).unwrap();
    start_with_mount(&fleet, web, &format!("-t tmpfs -o size=4m small {state:?}"));
    let ballast = state.join("ballast");
    let script = format!("#!/bin/sh\ncat /dev/zero >{ballast:?} 2>/dev/null\nseq 200000\n");
    fleet.repo.write("hosts/web/tests/fills-the-disk", script);
    fleet.repo.bump();
    web.run(CommandKind::Pull).succeeds();

    // A job that is running still records its end, and says what it could not keep.
    let run = web.run(CommandKind::Test);
    run.ends(State::Success, Code::TestPassed);
    assert_contains(run.logs(Code::Notice).message, "were not kept: the host's disk was full");

    let agent = web.agent.pid().unwrap().0;
    let from_outside = |path: PathBuf| format!("/proc/{agent}/root{}", path.display());
    fs::write(from_outside(state.join("more")), vec![0; 4 << 20]).unwrap_err();
    fleet.repo.bump();
    let refused = web.run(CommandKind::Pull).ends(State::Failed, Code::ExitNonzero);
    assert_eq!(refused.cause, Some(Cause::DiskFull));

    fs::remove_file(from_outside(ballast)).unwrap();
    web.run(CommandKind::Pull).succeeds();
    assert_eq!(web.agent.exits(), []);
}

#[test]
fn a_full_disk_stops_neither_a_rollback_nor_a_cleaning_and_lost_output_is_owned_up_to() {
    if !can_mount() {
        return;
    }
    let fleet = Fleet::of([HostSpec::new("web").stopped()]);
    let web = fleet.host("web");
    let state = web.state_dir();
    fs::create_dir_all(&state).unwrap();
    let mount = start_in_mount(&fleet, web, &format!("-t tmpfs -o size=16m small {state:?}"));
    let fill = format!("cat /dev/zero >>{}/ballast || true", state.display());
    let first = web.running_system();
    fleet.repo.change(|system| system.activate = format!("{fill}; seq 20000"));
    let switch = web.run(CommandKind::PullSwitch);
    switch.succeeds();
    let notice = switch.logs(Code::Notice).message;
    let (lost, why) = notice.split_once(' ').unwrap();
    assert_eq!(why, "lines of output were not kept: the host's disk was full");
    assert!(lost.parse::<u32>().unwrap() > 15_000, "{notice}");

    for command in [CommandKind::Rollback, CommandKind::Clean] {
        let reserve = mount.outside(&state.join("reserve"));
        wait_until("the reserve", || reserve.metadata().is_ok_and(|it| it.len() > 512 << 10));
        let more = mount.outside(&state.join(command.as_str()));
        fs::write(more, vec![0; 16 << 20]).unwrap_err();
        web.run(command).succeeds();
    }
    assert_eq!(web.running_system(), first);
}

#[test]
fn two_agents_cannot_share_a_state_directory() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let second = web.agent_command().outcome().exits(1);
    assert_contains(&second.stderr, "`state_dir`");
    assert_contains(&second.stderr, format!("pid {}", web.agent.pid().unwrap().0));
}

#[test]
fn only_the_newest_jobs_are_kept() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let jobs = web.state_dir().join("jobs");
    let finished = |_| {
        let run = web.run(CommandKind::Test);
        run.ends(State::Partial, Code::NoTests);
        jobs.join(run.id.as_str())
    };
    let made: Vec<_> = (0..23).map(finished).collect();

    wait_until("20 jobs to be left", || fs::read_dir(&jobs).unwrap().count() == 20);
    assert!(made[22].join("events.jsonl").exists() && !made[0].exists());
}

#[test]
fn its_path_may_hold_what_a_flake_reference_has_to_escape() {
    let fleet = Fleet::of([HostSpec::new("web").stopped()]);
    let web = fleet.host("web");
    web.configure(&format!("state_dir = {:?}", web.path("Application Support/größe")));
    web.agent.start();
    web.online();
    fleet.repo.bump();
    web.run(CommandKind::PullSwitch).succeeds();
}
