//! Getting a published path from the host's own binary caches. A manifest cannot name a cache.

use nixfleet_core::{
    diagnosis::{classify::Step, failure::Cause, halt::Halt},
    model::store_path::StorePath,
};
use nixfleet_support::network;

use super::Manifests;
use crate::{
    job::program::{Kind, Program, Ran},
    os::store::{self, JSON_LOG},
    source::{caches::add_nix_settings, retries::Retrying},
};

/// Nix would remember for an hour that a cache lacked a path, and for a month that one was
/// unsigned, long after the cache has been mended.
const SETTINGS: &str =
    "require-sigs = true\nnarinfo-cache-negative-ttl = 0\nnarinfo-cache-positive-ttl = 60";

const NOT_IN_CACHE_HINT: &str = "Publish with `--to` a binary cache that is among the host's \
    `nix.settings.substituters`, and ask again. If the cache has dropped the path, publishing the \
    commit again puts it back.";

impl Manifests<'_> {
    /// It stays rooted under `name` until the next one is. A trial displaces nothing.
    pub(super) fn download(&mut self, path: &StorePath, name: &str) -> Result<(), Halt> {
        // Nix builds nothing for any other path, whatever the caches lack.
        if path.name().ends_with(".drv") {
            let message = format!("the manifest names the derivation {}", path.short());
            let hint = "Publish an attribute whose output is the system itself.";
            return Err(Halt::new(Cause::PublishFailed, message, hint));
        }
        let is_trial = self.wanted.trial.is_some();
        let roots = if is_trial { self.work.job.roots() } else { self.work.state.roots() };
        self.with_nix_retries(SETTINGS, |this, settings| {
            let mut environment = network::environment();
            add_nix_settings(&mut environment, settings);
            let mut command = store::realise(&roots.join(name))?;
            command.args(JSON_LOG).arg(path.as_str()).envs(environment);
            let ran = this.work.run(Program::new(command, Kind::NixBuild))?;
            if ran.succeeded() { Ok(()) } else { Err(explain(&ran, path)) }
        })
    }
}

/// Nix speaks of a failed build when no cache has a path, though it has tried to build nothing.
fn explain(ran: &Ran, wanted: &StorePath) -> Halt {
    let (halt, said) = (ran.halt(Step::Build), ran.tail.text());
    let is_lacking = halt.failure().is_some_and(|it| match it.cause {
        Cause::DerivationFailed => true,
        Cause::Unknown => said.contains("there is no substituter"),
        _ => false,
    });
    if !is_lacking {
        return halt;
    }
    let listed = said.split_once("don't know how to build these paths");
    let lacking = listed.and_then(|(_, paths)| paths.lines().nth(1)?.trim().parse().ok());
    let lacking: &StorePath = lacking.as_ref().unwrap_or(wanted);
    let message = format!("none of the host's binary caches has {lacking}");
    ran.quoted_in(Halt::new(Cause::NotInCache, message, NOT_IN_CACHE_HINT))
}

#[cfg(test)]
mod tests {
    use nixfleet_core::diagnosis::failure::Failure;

    use super::*;

    const SYSTEM: &str = "/nix/store/00000000000000000000000000000000-web";
    const PART: &str = "/nix/store/11111111111111111111111111111111-etc";

    fn failure(lines: &[&str]) -> Failure {
        let mut ran = Ran { exit: Some(1), exit_code: 1, ..Ran::default() };
        lines.iter().for_each(|line| ran.tail.push(line));
        explain(&ran, &SYSTEM.parse().unwrap()).failure().unwrap().clone()
    }

    #[test]
    fn the_path_that_is_lacking_is_named_unless_a_cache_is_at_fault() {
        let failed = format!("error: build of '{SYSTEM}' failed");
        let part =
            failure(&["don't know how to build these paths:", &format!("  {PART}"), &failed]);
        assert_eq!((part.cause, part.message.ends_with(PART)), (Cause::NotInCache, true));

        let required = format!(
            "error: path '{SYSTEM}' is required, but there is no substituter that can build it"
        );
        let whole = failure(&[&required]);
        assert_eq!((whole.cause, whole.message.ends_with(SYSTEM)), (Cause::NotInCache, true));

        let down = "warning: unable to download 'http://cache/nix-cache-info': HTTP error 502";
        assert_eq!(failure(&[down, &failed]).cause, Cause::CacheUnavailable);
    }
}
