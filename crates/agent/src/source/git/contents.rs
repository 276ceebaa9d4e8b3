//! Making a work tree hold what the commit's author sees, where git stores something else.
//!
//! A signature on the commit covers all of it: a submodule is named by its commit, an LFS file by
//! its SHA-256, and git-crypt authenticates what it decrypts.

use std::path::Path;

use nixfleet_core::{
    diagnosis::{failure::Cause, halt::Halt},
    model::names::CommitId,
};
use wildmatch::WildMatch;

use super::{
    GitFlake,
    clone::{Repo, remove},
};

/// The git attribute of a path that no system needs. Being part of the commit, it also works on a
/// host that cannot take a new setting because it refuses every commit.
const AS_STORED: &str = "nixfleet-as-stored";
/// The attributes by which a checkout, or the archive that an older Nix reads, differs from a commit.
const CONVERSIONS: &str = "filter|ident|crlf|working-tree-encoding|export-ignore|export-subst";
const SUBMODULE_MODE: &str = "160000";
/// Few enough for any system's limit on a command line.
pub(super) const PATHS_AT_ONCE: usize = 200;

impl GitFlake<'_> {
    /// Whether every version of Nix finds in the commit itself what its author sees.
    pub(super) fn is_plain(&mut self, repo: &Repo, commit: &CommitId) -> Result<bool, Halt> {
        let commit = commit.as_str();
        let folders = self.git(repo, &["ls-tree", "-r", "-d", commit])?;
        if self.config.repo.submodules && folders.lines().any(|it| it.starts_with(SUBMODULE_MODE)) {
            return Ok(false);
        }
        let search = ["grep", "-qwE", CONVERSIONS, commit, "--", ":(glob)**/.gitattributes"];
        Ok(self.ask_git(repo, &search)?.exit == Some(1))
    }

    /// Fills in a fresh checkout's filtered files and submodules, and theirs. `top` is the clone.
    /// Returns how many files the work tree then holds.
    pub(super) fn complete(&mut self, top: &Repo, repo: &Repo) -> Result<usize, Halt> {
        let index = self.git(repo, &["ls-files", "-z", "--stage"])?;
        let (mut files, mut submodules) = (Vec::new(), Vec::new());
        for (about, path) in index.split('\0').filter_map(|entry| entry.split_once('\t')) {
            if about.starts_with(SUBMODULE_MODE) { &mut submodules } else { &mut files }.push(path);
        }
        self.run_filters(top, repo, &files)?;

        let mut count = files.len();
        for path in &submodules {
            // Git takes a submodule that is at the right commit to be in order, whatever it holds.
            repo.empty(path)?;
        }
        if self.config.repo.submodules {
            for path in self.needed(top, repo, &submodules)? {
                self.check_out_submodule(repo, path).map_err(|halt| {
                    lacking(halt, Cause::MissingSubmodule, &top.name_of(repo, path))
                })?;
                count += self.complete(top, &repo.submodule(path))?;
            }
        }
        Ok(count)
    }

    fn check_out_submodule(&mut self, repo: &Repo, path: &str) -> Result<(), Halt> {
        self.git(repo, &["--literal-pathspecs", "submodule", "--quiet", "sync", "--", path])?;
        // Git refuses a local path unless it is told, and a local repository has no other kind.
        let is_local = ["/", "file://"].iter().any(|it| self.access.url.for_git().starts_with(it));
        let local_paths =
            format!("protocol.file.allow={}", if is_local { "always" } else { "user" });
        // `--checkout` overrules an `update = none`, which spares a clone and not a system.
        let update = ["submodule", "update", "--progress", "--init", "--force", "--checkout"];
        let git = ["-c", &local_paths, "--literal-pathspecs"];
        self.download(repo, &[&git[..], &update, &["--no-recommend-shallow", "--", path]].concat())
    }

    /// Those of `paths` that neither the commit nor the host's config leaves as git stores them.
    pub(super) fn needed<'p>(
        &mut self,
        top: &Repo,
        repo: &Repo,
        paths: &[&'p str],
    ) -> Result<Vec<&'p str>, Halt> {
        let names: Vec<_> = paths.iter().map(|path| top.name_of(repo, path)).collect();
        let marks = self.attribute(top, AS_STORED, &names)?;
        let patterns = self.config.repo.as_stored.iter();
        let patterns: Vec<_> = patterns.map(|it| WildMatch::new(it.trim_matches('/'))).collect();
        let is_listed = |name: &str| {
            let mut folders = Path::new(name).ancestors().filter_map(Path::to_str);
            folders.any(|folder| patterns.iter().any(|pattern| pattern.matches(folder)))
        };
        let entries = paths.iter().zip(&names).zip(marks);
        let needed = entries.filter(|((_, name), mark)| mark.is_none() && !is_listed(name));
        Ok(needed.map(|((path, _), _)| *path).collect())
    }

    /// The value that each path has for a git attribute.
    pub(super) fn attribute(
        &mut self,
        repo: &Repo,
        attribute: &str,
        paths: &[impl AsRef<str>],
    ) -> Result<Vec<Option<String>>, Halt> {
        let mut values = Vec::new();
        for paths in paths.chunks(PATHS_AT_ONCE) {
            let mut query = vec!["check-attr", "-z", attribute, "--"];
            query.extend(paths.iter().map(AsRef::as_ref));
            // Each answer is the path, the attribute and the value.
            let answers = self.git(repo, &query)?;
            let answers = answers.split('\0').skip(2).step_by(3);
            values.extend(
                answers.map(|it| (!matches!(it, "unspecified" | "unset")).then(|| it.into())),
            );
        }
        Ok(values)
    }
}

impl Repo {
    fn submodule(&self, path: &str) -> Self {
        Self(self.0.join(path))
    }

    /// A path within `inner`, as it is called from here.
    pub(super) fn name_of(&self, inner: &Self, path: &str) -> String {
        inner.0.strip_prefix(&self.0).unwrap_or(&inner.0).join(path).to_string_lossy().into_owned()
    }

    fn empty(&self, folder: &str) -> Result<(), Halt> {
        let folder = self.0.join(folder);
        remove(&folder)?;
        std::fs::create_dir_all(&folder).map_err(|error| Halt::io("create", &folder, &error))
    }
}

/// Says which path the host could not get, and how to do without it.
pub(super) fn lacking(mut halt: Halt, unless_known: Cause, name: &str) -> Halt {
    if let Halt::Failed { failure, .. } = &mut halt {
        if failure.cause == Cause::Unknown {
            failure.cause = unless_known;
        }
        let why = failure.message.trim_start_matches("fetching the repository failed: ");
        failure.message = format!("cannot get the real content of {name}: {why}");
        let pattern = if name.contains(' ') { format!("\"/{name}\"") } else { format!("/{name}") };
        let way_out = format!(
            "If no system needs it, push the line `{pattern} {AS_STORED}` in .gitattributes, or \
             list it in `repo.as_stored`."
        );
        failure.hint = Some(failure.hint.iter().fold(way_out, |rest, fix| format!("{fix} {rest}")));
    }
    halt
}
