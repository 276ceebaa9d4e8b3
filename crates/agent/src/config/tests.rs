use super::*;

const BASE: &str = r#"url = "https://fleet.example.org"
token_file = "/run/secrets/nixfleet"
name = "web.example.org"
platform = "nixos"
repo.url = "https://example.org/fleet.git"
"#;
const REPO: &str = "repo.url = \"https://example.org/fleet.git\"\n";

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
fn a_host_with_manifests_needs_no_repository_and_takes_no_older_commit() {
    let table = "[manifest]\nallowed_signers_file = '/etc/publishers'";
    for repo in ["", "repo.branch = 'main'\n", REPO] {
        let config = load(&format!("{}{table}", BASE.replace(REPO, repo))).unwrap();
        assert!(matches!(config.origin(), Origin::Manifests { .. }));
        assert_eq!((config.repo.branch.as_str(), config.allows_older_commits()), ("main", false));
    }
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
        (BASE.replace(REPO, ""), "`repo.url`", "[manifest]"),
        (with("repo.attribute = '.#web'"), "`repo.attribute`", "follows the #"),
        (with("repo.attribute = 'a.\"web'"), "`repo.attribute`", "follows the #"),
        (with("manifest.allowed_signers_file = 'keys'"), "allowed_signers_file`", "absolute"),
        (
            with("manifest.allowed_signers_file = '/a'\nsigning.gpg_keys_file = '/b'"),
            "`signing`",
            "sees no commit",
        ),
        (with("[signing]"), "`signing`", "gpg_keys_file"),
        (with("guard.deadline = \"0s\""), "`guard.deadline`", "2m"),
        (with("guard.max_out_of_contact = \"9s\""), "`guard.max_out_of_contact`", "15s"),
        (with("test_time_limit = \"0s\""), "`test_time_limit`", "10m"),
        (with("guard.checks_deadline = '0s'"), "`guard.checks_deadline`", "1m"),
        (with("repo.try_branches = ['refs/heads/a']"), "`repo.try_branches`", "try/*"),
        (with("repo.try_branches = ['try/[ab]']"), "`repo.try_branches`", "try/*"),
        (with("[checks]\nhttp = 'http://a'"), "`checks.http`", "[checks.web]"),
        (with("[checks.db]\ncommand = 'pg_isready -q'"), "`checks.db.command`", "a list"),
        (with("[checks.db]\ntcp = 5432"), "`checks.db.tcp`", "in quotes"),
        (
            with("[checks.db]\ntcp = 'a:1'\nfailures = '3'"),
            "`checks.db.failures`",
            "without quotes",
        ),
        (with("[checks.web]\nhttp = 'http://é/'"), "`checks.web`", "http://127.0.0.1"),
        (with("[checks.web]"), "`checks.web`", "one of `http`"),
        (with("[checks.web]\ntcp = 'a:1'\nunit = 'a'"), "`checks.web`", "one for each"),
        (with("[checks.web]\nhttp = 'localhost/healthz'"), "`checks.web`", "http://127.0.0.1"),
        (with("[checks.web]\nhttp = 'http://a:b@c/'"), "`checks.web`", "from a file"),
        (with("[checks.db]\ntcp = '5432'"), "`checks.db`", "127.0.0.1:5432"),
        (with("[checks.db]\nunit = 'postgres*'"), "`checks.db`", "nginx.service"),
        (with("[checks.db]\nunit = 'a'").replace("nixos", "darwin"), "`checks`", "Mac"),
        (with("[checks.db]\ncommand = []"), "`checks.db`", "no shell"),
        (with("[checks.db]\ncommand = ['pg_isready -q']"), "`checks.db`", "each argument"),
        (with("[checks.db]\ncommand = ['./ready']"), "`checks.db`", "absolute path"),
        (with("[checks.db]\ntcp = 'a:1'\nfailures = 0"), "`checks.db`", "1 or more"),
        (with("[checks.db]\ntcp = 'a:1'\ninterval = '0s'"), "`checks.db`", "30s"),
        (with("[checks.db]\ntcp = 'a:1'\ntime_limit = '1h'"), "`checks.db`", "5m"),
        (with("[checks.db]\ntcp = 'a:1'\nintervall = '1h'"), "line 8", "`interval`"),
        (with("[checks.'a b']\ntcp = 'a:1'"), "line 6", "letters, digits"),
        (with("guard.enabled = false"), "line 6", "`enable`"),
    ] {
        let error = load(&text).unwrap_err();
        assert!(error.contains(key) && error.contains(fix), "{error}");
    }
}

#[test]
fn a_checks_url_is_taken_apart_for_the_request() {
    for (url, host, port, authority, path) in [
        ("http://Example.org", "example.org", 80, "Example.org", "/"),
        ("http://a/é t?%41", "a", 80, "a", "/%C3%A9%20t?%41"),
        ("HTTPS://[::1]/a?b=c#d", "::1", 443, "[::1]", "/a?b=c"),
        (" http://localhost:8080?full ", "localhost", 8080, "localhost:8080", "/?full"),
    ] {
        let config = load(&format!("{BASE}checks.web.http = '{url}'")).unwrap();
        let Subject::Http(page) = &config.checks["web"].subject else { panic!("{url}") };
        assert_eq!((&*page.address.host, page.address.port), (host, port));
        assert_eq!((&*page.authority, &*page.path), (authority, path));
    }
}
