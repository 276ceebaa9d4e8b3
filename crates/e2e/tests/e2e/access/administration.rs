//! Root administers a dashboard that runs as another user, as `nixfleet-admin` does.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt, chown},
    path::{Path, PathBuf},
    process::Command,
};

use nixfleet_e2e::*;

const OWNER: u32 = 54321;
const RUN_AS: &str = "--run-as=54321:54321";

/// The owner can reach the program, its settings and `data`. Only root can enter `private`.
struct Server(Sandbox);

impl Server {
    fn install() -> Option<Self> {
        if !rustix::process::geteuid().is_root() {
            assert!(std::env::var_os("CI").is_none(), "this test needs root");
            eprintln!("skipped, because it needs root");
            return None;
        }
        let sandbox = Sandbox::create();
        let data = sandbox.path("data");
        let config = format!("listen = '127.0.0.1:0'\ndata_dir = {data:?}");
        set_mode(&sandbox.write("dashboard.toml", config), 0o644);
        set_mode(sandbox.root(), 0o755);
        // Another program copies it, since a file that a thread here has open cannot be run.
        sandbox.command("install").arg(program("nixfleet-dashboard")).arg("dashboard").succeeds();
        for directory in [&data, &sandbox.path("private")] {
            fs::create_dir(directory).unwrap();
            set_mode(directory, 0o700);
        }
        chown(data, Some(OWNER), Some(OWNER)).unwrap();
        Some(Self(sandbox))
    }

    fn admin(&self, arguments: &[&str]) -> Command {
        let mut command = self.0.command(self.0.path("dashboard"));
        command.current_dir(self.0.path("private"));
        command.arg("--config").arg(self.0.path("dashboard.toml")).args(arguments);
        command
    }

    /// A name can be given to one token only, which shows whether the database has it.
    fn adds_token(&self, name: &str) -> bool {
        self.admin(&["token", "create", name, "--role", "viewer"]).outcome().code == Some(0)
    }

    fn files(&self, directory: &str) -> Vec<PathBuf> {
        fs::read_dir(self.0.path(directory)).unwrap().map(|it| it.unwrap().path()).collect()
    }

    #[track_caller]
    fn data_is_the_owners_alone(&self) {
        for file in self.files("data") {
            assert_eq!(owner_and_mode(&file), (OWNER, 0o600), "{file:?}");
        }
    }
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

fn owner_and_mode(path: &Path) -> (u32, u32) {
    let metadata = path.metadata().unwrap();
    (metadata.uid(), metadata.mode() & 0o777)
}

#[test]
fn root_backs_up_and_restores_where_only_it_can_reach() {
    let Some(server) = Server::install() else { return };
    let absolute = server.0.path("private/absolute.db");
    assert!(server.adds_token("before"));

    for file in ["relative.db", absolute.to_str().unwrap()] {
        server.admin(&[RUN_AS, "backup", file]).succeeds();
        assert_eq!(owner_and_mode(&server.0.path("private").join(file)), (0, 0o600));
        let again = server.admin(&[RUN_AS, "backup", file]).outcome().exits(1);
        assert_contains(again.text(), "exists already");

        assert!(server.adds_token("after"));
        server.admin(&[RUN_AS, "restore", file]).succeeds();
        server.data_is_the_owners_alone();
        assert!(!server.adds_token("before"));
    }
    assert_eq!(server.files("private").len(), 2);
}

#[test]
fn a_failure_names_roots_file_and_leaves_nothing_behind() {
    let Some(server) = Server::install() else { return };
    let fails = |task, file| server.admin(&[task, file]).outcome().exits(1).text();

    assert_contains(fails("backup", "early.db"), "nixfleet.db: No such file");
    assert_contains(fails("backup", "absent/x.db"), "cannot write absent/x.db");
    assert_eq!(server.files("private"), [] as [PathBuf; 0]);

    assert!(server.adds_token("kept"));
    server.0.write("private/list", "not a database, though long enough to be taken for one");
    assert_contains(fails("restore", "list"), "error: list is not a NixFleet database");
    assert_contains(fails("restore", "absent.db"), "absent.db: No such file");
    server.data_is_the_owners_alone();
    assert!(!server.adds_token("kept"));
}

#[test]
fn a_database_is_never_restored_without_its_log() {
    let Some(server) = Server::install() else { return };
    let dashboard = server.0.spawn("dashboard", &mut server.admin(&[RUN_AS]));
    dashboard.prints("listening on ");
    server.admin(&["backup", "empty.db"]).succeeds();
    assert!(server.adds_token("in-the-log"));
    drop(dashboard);

    server.admin(&["restore", "empty.db"]).succeeds();
    let log = server.files("data").into_iter().find_map(|file| {
        file.to_str().filter(|it| it.contains("replaced"))?.strip_suffix("-wal").map(str::to_owned)
    });
    let replaced = log.expect("a killed dashboard leaves its log");
    for suffix in ["", "-wal"] {
        let copy = server.0.path(format!("private/copy.db{suffix}"));
        fs::copy(format!("{replaced}{suffix}"), copy).unwrap();
    }
    let refusal = server.admin(&["restore", "copy.db"]).outcome().exits(1);
    assert_contains(refusal.text(), "chown 54321:54321");

    server.admin(&["restore", &replaced]).succeeds();
    assert!(!server.adds_token("in-the-log"));
}

#[test]
fn root_may_keep_the_settings_to_itself() {
    let Some(server) = Server::install() else { return };
    assert!(server.adds_token("first"));
    set_mode(&server.0.path("dashboard.toml"), 0o600);
    assert!(server.adds_token("second"));
    server.admin(&["backup", "copy.db"]).succeeds();
    server.data_is_the_owners_alone();
}

#[test]
fn no_database_is_made_as_root_in_a_directory_that_the_owner_lacks() {
    let Some(server) = Server::install() else { return };
    chown(server.0.path("data"), Some(0), Some(0)).unwrap();
    let refusal = server.admin(&[RUN_AS, "login-link"]).outcome().exits(1);
    assert_contains(refusal.text(), "Permission denied");
    assert_eq!(server.files("data"), [] as [PathBuf; 0]);
}
