//! A real Gitea on loopback, with one user and one private repository.

use std::{
    env, fs,
    io::{self, Write},
    os::unix::{
        fs::{PermissionsExt, chown},
        process::CommandExt as _,
    },
};

use nixfleet_core::model::names::CommitId;
use nixfleet_e2e::*;

use super::http::basic;

const USER: &str = "acme";
const PASSWORD: &str = "a-password-of-a-scratch-forge";
/// Gitea does not run as root.
const NOBODY: u32 = 65534;

pub struct Gitea {
    api: Api,
    port: Port,
    _process: Process,
}

impl Gitea {
    pub const REPOSITORY: &str = "acme/fleet";

    /// `None`, outside CI, where Gitea is not installed.
    pub fn start(sandbox: &Sandbox) -> Option<Self> {
        if !program("gitea").is_file() {
            let why = "Gitea is not installed; run `scripts/test setup`, with micromamba";
            assert!(!env::var("CI").is_ok_and(|it| it == "true"), "{why}");
            // The test runner would swallow `eprintln!`.
            io::stderr().write_all(format!("\nskipped a test: {why}\n").as_bytes()).unwrap();
            return None;
        }
        let (port, home) = (Port::reserve(), sandbox.path("gitea"));
        let settings = sandbox.write("gitea/app.ini", settings(&port));
        let (mut binary, is_root) = (program("gitea"), rustix::process::geteuid().is_root());
        if is_root {
            // It may be installed in root's home.
            sandbox.command("install").arg(&binary).arg(&home).succeeds();
            binary = home.join("gitea");
            fs::set_permissions(sandbox.root(), fs::Permissions::from_mode(0o711)).unwrap();
            for path in [&home, &settings, &binary] {
                chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
        let gitea = |arguments: &[&str]| {
            let mut command = sandbox.command(&binary);
            command.current_dir(&home).env("HOME", &home).env("TMPDIR", &home);
            command.arg("--work-path").arg(&home).arg("--config").arg(&settings).args(arguments);
            if is_root {
                command.uid(NOBODY).gid(NOBODY);
            }
            command
        };
        gitea(&["migrate"]).succeeds();
        gitea(&["admin", "user", "create", "--username", USER, "--password", PASSWORD])
            .args(["--email", "acme@example.org", "--must-change-password=false"])
            .succeeds();

        let mut process = sandbox.spawn("gitea", &mut gitea(&["web"]));
        let login = basic(&format!("{USER}:{PASSWORD}"));
        let api = Api::new(port.address).with_header("authorization", &login);
        wait_until("Gitea to answer", || {
            assert!(process.status().is_none(), "Gitea ended:\n{}", process.log());
            api.call("GET", "/api/v1/version").try_send().is_ok_and(|it| it.status == 200)
        });
        api.post("/user/repos", &json!({ "name": "fleet", "private": true })).expect(201);
        Some(Self { api, port, _process: process })
    }

    pub fn api_url(&self) -> String {
        format!("http://{}/api/v1", self.port.address)
    }

    pub fn token(&self, scope: &str) -> String {
        let order = json!({ "name": scope, "scopes": [scope] });
        let token: Value =
            self.api.post(&format!("/users/{USER}/tokens"), &order).expect(201).json();
        token["sha1"].as_str().unwrap().to_owned()
    }

    /// Gives it the commits that the fleet's own remote has.
    pub fn mirror(&self, repo: &Repo) {
        let url =
            format!("http://{USER}:{PASSWORD}@{}/{}.git", self.port.address, Self::REPOSITORY);
        repo.git(["push", url.as_str(), "HEAD:refs/heads/main"]);
    }

    /// The newest, once there is one.
    pub fn status(&self, commit: &CommitId) -> Option<Value> {
        let answer = self.api.get(&format!("/repos/{}/statuses/{commit}", Self::REPOSITORY));
        let statuses: Vec<Value> = serde_json::from_str(&answer.text).ok()?;
        statuses.into_iter().max_by_key(|it| it["id"].as_u64())
    }
}

/// With all that would reach beyond loopback turned off.
fn settings(port: &Port) -> String {
    let (address, number) = (port.address, port.address.port());
    format!(
        "[server]\n\
         HTTP_ADDR = 127.0.0.1\n\
         HTTP_PORT = {number}\n\
         ROOT_URL = http://{address}/\n\
         DISABLE_SSH = true\n\
         OFFLINE_MODE = true\n\
         [database]\n\
         DB_TYPE = sqlite3\n\
         SQLITE_JOURNAL_MODE = WAL\n\
         SQLITE_TIMEOUT = 20000\n\
         [security]\n\
         INSTALL_LOCK = true\n\
         [actions]\n\
         ENABLED = false\n\
         [cron.update_checker]\n\
         ENABLED = false\n"
    )
}
