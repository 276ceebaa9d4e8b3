use std::collections::HashMap;

use nixfleet_support::git::{GitAccess, RepoUrl};
use proptest::prelude::*;

use crate::{as_people_save_it, saved, seeded};

fn access(url: &str) -> GitAccess {
    GitAccess::new(url.parse().unwrap())
}

fn env(access: &GitAccess) -> HashMap<String, String> {
    let vars = access.env().unwrap().into_iter();
    vars.map(|(name, value)| (name.into_string().unwrap(), value.into_string().unwrap())).collect()
}

fn login(access: &GitAccess) -> String {
    let env = env(access);
    format!("{} {}", env["NIXFLEET_GIT_USER"], env["NIXFLEET_GIT_PASSWORD"])
}

#[test]
fn urls_that_git_takes_are_kept() {
    for url in [
        "git@example.org:me/nixcfg.git",
        "forge:nixcfg",
        "git@[::1]:/srv/my config",
        "ssh://git@example.org:2222/~me/nixcfg",
        "https://example.org:8443/me/nixcfg.git/",
        "git://example.org/nixcfg",
        "file:///srv/nixcfg",
        "/srv/my config",
    ] {
        assert_eq!(access(url).url.for_git(), url);
    }
    assert_eq!(
        access(" git+https://example.org/My Repo\n").url.for_git(),
        "https://example.org/My%20Repo"
    );
}

#[test]
fn urls_that_git_would_run_or_misread_are_refused() {
    for url in [
        "",
        "--upload-pack=x",
        "-oProxyCommand=x:repo",
        "ssh://-oProxyCommand=x/repo",
        "ssh://-x@example.org/repo",
        "ext::sh -c x",
        "fd::3",
        "helper://example.org/repo",
        "./nixcfg",
        "example.org/me/nixcfg",
        "ssh://me:pw@example.org/repo",
        "me:pw@example.org:repo",
        "https://example.org/repo?ref=main",
        "https://me:a%0Ab@example.org/repo",
        "https://example.org/a\nb",
    ] {
        assert!(url.parse::<RepoUrl>().is_err(), "{url:?}");
    }
}

#[test]
fn credentials_leave_the_url_for_the_environment() {
    let access = access("https://me:p%40ss@word@example.org/repo");
    assert_eq!(access.url.to_string(), "https://example.org/repo");
    assert_eq!(login(&access), "me p@ss@word");
    assert!(env(&access).values().any(|key| key == "credential.https://example.org.helper"));
    assert_eq!(access.redactor().apply("me p@ss@word"), "me ***");
    assert!(!format!("{access:?}").contains("word@"));
}

#[test]
fn a_token_in_place_of_the_user_is_a_secret() {
    let access = access("https://ghp_0123456789abcdef@example.org/repo");
    assert_eq!(access.redactor().apply("ghp_0123456789abcdef"), "***");
}

#[test]
fn a_token_file_may_name_its_user() {
    for (url, file, expected) in [
        ("https://example.org/r", "t0ken", "x-access-token t0ken"),
        ("https://example.org/r", "deploy:t0ken", "deploy t0ken"),
        ("https://me:old@example.org/r", "t0:ken", "me t0:ken"),
    ] {
        let (_dir, path) = saved(file);
        assert_eq!(login(&GitAccess { token_file: Some(path), ..access(url) }), expected);
    }
}

#[test]
fn access_tokens_are_read_bare_or_as_nix_conf() {
    let texts = [
        "github.com=ghp_one\ngitlab.com=PAT:glpat-two\n",
        "# for inputs\naccess-tokens = github.com=ghp_one gitlab.com=PAT:glpat-two\n",
    ];
    for bytes in texts.into_iter().flat_map(as_people_save_it) {
        let (_dir, path) = saved(bytes);
        let access = GitAccess { access_tokens_file: Some(path), ..access("/repo") };
        let setting = "\nextra-access-tokens = github.com=ghp_one gitlab.com=PAT:glpat-two\n";
        assert!(env(&access)["NIX_CONFIG"].ends_with(setting));
        assert_eq!(access.redactor().apply("ghp_one glpat-two"), "*** ***");
    }
}

#[test]
fn an_access_token_file_can_set_nothing_else() {
    for text in ["ghp_alone", "github.com=ghp_one\nsandbox = false"] {
        let (_dir, path) = saved(text);
        let error =
            GitAccess { access_tokens_file: Some(path), ..access("/repo") }.env().unwrap_err();
        assert!(
            error.to_string().ends_with("must hold lines such as `github.com=TOKEN`"),
            "{error}"
        );
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_accepted_url_is_no_option_and_reads_back(
        text in "(https://|ssh://|git\\+|file://|/|-)?(host|me|[-:@/ %]|\\[::1\\]|.){0,8}",
    ) {
        if let Ok(url) = text.parse::<RepoUrl>() {
            assert!(!url.for_git().starts_with('-') && !url.for_git().contains(char::is_control));
            assert_eq!(url.for_git().parse::<RepoUrl>().unwrap().for_git(), url.for_git());
        }
    }

    #[test]
    fn any_password_comes_out_whole(password in "[^\\pC]{1,20}") {
        let encoded: String = password.bytes().map(|byte| format!("%{byte:02X}")).collect();
        let access = access(&format!("https://me:{encoded}@example.org/r"));
        assert_eq!(access.url.for_git(), "https://example.org/r");
        assert_eq!(login(&access), format!("me {password}"));
    }
}
