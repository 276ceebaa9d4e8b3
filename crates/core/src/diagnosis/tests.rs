//! `samples/capture` made the samples, all but those in `written.txt`.

use std::ptr;

use super::{
    classify::*,
    failure::{Cause, Failure},
    output::ToolOutput,
    rule::Rule,
    rules,
};
use crate::text;

const GIT: &str = include_str!("samples/git.txt");
const OLD_NIX: &str = include_str!("samples/nix-2.8.txt");
const NEW_NIX: &str = include_str!("samples/nix-2.26.txt");
const NIXPKGS: &str = include_str!("samples/nixpkgs.txt");
const WRITTEN: &str = include_str!("samples/written.txt");

struct Sample {
    expected: &'static str,
    title: &'static str,
    step: Step,
    exit: Option<i32>,
    stderr: &'static str,
}

impl Sample {
    fn failure(&self) -> Failure {
        classify(self.step, self.exit, self.stderr)
    }

    /// The rule that wins, with those of its signs that would each have been enough.
    fn winner(&self) -> Option<(&'static Rule, Vec<&'static str>)> {
        let tail = readable_tail(self.stderr);
        let lines = telling_lines(&tail);
        let output = ToolOutput::new(self.step, &lines);
        let (rule, _) = recognise(self.step, self.exit, &output)?;
        let is_enough = |sign: &&str| output.find(rule, &[sign]).is_some();
        Some((rule, rule.signs.iter().copied().filter(is_enough).collect()))
    }
}

/// Each sample starts with a line `=== CAUSE STEP EXIT TITLE`.
fn samples(file: &'static str) -> impl Iterator<Item = Sample> {
    file.split("\n=== ").skip(1).map(|sample| {
        let (head, stderr) = sample.split_once('\n').unwrap_or((sample, ""));
        let [expected, step, exit, title] = head.splitn(4, ' ').collect::<Vec<_>>()[..] else {
            panic!("bad sample head: {head}");
        };
        let step = match step {
            "fetch" => Step::Fetch,
            "evaluate" => Step::Evaluate,
            "build" => Step::Build,
            "activate" => Step::Activate,
            _ => panic!("bad sample head: {head}"),
        };
        let exit = (exit != "signal").then(|| exit.parse().unwrap());
        Sample { expected, title, step, exit, stderr }
    })
}

fn all_samples() -> impl Iterator<Item = Sample> {
    [GIT, OLD_NIX, NEW_NIX, NIXPKGS, WRITTEN].into_iter().flat_map(samples)
}

fn failure(file: &'static str, title: &str) -> Failure {
    samples(file).find(|sample| sample.title == title).expect(title).failure()
}

