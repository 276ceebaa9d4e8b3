//! A job's event file, damaged in any way, must still take a new event.
#![no_main]

// The module is private to the agent, so it is compiled here.
#[allow(dead_code)]
#[path = "../../crates/agent/src/job/events.rs"]
mod events;

/// A stand-in for the agent's clock, whose readings the event file only carries.
mod os {
    pub mod clock {
        #[derive(Debug, serde::Serialize, serde::Deserialize)]
        pub struct Uptime(serde_json::Value);

        impl Uptime {
            pub fn now() -> Self {
                Self(serde_json::Value::Null)
            }
        }
    }
}

use events::{Cursor, Journal};
use nixfleet_core::command::job::JobEvent;
use nixfleet_fuzz::as_file;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = as_file(bytes);
    let (mut journal, _) = Journal::open(file).unwrap();
    journal.append(&JobEvent::Confirmed).unwrap();
    let events = Cursor::default().read(file, 0, usize::MAX).unwrap();
    assert!(events.iter().map(|it| it.seq).eq(0..journal.next_seq()));
    assert_eq!(events.last().unwrap().event, JobEvent::Confirmed);
});
