//! Accounts, sessions, tokens, and what a browser is protected from.

use std::time::SystemTime;

use nixfleet_e2e::*;
use nixfleet_protocol::api::{AuditEntry, CSRF_HEADER, IssuedToken, Page, Session, TotpOffer};
use totp_rs::{Algorithm, Secret, TOTP};

pub const PASSWORD: &str = "correct horse battery";

pub fn fleet_with(user: &str, role: &str, config: &str) -> Fleet {
    let fleet = Fleet::builder().without_target().dashboard(config).start();
    fleet
        .api
        .post("/users", &json!({ "name": user, "role": role, "password": PASSWORD }))
        .expect(201);
    fleet
}

pub fn log_in(client: &Api, user: &str, password: &str) -> Response {
    client.post("/session", &json!({ "username": user, "password": password }))
}

/// A client with the cookie that `response` set, as the page would send it.
pub fn browser(fleet: &Fleet, response: Response) -> Api {
    cookie_only(fleet, response).with_header(CSRF_HEADER, "1")
}

fn cookie_only(fleet: &Fleet, response: Response) -> Api {
    let response = response.expect(200);
    let cookie = response.header("set-cookie").unwrap().split(';').next().unwrap();
    fleet.dashboard.anonymous().with_header("cookie", &format!("theme=dark; {cookie}"))
}

pub fn session_of(fleet: &Fleet, user: &str) -> Api {
    browser(fleet, log_in(&fleet.dashboard.anonymous(), user, PASSWORD))
}

pub fn token_in(link: &str) -> &str {
    link.trim().rsplit('/').next().unwrap()
}

#[test]
fn the_setup_link_makes_one_account_once() {
    let fleet = Fleet::builder().without_target().start();
    let (stranger, log) = (fleet.dashboard.anonymous(), fleet.dashboard.log());
    let token = token_in(log.lines().find(|line| line.contains("/#/setup/")).unwrap());
    let set_up = |token: &str, password: &str| {
        stranger.post("/setup", &json!({ "token": token, "username": "ada", "password": password }))
    };
    stranger.get("/hosts").refused(401, "setup_required");
    set_up("a guess", PASSWORD).refused(401, "bad_link");
    assert_contains(set_up(token, "short").refused(400, "bad_request").message, "10");

    browser(&fleet, set_up(token, PASSWORD)).get("/users").expect(200);
    set_up(token, PASSWORD).refused(401, "bad_link");
    stranger.get("/hosts").refused(401, "unauthorized");
    fleet.dashboard.restart();
    assert_eq!(fleet.dashboard.log().matches("/#/setup/").count(), 1);
}

#[test]
fn cookies_and_headers_protect_the_browser() {
    let fleet = fleet_with("ada", "admin", "trusted_proxies = ['127.0.0.1']");
    let proxied = fleet.dashboard.anonymous().with_header("x-forwarded-proto", "https");
    let response = log_in(&proxied, "ada", PASSWORD);
    for attribute in ["; HttpOnly", "; SameSite=Strict", "; Secure"] {
        assert_contains(response.header("set-cookie").unwrap(), attribute);
    }
    let page = proxied.call("GET", "/").send().expect(200);
    let policy = page.header("content-security-policy").unwrap();
    assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
    assert_contains(policy, "frame-ancestors 'none'");
    assert_eq!(page.header("x-content-type-options"), Some("nosniff"));

    let ada = cookie_only(&fleet, response);
    let token = json!({ "name": "stolen", "role": "admin" });
    ada.post("/tokens", &token).refused(403, "csrf");
    let elsewhere =
        ada.with_header(CSRF_HEADER, "1").with_header("origin", "http://elsewhere.test");
    elsewhere.post("/tokens", &token).refused(403, "bad_origin");
    elsewhere.socket(LiveFeed::PATH).unwrap_err().refused(403, "bad_origin");
    log_in(&elsewhere, "ada", PASSWORD).refused(403, "bad_origin");

    let here = elsewhere.with_header("origin", &fleet.dashboard.url());
    here.post("/tokens", &token).expect(201);
    assert!(LiveFeed::open(&here).snapshot.hosts.is_empty());
}

