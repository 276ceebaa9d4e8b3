//! Agents of other versions of the protocol.

use nixfleet_e2e::*;
use nixfleet_protocol::{
    agent::{ToAgent, VERSION},
    api::FleetView,
    limits::TAGS_PER_HOST,
};

/// Registers with these fields in place of its own, and returns the answer.
fn register(fleet: &Fleet, login: &AgentLogin, fields: Value) -> ToAgent {
    let mut payload = json!(login.register);
    payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    let mut socket = login.dial(&fleet.api).unwrap();
    socket.send(&json!({ "type": "register", "payload": payload }));
    socket.receive().unwrap()
}

fn refused(fleet: &Fleet) -> Vec<String> {
    let view: FleetView = fleet.api.get("/fleet").expect(200).json();
    view.refused_agents.iter().map(|it| format!("{}: {}", it.name, it.reason)).collect()
}

#[test]
fn a_newer_agent_that_still_speaks_our_version_is_served_in_it() {
    let fleet = Fleet::builder().without_target().start();
    let web = AgentLogin::new("web");
    for fields in [
        json!({ "protocol": VERSION + 1 }),
        json!({ "protocol": VERSION + 7, "oldest_protocol": VERSION }),
        json!({ "protocol": VERSION + 1, "platform": "plan9", "service_manager": "s6", "more": [] }),
    ] {
        let answer = register(&fleet, &web, fields);
        assert!(matches!(answer, ToAgent::Registered { protocol: VERSION, .. }), "{answer:?}");
    }
    assert_eq!(refused(&fleet), [""; 0]);
}

#[test]
fn an_agent_that_cannot_be_served_is_told_why_and_so_is_the_operator() {
    let fleet = Fleet::builder().without_target().start();
    let tags: Vec<_> = (0..=TAGS_PER_HOST).map(|n| format!("t{n}")).collect();
    let needs_9 = "needs protocol 9, and this dashboard speaks up to 1; update the dashboard";
    for (name, fields, cause) in [
        ("newer", json!({ "protocol": 10, "oldest_protocol": 9 }), needs_9),
        ("reshaped", json!({ "protocol": 9, "identity": "no longer an object" }), needs_9),
        ("older", json!({ "protocol": 0 }), "needs at least 1; update the agent"),
        ("garbled", json!({ "protocol": "one" }), "malformed"),
        ("tagged", json!({ "tags": tags }), "`tags`"),
    ] {
        let login = AgentLogin::new(name);
        // An agent keeps dialling, and that is logged once.
        let answers = [(); 2].map(|()| register(&fleet, &login, fields.clone()));
        let [_, ToAgent::Goodbye { message }] = answers else { panic!("{name} was served") };
        assert_contains(&message, cause);
        assert_eq!(refused(&fleet), [format!("{name}: {message}")]);
        assert_contains(fleet.cli(["status"]).exits(0).text(), format!("{name}: {message}"));
        let log = fleet.api.log(&format!("host={name}"));
        assert!(matches!(&log[..], [entry] if entry.message.ends_with(&message)), "{log:?}");

        // It has claimed nothing, so another machine can still have the name.
        let _served = AgentLogin::new(name).connect(&fleet.api);
        assert_eq!(refused(&fleet), [""; 0]);
    }
}

#[test]
fn a_refusal_leaves_the_hosts_link_alone_and_an_admin_can_dismiss_it() {
    let fleet = Fleet::builder().without_target().start();
    let (web, stray) = (AgentLogin::new("web"), AgentLogin::new("stray"));
    let link = web.connect(&fleet.api);
    for login in [&web, &stray] {
        register(&fleet, login, json!({ "protocol": 0 }));
    }
    fleet.api.run("web", &Request::new(CommandKind::Test));
    link.accept();

    fleet.api.delete("/hosts/stray").expect(204);
    assert!(matches!(&refused(&fleet)[..], [only] if only.starts_with("web: ")));
}
