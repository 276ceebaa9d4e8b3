//! Every body that a client sends. Each is a struct literal, which a new field would break.

use std::{fmt::Debug, str::FromStr};

use nixfleet_core::{
    access::Role,
    request::{CommandKind, Request},
    rollout::{Plan, RolloutAction},
    selection::Selection,
    state::Action,
};
use nixfleet_protocol::api::*;
use serde_json::{Value, json};

const COMMIT: &str = "0123456789012345678901234567890123456789";

fn parsed<T: FromStr<Err: Debug>>(text: &str) -> T {
    text.parse().expect("it is valid")
}

#[track_caller]
fn is_sent_as(body: impl serde::Serialize, expected: Value) {
    assert_eq!(json!(body), expected);
}

fn selection() -> Selection {
    Selection { hosts: vec!["web*".to_owned()], tags: vec![parsed("prod")] }
}

#[test]
fn commands() {
    let request = Request {
        command: CommandKind::PullSwitch,
        force: true,
        commit: Some(parsed(COMMIT)),
        boot: false,
        system: None,
    };
    is_sent_as(
        BulkRequest { selection: selection(), request },
        json!({
            "hosts": ["web*"], "tags": ["prod"],
            "command": "pull-switch", "force": true, "commit": COMMIT, "boot": false, "system": null,
        }),
    );
    is_sent_as(
        ActionRequest { action: Action::Kill, minutes: Some(5), force: true },
        json!({ "action": "kill", "minutes": 5, "force": true }),
    );
}

#[test]
fn rollouts() {
    let plan = Plan {
        canaries: 2,
        canary_hosts: vec!["web1".to_owned()],
        wave_size: Some(3),
        max_parallel: 4,
        soak_seconds: 5,
        test: true,
        max_failures: 6,
    };
    is_sent_as(
        RolloutRequest { selection: selection(), commit: None, plan },
        json!({
            "hosts": ["web*"], "tags": ["prod"], "commit": null,
            "canaries": 2, "canary_hosts": ["web1"], "wave_size": 3, "max_parallel": 4,
            "soak_seconds": 5, "test": true, "max_failures": 6,
        }),
    );
    is_sent_as(RolloutActionRequest { action: RolloutAction::Pause }, json!({ "action": "pause" }));
}

#[test]
fn logins() {
    let text = str::to_owned;
    is_sent_as(
        Setup { token: text("t"), username: parsed("ann"), password: text("p") },
        json!({ "token": "t", "username": "ann", "password": "p" }),
    );
    is_sent_as(
        Login { username: text("ann"), password: text("p"), totp: Some(text("123456")) },
        json!({ "username": "ann", "password": "p", "totp": "123456" }),
    );
    is_sent_as(LinkLogin { token: text("t") }, json!({ "token": "t" }));
    is_sent_as(TotpCode { code: text("123456") }, json!({ "code": "123456" }));
    is_sent_as(
        PasswordChange { current: text("p"), password: text("q") },
        json!({ "current": "p", "password": "q" }),
    );
}

#[test]
fn users_and_tokens() {
    is_sent_as(
        NewUser { name: parsed("ann"), role: Role::Viewer, password: "p".to_owned() },
        json!({ "name": "ann", "role": "viewer", "password": "p" }),
    );
    is_sent_as(
        UserChange { role: Some(Role::Admin), password: None, disable_totp: true },
        json!({ "role": "admin", "password": null, "disable_totp": true }),
    );
    is_sent_as(
        NewToken { name: parsed("ci"), role: Role::Operator, expires_in_seconds: Some(60) },
        json!({ "name": "ci", "role": "operator", "expires_in_seconds": 60 }),
    );
}
