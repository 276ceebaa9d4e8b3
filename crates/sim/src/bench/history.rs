//! A year of history, made by copying what the dashboard stored for one real rollout.

use nixfleet_e2e::CommandExt;

use super::{load, site::Site};

/// Two rollouts a week, oldest first. A copy's ids end in the number of its round, and its output is
/// there only if it is younger than the default retention of 90 days.
const COPY_THE_ROLLOUT: &str = include_str!("history.sql");

pub fn add_a_year(site: &Site) {
    load::rollout(site);
    site.restart_dashboard(|| {
        let database = site.fleet.dashboard.data_dir().join("nixfleet.db");
        site.fleet.sandbox.command("sqlite3").arg(database).arg(COPY_THE_ROLLOUT).succeeds();
    });
    let history = site.fleet.api.commands(&format!("host={}&limit=1000", site.hosts[0]));
    assert_eq!(history.len(), 104, "the dashboard reads every copy");
}
