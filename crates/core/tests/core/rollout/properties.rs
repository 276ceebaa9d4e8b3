//! What holds for rollouts in any order of events.

use std::collections::{BTreeMap, HashSet};

use jiff::tz::TimeZone;
use nixfleet_core::{
    command::{
        request::CommandKind,
        state::{Code, State},
    },
    rollout::*,
};
use proptest::{collection::vec, prelude::*, sample};

use super::{
    follow::{follow, window},
    world::*,
};
use crate::fixtures::*;

const HOSTS: &[&str] = &["a", "b", "c", "d", "e", OWN];
const BAD_ENDINGS: &[(State, Code)] = &[
    (State::Failed, Code::ExitNonzero),
    (State::Partial, Code::UnitsFailed),
    (State::Partial, Code::RebootRequired),
    (State::TimeoutPending, Code::HardTimeout),
];

#[derive(Debug, Clone)]
enum Input {
    Start(Vec<&'static str>, Plan),
    Push,
    Act(sample::Index, RolloutAction),
    /// The command of one of the busy hosts ends.
    Finish(sample::Index, (State, Code)),
    Online(&'static str, bool),
    Occupied(&'static str, bool),
    Reboot(&'static str),
    Wait(u64),
    Restart,
}

fn input() -> impl Strategy<Value = Input> {
    let host = || sample::select(HOSTS);
    let plan = (0..3u32, 1..4u32, 1..4u32, 0..2u64, any::<bool>(), 1..3u32).prop_map(
        |(canaries, size, max_parallel, soak, test, max_failures)| {
            let (wave_size, soak_seconds) = (Some(size), soak * 60);
            Plan {
                canaries,
                wave_size,
                max_parallel,
                soak_seconds,
                test,
                max_failures,
                canary_hosts: vec![],
            }
        },
    );
    let index = any::<sample::Index>;
    prop_oneof![
        2 => (sample::subsequence(HOSTS, 1..=6), plan).prop_map(|(hosts, plan)| Input::Start(hosts, plan)),
        1 => Just(Input::Push),
        4 => (index(), sample::select(RolloutAction::ALL)).prop_map(|(at, it)| Input::Act(at, it)),
        14 => index().prop_map(|at| Input::Finish(at, (State::Success, Code::GoalAchieved))),
        3 => (index(), sample::select(BAD_ENDINGS)).prop_map(|(at, it)| Input::Finish(at, it)),
        10 => (host(), prop::bool::weighted(0.75)).prop_map(|(host, it)| Input::Online(host, it)),
        2 => (host(), prop::bool::weighted(0.3)).prop_map(|(host, it)| Input::Occupied(host, it)),
        1 => host().prop_map(Input::Reboot),
        4 => prop_oneof![0..100u64, 0..50_000u64].prop_map(Input::Wait),
        1 => Just(Input::Restart),
    ]
}

fn apply(world: &mut World, input: Input, new_commit: u8) {
    match input {
        Input::Start(hosts, plan) => {
            let hosts = hosts.into_iter().map(name).collect();
            world.start_on(hosts, commit(new_commit), plan).unwrap();
            world.settle();
        }
        Input::Push => world.push(new_commit),
        Input::Act(at, action) if world.started > 0 => {
            let rollout = world.started - at.index(world.started.min(3));
            let offered = world.stored[&rollout_id(rollout)].0.actions().contains(&action);
            assert_eq!(world.act_on(rollout, action).is_ok(), offered);
        }
        Input::Finish(at, (state, code)) if !world.busy().is_empty() => {
            let busy = world.busy();
            let host = *at.get(&busy.split(' ').collect::<Vec<_>>());
            world.set_online(host, true);
            world.finish(host, state, code);
        }
        Input::Act(..) | Input::Finish(..) => {}
        Input::Online(host, online) => world.set_online(host, online),
        Input::Occupied(host, yes) => {
            world.change(host, |it| it.occupied = yes && it.job.is_none())
        }
        Input::Reboot(host) => world.change(host, |it| {
            it.report.running_system = it.report.boot_system.clone();
            it.report.boot_id = Some(format!("boot {new_commit}"));
        }),
        Input::Wait(count) => world.wait(seconds(count)),
        Input::Restart => world.restart(seconds(10)),
    }
}

/// Checks the commands that the last input started, which are those from `first` on.
fn check_new_commands(world: &World, first: usize, stopped: &HashSet<String>) {
    for (host, job) in &world.ran[first..] {
        let (header, members) = &world.stored[&job.rollout];
        // Tests belong to a switch that was already under way.
        if job.request.command != CommandKind::Test {
            assert!(!stopped.contains(job.rollout.as_str()), "a stopped rollout started {host}");
        }
        if job.request.command == CommandKind::PullSwitch {
            let is_newer = |(other, _): &&(Header, _)| {
                header.id < other.id && other.id <= job.newest && other.followed.is_none()
            };
            // Following takes a host back that a person's rollout has let go of.
            let holds =
                |it: &Member| header.followed.is_none() || it.state != MemberState::Withdrawn;
            let overtaken = world
                .stored
                .values()
                .filter(is_newer)
                .any(|(_, it)| it.get(host).is_some_and(holds));
            assert!(!overtaken, "{host} was given a superseded commit");
            let proven = members.values().any(|it| it.wave == 0 && it.state == MemberState::Passed);
            assert!(
                proven || members[host].wave == 0 || header.plan.canaries == 0,
                "{host} went before a canary had passed"
            );
        }
    }
}

fn check_state(world: &World) {
    let mut switches = HashSet::new();
    for (host, job) in world.ran.iter().filter(|(_, it)| it.request.commit.is_some()) {
        assert!(switches.insert((host, &job.rollout)), "{host} got one commit twice");
    }
    let watched = |machine: &Machine| machine.job.clone().filter(|it| !it.timed_out);
    let jobs: Vec<_> = world.fleet.by_name.values().filter_map(watched).collect();
    assert!(watched(&world.fleet.by_name[OWN]).is_none() || jobs.len() == 1, "not alone");

    for (id, (header, members)) in &world.stored {
        let under_way =
            jobs.iter().filter(|it| it.rollout == *id && it.request.command != CommandKind::Test);
        assert!(under_way.count() <= header.plan.max_parallel as usize);
        let mut counts = BTreeMap::new();
        members.values().for_each(|it| *counts.entry(it.state).or_default() += 1);
        assert_eq!(counts, header.counts);
        assert!(!header.message.is_empty());
        let loaded = world.rollouts.get(id).map(|(it, _)| it);
        assert!(loaded == Some(header) || (loaded.is_none() && !header.is_live()));
        assert!(loaded.is_none() || header.is_live() || header.followed.is_some());
    }
}

/// Every host comes back, reboots and succeeds, and a person resumes whatever has stopped.
fn heal(world: &mut World) {
    for round in 0..60 {
        for &host in HOSTS {
            world.change(host, |it| (it.online, it.occupied) = (true, false));
            if world.machine(host).job.is_some() {
                world.pass(host);
            }
            apply(world, Input::Reboot(host), 200 + round % 2);
        }
        world.wait(seconds(86_400));
        let stopped = |&it: &usize| {
            world.stored[&rollout_id(it)].0.actions().contains(&RolloutAction::Resume)
        };
        for rollout in (1..=world.started).filter(stopped).collect::<Vec<_>>() {
            world.act_on(rollout, RolloutAction::Resume).unwrap();
        }
        if world.stored.values().all(|(header, _)| !header.is_live()) {
            return assert_eq!(world.rollouts.deadline(), None);
        }
    }
    panic!("never ended: {:#?}", world.stored);
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn every_rollout_is_safe_and_comes_to_an_end(inputs in vec(input(), 0..120)) {
        let daytime = window(&[], "08:00", "20:00", TimeZone::UTC);
        let mut world = World::following(&HOSTS.join(" "), vec![follow(Some(daytime))]);
        for (input, new_commit) in inputs.into_iter().zip(2..) {
            let stopped = world.stored.values().filter(|(header, _)| {
                use RolloutState::{Cancelled, Halted, Paused};
                matches!(header.state, Paused | Halted | Cancelled) && !matches!(input, Input::Act(..))
            });
            let stopped = stopped.map(|(header, _)| header.id.to_string()).collect();
            let first = world.ran.len();
            apply(&mut world, input, new_commit);
            check_new_commands(&world, first, &stopped);
            check_state(&world);
        }
        heal(&mut world);
    }
}
