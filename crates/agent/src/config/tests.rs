use super::*;

const BASE: &str = r#"url = "https://fleet.example.org"
token_file = "/run/secrets/nixfleet"
name = "web.example.org"
platform = "nixos"
repo.url = "https://example.org/fleet.git"
"#;

fn load(text: &str) -> Result<Config, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    Config::load(file.path()).map_err(|error| error.to_string())
}

#[test]
fn the_defaults_are_the_safe_ones() {
    let config = load(BASE).unwrap();
    assert!(config.guard.enable && !config.allow_reboot && config.allows_older_commits());
    assert_eq!(config.guard.deadline.0, Duration::from_secs(120));
    assert_eq!(config.tests_dir(), Path::new("hosts/web.example.org/tests"));
    assert_eq!((config.configuration(), config.watchdog.retries()), ("web.example.org", 3));
}

#[test]
fn signing_forbids_older_commits_unless_they_are_allowed() {
    let signed = format!("{BASE}signing.gpg_keys_file = \"/etc/keys.asc\"\n");
    assert!(!load(&signed).unwrap().allows_older_commits());
    assert!(load(&format!("{signed}allow_older_commits = true")).unwrap().allows_older_commits());
}

#[test]
fn the_watchdog_is_clamped_with_a_warning() {
    let config = load(&format!("{BASE}[watchdog]\ngrace = \"9h\"\nmax_retries = -1")).unwrap();
    assert_eq!((config.watchdog.grace.0.as_secs(), config.watchdog.retries()), (3600, 0));
    assert_eq!(config.warnings.len(), 2);
}

#[test]
fn an_error_names_the_key_and_the_fix() {
    let with = |line: &str| format!("{BASE}{line}");
    let in_a_home = |line| with(line).replace("nixos", "home-manager");
    for (text, key, fix) in [
        (BASE.replace("https://fleet", "ws://fleet"), "`url`", "allow_insecure"),
        (BASE.replace("nixos", "NixOS"), "`platform`", "home-manager"),
        (BASE.replace("nixos", "profile"), "`platform`", "[profile]"),
        (BASE.replace("/run/secrets", "~"), "`token_file`", "absolute"),
        (with("tests_dir = \"../tests\""), "`tests_dir`", "inside the repository"),
        (with("repo.directory = \"/nix\""), "`repo.directory`", "inside the repository"),
        (with("backup_file_extension = 'bak'"), "`backup_file_extension`", "is a module"),
        (in_a_home("backup_file_extension = ''"), "`backup_file_extension`", "follows the dot"),
        (in_a_home("backup_file_extension = 'a/b'"), "`backup_file_extension`", "follows the dot"),
        (with("[signing]"), "`signing`", "gpg_keys_file"),
        (with("guard.deadline = \"0s\""), "`guard.deadline`", "2m"),
        (with("guard.max_out_of_contact = \"9s\""), "`guard.max_out_of_contact`", "15s"),
        (with("test_time_limit = \"0s\""), "`test_time_limit`", "10m"),
        (with("guard.enabled = false"), "line 6", "`enable`"),
    ] {
        let error = load(&text).unwrap_err();
        assert!(error.contains(key) && error.contains(fix), "{error}");
    }
}
