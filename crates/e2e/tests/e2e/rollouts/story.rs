//! What the stories of this folder share.

use nixfleet_core::{host::waiting::Wait, model::names::CommitId};
use nixfleet_e2e::*;
use nixfleet_protocol::api::{FollowView, Freeze, HostDetail, MemberView, RolloutView};

/// Longer than any test, so that only an event ends it.
pub const LONG_SOAK: u64 = 3600;

/// Pushes new systems, and has the dashboard see that.
pub fn push(fleet: &Fleet) -> CommitId {
    let commit = fleet.repo.bump();
    fleet.fetch();
    commit
}

#[track_caller]
pub fn assert_runs(fleet: &Fleet, name: &str, commit: &CommitId) {
    assert_eq!(fleet.host(name).running_system(), fleet.repo.system(name, commit), "on {name}");
}

pub fn member<'a>(view: &'a RolloutView, name: &str) -> &'a MemberView {
    view.members.iter().find(|it| it.host.as_str() == name).unwrap()
}

pub fn follow_of(fleet: &Fleet, tag: &str) -> FollowView {
    let follows: Vec<FollowView> = fleet.api.get("/follows").expect(200).json();
    follows.into_iter().find(|it| it.tag.as_str() == tag).unwrap()
}

#[track_caller]
pub fn waits_for(host: &Host, wait: Wait) -> HostDetail {
    host.until(wait.as_str(), |it| it.host.waiting.as_ref().is_some_and(|it| it.wait == wait))
}

pub fn freeze(fleet: &Fleet, mut order: Value) -> Freeze {
    order["reason"] = json!("the sale is on");
    fleet.api.post("/freezes", &order).expect(201).json()
}

pub fn thaw(fleet: &Fleet, freeze: &Freeze) {
    fleet.api.delete(&format!("/freezes/{}", freeze.id)).expect(204);
}

/// Starts a stopped host with the check `app`, which fails on the system that [`sicken`] names.
pub fn start_with_check(host: &Host) {
    let (current, broken) = (host.path("current"), host.path("broken"));
    let check = format!("! test {current:?} -ef {broken:?}");
    host.configure(&format!(
        "checks.app = {{ command = ['sh', '-c', {check:?}], failures = 1, interval = '300ms' }}
         guard.checks_deadline = '1s'"
    ));
    host.agent.start();
    host.until("it is healthy", |it| it.host.status.health.status == Health::Ok);
}

/// Breaks the system that the host runs now, and no other.
pub fn sicken(host: &Host) {
    std::os::unix::fs::symlink(host.running_system().as_path(), host.path("broken")).unwrap();
}

pub fn mend(host: &Host) {
    std::fs::remove_file(host.path("broken")).unwrap();
}
