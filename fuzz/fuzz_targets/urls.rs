//! Dashboard, repository and proxy URLs, `NO_PROXY`, and lengths of time.
#![no_main]

use nixfleet_agent::link::dial::Proxy;
use nixfleet_support::{config::Span, git::RepoUrl, url::DashboardUrl};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(url) = text.parse::<DashboardUrl>() {
        assert_eq!(url.to_string().parse().as_ref(), Ok(&url));
        assert!(url.ws("/").bytes().all(|byte| byte.is_ascii_graphic()));
    }
    if let Ok(url) = text.parse::<RepoUrl>() {
        assert!(!url.for_git().starts_with('-') && !url.for_git().contains(char::is_control));
    }
    for dashboard in ["wss://example.org", "wss://192.0.2.1", "wss://[2001:db8::1]"] {
        let _ = Proxy::choose(&dashboard.parse().unwrap(), |_| Some(text.to_owned()));
    }
    let _ = text.parse::<Span>();
});
