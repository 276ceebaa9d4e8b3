//! `nixfleet-agent doctor` names the first layer that fails, and the fix.

use std::{collections::BTreeMap, fs};

use nixfleet_e2e::*;

use crate::support::{
    idle_host::idle_fleet,
    servers::{Authority, FLEET_NAME, Proxy, answering, in_front_of},
};

fn doctor(web: &Host) -> Outcome {
    web.agent_command().arg("doctor").outcome()
}

#[track_caller]
fn assert_fails(outcome: Outcome, layer: &str, words: &[&str]) -> String {
    let text = outcome.exits(1).stdout;
    assert!(text.ends_with(&format!("The first layer that fails: {layer}\n")), "{text}");
    words.iter().for_each(|word| assert_contains(&text, word));
    text
}

/// Makes one mistake in the configuration, and takes it back.
#[track_caller]
fn finds(web: &Host, mistake: &str, layer: &str, words: &[&str]) -> String {
    let good = fs::read(web.path("agent.toml")).unwrap();
    web.configure(mistake);
    let text = assert_fails(doctor(web), layer, words);
    fs::write(web.path("agent.toml"), good).unwrap();
    text
}

#[test]
fn a_healthy_host_passes_and_nothing_is_claimed_or_disturbed() {
    let fleet = idle_fleet();
    let web = fleet.host("web");
    web.configure(&format!("url = 'ws://localhost:{}'", web.link.address().port()));

    let text = doctor(web).exits(0).stdout;
    let passed = text.lines().filter_map(|line| line.strip_prefix("ok")?.split_whitespace().next());
    let layers = [
        "config",
        "token",
        "DNS",
        "TCP",
        "clock",
        "WebSocket",
        "login",
        "repository",
        "Nix",
        "disk",
    ];
    assert_eq!(passed.collect::<Vec<_>>(), layers, "{text}");
    assert_contains(&text, fleet.repo.head().short());
    assert!(!text.contains(Dashboard::ENROLMENT_TOKEN) && !web.state_dir().exists());
    assert_eq!(fleet.api.hosts(), []);

    web.agent.start();
    web.online();
    let connections = web.link.connections();
    doctor(web).exits(0);
    web.run(CommandKind::Pull).succeeds();
    assert_eq!(web.link.connections(), connections + 1, "the agent had to reconnect");
}

#[test]
fn the_config_and_the_token_file() {
    let fleet = idle_fleet();
    let web = fleet.host("web");
    finds(web, "tokenfile = '/x'", "config", &["did you mean `token_file`"]);
    finds(web, "token_file = '/absent'", "token", &["`token_file`: /absent does not exist"]);
}

#[test]
fn dns_and_tcp() {
    let fleet = idle_fleet();
    let web = fleet.host("web");
    // A label this long is refused by the resolver itself, so no query leaves the machine.
    let unresolvable = format!("url = 'wss://{}.invalid'", "a".repeat(64));
    finds(web, &unresolvable, "DNS", &["cannot resolve", "DNS servers"]);

    let port = Port::reserve();
    let closed = format!("url = 'ws://{}'", port.address);
    let text =
        finds(web, &closed, "TCP", &["IPv4: Connection refused", "no IPv6 address", "firewall"]);
    assert_contains(text, "ok    repository");
    finds(web, &format!("url = 'ws://[::1]:{}'", port.address.port()), "TCP", &["(IPv6: "]);
}

#[test]
fn a_dashboard_on_ipv6_alone_is_reached() {
    let fleet = idle_fleet();
    let web = fleet.host("web");
    let address = format!("[::1]:{}", fleet.dashboard.address().port());
    fleet.dashboard.configure(&format!("listen = '{address}'"));
    fleet.dashboard.kill();
    let _dashboard = fleet.sandbox.spawn("ipv6-dashboard", &mut fleet.dashboard.command());
    web.configure(&format!("url = 'ws://{address}'"));

    web.agent.start();
    wait_until("the agent to connect", || web.agent.log().contains("connected to"));
    assert_contains(doctor(web).exits(0).stdout, "IPv6 connects");
}

