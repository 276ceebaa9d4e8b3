//! Each command, from the request to its verdict.

mod blame;
mod caches;
mod drift;
mod failures;
mod host_tests;
mod kill;
mod output;
mod races;
mod releases;
mod remote_builder;
mod rollback;
mod switch;
mod timeouts;
mod transitions;
mod watchdog;
