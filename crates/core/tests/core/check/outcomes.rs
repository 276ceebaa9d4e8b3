//! How each system ended, and so whether a rollback to it needs force.

use nixfleet_core::{
    command::job::*,
    host::{outcomes::Outcomes, report::SystemOutcome},
};

use crate::fixtures::*;

fn undone(reason: RollbackReason, ending: Ending) -> JobResult {
    let rollback = Some(GuardRollback { reason, system: Some(system(1)) });
    JobResult { exit_code: 1, ending, rollback, ..activated(2) }
}

#[test]
fn only_a_crash_or_a_power_cut_is_no_fault_of_the_system() {
    use Ending::*;
    use RollbackReason::{Interrupted, NoContact};
    let cut_off = || undone(Interrupted, Completed);
    for (results, outcome) in [
        (vec![cut_off()], SystemOutcome::Interrupted),
        (vec![undone(Interrupted, Killed)], SystemOutcome::GuardWentBack),
        (vec![undone(NoContact, Completed), cut_off()], SystemOutcome::GuardWentBack),
        (vec![undone(NoContact, Completed), activated(2)], SystemOutcome::Kept),
    ] {
        let mut outcomes = Outcomes::default();
        results.iter().for_each(|result| outcomes.learn(result, None));
        assert_eq!(outcomes.of(&system(2), &report(2, 1)), Some(outcome), "{results:?}");
    }
}

#[test]
fn a_rollback_whose_boot_loader_failed_has_still_left_its_system() {
    let mut outcomes = Outcomes::default();
    outcomes.learn(&JobResult { exit_code: 1, ..activated(1) }, Some(&system(2)));
    assert_eq!(outcomes.of(&system(2), &report(2, 1)), Some(SystemOutcome::RolledBack));
}
