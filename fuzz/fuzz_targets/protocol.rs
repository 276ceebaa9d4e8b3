//! Socket messages in both directions. What was read once must read the same again.
#![no_main]

use nixfleet_protocol::{
    agent::{FromAgent, ToAgent},
    decode, encode,
};
use serde::{Serialize, de::DeserializeOwned};

fn reads_back<T: Serialize + DeserializeOwned>(text: &str) {
    if let Ok(message) = decode::<T>(text) {
        let again: T = decode(&encode(&message)).unwrap();
        assert_eq!(encode(&again), encode(&message));
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    reads_back::<FromAgent>(text);
    reads_back::<ToAgent>(text);
});
