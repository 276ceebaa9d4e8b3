//! How git, and Nix through git, reach a private repository without a prompt or a leak.

mod repo_url;

use std::{
    env,
    ffi::OsString,
    path::{self, Path, PathBuf},
};

use nixfleet_core::text::Redactor;

use crate::{
    network,
    secret::{Problem, Secret, SecretError, read_trimmed},
};
pub use repo_url::RepoUrl;

const FIXED: [(&str, &str); 6] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("GCM_INTERACTIVE", "never"),
    // The failure classifier reads English.
    ("LC_ALL", "C"),
    // Some versions of Nix make their caches with `git init`, and can read no other format.
    ("GIT_DEFAULT_HASH", "sha1"),
];

/// An LFS filter that the user has set up fails wherever git-lfs is not on the service's `PATH`,
/// and would change what Nix reads of an input. The agent downloads LFS files in a step of its own.
const NO_LFS: [(&str, &str); 4] = [
    ("filter.lfs.process", ""),
    ("filter.lfs.smudge", ""),
    ("filter.lfs.clean", ""),
    ("filter.lfs.required", "false"),
];

const SSH: &str = "ssh -o BatchMode=yes -o StrictHostKeyChecking=yes -o UpdateHostKeys=no \
    -o ConnectTimeout=30 -o ServerAliveInterval=15 -o ServerAliveCountMax=4";

/// Uses only shell built-ins, so the token is in no argument list.
const CREDENTIAL_HELPER: &str = r#"!f() { if [ "$1" = get ]; then printf 'username=%s\npassword=%s\n' "$NIXFLEET_GIT_USER" "$NIXFLEET_GIT_PASSWORD"; fi; }; f"#;
/// GitHub, GitLab, Gitea and Forgejo accept any user name beside a token.
const TOKEN_USER: &str = "x-access-token";
/// A user name of this length, with no password, is taken for a token.
const SHORTEST_TOKEN: usize = 16;

/// The `[repo]` keys that say how to reach the repository.
#[derive(Debug, Clone)]
pub struct GitAccess {
    pub url: RepoUrl,
    pub ssh_key_file: Option<PathBuf>,
    pub known_hosts_file: Option<PathBuf>,
    pub token_file: Option<PathBuf>,
    pub access_tokens_file: Option<PathBuf>,
}

impl GitAccess {
    /// Access with no key or token beyond what the URL holds.
    pub fn new(url: RepoUrl) -> Self {
        Self {
            url,
            ssh_key_file: None,
            known_hosts_file: None,
            token_file: None,
            access_tokens_file: None,
        }
    }

    /// What to add to the environment of git and of Nix. It reads the token files afresh.
    ///
    /// The values hold secrets: keep them from argument lists, activation scripts and tests.
    pub fn env(&self) -> Result<Vec<(OsString, OsString)>, SecretError> {
        self.env_with(&[])
    }

