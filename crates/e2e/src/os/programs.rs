//! Where the binaries under test, and the tools that they need, are found.

use std::{
    env, fs,
    io::{self, Write},
    path::{self, Path, PathBuf},
    process,
    sync::Once,
};

/// Which source a program was built from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Version {
    #[default]
    Today,
    /// The last release, which `scripts/test release` builds.
    Release,
}

impl Version {
    pub fn program(self, name: &str) -> PathBuf {
        match self {
            Self::Today => program(name),
            Self::Release => program("release").join(name),
        }
    }

    pub fn agent(self) -> Stamp {
        match self {
            Self::Today => Stamp::First,
            Self::Release => Stamp::Release,
        }
    }

    pub fn other(self) -> Self {
        match self {
            Self::Today => Self::Release,
            Self::Release => Self::Today,
        }
    }
}

/// A build of the agent. The first two are today's, and differ only in the commit stamped into them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stamp {
    #[default]
    First,
    Next,
    Release,
}

impl Stamp {
    pub fn commit(self) -> String {
        match self {
            Self::First => "1".repeat(40),
            Self::Next => "2".repeat(40),
            Self::Release => {
                let file = Version::Release.program("commit");
                fs::read_to_string(file).expect("the release was built").trim().to_owned()
            }
        }
    }

    pub fn program(self) -> PathBuf {
        match self {
            Self::First => program("nixfleet-agent"),
            Self::Next => program("nixfleet-agent-next"),
            Self::Release => Version::Release.program("nixfleet-agent"),
        }
    }
}

/// The binary under test with this name.
pub fn program(name: &str) -> PathBuf {
    let default = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/test-bin");
    let directory = env::var_os("NIXFLEET_TEST_BIN").map_or_else(default, PathBuf::from);
    path::absolute(directory.join(name)).expect("the working directory exists")
}

/// `PATH`, with the chosen Nix first.
pub(crate) fn search_path() -> String {
    let path = env::var("PATH").unwrap_or_default();
    match env::var("NIXFLEET_TEST_NIX") {
        Ok(nix) if !nix.is_empty() => format!("{nix}:{path}"),
        _ => path,
    }
}

pub(crate) fn find_tool(name: &str) -> Option<PathBuf> {
    env::split_paths(&search_path()).map(|it| it.join(name)).find(|it| it.is_file())
}

/// Why no fleet can run on this machine, if none can.
pub fn missing_prerequisite() -> Option<String> {
    if !cfg!(target_os = "linux") {
        return Some("the harness needs Linux".to_owned());
    }
    let dashboard = program("nixfleet-dashboard");
    if !dashboard.is_file() {
        return Some(format!("there is no {}; run `scripts/test build`", dashboard.display()));
    }
    let tools = ["git", "nix", "flock", "ssh-keygen"];
    let tool = tools.into_iter().find(|it| find_tool(it).is_none())?;
    Some(format!("`{tool}` is not installed; run `scripts/test setup`"))
}

/// All tests need the same things, so outside CI they are skipped together, with one message.
pub(crate) fn require_prerequisites() {
    static SKIP: Once = Once::new();
    let Some(why) = missing_prerequisite() else { return };
    assert!(!env::var("CI").is_ok_and(|it| it == "true"), "{why}");
    SKIP.call_once(|| {
        // The test runner would swallow `eprintln!`.
        let _ = writeln!(io::stderr(), "\nskipped the end-to-end tests: {why}");
        process::exit(0);
    });
}
