//! A config file in any encoding, through the loader that the dashboard shares.
#![no_main]

use nixfleet_agent::config::Config;
use nixfleet_fuzz::as_file;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match Config::load(as_file(bytes)) {
        Ok(config) => assert!(config.tests_dir().is_relative() && config.state_dir.is_absolute()),
        Err(error) => assert!(!error.to_string().contains(char::is_control)),
    }
});
