//! A host's checks, between switches and as the guard's evidence.

mod checks;
mod guard;

use std::fs;

use nixfleet_e2e::*;
use nixfleet_protocol::api::HostDetail;

#[track_caller]
fn turns(host: &Host, health: Health, words: &str) -> HostDetail {
    host.until(&format!("health is {health}: {words}"), |it| {
        let shown = &it.host.status.health;
        it.host.online && shown.status == health && shown.message.contains(words)
    })
}

/// The host `web`, not yet started, whose check `app` fails while its file `broken` exists.
fn fleet_with_a_check(settings: &str) -> Fleet {
    let fleet = Fleet::of([HostSpec::new("web").stopped()]);
    let web = fleet.host("web");
    let script = format!("! cat {:?} 2>/dev/null", web.path("broken"));
    web.configure(&format!("checks.app = {{ command = ['sh', '-c', {script:?}], failures = 1 }}"));
    web.configure(settings);
    fleet
}

fn break_app(host: &Host) {
    fs::write(host.path("broken"), "out of order\n").unwrap();
}
