//! Reading a commit's `nixConfig`, for the caches that its build may use.

use std::{fs, path::PathBuf};

use nixfleet_core::{
    diagnosis::{classify::Step, halt::Halt},
    model::names::CommitId,
};
use nixfleet_support::flake_caches;

use super::GitFlake;
use crate::{job::program::Program, os::store::nix, source::caches::nix_settings};

impl GitFlake<'_> {
    /// Those that the host accepts, as lines of a nix.conf. A build can go on without them.
    pub(super) fn flakes_caches(&mut self, commit: &CommitId) -> Result<String, Halt> {
        match self.read_flakes_caches(commit) {
            Err(halt @ Halt::Failed { .. }) => {
                self.work.out.notice(&format!("the flake's nixConfig is not used: {}", halt.why()));
                Ok(String::new())
            }
            outcome => outcome,
        }
    }

    fn read_flakes_caches(&mut self, commit: &CommitId) -> Result<String, Halt> {
        // From the commit, so that no edit in the clone can name a cache.
        let file = PathBuf::from(self.flake_directory()).join("flake.nix");
        let object = format!("{commit}:{}", file.display());
        let flake = self.ask_git(&self.repo(), &["cat-file", "blob", &object])?.stdout;
        if !flake.contains("nixConfig") {
            return Ok(String::new());
        }
        let copy = self.work.job.file("flake.nix");
        fs::write(&copy, flake).map_err(|error| Halt::io("write", &copy, &error))?;
        let mut command = nix(&flake_caches::QUERY);
        command.current_dir(self.work.job.path());
        let wishes = self.work.run(Program::query(command))?.answer(Step::Evaluate)?;
        let accepted = flake_caches::accepted(&wishes, &nix_settings(self.work, "")?);
        let lines = accepted.into_iter().map(|(name, value)| format!("{name} = {value}"));
        Ok(Vec::from_iter(lines).join("\n"))
    }
}
