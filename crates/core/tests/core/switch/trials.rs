//! Switches by `try`, and the ways in which they end.

use nixfleet_core::{
    command::job::Activation,
    diagnosis::failure::Cause,
    switch::{Abilities, Action, Preflight},
};

use super::bench::*;
use crate::fixtures::*;

fn on_each_platform() -> [Bench; 2] {
    [NIXOS, Abilities::default()].map(Bench::new)
}

#[test]
fn on_nixos_it_is_not_installed_for_boot_even_without_the_guard() {
    for is_guarded in [true, false] {
        let mut bench = Bench::new(NIXOS);
        bench.guard.enable = is_guarded;
        assert_eq!(bench.try_out(2).activation, Activation::Activated);
        assert_eq!(
            (&bench.runs[..], &bench.profile),
            (&[(system(2), Action::Test)][..], &system(1))
        );
        assert_eq!(bench.history.commit_of(&system(2), true), Some(commit(2)));
        assert_eq!(bench.history.deployed_as(&system(2)), None);

        bench.running = bench.profile.clone();
        assert_eq!((bench.is_on_trial(), bench.previous()), (false, system(0)), "after a reboot");
    }
}

#[test]
fn what_could_not_be_ended_is_refused() {
    for (preflight, cause) in [
        (Preflight { needs_reboot: true, ..Preflight::default() }, Cause::NeedsReboot),
        (Preflight { removes_agent: true, ..Preflight::default() }, Cause::RemovesAgent),
    ] {
        let mut bench = Bench { preflight, ..Bench::new(NIXOS) };
        assert_eq!(bench.try_out(2).failure.unwrap().cause, cause);
        assert_eq!((bench.runs, bench.profile), (vec![], system(1)));
    }
}

#[test]
fn a_rollback_ends_a_series_of_trials_and_leaves_no_trace_of_them() {
    for mut bench in on_each_platform() {
        bench.try_out(2);
        bench.try_out(3);
        bench.roll_back();
        assert_eq!((&bench.running, &bench.profile), (&system(1), &system(1)));
        assert_eq!((bench.previous(), bench.history.trial), (system(0), None));
    }
}

#[test]
fn a_switch_to_the_trials_system_keeps_it_without_another_activation() {
    for mut bench in on_each_platform() {
        bench.try_out(2);
        assert_eq!(bench.switch(2).activation, Activation::Adopted);
        assert!(bench.runs.iter().all(|(_, action)| *action == Action::Boot), "{:?}", bench.runs);
        assert_eq!(bench.runs.len(), usize::from(bench.abilities.tries_first));
        assert_eq!((bench.is_on_trial(), bench.previous()), (false, system(1)));
        assert_eq!((&bench.profile, &bench.history.kept[0].commit), (&system(2), &commit(2)));
    }
}

#[test]
fn after_any_other_switch_the_previous_system_is_the_one_before_the_trial() {
    for mut bench in on_each_platform() {
        bench.try_out(2);
        bench.switch(3);
        assert_eq!((bench.previous(), bench.history.trial), (system(1), None));
    }
}

#[test]
fn a_commit_that_gives_the_hosts_own_system_is_no_trial() {
    for mut bench in on_each_platform() {
        assert_eq!(
            (bench.try_out(1).activation, bench.is_on_trial()),
            (Activation::Adopted, false)
        );
        bench.try_out(2);
        assert_eq!(
            (bench.try_out(1).activation, bench.is_on_trial()),
            (Activation::Activated, false)
        );
        assert_eq!(bench.previous(), system(0));
    }
}
