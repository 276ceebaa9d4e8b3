//! What a host should run and who decided that; followed tags and their approval.

use nixfleet_e2e::*;

use crate::cli::{
    releases::line_with,
    scripting::{column, connect, json_of},
};

#[test]
fn a_host_answers_what_it_runs_and_should_run_who_decided_and_what_it_waits_for() {
    let fleet = Fleet::of([HostSpec::new("web").stopped()]);
    let web = fleet.host("web");
    let check = format!("! cat {:?} 2>/dev/null", web.path("broken"));
    web.configure(&format!(
        "checks.app = {{ command = ['sh', '-c', {check:?}], failures = 1, interval = '300ms' }}"
    ));
    web.agent.start();
    web.online();
    let (asked, tip) = (fleet.repo.bump(), fleet.repo.bump());
    let (asked, tip) = (asked.short(), tip.short());
    let row = || line_with(&fleet.cli(["hosts"]).exits(0).stdout, "web ");
    let shown = || fleet.cli(["host", "web"]).exits(0).stdout;

    fleet.cli(["pull-switch", "web", "--commit", asked]).exits(0);
    assert_contains(row(), format!("web 1 behind profile - {asked} {asked} token:e2e person"));
    assert_contains(line_with(&shown(), "wanted "), format!("token:e2e asked for {asked}"));
    assert_contains(line_with(&shown(), "waits for"), format!("nobody has asked for {tip}"));
    assert_contains(line_with(&shown(), "  app "), "✓ passing");

    std::fs::write(web.path("broken"), "out of order\n").unwrap();
    web.until("it is unhealthy", |it| it.host.trouble.is_some());
    assert_eq!(
        column(&fleet.cli(["hosts", "--standing", "failing", "--json"]).exits(0), "name"),
        ["web"]
    );
    assert_contains(row(), "✗ error pull-switch: Success");
    assert_contains(line_with(&shown(), "  app "), "✗ failing");
    let says_why = |line: &str| line.starts_with("failing ") && line.contains("out of order");
    assert!(shown().lines().any(says_why), "{}", shown());

    web.take_offline();
    fleet.cli(["rollout", "start", "web"]).exits(4);
    assert_contains(row(), format!("{asked} {tip} token:e2e (rollout) offline"));
    assert_contains(shown(), Rollout::all(&fleet)[0].id.as_str());
}

#[test]
fn follows_says_what_goes_next_and_when_in_the_viewers_time_zone() {
    let hour = (std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() / 3600 + 3) % 24;
    let window = format!("{{ from = '{hour:02}:00', to = '{hour:02}:30', time_zone = 'UTC' }}");
    let follows = format!(
        "follow = [{{ tag = 'prod', approval = true, window = {window} }}, {{ tag = 'stagign' }}]"
    );
    let fleet = Fleet::builder().dashboard(&follows).start();
    let _agents = ["db", "web"].map(|name| connect(&fleet, name, &["prod"]));
    let commit = fleet.repo.push("Open the shop");
    let short = commit.short();
    fleet.fetch();
    let in_tokyo =
        |line: &str| fleet.cli_command().env("TZ", "JST-9").args(line.split(' ')).succeeds();

    let shown = in_tokyo("follows");
    assert_contains(line_with(&shown, "prod   "), format!("prod 2 - {short} approval -"));
    assert_contains(line_with(&shown, "prod   "), "Open the shop");
    assert_contains(&shown, "no host has the tag stagign");
    assert_contains(&shown, format!("nixfleet approve prod {short}"));
    assert_contains(in_tokyo("status"), "no host has the tag stagign");

    fleet.cli(["approve", "prod"]).exits(2);
    fleet.cli(["approve", "prod", "0000000"]).exits(2);
    assert_contains(fleet.cli(["approve", "prd", short]).exits(2).stderr, "prd");
    assert_contains(fleet.cli(["approve", "stagign", short]).exits(3).stderr, "needs no approval");

    let opens = format!("{:02}:00:00 JST", (hour + 9) % 24);
    assert_contains(in_tokyo(&format!("approve prod {short}")), &opens);
    assert_contains(line_with(&in_tokyo("follows"), "prod   "), &opens);
    assert_eq!(json_of(&fleet.cli(["follows", "--json"]).exits(0))[0]["waiting_for"], "window");
    assert_eq!(
        json_of(&fleet.cli(["approve", "prod", short, "--json"]).exits(0))["commit"],
        commit.as_str()
    );
}
