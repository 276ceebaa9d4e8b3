//! One host whose agent a test starts with settings of its own, again and again.

use nixfleet_e2e::*;

pub fn idle_fleet() -> Fleet {
    Fleet::of([HostSpec::new("web").stopped()])
}

/// Merges TOML into the host's configuration, and starts its agent afresh.
pub fn started<'a>(fleet: &'a Fleet, settings: &str) -> &'a Host {
    let web = fleet.host("web");
    if web.agent.pid().is_some() {
        web.agent.stop();
        web.offline();
    }
    web.configure(settings);
    web.agent.start();
    web.online();
    web
}

/// A pull-switch must fail for this cause, name the fix, and leave the system alone.
#[track_caller]
pub fn fails(web: &Host, cause: Cause, fix: &str) {
    let before = web.running_system();
    let view = web.force(CommandKind::PullSwitch).verdict();
    assert_eq!(view.cause, Some(cause), "{view:#?}");
    assert!(view.hint.as_ref().is_some_and(|it| it.contains(fix)), "{view:#?}");
    assert_eq!(web.running_system(), before);
}
