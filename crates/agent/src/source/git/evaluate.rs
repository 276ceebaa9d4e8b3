//! From a commit to a system in the store, with one evaluation however many jobs ask.

use std::{fs, path::Path};

use nixfleet_core::{
    command::job::Phase,
    diagnosis::{
        classify::Step,
        failure::{Cause, Failure},
        halt::Halt,
    },
    host::report::Evaluation,
    model::store_path::StorePath,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::GitFlake;
use crate::{
    job::program::{Kind, Program},
    os::store::{self, JSON_LOG, nix},
    parse,
    source::{Revision, caches::add_nix_settings, retries::Retrying},
    state::Evaluated,
};

/// Forcing `drvPath` also writes the derivation to the store, where the build finds it.
const PATHS_OF: &str =
    r#"it: { drv = it.drvPath; out = it.outPath; output = it.outputName or "out"; }"#;

/// An older Nix reads a commit through `git archive`, which would obey the user's own git config.
const NO_CONVERSIONS: [(&str, &str); 3] =
    [("core.autocrlf", "false"), ("core.eol", "lf"), ("core.attributesFile", "/dev/null")];

#[derive(Deserialize)]
struct Paths {
    drv: StorePath,
    /// A content-addressed derivation has only a placeholder here.
    out: String,
    output: String,
}

impl GitFlake<'_> {
    /// After a pull. A fault of the commit's is the system's status, and any other fails the pull.
    pub(super) fn evaluate_for_status(
        &mut self,
        revision: &Revision,
    ) -> Result<Option<StorePath>, Halt> {
        if !self.config.evaluate_on_pull {
            return Ok(None);
        }
        match self.evaluate(revision, true) {
            Ok(evaluated) => Ok(evaluated.evaluation.system),
            Err(halt) if is_the_commits(&halt) => {
                self.work.out.notice(halt.why());
                Ok(None)
            }
            Err(mut halt) => {
                if let Halt::Failed { failure: Failure { hint: Some(hint), .. }, .. } = &mut halt {
                    hint.push_str(" The clone has moved, so another pull needs `--force`.");
                }
                Err(halt)
            }
        }
    }

    /// The result stays rooted until the next build, so a switch finds what a preview has built.
    pub(super) fn realise(&mut self, revision: &Revision) -> Result<StorePath, Halt> {
        let mut evaluated = self.evaluate(revision, false)?;
        let expected = evaluated.evaluation.system.clone();
        self.work.out.phase(Phase::Building, expected.as_ref().map_or("", StorePath::name));

        let root = self.roots().join("built");
        let wanted = buildable(&evaluated).unwrap_or_default().to_owned();
        let caches = self.flakes_caches(&revision.commit)?;
        // `nix build` would name an output of a derivation differently before and after Nix 2.15.
        self.with_nix_retries(&caches, |this, settings| {
            let mut environment = this.remote_env(&[]).unwrap_or_default();
            add_nix_settings(&mut environment, settings);
            let mut command = store::realise(&root)?;
            command.args(JSON_LOG).arg(&wanted).envs(environment);
            this.work.run(Program::new(command, Kind::NixBuild))?.answer(Step::Build)
        })?;

        let system = expected.clone().or_else(|| store::resolve(&root)).ok_or_else(|| {
            let message = format!("Nix built {wanted}, and left no link at {}", root.display());
            Halt::new(Cause::Unknown, message, "Build the system's default output.")
        })?;
        if expected.is_none() {
            evaluated.evaluation.system = Some(system.clone());
            self.learn(|facts| facts.evaluated = Some(evaluated))?;
        }
        self.work.out.say(&format!("built {system}"));
        Ok(system)
    }

    fn evaluate(&mut self, revision: &Revision, low_priority: bool) -> Result<Evaluated, Halt> {
        let is_plain = self.is_plain(&self.repo(), &revision.commit)?;
        let flake = if is_plain {
            self.url_of(revision)
        } else {
            format!("flake:{}", self.snapshot_name(revision))
        };
        let installable = format!("{flake}#{}", encode(&self.wanted.attribute));
        let known = self.work.state.facts().evaluated.filter(|it| it.installable == installable);
        if let Some(known) = known.filter(|it| buildable(it).is_some()) {
            self.work.out.say(&format!("{} has been evaluated already", revision.commit.short()));
            return Ok(known);
        }

        self.work.out.phase(Phase::Evaluating, &self.wanted.attribute);
        let snapshot = if is_plain { None } else { Some(self.snapshot(revision)?) };
        let paths = self.with_nix_retries("", |this, settings| {
            let mut environment =
                this.remote_env(&NO_CONVERSIONS.map(|(key, value)| (key.into(), value.into())))?;
            add_nix_settings(&mut environment, settings);
            let mut command =
                nix(&["eval", "--json", "--no-update-lock-file", "--apply", PATHS_OF]);
            command.args(JSON_LOG).arg(&installable).envs(environment);
            if let Some(snapshot) = &snapshot {
                command.arg("--flake-registry").arg(snapshot.registry());
            }
            command.current_dir(this.repo().0);
            let program = Program::new(command, Kind::NixEvaluate).at_low_priority(low_priority);
            let answer = this.work.run(program)?.answer(Step::Evaluate)?;
            serde_json::from_str::<Paths>(&answer).map_err(|error| {
                let message = format!("{} is no derivation: {error}", this.wanted.attribute);
                Halt::new(Cause::EvaluationError, message, "Name an attribute that Nix can build.")
            })
        });
        let paths = match paths {
            Err(halt) if !is_the_commits(&halt) => return Err(halt),
            paths => paths,
        };

        let flake = self.repo().0.join(&self.config.repo.directory);
        let lock = fs::read(flake.join("flake.lock")).unwrap_or_default();
        let failure = paths.as_ref().err().and_then(Halt::failure);
        let evaluated = Evaluated {
            installable,
            derivation: paths.as_ref().ok().map(|it| format!("{}!{}", it.drv, it.output)),
            evaluation: Evaluation {
                commit: revision.commit.clone(),
                system: paths.as_ref().ok().and_then(|it| it.out.parse().ok()),
                error: failure.map(|it| self.work.out.sentence(&it.message)),
                nixpkgs_date: parse::nix::nixpkgs_date(&lock),
            },
        };
        let noted = self.learn(|facts| facts.evaluated = Some(evaluated.clone()));
        paths.and(noted).map(|()| evaluated)
    }

    /// With `rev`, Nix reads the commit itself, so nothing in the work tree can affect the system.
    fn url_of(&self, revision: &Revision) -> String {
        let path = self.repo().0.to_string_lossy().into_owned();
        // Nix 2.8 takes a path neither escaped nor unescaped, and newer ones frown on a relative one.
        let place = if encode(&path) == path { format!("//{path}") } else { ".".to_owned() };
        let mut flake = format!("git+file:{place}?rev={}", revision.commit);
        let directory = self.flake_directory();
        if !directory.is_empty() {
            flake += &format!("&dir={}", encode(&directory));
        }
        flake
    }

    pub(super) fn flake_directory(&self) -> String {
        let parts = self.config.repo.directory.iter().filter(|part| *part != ".");
        parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
    }
}

fn is_the_commits(halt: &Halt) -> bool {
    halt.failure().is_some_and(|it| it.cause.lies_in_the_commit())
}

/// What to ask Nix for, unless the garbage collector has taken both derivation and system.
fn buildable(evaluated: &Evaluated) -> Option<&str> {
    let derivation = evaluated.derivation.as_deref();
    let system = evaluated.evaluation.system.as_ref().map(StorePath::as_str);
    let exists = |wanted: &&str| wanted.split('!').next().is_some_and(|it| Path::new(it).exists());
    derivation.filter(exists).or(system.filter(exists))
}

/// For a part of a flake reference, which is a URL.
fn encode(text: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'.')
        .remove(b'_')
        .remove(b'~')
        .remove(b'/')
        .remove(b'@')
        .remove(b'+');
    utf8_percent_encode(text, ESCAPED).to_string()
}
