//! Formats that have been released. The files in `tests/formats` come from real runs, with their
//! scratch paths rewritten, and are never edited: a later format gets a file of its own.

use nixfleet_core::{command::job::JobEvent, rollout::RolloutState};
use nixfleet_e2e::*;
use nixfleet_protocol::api::{AuditEntry, CommandView, Page, RolloutView};

/// Whether `now` has every field of `then`, with the same value.
fn only_grew(then: &Value, now: &Value) -> bool {
    match (then, now) {
        (Value::Object(then), Value::Object(now)) => {
            then.iter().all(|(key, value)| now.get(key).is_some_and(|it| only_grew(value, it)))
        }
        (Value::Array(then), Value::Array(now)) => {
            then.iter().all(|value| now.iter().any(|it| only_grew(value, it)))
        }
        _ => then == now,
    }
}

fn outcomes(commands: &[CommandView]) -> Vec<String> {
    commands
        .iter()
        .map(|it| format!("{} {} {}", it.host, it.summary.command, it.summary.code))
        .collect()
}

const RECORDED: [&str; 4] = [
    "web pull-switch goal_achieved_with_agent",
    "web test test_passed",
    "web pull-switch partial_git_only",
    "web rollback goal_achieved_with_agent",
];

#[test]
fn an_agent_of_protocol_1_is_understood_and_answered() {
    let fleet = Fleet::builder().without_target().start();
    let login = AgentLogin::new("web");
    let (mut socket, mut ids) = (login.dial(&fleet.api).unwrap(), Vec::<(String, String)>::new());
    for line in include_str!("../../formats/conversation-1.jsonl").lines() {
        let recorded: Value = serde_json::from_str(line).unwrap();
        match recorded["type"].as_str().unwrap() {
            "register" => socket = login.dial(&fleet.api).unwrap(),
            "run_command" => {
                let asked = fleet.api.post("/hosts/web/commands", &recorded["payload"]["request"]);
                let new_id = asked.expect(202).json::<CommandView>().summary.id.to_string();
                ids.push((recorded["payload"]["id"].as_str().unwrap().to_owned(), new_id));
            }
            _ => {}
        }
        let line = ids.iter().fold(line.to_owned(), |line, (old, new)| line.replace(old, new));
        let mut message: Value = serde_json::from_str(&line).unwrap();
        if message.as_object_mut().unwrap().remove("from").unwrap() == "agent" {
            assert!(socket.send(&message), "the link closed before {line}");
        } else {
            let answer: Value = socket.receive().unwrap();
            assert!(only_grew(&message, &answer), "expected {message}, and got {answer}");
        }
    }
    wait_until("the last verdict", || fleet.api.commands("").iter().all(|it| it.summary.is_final));
    assert_eq!(outcomes(&fleet.api.commands("")), RECORDED);
}

#[test]
fn a_database_of_schema_1_opens_whole_and_carries_on() {
    let sandbox = Sandbox::create();
    let dashboard = Dashboard::new(&sandbox);
    // Nothing may expire, however long ago the file was written.
    dashboard.configure("retention = { history = '36500d', output = '36500d' }");
    let dump = sandbox.write("dump.sql", include_str!("../../formats/database-1.sql"));
    sandbox.write(dashboard.data_dir().join("nixfleet.db"), "");
    dashboard.sql(&format!(".read {}", dump.display()));
    dashboard.start();
    let api = dashboard.anonymous().with_token("the-token-of-this-fixture");

    let login = json!({ "username": "ada", "password": "correct horse battery" });
    dashboard.anonymous().post("/session", &login).expect(200);
    assert_eq!(api.get("/audit").expect(200).json::<Page<AuditEntry>>().items.len(), 10);
    let web = api.host("web");
    assert_eq!((web.host.tags[0].as_str(), web.host.status.agent.status), ("prod", Health::Ok));
    AgentLogin::new("web").dial(&api).unwrap_err().refused(409, "name_taken");

    let history = api.commands("host=web");
    assert_eq!(outcomes(&history), [&RECORDED[..], &["web pull already_current"]].concat());
    let [switched, _, broken, ..] = &history[..] else { unreachable!("the history has five") };
    let (switched, broken) =
        (Run::new(&api, switched.summary.id.clone()), Run::new(&api, broken.summary.id.clone()));
    assert!(switched.view().diff.is_some());
    assert_contains(switched.logs(Code::GuardArmed).message, "confirm");
    assert_contains(broken.output(), "no such header");
    assert_eq!(broken.view().cause, Some(Cause::DerivationFailed));

    // A rollout was at its canary, whose job had sent three events.
    let active = api.commands("host=db").remove(0);
    let (id, run) = (active.summary.id.clone(), Run::new(&api, active.summary.id));
    let mut db = AgentLogin {
        credential: "the-credential-that-db-made-for-itself".into(),
        ..AgentLogin::new("db")
    };
    db.register.jobs.push(id.clone());
    let mut db = db.connect(&api);
    assert_eq!(db.resume[0].next_seq, 3);
    db.emit(&id, [JobEvent::Output { text: "after it\n".into() }]);
    db.complete(&id, Default::default(), false);
    run.ends(State::Failed, Code::ExitNonzero);
    assert_eq!(run.output(), "before the upgrade\nafter it\n");
    let rollout: RolloutView =
        api.get(&format!("/rollouts/{}", active.rollout.unwrap())).expect(200).json();
    assert_eq!((rollout.summary.state, rollout.members.len()), (RolloutState::Halted, 2));
}
