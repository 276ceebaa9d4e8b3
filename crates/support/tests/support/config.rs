use std::{path::Path, time::Duration};

use nixfleet_support::{
    config::{self, ConfigError, Span},
    git::RepoUrl,
    url::DashboardUrl,
};
use proptest::prelude::*;
use serde::Deserialize;

use crate::{as_people_save_it, saved, seeded};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "most keys are here to be got wrong")]
struct Settings {
    url: DashboardUrl,
    token_file: Option<String>,
    retries: Option<u32>,
    repo: Option<Repo>,
    #[serde(default)]
    notify: Vec<Notify>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Repo {
    url: RepoUrl,
    poll: Option<Span>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "only read from the file")]
struct Notify {
    kind: Kind,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Slack,
    Ntfy,
}

const GOOD: &str = "url = 'wss://example.org/'\n[repo]\nurl = '/srv/größe'\npoll = '2m'\n";

fn error(text: &str) -> String {
    config::parse::<Settings>(text, Path::new("a.toml")).unwrap_err().to_string()
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    for bytes in as_people_save_it(GOOD) {
        let settings: Settings = config::load(&saved(bytes).1).unwrap();
        let repo = settings.repo.unwrap();
        assert_eq!(settings.url.to_string(), "https://example.org");
        assert_eq!((repo.url.for_git(), repo.poll.unwrap().0.as_secs()), ("/srv/größe", 120));
    }
}

#[test]
fn errors_name_the_line_the_key_and_the_fix() {
    let cases = [
        ("tokenFile = 'x'", "line 2: unknown field `tokenFile`; did you mean `token_file`?"),
        ("token = 'x'", "line 2: unknown field `token`; did you mean `token_file`?"),
        ("[rpeo]", "line 2: unknown field `rpeo`; did you mean `repo`?"),
        (
            "[repo]\nurl = '/a'\n\npol = '1m'",
            "line 5: `repo`: unknown field `pol`; did you mean `poll`?",
        ),
        (
            "repo = { url = '/a', x = 1 }",
            "line 2: `repo`: unknown field `x`, expected `url` or `poll`",
        ),
        ("\n[repo]\npoll = '1m'", "line 3: `repo`: missing field `url`"),
        (
            "[repo]\npoll = 60",
            "line 3: `repo.poll`: invalid type, expected a length of time such as \"90s\"",
        ),
        ("retries = '3'", "line 2: `retries`: invalid type, expected a whole number"),
        ("retries = -3", "line 2: `retries`: invalid value, expected a whole number from 0"),
        ("repo = 3", "line 2: `repo`: invalid type, expected a table"),
        (
            "[[notify]]\nkind = 'ntfy'\n[[notify]]\nkind = 'Slack'",
            "line 5: `notify.kind`: unknown variant; did you mean `slack`?",
        ),
        ("[[notify]]\nkind = 'ntfy'\n[[notify]]", "line 4: `notify`: missing field `kind`"),
        ("url = 'ws://b'", "line 2: duplicate key"),
        ("token_file = “/a”", "line 2: string values must be quoted"),
    ];
    for (rest, expected) in cases {
        let error = error(&format!("url = 'ws://a'\n{rest}\n"));
        assert!(error.starts_with(&format!("a.toml, {expected}")), "{error}");
    }
    assert_eq!(error("retries = 1"), "a.toml: missing field `url`");
    for pasted in ["url = “ws://a”", "url =\u{a0}'ws://a'"] {
        assert!(error(pasted).ends_with("curly quotes or non-breaking spaces with plain ones"));
    }
}

#[test]
fn errors_never_repeat_a_value() {
    for text in [
        "token = 'Hunter2'",
        "retries = 'Hunter2'",
        "token_file = Hunter2",
        "token_file = \"Hunter2",
        "Hunter2==",
        "url = 'https://me:Hunter2@example.org'",
        "repo = 'Hunter2'",
        "retries = 'x, expected Hunter2'",
        "repo.url = 'ftp://me:Hunter2@example.org'",
        "repo.url = 'https://me:Hunter2/x@example.org'",
        "notify = [{ kind = 'Hunter2' }]",
    ] {
        assert!(!error(text).contains("Hunter2"), "{}", error(text));
    }
}

#[test]
fn a_later_check_finds_its_line() {
    let (_dir, path) = saved(GOOD);
    let error = ConfigError::invalid(&path, "repo.poll", "too short").to_string();
    assert!(error.ends_with("saved, line 4: `repo.poll`: too short"), "{error}");
}

#[test]
fn files_that_are_not_text_are_refused() {
    let problem = |path: &Path| config::load::<Settings>(path).unwrap_err().to_string();
    assert!(problem(&saved(b"a = 1\n# caf\xe9\n").1).contains("line 2 is not UTF-8"));
    assert!(problem(Path::new("/dev/zero")).contains("larger than 4 MiB"));
    assert!(problem(Path::new("/absent.toml")).contains("--config"));
}

#[test]
fn spans_are_read_as_people_write_them() {
    for (text, seconds) in [("90s", 90), ("1h 30m", 5400), ("365d", 31_536_000), (" 2 min ", 120)] {
        assert_eq!(text.parse(), Ok(Span(Duration::from_secs(seconds))));
    }
    for text in ["", "90", "-5m", "5m ago", "1 month", "99999999999999999999d"] {
        assert!(text.parse::<Span>().is_err(), "{text}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_gives_settings_or_one_clean_line(
        text in r#"(url|repo|notify|kind|poll| = |\[|\]|\{|\}|"a"|'ws://a'|\.|\n|\r|\x1b|.){0,30}"#,
    ) {
        if let Err(error) = config::parse::<Settings>(&text, Path::new("a.toml")) {
            assert!(!error.to_string().contains(char::is_control));
        }
    }

    #[test]
    fn spans_add_up(days in 0..999_u64, hours in 0..99_u64, seconds in 0..9999_u64) {
        let total = Duration::from_secs(days * 86_400 + hours * 3600 + seconds);
        assert_eq!(format!("{days}d {hours}h {seconds}s").parse(), Ok(Span(total)));
    }
}
