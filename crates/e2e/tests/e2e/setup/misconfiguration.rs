//! A wrong config file, token or URL gives one clear message that names the key and the fix.

use std::fs;

use nixfleet_e2e::*;

#[track_caller]
fn assert_one_error(outcome: &Outcome, words: &[&str]) {
    let text = outcome.text();
    assert!(!matches!(outcome.code, Some(0 | 101) | None), "{outcome:?}");
    assert!((1..=4).contains(&text.lines().count()), "not one short message:\n{text}");
    words.iter().for_each(|word| assert_contains(&text, word));
}

fn idle_fleet() -> Fleet {
    Fleet::of([HostSpec::new("web").stopped()])
}

#[test]
fn the_agent_names_the_key_and_the_fix() {
    let fleet = idle_fleet();
    let web = fleet.host("web");
    let file = web.path("agent.toml");
    let good = fs::read(&file).unwrap();
    let mistakes: [(&str, &[&str]); 7] = [
        ("tokenfile = '/x'", &["tokenfile", "token_file"]),
        ("url = 'fleet.example.org'", &["url", "https://"]),
        ("url = 'ws://fleet.example.org'", &["url", "allow_insecure"]),
        ("platform = 'ubuntu'", &["platform", "nixos"]),
        ("name = 'web one'", &["name", "letters"]),
        ("guard.deadline = 'soon'", &["deadline", "2m"]),
        ("token_file = 'token'", &["token_file", "absolute"]),
    ];
    for (mistake, words) in mistakes {
        web.configure(mistake);
        assert_one_error(&web.agent_command().arg("check").outcome(), words);
        fs::write(&file, &good).unwrap();
    }

    web.unconfigure("repo.url");
    assert_one_error(&web.agent_command().outcome(), &["url", "agent.toml"]);
    fs::remove_file(&file).unwrap();
    assert_one_error(&web.agent_command().outcome(), &["agent.toml", "--config"]);
}

#[test]
fn the_dashboard_names_the_key_and_the_fix() {
    let dashboard = Dashboard::new(&Sandbox::create());
    let good = fs::read(dashboard.config_file()).unwrap();
    let mistakes: [(&str, &[&str]); 5] = [
        ("data_directory = '/x'", &["data_directory", "data_dir"]),
        ("listen = 'everywhere'", &["listen", "127.0.0.1"]),
        ("timeouts.test = { warn = '10m', hard = '5m' }", &["timeouts", "warn", "hard"]),
        ("repo.branch = 'main'", &["url"]),
        ("enrolment_token_file = '/nonexistent'", &["enrolment_token_file", "/nonexistent"]),
    ];
    for (mistake, words) in mistakes {
        dashboard.configure(mistake);
        assert_one_error(&dashboard.command().outcome(), words);
        fs::write(dashboard.config_file(), &good).unwrap();
    }
}

#[test]
fn the_servers_shell_says_when_its_database_is_new_and_fails_when_its_token_is_lost() {
    let dashboard = Dashboard::new(&Sandbox::create());
    let warns = || dashboard.command().arg("login-link").outcome().stderr.contains("--config");
    assert_eq!((warns(), warns()), (true, false));

    let mut create = dashboard.command();
    create.args(["token", "create", "ci", "--role=viewer", "--expires-in=1h"]);
    let status = create.stdout(fs::File::create("/dev/full").unwrap()).status().unwrap();
    assert_eq!(status.code(), Some(1));
}

#[test]
fn a_wrong_token_is_named_once_and_the_right_one_needs_no_restart() {
    let fleet = idle_fleet();
    let web = fleet.host("web");
    let wrong = "the-token-of-some-other-fleet-0123456789";
    fs::write(web.path("token"), wrong).unwrap();

    web.agent.start();
    wait_until("three attempts", || web.link.connections() >= 3);

    let log = web.agent.log();
    assert_eq!(log.matches("`token_file` must hold").count(), 1, "{log}");
    assert!(!log.contains(wrong), "{log}");
    assert_eq!(fleet.api.hosts(), []);
    fs::write(web.path("token"), Dashboard::ENROLMENT_TOKEN).unwrap();
    web.online();
    assert_eq!(web.agent.exits(), []);
}

#[test]
fn a_token_file_that_is_not_there_yet_is_named_and_waited_for() {
    let fleet = idle_fleet();
    let web = fleet.host("web");
    fs::remove_file(web.path("token")).unwrap();

    web.agent.start();
    wait_until("the message", || web.agent.log().contains("token_file"));

    fs::write(web.path("token"), Dashboard::ENROLMENT_TOKEN).unwrap();
    web.online();
    assert_eq!(web.agent.log().matches("token_file").count(), 1);
}

#[test]
fn a_url_that_leads_to_no_dashboard_is_named() {
    let fleet = idle_fleet();
    let web = fleet.host("web");
    let (closed, open) = (Port::reserve(), fleet.dashboard.address());
    let urls =
        [format!("ws://{}", closed.address), format!("ws://{open}/fleet"), format!("wss://{open}")];
    for url in urls {
        web.configure(&format!("url = '{url}'"));
        fleet.sandbox.spawn("agent", &mut web.agent_command()).prints("`url`");
    }
}

#[test]
fn the_cli_names_the_variable_and_the_fix() {
    let fleet = Fleet::builder().start();
    let closed = Port::reserve();
    let mistakes = [
        ("NIXFLEET_TOKEN", "nft_wrong".to_owned()),
        ("NIXFLEET_URL", format!("http://{}", closed.address)),
    ];
    for (variable, value) in mistakes {
        let outcome = fleet.cli_command().env(variable, value).arg("hosts").outcome().exits(5);
        assert_one_error(&outcome, &[variable]);
    }
}
