//! Going on without a binary cache that fails.
//!
//! Nix gives up at the first error of a cache that it has once reached, though another may have
//! the path. Its `fallback` is not enough: that waits out a silent cache, and Nix 2.8 aborts on it.

use std::{env, ffi::OsString};

use nixfleet_core::diagnosis::{
    classify::Step,
    failure::{Cause, Failure},
    halt::Halt,
};

use crate::{
    job::{Work, program::Program},
    os::store::nix,
    parse,
};

const SILENT_HINT: &str = "That binary cache took the connection and went silent, and the host \
    cannot get the system without it. Bring it back, and ask again.";

/// Runs Nix with `settings`, and again without each cache that fails.
pub(super) fn around_failing_caches<S, T>(
    source: &mut S,
    work: fn(&mut S) -> &mut Work,
    settings: &str,
    step: &mut impl FnMut(&mut S, &str) -> Result<T, Halt>,
) -> Result<T, Halt> {
    let first = match step(source, settings) {
        Err(halt) if halt.failure().is_some_and(may_be_a_caches) => halt,
        outcome => return outcome,
    };
    let in_force = nix_settings(work(source), settings)?;
    let mut caches: Vec<_> =
        parse::nix::setting(&in_force, "substituters").split_whitespace().collect();
    let mut latest = None;
    while let Some(failure) = latest.as_ref().unwrap_or(&first).failure() {
        match named_in(failure, &caches).filter(|_| may_be_a_caches(failure)) {
            Some(index) => {
                caches.remove(index);
            }
            // Nix does not always say which, and then `fallback` has to do.
            None if latest.is_none() && failure.cause.lies_in_a_cache() => {}
            None => break,
        }
        work(source).out.notice(&format!("going on without a binary cache: {}", failure.message));
        let others = caches.join(" ");
        match step(source, &format!("{settings}\nfallback = true\nsubstituters = {others}")) {
            Ok(value) => return Ok(value),
            Err(halt) => latest = Some(halt),
        }
    }
    Err(match latest {
        Some(latest) => more_telling(first, latest),
        None => first,
    })
}

/// All of the host's Nix settings, with `more` applied.
pub(super) fn nix_settings(work: &mut Work, more: &str) -> Result<String, Halt> {
    let (mut command, mut environment) = (nix(&["show-config"]), Vec::new());
    add_nix_settings(&mut environment, more);
    command.envs(environment);
    work.run(Program::query(command))?.answer(Step::Build)
}

/// Settings travel in the environment, since a cache's URL may hold a password.
pub(super) fn add_nix_settings(environment: &mut Vec<(OsString, OsString)>, settings: &str) {
    const NAME: &str = "NIX_CONFIG";
    let ours = environment.iter().rfind(|(name, _)| name == NAME).map(|(_, value)| value.clone());
    let mut all = ours.or_else(|| env::var_os(NAME)).unwrap_or_default();
    all.push(format!("\n{settings}"));
    environment.push((NAME.into(), all));
}

fn may_be_a_caches(failure: &Failure) -> bool {
    failure.cause.lies_in_a_cache() || failure.cause == Cause::Stalled
}

/// Several caches may share a server, so the longest address that fits is the one.
fn named_in(failure: &Failure, caches: &[&str]) -> Option<usize> {
    let addresses = caches.iter().map(|url| {
        let url = url.split('?').next().unwrap_or(url).trim_end_matches('/');
        url.rsplit_once('@').or_else(|| url.split_once("://")).map_or(url, |(_, address)| address)
    });
    let is_named = |address: &str| {
        ["/", "'"].iter().any(|end| failure.message.contains(&[address, end].concat()))
    };
    let named = addresses.enumerate().filter(|(_, address)| is_named(address));
    named.max_by_key(|(_, address)| address.len()).map(|(index, _)| index)
}

/// Of a cache's failure and what came of doing without that cache, the one to act on.
fn more_telling(mut of_the_cache: Halt, mut without_it: Halt) -> Halt {
    use Cause::{Certificate, MissingSource, Network, NoBuilder, NotInCache};
    let (Halt::Failed { failure: cache, .. }, Halt::Failed { failure: other, .. }) =
        (&mut of_the_cache, &mut without_it)
    else {
        return without_it;
    };
    if matches!(other.cause, NoBuilder | NotInCache | MissingSource | Network | Certificate)
        || may_be_a_caches(other)
    {
        if cache.cause == Cause::Stalled {
            (cache.cause, cache.hint) = (Cause::CacheUnavailable, Some(SILENT_HINT.to_owned()));
        }
        return of_the_cache;
    }
    let own = other.hint.take().unwrap_or_default();
    other.hint =
        Some(format!("A binary cache failed first, so the host went on without it. {own}"));
    without_it
}
