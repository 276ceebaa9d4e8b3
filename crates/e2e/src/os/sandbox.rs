//! A scratch directory, and every process that is started in it.

use std::{
    env,
    ffi::OsStr,
    fs,
    io::Write,
    os::unix::{fs::PermissionsExt, process::CommandExt as _},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::Arc,
    thread,
};

use crate::os::{
    files::read_lossy,
    process::{Pid, Process},
    programs::{require_prerequisites, search_path},
};

const LOG_LINES_SHOWN: usize = 60;

/// When the last clone is dropped, or the test process dies, all that was started here is killed.
#[derive(Clone)]
pub struct Sandbox(Arc<Inner>);

struct Inner {
    root: PathBuf,
    janitor: Child,
}

impl Sandbox {
    pub fn create() -> Self {
        require_prerequisites();
        let scratch = tempfile::Builder::new().prefix("nixfleet-e2e-").tempdir();
        // Nix refuses a store below a symbolic link.
        let root = scratch.and_then(|it| it.keep().canonicalize()).expect("a scratch directory");
        let janitor = Command::new("sh")
            .args(["-c", include_str!("../fixtures/janitor.sh"), "janitor"])
            .arg(&root)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Ctrl-C must end the test and not its janitor.
            .process_group(0)
            .spawn()
            .expect("sh starts");
        let sandbox = Self(Arc::new(Inner { root, janitor }));
        sandbox.write("home/.gitconfig", "[user]\nname = Test\nemail = test@example.org\n");
        configure_nix(&sandbox);
        sandbox
    }

    pub fn root(&self) -> &Path {
        &self.0.root
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root().join(relative)
    }

    /// Writes a file, with its directories. One that starts with `#!` is made executable.
    pub fn write(&self, relative: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.with_directories(relative);
        let mode = if contents.as_ref().starts_with(b"#!") { 0o700 } else { 0o600 };
        fs::write(&path, contents)
            .and_then(|()| fs::set_permissions(&path, fs::Permissions::from_mode(mode)))
            .unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
        path
    }

    /// A command with a clean environment, in which Nix uses this sandbox's own store.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.root())
            .stdin(Stdio::null())
            .env_clear()
            .env("NIXFLEET_SANDBOX", self.root())
            .env("PATH", search_path())
            .env("HOME", self.path("home"))
            .env("TMPDIR", self.path("home"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("NIX_STORE_DIR", self.path("nix/store"))
            .env("NIX_STATE_DIR", self.path("nix/var"))
            .env("NIX_LOG_DIR", self.path("nix/log"))
            .env("NIX_CONF_DIR", self.path("nix/etc"));
        command
    }

    /// Starts a command whose output is appended to the log `name`.
    pub fn spawn(&self, name: &str, command: &mut Command) -> Process {
        Process::start(command, self.log_file(name))
    }

    /// The live processes that were started here, however far they have detached themselves.
    pub fn processes(&self) -> Vec<Pid> {
        let mark = format!("NIXFLEET_SANDBOX={}", self.root().display());
        Pid::all().filter(|it| it.environment().contains(&mark)).collect()
    }

    pub(crate) fn print_logs(&self) {
        self.0.print_logs();
    }

    pub(crate) fn log_file(&self, name: &str) -> PathBuf {
        self.with_directories(format!("logs/{name}.log"))
    }

    fn with_directories(&self, relative: impl AsRef<Path>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().expect("it lies below the root")).expect("room on disk");
        path
    }
}

impl Inner {
    fn print_logs(&self) {
        for log in fs::read_dir(self.root.join("logs")).into_iter().flatten().flatten() {
            print_tail(&log.file_name().to_string_lossy(), &read_lossy(&log.path()));
        }
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        let mut input = self.janitor.stdin.take();
        if thread::panicking() {
            self.print_logs();
            if let (Some(input), Some(_)) = (&mut input, env::var_os("NIXFLEET_TEST_KEEP")) {
                let _ = writeln!(input, "keep");
                eprintln!("kept {}", self.root.display());
            }
        }
        drop(input);
        let _ = self.janitor.wait();
    }
}

/// Builds run unsandboxed, so that they can use the machine's shell and wait at a gate.
fn configure_nix(sandbox: &Sandbox) {
    let registry = sandbox.write("nix/etc/registry.json", r#"{"version":2,"flakes":[]}"#);
    let settings = format!(
        "experimental-features = nix-command flakes\n\
         flake-registry = {}\n\
         build-users-group =\n\
         substituters =\n\
         sandbox = false\n\
         fsync-metadata = false\n\
         gc-reserved-space = 0\n",
        registry.display()
    );
    sandbox.write("nix/etc/nix.conf", settings);
}

pub(crate) fn print_tail(title: &str, text: &str) {
    eprintln!("──── {title}");
    for line in text.lines().skip(text.lines().count().saturating_sub(LOG_LINES_SHOWN)) {
        eprintln!("{line:.400}");
    }
}
