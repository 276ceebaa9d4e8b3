//! From a commit in a checkout to the systems of all its hosts, with git and Nix alone.

pub mod build;
pub mod checkout;
pub mod evaluate;
mod git;
pub mod hosts;
mod nix;
pub mod pattern;
pub mod snapshot;
pub mod store;
pub mod systems;

use std::{num::NonZeroUsize, path::PathBuf};

use clap::Args;
use nixfleet_support::config::Span;

use self::{
    evaluate::{Derivation, Limits, Size},
    hosts::Host,
    pattern::Pattern,
    snapshot::Snapshot,
};
use crate::{
    error::{Error, Result},
    ui::{Steps, words::list},
};

/// What came of one host. Its error keeps no other host from anything.
pub type Outcome<T> = Result<T, String>;

/// Which systems to evaluate, and with how much of this machine.
#[derive(Args)]
pub struct FlakeArgs {
    /// The directory of flake.nix, in a git checkout
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub flake: PathBuf,
    /// The commit, as git names it
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    pub commit: String,
    /// A system's attribute, in which one name may be `*`; by default every NixOS, nix-darwin and
    /// home-manager configuration
    #[arg(long = "attribute", value_name = "NAME")]
    attributes: Vec<Pattern>,
    /// Leave out the hosts of other platforms than this, such as x86_64-linux
    #[arg(long = "system", value_name = "SYSTEM", value_delimiter = ',')]
    platforms: Vec<String>,
    /// How many evaluators run at once; by default one for each core and each 2G of --max-memory
    #[arg(long, value_name = "N")]
    workers: Option<NonZeroUsize>,
    /// The memory that the evaluators may use together
    #[arg(long, value_name = "SIZE", default_value = "4G")]
    max_memory: Size,
    /// How long one host may take to evaluate, before it counts as broken
    #[arg(long, value_name = "DURATION", default_value = "1h")]
    max_time: Span,
}

pub struct Evaluated {
    pub host: Host,
    pub derivation: Outcome<Derivation>,
}

impl FlakeArgs {
    /// The hosts of the commit in question. To have none is a mistake.
    pub async fn evaluate(&self, snapshot: &Snapshot, steps: &Steps) -> Result<Vec<Evaluated>> {
        let (hosts, unmatched) = self.list(snapshot, steps).await?;
        if self.attributes.is_empty() && hosts.is_empty() {
            return Err(Error::usage(
                "the flake has no nixosConfigurations, darwinConfigurations or homeConfigurations; \
                 name its systems with --attribute",
            ));
        }
        if !self.attributes.is_empty() && !unmatched.is_empty() {
            let unmatched = list(unmatched);
            return Err(Error::usage(format!("the flake has nothing that matches {unmatched}")));
        }
        let evaluated = self.evaluate_hosts(snapshot, hosts, steps).await?;
        if !evaluated.iter().any(|it| self.wants(it)) {
            let platforms = list(&self.platforms);
            return Err(Error::usage(format!("no host is for {platforms}; check --system")));
        }
        Ok(evaluated)
    }

    /// The hosts of an earlier commit, which may lack any of them.
    pub async fn evaluate_base(&self, base: &Snapshot, steps: &Steps) -> Result<Vec<Evaluated>> {
        let (hosts, _) = self.list(base, steps).await?;
        self.evaluate_hosts(base, hosts, steps).await
    }

    /// Whether `--system` lets a host through. Of one that does not evaluate, at most the kernel is
    /// known.
    pub fn wants(&self, host: &Evaluated) -> bool {
        let platform = host.derivation.as_ref().ok().and_then(|it| it.platform.as_deref());
        let ending = platform.unwrap_or(match host.host.output.as_str() {
            "nixosConfigurations" => "-linux",
            "darwinConfigurations" => "-darwin",
            _ => "",
        });
        self.platforms.is_empty() || self.platforms.iter().any(|it| it.ends_with(ending))
    }

    async fn list(&self, snapshot: &Snapshot, steps: &Steps) -> Result<(Vec<Host>, Vec<Pattern>)> {
        steps.begin(&format!("reading the flake at {}", snapshot.commit.id.short()));
        let usual = Pattern::usual();
        let patterns = if self.attributes.is_empty() { &usual } else { &self.attributes };
        hosts::list(snapshot, patterns, steps).await
    }

    async fn evaluate_hosts(
        &self,
        snapshot: &Snapshot,
        hosts: Vec<Host>,
        steps: &Steps,
    ) -> Result<Vec<Evaluated>> {
        let limits = Limits::new(self.workers, self.max_memory, self.max_time.0);
        let derivations = evaluate::all(snapshot, &hosts, limits, steps).await?;
        let all = hosts.into_iter().zip(derivations);
        Ok(all.map(|(host, derivation)| Evaluated { host, derivation }).collect())
    }
}
