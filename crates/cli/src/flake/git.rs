//! Asking git about one repository.

use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::{
    error::{Error, Result},
    tool,
};

/// The user's own settings must not change which files a commit has, or what is in them.
const SETTINGS: [&str; 6] = [
    "core.attributesFile=/dev/null",
    "core.autocrlf=false",
    "core.eol=lf",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.symlinks=true",
];

pub struct Git {
    pub directory: PathBuf,
    index: Option<PathBuf>,
}

impl Git {
    pub fn at(directory: &Path) -> Self {
        Self { directory: directory.to_owned(), index: None }
    }

    /// Leaves the checkout's own index alone.
    pub fn with_index(directory: &Path, index: PathBuf) -> Self {
        Self { index: Some(index), ..Self::at(directory) }
    }

    /// Its output without the last line end, or else its complaint.
    pub async fn ask(&self, arguments: &[&str], input: &str) -> Result<Result<String, String>> {
        let mut command = Command::new("git");
        command.arg("-C").arg(&self.directory).env_remove("GIT_LFS_SKIP_SMUDGE");
        if let Some(index) = &self.index {
            command.env("GIT_INDEX_FILE", index);
            command.args(SETTINGS.into_iter().flat_map(|setting| ["-c", setting]));
        }
        let output = tool::run(command.args(arguments), input.as_bytes()).await?;
        Ok(tool::answer(&output).map(|it| it.strip_suffix('\n').unwrap_or(&it).to_owned()))
    }

    pub async fn run(&self, arguments: &[&str]) -> Result<String> {
        self.feed(arguments, "").await
    }

    pub async fn feed(&self, arguments: &[&str], input: &str) -> Result<String> {
        self.ask(arguments, input).await?.map_err(|complaint| {
            Error::Failed(format!("git failed in {}: {complaint}", self.directory.display()))
        })
    }

    /// `None` where git says no by failing.
    pub async fn find(&self, arguments: &[&str]) -> Result<Option<String>> {
        Ok(self.ask(arguments, "").await?.ok())
    }
}
