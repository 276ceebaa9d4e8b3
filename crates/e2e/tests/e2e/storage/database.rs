//! What the dashboard stores: crashes, a full disk, backups, retention and old files.

use std::{fs, io::Write, path::PathBuf, thread};

use nixfleet_core::{
    command::job::{JobEvent, NumberedEvent},
    rollout::RolloutState,
};
use nixfleet_e2e::*;
use nixfleet_protocol::{
    agent::{FromAgent, ToAgent},
    api::{CommandView, OutputLines, RolloutView},
};

fn dashboard(config: &str) -> Fleet {
    Fleet::builder().without_target().dashboard(config).start()
}

fn test() -> Request {
    Request::new(CommandKind::Test)
}

fn numbered(lines: std::ops::Range<u32>) -> String {
    lines.map(|n| format!("{n:099}\n")).collect()
}

#[test]
fn whatever_was_acknowledged_survives_kill_9() {
    let fleet = dashboard("");
    let ask = |name: String| {
        let call = fleet
            .api
            .call("POST", "/api/v1/tokens")
            .json(&json!({ "name": name, "role": "viewer" }));
        call.try_send().ok().filter(|answer| answer.status == 201).map(|_| name)
    };
    let names = || fleet.api.get("/tokens").expect(200).text;
    for round in 0..3 {
        let acknowledged: Vec<String> = thread::scope(|scope| {
            let writers = [0, 1, 2, 3].map(|writer| {
                let requests = (0..5000).map(move |n| format!("t{round}-{writer}-{n}"));
                scope.spawn(move || requests.map_while(ask).collect::<Vec<_>>())
            });
            wait_until("the writers to be busy", || names().contains(&format!("t{round}-3-10\"")));
            fleet.dashboard.kill();
            writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
        });
        fleet.dashboard.start();
        let stored = names();
        assert!(acknowledged.len() >= 10);
        acknowledged.iter().for_each(|name| assert_contains(&stored, format!("\"{name}\"")));
    }
}

/// Restarts the dashboard on a small file system that only it sees, and returns the way into that.
fn on_a_small_disk(fleet: &Fleet) -> Option<PathBuf> {
    let unshare = || {
        let mut command = fleet.sandbox.command("unshare");
        command.args(["--user", "--map-root-user", "--mount"]);
        command
    };
    if !unshare().arg("true").output().is_ok_and(|it| it.status.success()) {
        assert!(std::env::var_os("CI").is_none(), "this test needs user namespaces");
        let _ =
            writeln!(std::io::stderr(), "skipped the full disk: user namespaces are not available");
        return None;
    }
    fleet.dashboard.kill();
    let script =
        r#"cd "$1" && mount -t tmpfs -o size=8m tmpfs "$1" && cp ./* "$1" && shift && exec "$@""#;
    let mut command = unshare();
    command.args(["sh", "-c", script, "sh"]).arg(fleet.dashboard.data_dir());
    fleet.dashboard.start_with(
        command
            .arg(program("nixfleet-dashboard"))
            .arg("--config")
            .arg(fleet.dashboard.config_file()),
    );
    Some(
        format!("/proc/{}/root{}", fleet.dashboard.pid().0, fleet.dashboard.data_dir().display())
            .into(),
    )
}

#[test]
fn a_full_disk_is_named_loses_nothing_and_passes() {
    let fleet = dashboard("");
    let Some(disk) = on_a_small_disk(&fleet) else { return };
    let mut login = AgentLogin::new("web");
    let (mut web, _idle) = (login.connect(&fleet.api), AgentLogin::new("db").connect(&fleet.api));
    let run = fleet.api.run("web", &test());
    let (id, _) = web.accept();
    web.emit(&id, [JobEvent::Output { text: numbered(0..10) }]);

    assert!(fs::write(disk.join("ballast"), vec![0; 16 << 20]).is_err());
    assert_contains(fleet.api.request("db", &test()).refused(507, "disk_full").message, "data_dir");
    let event = JobEvent::Output { text: numbered(10..500) };
    let events = vec![NumberedEvent { seq: 1, at: Default::default(), event: event.clone() }];
    web.send(&FromAgent::JobEvents { id: id.clone(), events });
    assert!(
        matches!(&web.closes()[..], [ToAgent::Goodbye { message }] if message.contains("disk is full"))
    );
    assert_eq!(run.output(), numbered(0..10));
    assert_eq!(fleet.dashboard.log().matches("disk is full").count(), 1);
    // Reads go on, and show nothing of what could not be stored.
    assert_eq!(fleet.api.host("db").host.command, None);
    let metrics = || fleet.api.call("GET", "/metrics").send().expect(200).text;
    assert_contains(metrics(), "nixfleet_storage_ok 0\n");

    fs::remove_file(disk.join("ballast")).unwrap();
    login.register.jobs.push(id.clone());
    let mut web = login.connect(&fleet.api);
    assert_eq!(web.resume[0].next_seq, 1);
    web.emit(&id, [event]);
    web.complete(&id, Default::default(), false);
    run.ends(State::Partial, Code::NoTests);
    assert_eq!(run.output(), numbered(0..500));
    assert_eq!(fleet.api.commands("host=db"), []);
    fleet.api.request("db", &test()).expect(202);
    assert_contains(metrics(), "nixfleet_storage_ok 1\n");
}