#[test]
fn a_forged_header_does_not_dodge_the_login_limit() {
    let fleet = fleet_with("ada", "admin", "");
    let from = |n: u32| {
        fleet.dashboard.anonymous().with_header("x-forwarded-for", &format!("192.0.2.{n}"))
    };
    for n in 0..10 {
        log_in(&from(n), "ada", "a guess").refused(401, "bad_login");
    }
    log_in(&from(99), "ada", PASSWORD).refused(429, "rate_limited");
}

#[test]
fn behind_a_trusted_proxy_each_client_has_its_own_limit() {
    let fleet = fleet_with("ada", "admin", "trusted_proxies = ['127.0.0.0/8']");
    let through_proxy =
        |chain: &str| fleet.dashboard.anonymous().with_header("x-forwarded-for", chain);
    let guesser = |n: u32| through_proxy(&format!("198.51.100.{n}, 192.0.2.1"));
    for n in 0..10 {
        log_in(&guesser(n), "ada", "a guess").refused(401, "bad_login");
    }
    log_in(&guesser(99), "ada", PASSWORD).refused(429, "rate_limited");
    log_in(&through_proxy("192.0.2.2"), "ada", PASSWORD).expect(200);
}

#[test]
fn a_totp_code_works_once_and_recovery_clears_it() {
    let fleet = fleet_with("ada", "admin", "");
    let (stranger, ada) = (fleet.dashboard.anonymous(), session_of(&fleet, "ada"));
    let offer: TotpOffer = ada.post("/account/totp", &json!({})).expect(200).json();
    let app =
        TOTP::new(Algorithm::SHA1, 6, 0, 30, Secret::Encoded(offer.secret).to_bytes().unwrap())
            .unwrap();
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let (first, next) = (app.generate(now), app.generate(now + 30));
    ada.post("/account/totp/enable", &json!({ "code": "guess" })).refused(403, "bad_code");
    let elsewhere = session_of(&fleet, "ada");
    let mut other_tab = LiveFeed::open(&elsewhere);
    ada.post("/account/totp/enable", &json!({ "code": first })).expect(204);
    other_tab.socket.closes();
    elsewhere.get("/hosts").expect(401);
    for change in [json!({ "disable_totp": true }), json!({ "password": "not the present one" })] {
        ada.patch("/users/ada", &change).refused(403, "own_account");
    }

    let with = |code: &str| {
        stranger.post("/session", &json!({ "username": "ada", "password": PASSWORD, "totp": code }))
    };
    log_in(&stranger, "ada", PASSWORD).refused(401, "totp_required");
    with(&first).refused(401, "bad_login");
    with(&next).expect(200);
    fleet.dashboard.restart();
    with(&next).refused(401, "bad_login");

    let mut feed = LiveFeed::open(&ada);
    let link = fleet.dashboard.command().args(["recover", "ada"]).succeeds();
    feed.socket.closes();
    log_in(&stranger, "ada", PASSWORD).refused(401, "bad_login");
    let follow_link = || stranger.post("/session/link", &json!({ "token": token_in(&link) }));
    let recovered = browser(&fleet, follow_link());
    follow_link().refused(401, "bad_link");
    recovered
        .call("PUT", "/api/v1/account/password")
        .json(&json!({ "password": PASSWORD }))
        .send()
        .expect(204);
    assert!(!log_in(&stranger, "ada", PASSWORD).expect(200).json::<Session>().totp);
}