    /// Like [`env`](Self::env), with git settings that also reach the git that Nix runs.
    pub fn env_with(
        &self,
        settings: &[(String, String)],
    ) -> Result<Vec<(OsString, OsString)>, SecretError> {
        let mut settings = settings.to_vec();
        settings.extend(NO_LFS.map(|(key, value)| (key.to_owned(), value.to_owned())));
        let mut vars = Vec::new();
        let mut set = |name: &str, value: &str| vars.push((name.into(), value.into()));
        for (name, value) in FIXED {
            set(name, value);
        }
        set("GIT_SSH_COMMAND", &self.ssh_command());

        if let (Some(origin), Some(login)) = (&self.url.http_origin, self.login()?) {
            set("NIXFLEET_GIT_USER", login.user.expose());
            set("NIXFLEET_GIT_PASSWORD", login.password.expose());
            // The empty value unsets the user's own helpers, which would store the token.
            let key = format!("credential.{origin}.helper");
            settings.extend(["", CREDENTIAL_HELPER].map(|helper| (key.clone(), helper.to_owned())));
        }

        let inherited = env::var("GIT_CONFIG_COUNT").ok().and_then(|it| it.parse::<u16>().ok());
        let first = usize::from(inherited.unwrap_or(0));
        for (index, (key, value)) in (first..).zip(&settings) {
            set(&format!("GIT_CONFIG_KEY_{index}"), key);
            set(&format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        set("GIT_CONFIG_COUNT", &(first + settings.len()).to_string());

        if let Some(path) = &self.access_tokens_file {
            let inherited = env::var("NIX_CONFIG").unwrap_or_default();
            let tokens = read_access_tokens(path)?.join(" ");
            set("NIX_CONFIG", &format!("{inherited}\nextra-access-tokens = {tokens}\n"));
        }

        vars.extend(network::environment());
        Ok(vars)
    }

    /// Masks every secret that [`env`](Self::env) hands out.
    pub fn redactor(&self) -> Redactor {
        let mut redactor = Redactor::default();
        // A file that cannot be read gives git no secret to repeat.
        if let Ok(Some(Login { user, password })) = self.login() {
            redactor.add(password.expose());
            if self.url.user.is_some() && user.expose().len() >= SHORTEST_TOKEN {
                redactor.add(user.expose());
            }
        }
        let tokens = self.access_tokens_file.iter().flat_map(|path| read_access_tokens(path));
        for entry in tokens.flatten() {
            // GitLab's are written `host=PAT:token`.
            let token = entry.split_once('=').map_or("", |(_host, token)| token);
            redactor.add(token.split_once(':').map_or(token, |(_kind, token)| token));
        }
        redactor
    }

    fn ssh_command(&self) -> String {
        let mut command = SSH.to_owned();
        if let Some(key) = &self.ssh_key_file {
            command += &format!(" -o IdentitiesOnly=yes -o {}", ssh_option("IdentityFile", key));
        }
        if let Some(hosts) = &self.known_hosts_file {
            command += &format!(" -o {}", ssh_option("UserKnownHostsFile", hosts));
        }
        command
    }

    /// The token file, which holds `TOKEN` or `USER:TOKEN`, wins over the URL.
    fn login(&self) -> Result<Option<Login>, SecretError> {
        let (mut user, mut password) = (self.url.user.clone(), self.url.password.clone());
        let secret = |text: &str| Secret::new(text.to_owned());
        if let Some(path) = &self.token_file {
            let token = Secret::read("repo.token_file", path)?;
            match token.expose().split_once(':').filter(|_| user.is_none()) {
                Some((name, token)) => (user, password) = (Some(secret(name)), Some(secret(token))),
                None => password = Some(token),
            }
        }
        Ok((user.is_some() || password.is_some()).then(|| Login {
            user: user.unwrap_or_else(|| secret(TOKEN_USER)),
            password: password.unwrap_or_else(|| secret("")),
        }))
    }
}

struct Login {
    user: Secret,
    password: Secret,
}

/// Quotes a path twice: for ssh's option parser, then for the shell that git starts ssh with.
fn ssh_option(name: &str, file: &Path) -> String {
    let file = path::absolute(file).unwrap_or_else(|_| file.to_owned());
    let file = file.to_string_lossy().replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%");
    format!("'{name}=\"{}\"'", file.replace('\'', r"'\''"))
}

/// Reads `host=token` entries, bare or as the `access-tokens = ...` line of a nix.conf.
fn read_access_tokens(path: &Path) -> Result<Vec<String>, SecretError> {
    const KEY: &str = "repo.access_tokens_file";
    let text = read_trimmed(KEY, path)?;
    let entries: Vec<_> = text
        .lines()
        .map(|line| line.split('#').next().unwrap_or_default())
        .map(|line| match line.split_once('=') {
            Some((name, value)) if name.trim().ends_with("access-tokens") => value,
            _ => line,
        })
        .flat_map(str::split_whitespace)
        .map(str::to_owned)
        .collect();
    let is_entry = |entry: &String| {
        entry.bytes().all(|byte| byte.is_ascii_graphic())
            && entry
                .split_once('=')
                .is_some_and(|(host, token)| !host.is_empty() && !token.is_empty())
    };
    if entries.is_empty() || !entries.iter().all(is_entry) {
        return Err(SecretError::new(
            KEY,
            path,
            Problem::Malformed("lines such as `github.com=TOKEN`"),
        ));
    }
    Ok(entries)
}
