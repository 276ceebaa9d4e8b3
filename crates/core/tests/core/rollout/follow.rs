//! Following the branch, and maintenance windows.

use jiff::tz::TimeZone;
use nixfleet_core::rollout::*;
use proptest::prelude::*;

use super::world::*;
use crate::fixtures::*;

const HOUR: u64 = 3600;

fn vienna() -> TimeZone {
    TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap()
}

pub fn window(days: &[Day], from: &str, to: &str, zone: TimeZone) -> Window {
    Window::new(days.to_vec(), from.parse().unwrap(), to.parse().unwrap(), zone)
}

pub fn follow(window: Option<Window>) -> Follow {
    Follow { tag: "prod".parse().unwrap(), plan: Plan::default(), window, last: Some(commit(1)) }
}

/// Two hours before a daily window of one hour.
fn before_the_window() -> World {
    World::following("a b", vec![follow(Some(window(&[], "14:00", "15:00", TimeZone::UTC)))])
}

#[test]
fn a_new_commit_starts_one_rollout_even_if_that_fails() {
    let mut world = World::following("a b", vec![follow(None)]);
    world.push(1);
    assert_eq!(world.started, 0);
    world.push(2);
    world.fail("a");
    world.push(2);
    world.restart(seconds(1));
    world.push(2);
    assert_eq!((world.started, world.halts), (1, 1));
    world.push(3);
    assert_eq!(world.header().commit, commit(3));
}

#[test]
fn after_a_restore_only_a_later_push_is_followed_unasked() {
    let mut world = World::following("a", vec![follow(None)]);
    world.rollouts.pause_all(&world.fleet, world.now);
    world.push(2);
    assert_eq!(world.picture(), "paused: a=pending");
    world.push(3);
    assert_eq!(world.picture(), "running: a=switching");
}

#[test]
fn the_newest_commit_waits_for_the_window() {
    let mut world = before_the_window();
    world.push(2);
    world.push(3);
    world.wait(seconds(2 * HOUR - 1));
    assert_eq!(world.started, 0);
    world.wait(seconds(1));
    assert_eq!((world.started, &world.header().commit), (1, &commit(3)));
}

#[test]
fn no_host_starts_outside_the_window_but_a_rollback_does() {
    let mut world = before_the_window();
    world.push(2);
    world.wait(seconds(3 * HOUR));
    world.pass("a");
    assert_eq!(world.picture(), "running: a=passed b=pending");
    assert!(world.header().message.ends_with("opens at 2026-01-06T14:00:00Z"));
    world.wait(seconds(23 * HOUR));
    world.pass("b");
    world.wait(seconds(2 * HOUR));
    world.act(RolloutAction::Rollback);
    assert_eq!(world.busy(), "a b");
}

#[test]
fn a_commit_that_came_between_two_windows_replaces_the_unfinished_one() {
    let mut world = before_the_window();
    world.push(2);
    world.wait(seconds(3 * HOUR));
    world.pass("a");
    world.push(3);
    world.wait(seconds(23 * HOUR));
    assert_eq!(world.picture_of(1), "cancelled: a=passed b=withdrawn");
    assert_eq!(world.picture_of(2), "running: a=switching b=pending");
}

#[test]
fn a_person_is_bound_neither_by_the_window_nor_by_blame() {
    let mut world = before_the_window();
    world.change("a", |it| it.blamed = Some(commit(2)));
    world.push(2);
    world.wait(seconds(3 * HOUR));
    assert_eq!((world.picture().as_str(), world.ran.len()), ("halted: a=failed b=pending", 0));
    world.start(2, Plan::default());
    assert_eq!(world.busy(), "a");
}

#[test]
fn a_window_across_midnight_belongs_to_the_day_on_which_it_opens() {
    let friday_night = window(&[Day::Friday], "22:00", "02:00", vienna());
    for (now, opens) in [
        ("2026-01-09T01:00+01", "2026-01-09T22:00+01"),
        ("2026-01-09T22:00+01", "2026-01-09T22:00+01"),
        ("2026-01-10T01:59+01", "2026-01-10T01:59+01"),
        ("2026-01-10T02:00+01", "2026-01-16T22:00+01"),
    ] {
        assert_eq!(friday_night.next_open(moment(now)), moment(opens), "{now}");
        assert_eq!(friday_night.contains(moment(now)), now == opens);
    }
}

#[test]
fn a_window_follows_the_clocks_when_they_change() {
    let sunday = |from, to| window(&[Day::Sunday], from, to, vienna());
    let spring = moment("2026-03-28T12:00+01");
    assert_eq!(sunday("02:00", "04:00").next_open(spring), moment("2026-03-29T03:00+02"));
    assert!(!sunday("02:00", "04:00").contains(moment("2026-03-29T04:00+02")));
    assert_eq!(sunday("02:00", "03:00").next_open(spring), moment("2026-04-05T02:00+02"));
    for repeated in ["2026-10-25T02:30+02", "2026-10-25T02:30+01"] {
        assert!(sunday("02:00", "03:00").contains(moment(repeated)));
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn any_window_opens_within_two_weeks(
        day in prop::sample::select(Day::ALL),
        (from, to) in (0..24, 0..24),
        minutes in 0..365 * 24 * 60u64,
    ) {
        let window = window(&[day], &format!("{from:02}:00"), &format!("{to:02}:00"), vienna());
        let now = moment("2026-01-01T00:00Z") + seconds(minutes * 60);
        let opens = window.next_open(now);
        prop_assert!(now <= opens && opens.since(now) <= seconds(14 * 24 * HOUR));
        prop_assert!(window.contains(opens));
        prop_assert!(opens == now || !window.contains(opens.minus(seconds(1))));
    }
}