#[test]
fn revoking_anything_closes_its_sockets() {
    let fleet = fleet_with("bob", "operator", "");
    let patch = |change: Value| fleet.api.call("PATCH", "/api/v1/users/bob").json(&change).send();
    let change_password = || {
        let same = json!({ "current": PASSWORD, "password": PASSWORD });
        session_of(&fleet, "bob").call("PUT", "/api/v1/account/password").json(&same).send()
    };
    let closes = |client: Api, revoke: &dyn Fn(&Api) -> Response| {
        let mut feed = LiveFeed::open(&client);
        revoke(&client).expect(204);
        feed.socket.closes();
        client.get("/hosts").expect(401);
    };
    closes(fleet.dashboard.client("ci", "viewer"), &|_| fleet.api.delete("/tokens/ci"));
    closes(session_of(&fleet, "bob"), &|bob| bob.delete("/session"));
    closes(session_of(&fleet, "bob"), &|_| change_password());
    closes(session_of(&fleet, "bob"), &|_| patch(json!({ "role": "viewer" })));
    closes(session_of(&fleet, "bob"), &|_| fleet.api.delete("/users/bob"));
}

#[test]
fn a_token_expires() {
    let fleet = Fleet::builder().without_target().start();
    let lasting = |name: &str, seconds: u64| {
        let request = json!({ "name": name, "role": "viewer", "expires_in_seconds": seconds });
        fleet.api.with_token(
            &fleet.api.post("/tokens", &request).expect(201).json::<IssuedToken>().token,
        )
    };
    let (brief, long) = (lasting("brief", 1), lasting("long", u64::MAX));
    wait_until("the token to expire", || brief.get("/hosts").status == 401);
    long.get("/hosts").expect(200);
}

#[test]
fn the_last_admin_stays_and_a_token_cannot_pose_as_an_account() {
    let fleet = fleet_with("ada", "admin", "");
    fleet.api.delete("/users/ada").refused(409, "last_admin");
    let demote = fleet.api.call("PATCH", "/api/v1/users/ada").json(&json!({ "role": "viewer" }));
    demote.send().refused(409, "last_admin");
    fleet
        .dashboard
        .client("ada", "viewer")
        .post("/account/totp", &json!({}))
        .refused(400, "bad_request");
}

#[test]
fn the_audit_log_says_who_did_what_and_nothing_holds_a_secret() {
    let fleet = fleet_with("ada", "operator", "");
    let login = AgentLogin::new("web");
    let _web = login.connect(&fleet.api);
    log_in(&fleet.dashboard.anonymous(), "ada", "a mistyped password").expect(401);
    let response = log_in(&fleet.dashboard.anonymous(), "ada", PASSWORD);
    let cookie =
        response.header("set-cookie").unwrap().split(['=', ';']).nth(1).unwrap().to_owned();
    browser(&fleet, response).run("web", &Request::new(CommandKind::Test)).act(Action::Ignore);

    let audit = fleet.api.get("/audit").expect(200);
    let entries = audit.json::<Page<AuditEntry>>().items;
    let deeds: Vec<_> =
        entries.iter().rev().map(|it| format!("{} {}", it.actor, it.action)).collect();
    let expected = "shell token.create, token:e2e user.create, host:web host.enrol, ada login.failed, \
                    ada login, ada command.run, ada command.ignore";
    assert_eq!(deeds.join(", "), expected);
    assert_eq!(entries[0].address.as_deref(), Some("127.0.0.1"));

    // This brings what PostgreSQL holds into the directory.
    let backup = fleet.dashboard.data_dir().join("backup.db");
    fleet.dashboard.command().arg("backup").arg(backup).succeeds();
    let files = std::fs::read_dir(fleet.dashboard.data_dir()).unwrap();
    let stored: Vec<u8> =
        files.flat_map(|file| std::fs::read(file.unwrap().path()).unwrap()).collect();
    let everything =
        [&String::from_utf8_lossy(&stored), &*fleet.dashboard.log(), &audit.text].concat();
    assert_contains(&everything, "$argon2id$");
    for secret in [
        PASSWORD,
        "a mistyped password",
        &cookie,
        fleet.api.token(),
        &login.token,
        &login.credential,
    ] {
        assert!(!everything.contains(secret), "{secret} was kept or logged");
    }
}
