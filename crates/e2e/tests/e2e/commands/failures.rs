//! A bad commit fails in the tool's own words, and is never green.

use nixfleet_e2e::*;
use nixfleet_protocol::api::CommandView;

/// Tries the newest commit with `pull-switch` and then `switch`, and expects both to change nothing.
fn leaves_the_system_alone(web: &Host, cause: Cause, words: &str) {
    let before = web.running_system();
    let verdicts = [
        (CommandKind::PullSwitch, State::Partial, Code::PartialGitOnly),
        (CommandKind::Switch, State::Failed, Code::ExitNonzero),
    ];
    for (command, state, code) in verdicts {
        let run = web.run(command);
        let view = run.ends(state, code);
        assert_explains(&view, cause, words);
        assert_contains(run.output(), words);
    }
    assert_eq!([web.running_system(), web.boot_system()], [before.clone(), before]);
    assert_eq!(web.activations(), []);
    assert_eq!(web.agent.exits(), []);
}

fn assert_explains(view: &CommandView, cause: Cause, words: &str) {
    assert_eq!(view.cause, Some(cause), "{view:#?}");
    assert_contains(view.error_lines.join("\n"), words);
    assert!(view.hint.is_some() && view.exit_code != Some(0), "{view:#?}");
}

#[test]
fn a_commit_that_does_not_evaluate() {
    let fleet = Fleet::of(["web"]);
    let web = fleet.host("web");
    fleet.repo.change(|system| system.evaluation_error = Some("no such option: colour".into()));

    leaves_the_system_alone(web, Cause::EvaluationError, "no such option: colour");

    let system = web.view().host.status.system;
    assert_eq!(system.status, Health::Error);
    assert_contains(system.message, "no such option: colour");
}

#[test]
fn a_commit_that_does_not_parse() {
    let fleet = Fleet::of(["web"]);
    fleet.repo.write("flake.nix", "{ outputs = ; }");
    fleet.repo.push("Break the syntax");

    leaves_the_system_alone(fleet.host("web"), Cause::EvaluationError, "syntax error");
}

#[test]
fn a_commit_that_does_not_build() {
    let fleet = Fleet::of(["web"]);
    fleet.repo.change(|system| system.build = "echo 'main.c:3: expected a type'; exit 7".into());

    let web = fleet.host("web");
    leaves_the_system_alone(web, Cause::DerivationFailed, "main.c:3: expected a type");

    let cli = fleet.cli(["switch", "web"]).exits(1);
    assert_contains(cli.text(), "main.c:3: expected a type");
    assert_contains(cli.text(), "exit code 7");
}

#[test]
fn a_commit_that_does_not_know_the_host() {
    let fleet = Fleet::of([HostSpec::new("web").config("profile.attribute = 'hosts.wbe'")]);

    leaves_the_system_alone(fleet.host("web"), Cause::MissingAttribute, "hosts.wbe");
}

#[test]
fn a_failed_fetch_activates_nothing() {
    let fleet = Fleet::of([HostSpec::new("web").config("repo.branch = 'mian'")]);
    let web = fleet.host("web");
    fleet.repo.bump();

    let view = web.run(CommandKind::PullSwitch).ends(State::Failed, Code::ExitNonzero);

    assert_explains(&view, Cause::MissingBranch, "mian");
    assert_eq!([Stage::Evaluate, Stage::Activate].map(|it| web.count(it)), [0, 0]);
    assert_eq!(web.view().host.status.git.status, Health::Error);
}

#[test]
fn an_activation_that_fails_after_the_link_has_moved_is_never_green() {
    let fleet = Fleet::of([HostSpec::new("web").config("guard.enable = false")]);
    let web = fleet.host("web");
    let words = "age: error: no identity matched any of the recipients";
    let commit = fleet.repo.change(|system| system.activated = format!("echo '{words}'; exit 2"));

    let view = web.run(CommandKind::PullSwitch).ends(State::Failed, Code::ActivationFailed);

    assert_eq!(web.running_system(), fleet.repo.system("web", &commit));
    assert_explains(&view, Cause::SecretDecryption, words);
    assert_eq!(view.exit_code, Some(2));
    assert_ne!(web.view().host.status.system.status, Health::Ok);
    assert_eq!(web.count(Stage::Activate), 1, "an activation is never retried");
}