#[test]
fn the_proxy() {
    let fleet = idle_fleet();
    let web = fleet.host("web");
    web.configure(&format!("url = 'wss://{FLEET_NAME}'"));
    let (proxy, closed) = (Proxy::start(), Port::reserve());
    let cases = [
        (format!("http://{}", closed.address), "Connection refused"),
        (format!("http://me:hunter2@{}", proxy.address), "USER:PASSWORD"),
        (format!("http://{}", answering("HTTP/1.1 403 No\r\n\r\n")), "allows CONNECT"),
        (format!("socks5://me:hunter2@{}", closed.address), "only an http:// proxy"),
    ];
    for (url, words) in cases {
        let outcome = web.agent_command().arg("doctor").env("HTTPS_PROXY", url).outcome();
        assert!(!assert_fails(outcome, "proxy", &[words]).contains("hunter2"));
    }
}

#[test]
fn tls() {
    let fleet = idle_fleet();
    let (web, address) = (fleet.host("web"), fleet.dashboard.address());
    web.configure(&format!("url = 'wss://{address}'"));
    assert_fails(doctor(web), "TLS", &["does not speak TLS"]);

    let [authority, stranger] = ["ours", "theirs"].map(|name| Authority::new(&fleet.sandbox, name));
    let expired = authority.issue(0);
    authority.issue(1).serve(&fleet.dashboard);
    assert_fails(doctor(web), "TLS", &["not signed by an authority", "`ca_file`"]);
    web.configure(&format!("ca_file = {:?}", authority.file));
    assert_contains(doctor(web).exits(0).stdout, "ok    TLS");

    finds(web, &format!("ca_file = {:?}", stranger.file), "TLS", &["not signed by an authority"]);
    finds(web, "ca_file = '/absent'", "TLS", &["/absent", "`ca_file`"]);
    finds(web, &format!("url = 'wss://localhost:{}'", address.port()), "TLS", &["another name"]);
    finds(web, &format!("url = 'ws://{address}'"), "WebSocket", &["needs wss://"]);
    expired.serve(&fleet.dashboard);
    wait_until("the certificate to expire", || doctor(web).stdout.contains("has expired"));
}

#[test]
fn the_clock() {
    let fleet = idle_fleet();
    let years_ago = in_front_of(fleet.dashboard.address(), |head| {
        head.replace("\r\ndate: ", "\r\ndate: Sat, 01 Jan 2000 00:00:00 GMT\r\nx-was: ")
    });
    let words = ["d ahead of the server's", "time synchronisation", "ok    login"];
    finds(fleet.host("web"), &format!("url = 'ws://{years_ago}'"), "clock", &words);
}

#[test]
fn the_upgrade() {
    let fleet = idle_fleet();
    let dashboard = fleet.dashboard.address();
    let no_upgrade = in_front_of(dashboard, |head| head.replace("Upgrade: websocket\r\n", ""));
    let cases = [
        (no_upgrade.to_string(), "pass WebSockets on"),
        (format!("{dashboard}/elsewhere"), "path prefix"),
        (answering("HTTP/1.1 502 Bad Gateway\r\n\r\n").to_string(), "Check that it is running"),
        (answering("HTTP/1.1 301 Moved\r\nLocation: /x\r\n\r\n").to_string(), "no redirect"),
    ];
    for (address, words) in cases {
        finds(fleet.host("web"), &format!("url = 'ws://{address}'"), "WebSocket", &[words]);
    }
}

#[test]
fn the_login() {
    let fleet = Fleet::of([HostSpec::new("web").stopped(), HostSpec::new("mail")]);
    let web = fleet.host("web");
    let wrong = fleet.sandbox.write("wrong-token", "the-token-of-some-other-fleet-0123456789");
    finds(
        web,
        &format!("token_file = {wrong:?}"),
        "login",
        &["ok    WebSocket", "`token_file` must"],
    );
    finds(web, "name = 'mail'", "login", &["HTTP 409", "a `name` of its own"]);
}

