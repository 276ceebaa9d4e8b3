//! Building many systems at once, with Nix's own builders and caches.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use nixfleet_core::{
    diagnosis::classify::{Step, classify},
    model::store_path::StorePath,
};
use nixfleet_support::flake_caches;

use super::{
    Outcome,
    evaluate::Derivation,
    nix::{self, Ran, nix, nix_store},
    snapshot::Snapshot,
    store::Store,
};
use crate::{
    error::{Error, Result},
    ui::Steps,
};

pub struct Builder<'a> {
    /// Links in this directory keep what was built from the garbage collector.
    roots: PathBuf,
    options: Vec<String>,
    steps: &'a Steps,
}

impl<'a> Builder<'a> {
    pub async fn new(snapshot: &Snapshot, roots: &Path, steps: &'a Steps) -> Result<Self> {
        let roots = roots.join(snapshot.commit.id.as_str());
        fs::create_dir_all(&roots).map_err(|error| Error::io("create", &roots, &error))?;
        Ok(Self { roots, options: options_of(snapshot).await?, steps })
    }

    /// Keeps a path that is in the store for as long as what is built.
    pub async fn keep(&self, path: &StorePath) -> Result<()> {
        let mut command = nix_store(&["--realise", path.as_str(), "--add-root"]);
        let ran = nix::run(command.arg(self.roots.join(path.short())), None).await?;
        ran.answer().map(drop).map_err(|why| Error::Failed(format!("cannot keep {path}: {why}")))
    }

    /// One Nix builds them all, so that it can keep every builder busy. When it fails, the systems
    /// that need what failed are set aside, and it goes on with the others.
    pub async fn build(
        &self,
        derivations: BTreeSet<&Derivation>,
    ) -> Result<BTreeMap<Derivation, Outcome<StorePath>>> {
        let mut outcomes = BTreeMap::new();
        let mut batches = vec![Vec::from_iter(derivations)];
        while let Some(batch) = batches.pop() {
            let Some(&first) = batch.first() else { continue };
            let mut command = nix_store(&["--realise", "--keep-going", "--add-root"]);
            command.arg(self.roots.join(first.drv.short())).args(&self.options);
            // `nix build` names an output of a derivation differently before and after Nix 2.15.
            command.args(batch.iter().map(|it| format!("{}!{}", it.drv, it.output)));
            let ran = nix::run(&mut command, Some(self.steps)).await?;
            if ran.exit == Some(0) {
                let mut links = ran.stdout.lines();
                outcomes.extend(batch.iter().map(|&it| (it.clone(), behind(links.next()))));
                continue;
            }

            // A system may have done without what failed, as when a cache had what that leads to.
            let systems: BTreeSet<_> = batch.iter().filter_map(|it| it.system.as_ref()).collect();
            let built = Store::Local.holding(&systems).await?;
            let mut rest = Vec::new();
            for &derivation in &batch {
                let is_built = derivation.system.as_ref().is_some_and(|it| built.contains(it));
                let fault = if is_built { None } else { blame(derivation, &ran).await? };
                match fault {
                    Some(why) => drop(outcomes.insert(derivation.clone(), Err(why))),
                    None => rest.push(derivation),
                }
            }
            if rest.len() < batch.len() {
                batches.push(rest);
            } else if batch.len() == 1 {
                outcomes.insert(first.clone(), Err(ran.failure(Step::Build)));
            } else {
                // Nix has named no derivation, so only building each alone can tell.
                batches.extend(rest.into_iter().map(|it| vec![it]));
            }
        }
        Ok(outcomes)
    }
}

fn behind(link: Option<&str>) -> Outcome<StorePath> {
    let target = link.and_then(|it| fs::read_link(it).ok());
    let system = target.and_then(|it| StorePath::containing(&it));
    system.ok_or_else(|| "Nix built it, and left no link to it".to_owned())
}

/// The first error that is about something which this system needs.
async fn blame(derivation: &Derivation, ran: &Ran) -> Result<Option<String>> {
    let mut query = nix_store(&["--query", "--requisites", derivation.drv.as_str()]);
    let needed = nix::run(&mut query, None).await?.stdout;
    let mut failures = ran.errors.iter().filter_map(|it| Some((subject(it)?, it)));
    let found = failures.find(|(failed, _)| needed.lines().any(|it| it == failed.as_str()));
    Ok(found.map(|(failed, error)| {
        let why = classify(Step::Build, Some(1), error).message;
        match ran.last_words.get(failed.name().trim_end_matches(".drv")) {
            Some(line) => nix::sentence(&format!("{why}; its last line: {line}")),
            None => why,
        }
    }))
}

/// The derivation that an error is about, which is the first that it names.
fn subject(error: &str) -> Option<StorePath> {
    let words = error.split(['\'', ' ', '\n', '^', '!']);
    words.filter(|it| it.ends_with(".drv")).find_map(|it| it.parse().ok())
}

/// The flake's own caches, as far as this machine accepts them.
async fn options_of(snapshot: &Snapshot) -> Result<Vec<String>> {
    let settings = nix::run(&mut nix(&["show-config"]), None).await?.stdout;
    let wishes = nix::run(nix(&flake_caches::QUERY).current_dir(snapshot.file("")), None).await?;
    let accepted = flake_caches::accepted(&wishes.stdout, &settings).into_iter();
    Ok(accepted.flat_map(|(name, value)| ["--option".to_owned(), name, value]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_is_about_the_first_derivation_that_it_names() {
        let drv = "/nix/store/0c0wlz4pi2p4ym0g1cnjmlbd9mvrdc7a-linux-6.1.drv";
        let other = drv.replace("linux", "web");
        for error in [
            format!("error: builder for '{drv}' failed with exit code 3"),
            format!("error: a 'aarch64-darwin' with features {{}} is required to build '{drv}',"),
            format!("error: build of '{drv}^out', '{other}^out' failed"),
        ] {
            assert_eq!(subject(&error).unwrap().as_str(), drv, "{error}");
        }
        assert_eq!(subject("error: unable to start any build"), None);
    }
}
