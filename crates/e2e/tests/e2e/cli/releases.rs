//! The commit that a host runs, and how its systems ended, as the command line shows them.

use nixfleet_core::model::names::CommitId;
use nixfleet_e2e::*;

/// The one line that holds `part`, with single spaces.
#[track_caller]
pub fn line_with(text: &str, part: &str) -> String {
    let lines: Vec<_> = text.lines().filter(|line| line.contains(part)).collect();
    assert_eq!(lines.len(), 1, "lines with {part:?} in:\n{text}");
    lines[0].split_whitespace().collect::<Vec<_>>().join(" ")
}

fn running(fleet: &Fleet, commit: &str) -> Vec<String> {
    let listed = fleet.cli(["hosts", "--commit", commit, "--json"]).exits(0).stdout;
    let hosts: Vec<Value> = serde_json::from_str(&listed).unwrap();
    hosts.iter().map(|it| it["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_host_is_shown_with_the_commit_that_it_runs_and_not_its_clones() {
    let fleet = Fleet::of(["db", "web"]);
    let first = fleet.repo.head();
    fleet.cli(["pull", "web"]).exits(0);
    let pulled = fleet.repo.bump();
    fleet.cli(["pull", "web"]).exits(0);

    let list = fleet.cli(["hosts"]).exits(0).stdout;
    assert_contains(line_with(&list, "web"), format!("web 1 behind profile - {}", first.short()));
    assert_contains(line_with(&list, "db "), "profile - unknown");
    assert_eq!(running(&fleet, &first.short().to_uppercase()), ["web"]);
    assert_eq!(running(&fleet, pulled.as_str()), [""; 0]);
    assert_eq!(running(&fleet, "unknown"), ["db"]);
    assert_contains(fleet.cli(["hosts", "--commit", "main"]).exits(2).text(), "4 digits");

    let web = fleet.cli(["host", "web"]).exits(0).stdout;
    assert_eq!(line_with(&web, first.as_str()), format!("commit {first}, 1 behind the target"));
    assert_eq!(line_with(&web, "  git "), format!("git ✓ ok the clone is at {}", pulled.short()));
    let is_outlook = |line: &&str| line.starts_with("wanted") || line.starts_with("waits for");
    let mentions = web.lines().filter(|line| line.contains(pulled.short()) && !is_outlook(line));
    mentions.for_each(|line| assert_contains(line, "clone"));
    assert_contains(fleet.cli(["host", "db"]).exits(0).stdout, "unknown, as before the first pull");

    let metrics = fleet.api.call("GET", "/metrics").send().expect(200).text;
    for commit in [first.as_str(), "unknown"] {
        assert_contains(&metrics, format!("nixfleet_hosts_running{{commit=\"{commit}\"}} 1\n"));
    }

    fleet.cli(["switch", "web"]).exits(0);
    let switch = fleet.cli(["show", "web"]).exits(0).stdout;
    assert_eq!(line_with(&switch, "ran before"), format!("ran before {}", first.short()));
    assert_eq!(line_with(&switch, "ran after"), format!("ran after {}", pulled.short()));
}

#[test]
fn a_rollout_says_what_a_host_that_failed_is_left_on() {
    let fleet = Fleet::of(["web"]);
    let first = fleet.repo.head();
    fleet.cli(["pull", "web"]).exits(0);
    fleet.repo.change(|system| system.build = "exit 1".to_owned());

    let verdict = fleet.cli(["rollout", "start", "web"]).exits(1).stdout;

    assert_contains(line_with(&verdict, "  on "), format!("web failed on {}", first.short()));
    let id = fleet.api.commands("host=web").pop().unwrap().rollout.unwrap();
    let shown = fleet.cli(["rollout", "show", id.as_str()]).exits(0).stdout;
    assert_contains(line_with(&shown, "canary  "), format!("web failed {}", first.short()));
}

#[test]
fn each_system_keeps_its_commit_and_its_ending_and_a_bad_one_needs_force() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    let switch = |commit: CommitId, code| {
        fleet.cli(["pull-switch", "web"]).exits(code);
        (fleet.repo.system("web", &commit), commit)
    };
    let good = switch(fleet.repo.bump(), 0);
    let regretted = switch(fleet.repo.bump(), 0);
    fleet.cli(["rollback", "web"]).exits(0);
    let broken = switch(fleet.repo.change(|system| system.activate = "exit 1".to_owned()), 1);

    let assert_listed = |endings: [&str; 3]| {
        let shown = fleet.cli(["host", "web"]).exits(0).stdout;
        let systems = &shown[shown.find("Systems").unwrap()..shown.find("Latest").unwrap()];
        for ((system, commit), ending) in [&good, &regretted, &broken].into_iter().zip(endings) {
            let mark = if *system == web.running_system() { " running" } else { "" };
            let line = line_with(systems, system.as_str());
            assert!(
                line.ends_with(&format!("{} {ending} {system}{mark}", commit.short())),
                "{line}"
            );
        }
    };
    assert_listed(["kept", "rolled back", "undone by the guard"]);

    for (system, commit) in [&regretted, &broken] {
        let refusal = fleet.cli(["rollback", "web", "--to", system.as_str()]).exits(3).stdout;
        for part in ["(system_failed)", commit.short(), "repeat it with --force"] {
            assert_contains(&refusal, part);
        }
    }
    assert_eq!(web.running_system(), good.0);

    fleet.repo.change(|system| system.activate = String::new());
    fleet.cli(["pull-switch", "web"]).exits(0);
    assert_listed(["kept", "rolled back", "undone by the guard"]);
    fleet.cli(["rollback", "web", "--to", regretted.0.as_str(), "--force"]).exits(0);
    assert_eq!(web.running_system(), regretted.0);
}
