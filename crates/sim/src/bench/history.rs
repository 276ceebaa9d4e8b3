//! A year of history, made by copying what the dashboard stored for one real rollout.

use nixfleet_e2e::Fleet;

use super::load;

/// Two rollouts a week, oldest first. A copy's ids end in the number of its round, and its output is
/// there only if it is younger than the default retention of 90 days.
const COPY_THE_ROLLOUT: &str = include_str!("history.sql");

pub fn add_a_year(fleet: &Fleet) {
    load::rollout(fleet);
    fleet.simulated().return_after(|| {
        fleet.dashboard.kill();
        fleet.dashboard.sql(COPY_THE_ROLLOUT);
        fleet.dashboard.start();
    });
    let history = fleet.api.commands(&format!("host={}&limit=1000", fleet.simulated().names[0]));
    assert_eq!(history.len(), 104, "the dashboard reads every copy");
}
