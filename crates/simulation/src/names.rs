//! Made-up names. The same seed always gives the same one.

use std::{fmt::Debug, str::FromStr};

use fastrand::Rng;
use nixfleet_core::model::store_path::StorePath;

const NIX_BASE32: &[u8] = b"0123456789abcdfghijklmnpqrsvwxyz";

pub fn store_path(seed: u64, name: &str) -> StorePath {
    valid(&format!("/nix/store/{}-{name}", spelled(seed, NIX_BASE32, 32)))
}

pub fn hex(seed: u64, length: usize) -> String {
    spelled(seed, &NIX_BASE32[..10].iter().chain(b"abcdef").copied().collect::<Vec<_>>(), length)
}

/// # Panics
///
/// If the text is no valid name of that kind.
pub fn valid<T: FromStr<Err: Debug>>(text: &str) -> T {
    text.parse().expect("made-up names follow the rules")
}

/// FNV-1a, which unlike the standard library's hash is the same in every version of Rust.
pub fn fold(hash: u64, bytes: &[u8]) -> u64 {
    bytes.iter().fold(hash, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

fn spelled(seed: u64, alphabet: &[u8], length: usize) -> String {
    let mut rng = Rng::with_seed(seed);
    (0..length).map(|_| char::from(alphabet[rng.usize(..alphabet.len())])).collect()
}
