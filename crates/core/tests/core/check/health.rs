//! What a host's checks and failed units add up to.

use nixfleet_core::host::{
    health::{CheckState::*, Fitness, HealthReport, fitness},
    report::HostReport,
    status::{Health, HostStatus, Standing, Target},
};

use crate::fixtures::*;

fn units(names: &[&str]) -> HealthReport {
    let failed_units = names.iter().map(|&it| it.to_owned()).collect();
    HealthReport { failed_units, watches_units: true, ..HealthReport::default() }
}

fn judged(health: Option<HealthReport>) -> (Fitness, HostStatus) {
    let report = HostReport { health, ..report(1, 1) };
    (fitness(&report), HostStatus::of(&report, &agent(1), &Target::At(commit(1))))
}

#[test]
fn a_sick_host_is_failing_and_says_why() {
    let both = HealthReport { checks: checks(&[("web", Failing)]).checks, ..units(&["a.mount"]) };
    for (health, why) in [
        (checks(&[("db", Pending), ("web", Failing)]), "the check web fails: HTTP 502"),
        (checks(&[("db", Failing), ("web", Failing)]), "the checks db and web fail (db: HTTP 502)"),
        (units(&["nginx.service"]), "nginx.service has failed"),
        (units(&["a", "b", "c", "d", "e"]), "a, b, c and 2 more have failed"),
        (both, "the check web fails: HTTP 502; a.mount has failed"),
    ] {
        let (fitness, status) = judged(Some(health));
        assert_eq!(fitness, Fitness::Sick(why.to_owned()));
        assert_eq!((status.health.status, &*status.health.message), (Health::Error, why));
        assert_eq!(status.standing(true, false), Standing::Failing);
    }
}

#[test]
fn health_is_ok_only_where_something_was_measured() {
    for (health, expected, shown) in [
        (None, Fitness::Well, Health::Unknown),
        (Some(checks(&[])), Fitness::Well, Health::Unknown),
        (Some(checks(&[("db", Passing), ("web", Pending)])), Fitness::Unproven, Health::Unknown),
        (Some(checks(&[("web", Unknown)])), Fitness::Well, Health::Unknown),
        (Some(checks(&[("web", Passing)])), Fitness::Well, Health::Ok),
        (Some(units(&[])), Fitness::Well, Health::Ok),
    ] {
        let (fitness, status) = judged(health);
        assert_eq!((fitness, status.health.status), (expected, shown), "{:?}", status.health);
        assert_eq!(status.standing(true, false), Standing::Current);
    }
}

#[test]
fn the_status_from_a_dashboard_that_knows_no_health_is_read() {
    let mut json = serde_json::to_value(judged(Some(units(&[]))).1).unwrap();
    json.as_object_mut().unwrap().remove("health");
    assert_eq!(serde_json::from_value::<HostStatus>(json).unwrap().health.status, Health::Unknown);
}
