//! `samples/capture` made the samples, all but those in `transcribed.txt`.

use super::{
    classify::*,
    failure::{Cause, Failure},
    rules::RULES,
};
use crate::text;

const GIT: &str = include_str!("samples/git.txt");
const OLD_NIX: &str = include_str!("samples/nix-2.8.txt");
const NEW_NIX: &str = include_str!("samples/nix-2.26.txt");
const TRANSCRIBED: &str = include_str!("samples/transcribed.txt");

struct Sample {
    expected: &'static str,
    title: &'static str,
    failure: Failure,
}

/// Each sample starts with a line `=== CAUSE STEP EXIT TITLE`.
fn samples(file: &'static str) -> impl Iterator<Item = Sample> {
    file.split("\n=== ").skip(1).map(|sample| {
        let (head, stderr) = sample.split_once('\n').unwrap();
        let [expected, step, exit, title] = head.splitn(4, ' ').collect::<Vec<_>>()[..] else {
            panic!("bad sample head: {head}");
        };
        let step = match step {
            "fetch" => Step::Fetch,
            "evaluate" => Step::Evaluate,
            "build" => Step::Build,
            _ => Step::Activate,
        };
        Sample { expected, title, failure: classify(step, exit.parse().ok(), stderr) }
    })
}

fn failure(file: &'static str, title: &str) -> Failure {
    samples(file).find(|sample| sample.title == title).unwrap().failure
}

#[test]
fn every_sample_gets_its_cause() {
    for (file, count) in [(GIT, 28), (OLD_NIX, 35), (NEW_NIX, 35), (TRANSCRIBED, 24)] {
        assert_eq!(samples(file).count(), count);
        for Sample { expected, title, failure } in samples(file) {
            assert_eq!(failure.cause.as_str(), expected, "{title}: {failure:#?}");
            assert_eq!(failure.hint.is_none(), expected == "unknown", "{title}");
            assert_eq!(is_transient(&failure), expected == "network", "{title}");
            assert!(!failure.lines.is_empty() && !failure.lines.concat().contains(['\x1b', '\r']));
        }
    }
}

#[test]
fn both_nix_versions_give_the_same_sentence() {
    let sentences = [
        ("undefined variable", "evaluation failed: undefined variable 'pkgs' at flake.nix:13:19"),
        (
            "failed assertions",
            "evaluation failed: Failed assertions: - The fileSystems option does not specify your root file system.",
        ),
        ("input with a wrong key", "evaluation failed: the git server did not accept the SSH key"),
        ("LFS pointer", "evaluation failed: it reads a Git LFS pointer in place of the file"),
        ("full disk", "the build failed: a disk is full"),
    ];
    for (title, sentence) in sentences {
        assert_eq!(failure(OLD_NIX, title).message, sentence);
        assert_eq!(failure(NEW_NIX, title).message, sentence);
    }
}

#[test]
fn hints_name_the_fix() {
    let hints = [
        (&[GIT][..], "unknown host key", "repo.known_hosts_file"),
        (&[GIT], "changed host key", "whether its key was replaced"),
        (&[GIT], "wrong key", "repo.ssh_key_file"),
        (&[GIT], "readable key", "chmod 600"),
        (&[GIT], "key with CRLF", "Unix line ends"),
        (&[GIT], "wrong token", "repo.token_file"),
        (&[GIT], "no such branch", "repo.branch"),
        (&[GIT], "flake reference", "what `git clone` takes"),
        (&[OLD_NIX, NEW_NIX], "archive that wants a token", "repo.access_tokens_file"),
        (&[OLD_NIX, NEW_NIX], "file not committed", "repo.submodules"),
        (&[OLD_NIX, NEW_NIX], "data not committed", "repo.submodules"),
        (&[OLD_NIX, NEW_NIX], "no such directory", "repo.directory"),
        (&[OLD_NIX, NEW_NIX], "git-crypt import", "sops-nix"),
        (&[OLD_NIX, NEW_NIX], "git-crypt data", "sops-nix"),
        (&[OLD_NIX, NEW_NIX], "another platform", "remote builder"),
        (&[TRANSCRIBED], "home-manager", "services.nixfleet-agent.backupFileExtension"),
        (&[TRANSCRIBED], "home-manager, an earlier backup", "overwriteBackup"),
        (&[TRANSCRIBED], "home-manager, copied apps", "linkApps"),
        (&[TRANSCRIBED], "nix-darwin, outside a graphical session", "homebrew.casks"),
        (&[TRANSCRIBED], "nix-darwin, protected defaults", "system.defaults"),
        (&[TRANSCRIBED], "Homebrew, a cask with an installer", "that cask"),
        (&[TRANSCRIBED], "sudo in a step of the user's own", "sudoers"),
    ];
    for (files, title, fix) in hints {
        for file in files {
            let failure = failure(file, title);
            assert!(failure.hint.as_ref().unwrap().contains(fix), "{title}: {failure:#?}");
        }
    }
}

#[test]
fn a_failed_build_shows_its_log_and_names_the_first_derivation() {
    for file in [OLD_NIX, NEW_NIX] {
        assert!(failure(file, "builder fails").lines.contains(&"web> error: oops".to_owned()));
        assert!(failure(file, "dependency fails").message.contains("-lib.drv"));
    }
}

#[test]
fn the_early_part_of_a_build_log_proves_nothing() {
    let log = format!(
        "web> test reports 'out of memory' ... ok\n{}error: builder for 'web.drv' failed with exit code 1",
        "web> test ... ok\n".repeat(40),
    );
    assert_eq!(classify(Step::Build, Some(1), &log).cause, Cause::DerivationFailed);
}

#[test]
fn an_unrecognised_failure_still_shows_its_output() {
    let failure =
        classify(Step::Activate, Some(3), "starting\nhttps://me:pw@example.org said no\n");
    assert_eq!(failure.message, "activation failed: https://***@example.org said no (exit code 3)");
    assert_eq!((failure.cause, failure.lines.len()), (Cause::Unknown, 2));
    let failure = classify(Step::Fetch, Some(128), "fatal: odd\nhint: some advice\n");
    assert_eq!(failure.message, "fetching the repository failed: odd (exit code 128)");
    assert_eq!(classify(Step::Build, None, "").message, "the build failed: a signal ended it");
}

#[test]
fn every_rule_can_match_and_has_a_hint() {
    for rule in RULES {
        assert!(!rule.hint.is_empty(), "{:?}", rule.signs);
        assert!(rule.signs.iter().all(|sign| *sign == sign.to_lowercase()), "{:?}", rule.signs);
    }
}

proptest::proptest! {
    #![proptest_config(crate::text::tests::seeded())]

    #[test]
    fn any_output_gives_a_short_clean_failure(
        output in "(error:|at |- |web> |/nix/store/|-source/|\n|\x1b\\[|é{40}|.){0,40}",
        step in proptest::sample::select(&[Step::Fetch, Step::Build, Step::Activate][..]),
    ) {
        let failure = classify(step, Some(1), &output);
        assert_eq!(text::one_line(&failure.message, 400), failure.message.trim().replace("  ", " "));
        assert!(failure.lines.len() <= SHOWN_LINES);
    }
}
