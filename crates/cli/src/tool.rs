//! Running git, Nix and ssh-keygen, and the scratch directories that they work in.

use std::{
    env,
    fs::Permissions,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Output, Stdio},
};

use nixfleet_core::text::one_line;
use tempfile::TempDir;
use tokio::{
    io::AsyncWriteExt,
    process::{Child, Command},
};

use crate::error::{Error, Result};

const COMPLAINT_CHARS: usize = 500;

/// Starts a program with its output in pipes. It ends when it is dropped.
pub fn start(command: &mut Command) -> Result<Child> {
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    command.spawn().map_err(|error| {
        let program = command.as_std().get_program().display();
        Error::Failed(format!("cannot run `{program}`: {error}; it must be on PATH"))
    })
}

/// Runs a program to its end, whatever that is.
pub async fn run(command: &mut Command, input: &[u8]) -> Result<Output> {
    let mut child = start(command.stdin(Stdio::piped()))?;
    let stdin = child.stdin.take();
    let feed = async move {
        if let Some(mut stdin) = stdin {
            // A program that stops reading says why as it ends.
            let _ = stdin.write_all(input).await;
        }
    };
    let ((), output) = tokio::join!(feed, child.wait_with_output());
    output.map_err(|error| Error::io("run", Path::new(command.as_std().get_program()), &error))
}

/// What a program printed if it succeeded, and otherwise its complaint.
pub fn answer(output: &Output) -> Result<String, String> {
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(one_line(&String::from_utf8_lossy(&output.stderr), COMPLAINT_CHARS)),
    }
}

/// A directory for this user alone, which lasts until it is dropped.
pub struct Scratch {
    /// It passes through no symbolic link, which Nix would refuse.
    pub path: PathBuf,
    _directory: TempDir,
}

impl Scratch {
    pub fn create() -> Result<Self> {
        let private = Permissions::from_mode(0o700);
        let made = tempfile::Builder::new().prefix("nixfleet-").permissions(private).tempdir();
        made.and_then(|it| Ok(Self { path: it.path().canonicalize()?, _directory: it }))
            .map_err(|error| Error::io("write in", &env::temp_dir(), &error))
    }
}
