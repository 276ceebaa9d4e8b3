//! The end-to-end tests, in one binary so that they link once. Each file is a topic.
//!
//! `scripts/test build` makes the binaries that they run.

// The helpers of tests are no `#[test]` functions themselves, but may fail as those do.
#![allow(clippy::unwrap_used)]

mod accounts;
mod cli;
mod cli_access;
mod cli_terminal;
mod crashes;
mod demo;
mod drift;
mod enrolment;
mod failures;
mod fault_run;
mod follow;
mod formats;
mod host_tests;
mod idle_host;
mod kill;
mod limits;
mod link;
mod misconfiguration;
mod notifications;
mod pull;
mod races;
mod rollback;
mod rollouts;
mod routes;
mod storage;
mod switch;
mod timeouts;
mod transitions;
mod watchdog;
mod agent_state;
mod mounts;
mod guard;
mod liveness;
mod output;
mod platforms;
mod preflight;
mod signing;
mod doctor;
mod private;
mod proxy;
mod repositories;
mod servers;
