//! The simulated hosts of the benchmarks, beside a real one.

use nixfleet_core::rollout::MemberState;
use nixfleet_e2e::*;

#[test]
fn simulated_hosts_outlive_the_dashboard_and_pass_a_rollout_like_a_real_one() {
    let fleet = Fleet::builder().host("web").simulated(20).start();
    fleet.simulated().return_after(|| fleet.dashboard.restart());
    assert!(fleet.host("web").answers());
    fleet.assert_all_online();

    let commit = fleet.repo.bump();
    Rollout::start(&fleet, json!({ "wave_size": 20, "max_parallel": 20 }));

    let rollout = Rollout::newest_stops(&fleet, PATIENCE);
    assert_eq!(rollout.counts.get(&MemberState::Passed), Some(&21), "{rollout:?}");
    assert_eq!(fleet.host("web").running_system(), fleet.repo.system("web", &commit));
}
