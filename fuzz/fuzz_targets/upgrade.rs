//! A server's answer to the agent's upgrade request, read from memory.
#![no_main]

use std::io::Cursor;

use nixfleet_agent::link::dial::{Endpoint, Upgrade};
use nixfleet_support::secret::Secret;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let secret = Secret::new("secret".to_owned());
    let endpoint = Endpoint {
        url: "ws://localhost".parse().unwrap(),
        ca_file: None,
        name: "web".parse().unwrap(),
        token: Some(secret.clone()),
        credential: secret,
    };
    let server = Box::new(tokio::io::join(Cursor::new(bytes.to_vec()), tokio::io::sink()));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let dialled = runtime.block_on(async {
        let upgrade = Upgrade::request(server, &endpoint).await?;
        upgrade.server_time();
        upgrade.into_socket().await
    });
    // No fixed answer can hold the proof for a random key.
    assert!(!dialled.err().unwrap().to_string().contains(char::is_control));
});
