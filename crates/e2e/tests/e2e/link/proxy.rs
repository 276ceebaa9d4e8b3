//! TLS with a private authority, and a proxy, for the link, git and Nix.

use nixfleet_e2e::*;

use crate::{
    repositories::private::assert_kept_secret,
    support::{
        idle_host::idle_fleet,
        servers::{
            Authority, FLEET_NAME, FORGE_NAME, Forge, Proxy, private_repository,
            push_flake_with_input,
        },
    },
};

/// The harness's own client speaks no TLS, so these tests ask through the CLI.
fn cli(fleet: &Fleet, authority: &Authority, arguments: &[&str]) -> Outcome {
    let mut cli = fleet.cli_command();
    cli.env("NIXFLEET_URL", format!("https://{}", fleet.dashboard.address()));
    cli.env("NIXFLEET_CA_FILE", &authority.file).args(arguments).outcome()
}

fn wait_until_online(fleet: &Fleet, authority: &Authority) {
    wait_until("the host to connect", || {
        let hosts = cli(fleet, authority, &["hosts", "--json"]).exits(0).stdout;
        serde_json::from_str::<Value>(&hosts).unwrap()[0]["online"] == true
    });
}

#[test]
fn wss_needs_a_trusted_certificate_and_then_carries_a_switch() {
    let fleet = idle_fleet();
    let web = fleet.host("web");
    let [authority, stranger] = ["ours", "theirs"].map(|name| Authority::new(&fleet.sandbox, name));
    authority.issue(1).serve(&fleet.dashboard);
    let ca_file = web.path("ca.pem");
    std::fs::copy(&stranger.file, &ca_file).unwrap();
    // Allowing plain text is no leave to skip a check.
    web.configure(&format!(
        "url = 'wss://{}'\nca_file = {ca_file:?}\nallow_insecure = true",
        web.link.address()
    ));

    web.agent.start();
    wait_until("three attempts", || web.link.connections() >= 3);
    assert_eq!(web.agent.log().matches("not signed by an authority").count(), 1);
    assert_eq!(cli(&fleet, &authority, &["hosts", "--json"]).exits(0).stdout.trim(), "[]");

    std::fs::copy(&authority.file, &ca_file).unwrap();
    wait_until_online(&fleet, &authority);
    let commit = fleet.repo.bump();
    cli(&fleet, &authority, &["pull-switch", "web"]).exits(0);
    assert_eq!(web.running_system(), fleet.repo.system("web", &commit));
}

#[test]
fn the_link_git_and_a_github_input_go_through_the_proxy() {
    let (proxy, trust) = (Proxy::start(), Sandbox::create());
    let authority = Authority::new(&trust, "ours");
    let ca = authority.file.to_str().unwrap();
    let environment =
        [("HTTPS_PROXY", &*proxy.url()), ("GIT_SSL_CAINFO", ca), ("NIX_SSL_CERT_FILE", ca)];
    let spec =
        environment.iter().fold(HostSpec::new("web").stopped(), |spec, it| spec.env(it.0, it.1));
    let fleet = Fleet::of([spec]);
    let (web, certificate) = (fleet.host("web"), authority.issue(1));
    let forge = Forge::start(&fleet.sandbox, Some(&certificate));
    let (link, forge_name) = (format!("{FLEET_NAME}:8080"), format!("{FORGE_NAME}:8443"));
    proxy.forward(8080, fleet.dashboard.address());
    proxy.forward(8443, forge.address);
    proxy.forward(443, forge.address);

    let private = private_repository(&fleet.sandbox);
    let revision =
        fleet.sandbox.command("git").arg("-C").arg(private).args(["rev-parse", "HEAD"]).succeeds();
    let access_token = format!("{FORGE_NAME}={}", Forge::TOKEN);
    push_flake_with_input(
        &fleet,
        &format!("github:me/private/{revision}?host={FORGE_NAME}"),
        |nix| {
            nix.envs(environment).env("NIX_CONFIG", format!("access-tokens = {access_token}"));
        },
    );

    let token = fleet.sandbox.write("secret-token", Forge::TOKEN);
    let tokens = fleet.sandbox.write("secret-tokens", format!("{FORGE_NAME}=an-expired-token"));
    let repo =
        format!("repo = {{ url = 'https://{forge_name}/remote.git', token_file = {token:?} }}");
    web.configure(&format!("url = 'wss://{link}'\n{repo}"));
    web.configure(&format!("repo.access_tokens_file = {tokens:?}"));
    certificate.serve(&fleet.dashboard);
    proxy.take_tunnels();
    web.agent.start();
    wait_until_online(&fleet, &authority);
    assert_eq!(proxy.take_tunnels(), [link]);

    assert_contains(
        cli(&fleet, &authority, &["pull-switch", "web"]).exits(1).text(),
        "repo.access_tokens_file",
    );
    fleet.sandbox.write(tokens, format!("access-tokens = {access_token}\r\n"));
    cli(&fleet, &authority, &["pull-switch", "web"]).exits(0);
    let tunnels = proxy.take_tunnels();
    assert!(tunnels.contains(&forge_name), "git went round: {tunnels:?}");
    assert!(tunnels.iter().any(|it| it.ends_with(":443")), "Nix went round: {tunnels:?}");

    fleet.dashboard.unconfigure("tls");
    fleet.dashboard.restart();
    assert_kept_secret(&fleet, &forge, Forge::TOKEN);
    assert_kept_secret(&fleet, &forge, Proxy::PASSWORD);
}

#[test]
fn no_proxy_keeps_the_link_git_and_nix_away_from_it() {
    let (proxy, trust) = (Proxy::start(), Sandbox::create());
    let authority = Authority::new(&trust, "ours");
    let ca = authority.file.to_str().unwrap();
    let environment = [
        ("HTTPS_PROXY", &*proxy.url()),
        ("NO_PROXY", "example.org,127.0.0.1"),
        ("GIT_SSL_CAINFO", ca),
        ("NIX_SSL_CERT_FILE", ca),
    ];
    let spec =
        environment.iter().fold(HostSpec::new("web").stopped(), |spec, it| spec.env(it.0, it.1));
    let fleet = Fleet::of([spec]);
    let (web, certificate) = (fleet.host("web"), authority.issue(1));
    let forge = Forge::start(&fleet.sandbox, Some(&certificate));
    private_repository(&fleet.sandbox);
    push_flake_with_input(&fleet, &format!("https://{}/public.tar.gz", forge.address), |nix| {
        nix.envs(environment);
    });
    let (link, token) = (fleet.dashboard.address(), Forge::TOKEN);
    web.configure(&format!(
        "url = 'wss://{link}'\nrepo.url = 'https://me:{token}@{}/remote.git'",
        forge.address
    ));
    certificate.serve(&fleet.dashboard);

    let before = forge.seen().len();
    web.agent.start();
    wait_until_online(&fleet, &authority);
    cli(&fleet, &authority, &["pull-switch", "web"]).exits(0);
    assert_contains(&forge.seen()[before..], "GET /public.tar.gz");
    assert_eq!(proxy.take_tunnels(), [""; 0]);
}
