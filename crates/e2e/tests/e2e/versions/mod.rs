//! What has been released keeps working: its files, and its programs together with today's.

use std::{
    env,
    io::{self, Write},
    sync::Once,
};

use nixfleet_core::model::store_path::StorePath;
use nixfleet_e2e::{Fleet, FleetBuilder, Host, HostSpec, Store, Version};

/// Makes a module of tests for each story, with one test for each of the cases.
macro_rules! stories {
    (@one $story:ident { $($case:ident: $($argument:ident),+;)+ }) => {
        mod $story {
            $(#[test]
            fn $case() {
                if crate::versions::has_release() {
                    super::$story($(nixfleet_e2e::Version::$argument),+);
                }
            })+
        }
    };
    ($cases:tt $($story:ident)+) => { $(stories!(@one $story $cases);)+ };
}

mod cli;
mod commands;
mod database;
mod formats;
mod handover;
mod protocol;
mod words;

/// Says why not, if not. In CI that is a failure.
fn has_release() -> bool {
    static SAY: Once = Once::new();
    let is_built = Version::Release.program("commit").exists();
    if !is_built {
        let why = "the release is not built; run `scripts/test release`";
        assert!(!env::var("CI").is_ok_and(|it| it == "true"), "{why}");
        // The test runner would swallow `eprintln!`.
        SAY.call_once(|| _ = writeln!(io::stderr(), "\nskipped the tests of the release: {why}"));
    }
    is_built
}

/// The host `web`. The command line is of its agent's version.
fn mixed_fleet(dashboard: Version, agent: Version, config: &str) -> Fleet {
    let web = HostSpec::new("web").agent(agent.agent()).config(config);
    fleet_with_dashboard(dashboard).cli_version(agent).host(web).start()
}

/// The release knows no other store, and a test may change to it.
fn fleet_with_dashboard(version: Version) -> FleetBuilder {
    Fleet::builder().on(Store::Sqlite).dashboard_version(version)
}

/// The host runs and boots this system, with that agent, and the dashboard knows both.
#[track_caller]
fn assert_settled(host: &Host, system: &StorePath, agent: Version) {
    assert_eq!([&host.running_system(), &host.boot_system()], [system; 2]);
    let view = host.online();
    assert_eq!(view.host.running_system.as_ref(), Some(system));
    assert_eq!(view.identity.source_commit, agent.agent().commit());
    assert!(host.is_build(host.agent.pid().unwrap(), agent.agent()));
}
