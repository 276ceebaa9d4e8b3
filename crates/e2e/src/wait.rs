//! Waiting on conditions.

use std::{
    thread,
    time::{Duration, Instant},
};

/// How long any wait may take. Only a failing test uses it up, so it allows for a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Asks `probe` until it has an answer.
#[track_caller]
pub fn wait_for<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    let Some(found) = poll(PATIENCE, probe) else { panic!("gave up waiting for {what}") };
    found
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

#[track_caller]
pub fn assert_contains(text: impl AsRef<str>, part: impl AsRef<str>) {
    let (text, part) = (text.as_ref(), part.as_ref());
    assert!(text.contains(part), "{part:?} is missing from:\n{text}");
}

pub(crate) fn poll<T>(limit: Duration, mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    loop {
        let found = probe();
        if found.is_some() || started.elapsed() > limit {
            return found;
        }
        // Short waits stay prompt, and long ones cost little.
        let pause = started.elapsed() / 10;
        thread::sleep(pause.clamp(Duration::from_millis(10), Duration::from_millis(200)));
    }
}
