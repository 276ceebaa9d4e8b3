//! A Nix store: this machine's, or a binary cache.

use std::{collections::BTreeSet, path::Path, slice};

use nixfleet_core::{
    host::diff::{BOOT_LINKS, KERNEL_PARAMETERS},
    model::store_path::StorePath,
    publication::closures::Contents,
};
use nixfleet_support::nix::{closure, setting};
use tokio::process::Command;

use super::nix::{self, nix, nix_store};
use crate::{
    error::{Error, Result},
    ui::Steps,
};

/// Nix remembers for a month what a cache held, and the cache may have been cleaned since.
const ASK_AFRESH: [[&str; 3]; 2] = [
    ["--option", "narinfo-cache-positive-ttl", "0"],
    ["--option", "narinfo-cache-negative-ttl", "0"],
];

#[derive(Clone, Copy)]
pub enum Store<'a> {
    Local,
    At(&'a str),
}

impl Store<'_> {
    /// Those of `paths` that it has.
    pub async fn holding(self, paths: &BTreeSet<&StorePath>) -> Result<BTreeSet<StorePath>> {
        let mut command = nix_store(&["--check-validity", "--print-invalid"]);
        command.args(ASK_AFRESH.as_flattened()).args(paths.iter().map(|it| it.as_str()));
        let missing = self.ask(command).await?;
        let missing: BTreeSet<_> = missing.lines().collect();
        Ok(paths.iter().copied().filter(|it| !missing.contains(it.as_str())).cloned().collect())
    }

    /// Those of `paths` that it has with all that they refer to. A cache that expires files by
    /// their age keeps a new system and loses its old packages.
    pub async fn holding_whole(self, paths: &BTreeSet<&StorePath>) -> Result<BTreeSet<StorePath>> {
        let held = Vec::from_iter(self.holding(paths).await?);
        if held.is_empty() || self.has_closure_of(&held).await {
            return Ok(held.into_iter().collect());
        }
        let mut whole = BTreeSet::new();
        for path in held {
            if self.has_closure_of(slice::from_ref(&path)).await {
                whole.insert(path);
            }
        }
        Ok(whole)
    }

    async fn has_closure_of(self, paths: &[StorePath]) -> bool {
        let mut command = nix(&["path-info", "--recursive"]);
        command.args(ASK_AFRESH.as_flattened()).args(paths.iter().map(StorePath::as_str));
        self.ask(command).await.is_ok()
    }

    /// From a cache this downloads the system's own few links, and none of its packages.
    pub async fn contents(self, system: &StorePath) -> Result<Contents> {
        let sizes = self.ask(nix(&["path-info", "--recursive", "--size", system.as_str()])).await?;
        let files = self.ask(nix(&["store", "ls", "--long", system.as_str()])).await?;
        let mut boot_parts = boot_links(&files);
        if files.lines().any(|it| name_in(it) == Some(KERNEL_PARAMETERS)) {
            let file = format!("{system}/{KERNEL_PARAMETERS}");
            boot_parts.push(self.ask(nix(&["store", "cat", &file])).await?);
        }
        Ok(Contents { closure: closure(&sizes), boot_parts })
    }

    async fn ask(self, mut command: Command) -> Result<String> {
        let name = match self {
            Self::Local => "the Nix store",
            Self::At(url) => {
                command.args(["--store", url]);
                "the cache"
            }
        };
        let ran = nix::run(&mut command, None).await?;
        let answer = ran.answer().map(str::to_owned);
        answer.map_err(|why| Error::Failed(format!("cannot read {name}: {why}")))
    }
}

/// Adds files to this machine's store. Their path is their hash, so it needs no signature.
pub async fn add(files: &Path) -> Result<StorePath> {
    let ran = nix::run(nix_store(&["--add"]).arg(files), None).await?;
    ran.answer()
        .and_then(|it| it.trim().parse::<StorePath>().map_err(|error| error.to_string()))
        .map_err(|why| Error::Failed(format!("cannot add to the Nix store: {why}")))
}

/// A cache of plain files serves what it was given. Hosts would refuse that unsigned, and later runs
/// would find it there and leave it so.
pub async fn refuse_unsigned(to: &str) -> Result<()> {
    let is_plain = ["file://", "s3://"].iter().any(|it| to.starts_with(it));
    if !is_plain || to.contains("secret-key") {
        return Ok(());
    }
    let settings = nix::run(&mut nix(&["show-config"]), None).await?.stdout;
    if !setting(&settings, "secret-key-files").is_empty() {
        return Ok(());
    }
    Err(Error::usage(
        "--to: nothing would sign what goes to this cache, so hosts would refuse it; add \
         `secret-key=FILE` to its query, or set `secret-key-files` in nix.conf",
    ))
}

/// Copies paths with all that they refer to.
pub async fn copy(paths: &[&StorePath], to: &str, steps: &Steps) -> Result<()> {
    // What was built here has no signature yet. Hosts check what the cache then serves.
    let mut command = nix(&["copy", "--no-check-sigs", "--to", to]);
    command.args(ASK_AFRESH.as_flattened()).args(paths.iter().map(|it| it.as_str()));
    let ran = nix::run(&mut command, Some(steps)).await?;
    ran.answer().map(drop).map_err(|why| {
        Error::Failed(format!("cannot copy to the cache, so nothing was published: {why}"))
    })
}

/// Reads `nix store ls --long`.
fn boot_links(listing: &str) -> Vec<String> {
    let links = listing.lines().filter_map(|line| line.split_once(" -> "));
    let parts = links.filter(|(link, _)| name_in(link).is_some_and(|it| BOOT_LINKS.contains(&it)));
    parts.map(|(_, target)| target.to_owned()).collect()
}

fn name_in(line: &str) -> Option<&str> {
    Some(line.split_once(" ./")?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_links_that_a_boot_reads_count() {
        let listing = "\
lrwxrwxrwx                    0 ./etc -> /nix/store/a-etc/etc
lrwxrwxrwx                    0 ./initrd -> /nix/store/b-initrd/initrd
lrwxrwxrwx                    0 ./kernel -> /nix/store/c-linux/bzImage
-r--r--r--                   20 ./kernel-params
";
        assert_eq!(
            boot_links(listing),
            ["/nix/store/b-initrd/initrd", "/nix/store/c-linux/bzImage"]
        );
    }
}
