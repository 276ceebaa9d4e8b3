//! The progress of work on this machine: lines on stderr, and on a terminal a bar below them.

use std::{fmt::Display, time::Duration};

use console::Term;
use indicatif::{ProgressBar, ProgressStyle};
use nixfleet_core::text::Redactor;

use super::{aside, words::inline};

const FRAME: Duration = Duration::from_millis(120);

pub struct Steps(ProgressBar);

impl Steps {
    pub fn on_stderr() -> Self {
        let dumb = std::env::var_os("TERM").is_none_or(|name| name == "dumb");
        if dumb || !Term::stderr().is_term() {
            return Self(ProgressBar::hidden());
        }
        let style = ProgressStyle::with_template("{pos}/{len} [{bar:20}] {elapsed:>3} {wide_msg}");
        let style = style.expect("templates are our own literals").progress_chars("=> ");
        let bar = ProgressBar::new(1).with_style(style);
        bar.enable_steady_tick(FRAME);
        Self(bar)
    }

    pub fn begin(&self, step: &str) {
        self.say(step);
        self.0.reset_elapsed();
        self.progress(0, 1, step);
    }

    pub fn progress(&self, done: u64, of: u64, text: &str) {
        self.0.set_length(of);
        self.0.set_position(done);
        self.0.set_message(inline(text));
    }

    /// Prints lines that stay. A cache's URL may hold a password, and a CI's log may be public.
    pub fn say(&self, lines: impl Display) {
        self.0.suspend(|| aside(Redactor::default().apply(&lines.to_string())));
    }
}

impl Drop for Steps {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
