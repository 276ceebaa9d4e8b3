//! Where some systems are: in the cache, in this machine's store, or nowhere until they are built.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, stream};
use nixfleet_core::{model::store_path::StorePath, publication::closures::Contents};

use super::{Outcome, build::Builder, evaluate::Derivation, store::Store};
use crate::{
    error::Result,
    ui::{Steps, words::count},
};

const QUESTIONS_AT_ONCE: usize = 8;

pub struct Systems<'a> {
    cache: Option<Store<'a>>,
    cached: BTreeSet<StorePath>,
    local: BTreeSet<StorePath>,
    built: BTreeMap<Derivation, Outcome<StorePath>>,
    steps: &'a Steps,
}

impl<'a> Systems<'a> {
    pub async fn find(
        derivations: &[&Derivation],
        cache: Option<&'a str>,
        steps: &'a Steps,
    ) -> Result<Self> {
        let paths: BTreeSet<_> = derivations.iter().filter_map(|it| it.system.as_ref()).collect();
        steps.begin(&format!("looking for {}", count(paths.len(), "system")));
        let cache = cache.map(Store::At);
        let cached = match cache {
            Some(cache) => cache.holding_whole(&paths).await?,
            None => BTreeSet::new(),
        };
        let local = Store::Local.holding(&paths).await?;
        Ok(Self { cache, cached, local, built: BTreeMap::new(), steps })
    }

    /// Builds those that the cache lacks.
    pub async fn build(&mut self, wanted: &[&Derivation], builder: &Builder<'_>) -> Result<()> {
        let lacking: BTreeSet<_> =
            wanted.iter().copied().filter(|it| !self.was_cached(it)).collect();
        if !lacking.is_empty() {
            self.steps.begin(&format!("building {}", count(lacking.len(), "system")));
        }
        self.built = builder.build(lacking).await?;
        self.local.extend(self.built.values().flatten().cloned());
        Ok(())
    }

    pub fn was_cached(&self, derivation: &Derivation) -> bool {
        derivation.system.as_ref().is_some_and(|it| self.cached.contains(it))
    }

    /// Those that [`Self::build`] has brought into this machine's store.
    pub fn built(&self) -> impl Iterator<Item = &StorePath> {
        self.built.values().flatten()
    }

    pub fn outcome(&self, derivation: &Derivation) -> Outcome<StorePath> {
        let unbuilt = || "its path is known only once it is built".to_owned();
        let expected = || derivation.system.clone().ok_or_else(unbuilt);
        self.built.get(derivation).cloned().unwrap_or_else(expected)
    }

    /// What they are made of, as far as that can be had. It only informs people, so nothing fails
    /// for want of it.
    pub async fn contents(&self, systems: &[&StorePath]) -> BTreeMap<StorePath, Contents> {
        let answers = stream::iter(systems).map(|it| self.contents_of(it));
        let answers: Vec<_> = answers.buffer_unordered(QUESTIONS_AT_ONCE).collect().await;
        answers.into_iter().flatten().collect()
    }

    async fn contents_of(&self, system: &StorePath) -> Option<(StorePath, Contents)> {
        let cache = self.cache.filter(|_| self.cached.contains(system));
        let store = if self.local.contains(system) { Store::Local } else { cache? };
        match store.contents(system).await {
            Ok(contents) => Some((system.clone(), contents)),
            Err(error) => {
                self.steps.say(format!("the packages of {} are not known: {error}", system.name()));
                None
            }
        }
    }
}
