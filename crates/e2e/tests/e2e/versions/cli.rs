//! Today's command line asks nothing of the released dashboard that it would get half right.

use nixfleet_e2e::*;

use crate::cli::scripting::{assert_choices_narrow, connect};

stories! {
    { released_dashboard: Release; }
    no_host_is_acted_on_that_was_left_out
    what_it_cannot_do_is_refused
}

fn no_host_is_acted_on_that_was_left_out(dashboard: Version) {
    assert_choices_narrow(&Fleet::builder().dashboard_version(dashboard).start());
}

fn what_it_cannot_do_is_refused(dashboard: Version) {
    let fleet = Fleet::builder().dashboard_version(dashboard).start();
    let _web = connect(&fleet, "web", &[]);
    for line in [
        "rollout start web --dry-run",
        "rollout start web --on-failure rollback",
        "freeze web --reason why",
        "thaw web",
        "follows",
        "approve prod 1234567",
        "try web --end",
    ] {
        assert_contains(fleet.cli(line.split(' ')).exits(2).stderr, " old");
    }
    fleet.cli(["try", "web", "try/idea"]).exits(2);
    fleet.cli(["pull", "web", "--commit", fleet.repo.head().short()]).exits(2);
    assert_eq!((fleet.api.commands(""), Rollout::all(&fleet)), (vec![], vec![]));
}