#[test]
fn the_repository() {
    let fleet = idle_fleet();
    let web = fleet.host("web");
    finds(web, "repo.branch = 'master'", "repository", &["no branch master", "`repo.branch`"]);
    finds(
        web,
        "repo.url = '/absent'",
        "repository",
        &["not appear to be a git repository", "`repo.url`"],
    );
    finds(web, "repo.token_file = '/absent'", "repository", &["`repo.token_file`: /absent"]);

    let silent = format!("repo.url = 'http://{}/nixcfg'\nwatchdog.grace = '1s'", answering(""));
    finds(web, &silent, "repository", &["gave no answer within 1 s"]);
    wait_until("git's helpers to end", || web.processes().is_empty());
}

#[test]
fn nix_and_the_disk() {
    let fleet = idle_fleet();
    let web = fleet.host("web");
    finds(web, "preflight.min_free_store_mib = 1_000_000_000", "disk", &["nix-collect-garbage"]);

    let no_daemon = format!("unix://{}", fleet.sandbox.path("no-socket").display());
    let outcome = web.agent_command().arg("doctor").env("NIX_REMOTE", no_daemon).outcome();
    assert_fails(outcome, "Nix", &["no-socket", "Nix daemon runs"]);

    // A stand-in, since no Nix this old is at hand.
    fleet.sandbox.write(web.path("bin/nix"), "#!/bin/sh\necho 'nix (Nix) 2.3.16'\n");
    assert_fails(doctor(web), "Nix", &["2.3.16 is too old"]);

    let outcome = web.agent_command().arg("doctor").env("PATH", "/absent").outcome();
    assert_fails(outcome, "repository", &["cannot run git", "cannot run nix"]);
}

#[test]
fn the_running_agents_environment_counts_and_not_the_shells() {
    let fleet = Fleet::of([HostSpec::new("web"), HostSpec::new("mail").stopped()]);
    let web = fleet.host("web");
    let from_a_bare_shell = || web.agent_command().arg("doctor").env("PATH", "/absent").outcome();
    assert_contains(from_a_bare_shell().exits(0).stdout, "that of the running agent");

    // The number in the lock file has gone to another process.
    web.agent.stop();
    let stranger = fleet.sandbox.spawn("stranger", web.command("sleep").arg("600"));
    fs::write(web.state_dir().join("lock"), stranger.pid().0.to_string()).unwrap();
    assert_fails(from_a_bare_shell(), "repository", &["this shell's", "That is: /absent"]);

    let mail = fleet.host("mail");
    let agent = fleet.sandbox.spawn("agent", mail.agent_command().env("PATH", "/the-services"));
    agent.prints("connected to");
    assert_fails(doctor(mail), "repository", &["cannot run git", "That is: /the-services"]);
}

/// `busctl` and `plutil` are stand-ins. The lab has the real systemd.
#[test]
fn a_stopped_service_is_examined_with_the_environment_that_it_declares() {
    let fleet = idle_fleet();
    let web = fleet.host("web");
    web.unconfigure("profile");
    web.configure("platform = 'home-manager'");
    let service = web.command("true");
    let variables = service.get_envs().map(|(name, value)| {
        (name.to_str().unwrap().to_owned(), value.unwrap().to_str().unwrap().to_owned())
    });
    let variables: BTreeMap<_, _> = variables.collect();
    let answers = |program: &str, answer: Value| {
        fleet.sandbox.write(format!("shell/{program}"), format!("#!/bin/sh\necho '{answer}'\n"));
    };
    let from_a_bare_shell = || {
        let mut doctor = web.agent_command();
        doctor.arg("doctor").env("PATH", fleet.sandbox.path("shell"));
        doctor.env("NIX_REMOTE", "only-the-shell-has-this").outcome()
    };

    answers("busctl", json!({ "type": "as", "data": [] }));
    assert_fails(from_a_bare_shell(), "repository", &["this shell's"]);

    let data: Vec<_> = variables.iter().map(|(name, value)| format!("{name}={value}")).collect();
    answers("busctl", json!({ "type": "as", "data": data }));
    assert_contains(from_a_bare_shell().exits(0).stdout, "that of nixfleet-agent.service");

    let plist = "home/Library/LaunchAgents/org.nix-community.home.nixfleet-agent.plist";
    fleet.sandbox.write(web.path(plist), "");
    answers("plutil", json!(variables));
    assert_contains(from_a_bare_shell().exits(0).stdout, plist);
}
