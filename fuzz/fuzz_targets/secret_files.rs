//! Token files and access-token files.
#![no_main]

use nixfleet_fuzz::as_file;
use nixfleet_support::{git::GitAccess, secret::Secret};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = as_file(bytes);
    if let Ok(secret) = Secret::read("token_file", file) {
        http::HeaderValue::from_str(secret.expose()).unwrap();
    }
    let access = GitAccess {
        access_tokens_file: Some(file.into()),
        ..GitAccess::new("/repo".parse().unwrap())
    };
    access.redactor();
    for (_, value) in access.env().into_iter().flatten().filter(|(name, _)| name == "NIX_CONFIG") {
        let last_setting = value.to_str().unwrap().lines().next_back().unwrap();
        assert!(last_setting.starts_with("extra-access-tokens = "));
    }
});
