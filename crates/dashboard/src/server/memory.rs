//! Giving freed memory back to the system.
//!
//! A crowd of handshakes or a snapshot leaves holes between the allocations that links hold for
//! days. By itself glibc only ever shrinks its heap from the top.

use std::{ffi::c_int, time::Duration};

const TRIM_EVERY: Duration = Duration::from_secs(10);

// SAFETY: this is glibc's signature, and the function has no precondition.
#[allow(unsafe_code)]
unsafe extern "C" {
    safe fn malloc_trim(keep_bytes: usize) -> c_int;
}

pub async fn keep_trimmed() {
    loop {
        tokio::time::sleep(TRIM_EVERY).await;
        tokio::task::spawn_blocking(|| malloc_trim(0));
    }
}