#[test]
fn a_restore_pauses_rollouts_and_resends_nothing() {
    let fleet = dashboard("");
    let (web, db, later) =
        (AgentLogin::new("web"), AgentLogin::new("db"), AgentLogin::new("later"));
    let _links = [web.connect(&fleet.api), db.connect(&fleet.api)];
    let start = json!({ "hosts": ["*"], "commit": "c".repeat(40) });
    let rollout = fleet.api.post("/rollouts", &start).expect(201).json::<RolloutView>().summary.id;
    let backup = fleet.sandbox.path("backup.db");
    let shell = |task| fleet.dashboard.command().arg(task).arg(&backup).outcome();
    shell("backup").exits(0);
    assert_contains(shell("backup").exits(1).text(), "exists already");
    drop(later.connect(&fleet.api));

    assert_contains(shell("restore").exits(1).text(), "Stop the dashboard");
    fleet.dashboard.kill();
    shell("restore").exits(0);
    fleet.dashboard.start();
    assert!(fleet.api.find_host("later").is_none());
    let links = [web.connect(&fleet.api), db.connect(&fleet.api), later.connect(&fleet.api)];

    let view: RolloutView = fleet.api.get(&format!("/rollouts/{rollout}")).expect(200).json();
    assert_eq!(view.summary.state, RolloutState::Paused);
    let history: Vec<_> =
        fleet.api.commands("").iter().map(|it| (it.summary.state, it.summary.code)).collect();
    assert_eq!(history, [(State::Ignored, Code::Restored)]);
    // A link keeps its order, so a resent command would come before this one.
    for (name, link) in ["web", "db", "later"].into_iter().zip(links) {
        fleet.api.run(name, &test());
        assert_eq!(link.accept().1.command, CommandKind::Test);
    }
}

#[test]
fn a_file_that_is_no_backup_replaces_nothing() {
    let fleet = dashboard("");
    fleet.dashboard.kill();
    for contents in ["", "not a database, though long enough to be taken for one"] {
        let file = fleet.sandbox.write("wrong.db", contents);
        let outcome = fleet.dashboard.command().arg("restore").arg(file).outcome().exits(1);
        assert_contains(outcome.text(), "not a NixFleet database");
    }
    fleet.dashboard.start();
    fleet.api.get("/hosts").expect(200);
}

#[test]
fn long_output_keeps_its_start_and_its_end() {
    let fleet = dashboard("retention.output_per_command_mib = 1");
    let mut web = AgentLogin::new("web").connect(&fleet.api);
    let run = fleet.api.run("web", &test());
    let (id, _) = web.accept();
    for start in (0..30_000).step_by(500) {
        web.emit(&id, [JobEvent::Output { text: numbered(start..start + 500) }]);
    }
    let cut = "[19000 lines were cut here, by the dashboard's `retention` settings]\n";
    assert!(run.output() == [&numbered(0..5500), cut, &numbered(24_500..30_000)].concat());

    let from = |line| {
        fleet
            .api
            .get(&format!("/commands/{id}/lines?from={line}"))
            .expect(200)
            .json::<OutputLines>()
    };
    assert_eq!(
        (from(5499).text, from(5499).next, from(5500).first),
        (numbered(5499..5500), 5500, 24_500)
    );
}

#[test]
fn old_history_expires_and_an_active_command_stays() {
    let fleet = dashboard("retention = { history = '2s', output = '1s' }");
    let mut web = AgentLogin::new("web").connect(&fleet.api);
    let old = fleet.api.run("web", &test());
    let (id, _) = web.accept();
    web.emit(&id, [JobEvent::Output { text: numbered(0..3) }]);
    web.complete(&id, Default::default(), false);
    old.verdict();
    let active: CommandView = fleet.api.request("web", &test()).expect(202).json();

    wait_until("the old command to expire", || {
        fleet.api.get(&format!("/commands/{id}")).status == 404
    });
    wait_until("its log to expire", || fleet.api.log(&format!("command={id}")).is_empty());
    let kept: Vec<_> = fleet.api.commands("").into_iter().map(|it| it.summary.id).collect();
    assert_eq!(kept, [active.summary.id]);
}

#[test]
fn two_dashboards_cannot_share_a_data_directory() {
    let fleet = dashboard("");
    fleet.dashboard.configure("listen = '127.0.0.1:0'");
    let second = fleet.dashboard.command().outcome().exits(1);
    assert_contains(second.text(), fleet.dashboard.data_dir().to_str().unwrap());
    fleet.api.get("/hosts").expect(200);
}