#[test]
fn every_sample_gets_its_cause() {
    let wrong: Vec<_> = all_samples()
        .map(|sample| (sample.title, sample.expected, sample.failure()))
        .filter(|(_, expected, it)| {
            it.cause.as_str() != *expected || it.hint.is_none() != (*expected == "unknown")
        })
        .map(|(title, expected, it)| {
            format!("{title}: {} for {expected}: {}", it.cause, it.message)
        })
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn every_sign_of_every_rule_wins_on_a_sample() {
    let winners: Vec<_> = all_samples().filter_map(|sample| sample.winner()).collect();
    let wins =
        |rule, sign| winners.iter().any(|(it, signs)| ptr::eq(*it, rule) && signs.contains(sign));
    let idle: Vec<_> = rules::all()
        .flat_map(|rule| rule.signs.iter().map(move |sign| (rule, sign)))
        .filter(|(rule, sign)| !wins(*rule, *sign))
        .map(|(rule, sign)| format!("{}: {sign}", rule.cause))
        .collect();
    assert!(idle.is_empty(), "{idle:#?}");
    assert!(rules::all().all(|rule| !rule.hint.is_empty()));
}

#[test]
fn nobody_is_told_to_pass_nix_a_flag_or_a_variable() {
    assert!(NEW_NIX.contains("--impure") && NIXPKGS.contains("NIXPKGS_ALLOW_UNFREE"));
    for sample in all_samples() {
        let Failure { message, hint, lines, .. } = sample.failure();
        let said = [message, hint.unwrap_or_default(), lines.join(" ")].join(" ");
        for advice in ["--impure", "--fallback", "--no-sandbox", "NIXPKGS_ALLOW", "\x1b", "\r"] {
            assert!(!said.contains(advice), "{}: {said}", sample.title);
        }
    }
}

#[test]
fn a_fault_of_the_host_is_not_the_commits_and_only_some_are_tried_again() {
    // Whether it lies in the commit, and whether it is tried again.
    let kinds = [
        ("evaluator killed", false, false),
        ("evaluator ended", false, false),
        ("evaluator out of memory", false, false),
        ("full store", false, false),
        ("daemon dead", false, false),
        ("database damaged", false, false),
        ("input with a wrong key", false, false),
        ("store locked", false, true),
        ("rate limit", false, true),
        ("archive without DNS", false, true),
        ("cache answers 502 in an evaluation", false, true),
        ("cache answers 502, and the commit is wrong", true, false),
        ("search path", true, false),
        ("thrown", true, false),
    ];
    for (title, is_the_commits, is_tried_again) in kinds {
        for failure in [OLD_NIX, NEW_NIX].map(|file| failure(file, title)) {
            let found = (failure.cause.lies_in_the_commit(), is_transient(&failure));
            assert_eq!(found, (is_the_commits, is_tried_again), "{title}");
        }
    }
    for Sample { title, expected, .. } in samples(NIXPKGS).filter(|it| it.title != "Nix 2.8") {
        assert!(expected.parse::<Cause>().unwrap().lies_in_the_commit(), "{title}");
    }
}

#[test]
fn a_signal_is_not_explained_by_what_nix_had_got_over() {
    let sample =
        samples(NEW_NIX).find(|it| it.title == "cache answers 502, and the commit is wrong");
    assert_eq!(classify(Step::Evaluate, None, sample.unwrap().stderr).cause, Cause::Killed);
}

#[test]
fn a_cache_that_answers_502_is_named_and_dns_is_not() {
    let failing = all_samples().filter(|it| it.title.starts_with("cache answers 502"));
    let failing: Vec<_> = failing.filter(|it| it.expected == "cache_unavailable").collect();
    assert_eq!(failing.len(), 14);
    for sample in failing {
        let Failure { message, hint, .. } = sample.failure();
        assert!(message.contains("HTTP error 502") || sample.exit.is_none(), "{message}");
        assert!(hint.is_some_and(|it| it.contains("binary cache") && !it.contains("DNS")));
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
        (&[GIT], "flake reference to github", "what `git clone` takes"),
        (&[OLD_NIX, NEW_NIX], "archive that wants a token", "repo.access_tokens_file"),
        (&[OLD_NIX, NEW_NIX], "file not committed", "git add"),
        (&[OLD_NIX, NEW_NIX], "data not committed", "repo.submodules"),
        (&[OLD_NIX, NEW_NIX], "no such directory", "repo.directory"),
        (&[OLD_NIX, NEW_NIX], "git-crypt import", "repo.git_crypt_key_file"),
        (&[OLD_NIX, NEW_NIX], "git-crypt data", "repo.git_crypt_key_file"),
        (&[OLD_NIX, NEW_NIX], "another platform", "remote builder"),
        (&[OLD_NIX, NEW_NIX], "search path", "flake input"),
        (&[OLD_NIX, NEW_NIX], "current system", "nixpkgs.hostPlatform"),
        (&[OLD_NIX, NEW_NIX], "archive without DNS", "DNS"),
        (&[OLD_NIX, NEW_NIX], "proxy without DNS", "HTTPS_PROXY"),
        (&[OLD_NIX, NEW_NIX], "archive server down", "the server is failing"),
        (&[OLD_NIX, NEW_NIX], "clock behind", "clock"),
        (&[OLD_NIX, NEW_NIX], "cache wants a login", "netrc-file"),
        (&[OLD_NIX, NEW_NIX], "cache answers 502, and the builder fails", "binary cache"),
        (&[OLD_NIX, NEW_NIX], "remote builder down", "nix.buildMachines"),
        (&[OLD_NIX, NEW_NIX], "user not allowed", "allowed-users"),
        (&[OLD_NIX, NEW_NIX], "cache of fetches damaged", "only a cache"),
        (&[NIXPKGS], "unfree package", "allowUnfreePredicate"),
        (&[NIXPKGS], "argument that is not passed", "specialArgs"),
        (&[WRITTEN], "home-manager", "services.nixfleet-agent.backupFileExtension"),
        (&[WRITTEN], "home-manager, an earlier backup", "overwriteBackup"),
        (&[WRITTEN], "home-manager, copied apps", "linkApps"),
        (&[WRITTEN], "nix-darwin, outside a graphical session", "homebrew.casks"),
        (&[WRITTEN], "nix-darwin, protected defaults", "system.defaults"),
        (&[WRITTEN], "Homebrew, a cask with an installer", "that cask"),
        (&[WRITTEN], "sudo in a step of the user's own", "sudoers"),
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
