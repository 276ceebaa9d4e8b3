//! Everything that is printed passes through here, so no escape sequence but colour gets out.

mod prompt;
mod steps;
mod table;
pub mod words;

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
};

use console::{Style, Term};
use nixfleet_core::{command::state::Tone, text};
use serde::Serialize;

use crate::error::Error;
pub use prompt::{ask, ask_new_password, ask_secret, confirm};
pub use steps::Steps;
pub use table::Table;

#[derive(Debug, Clone, Copy)]
pub struct Ui {
    pub json: bool,
}

impl Ui {
    pub fn new(json: bool) -> Self {
        let wanted = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let stream_takes_colour =
            if json { console::colors_enabled_stderr() } else { console::colors_enabled() };
        console::set_colors_enabled(wanted && stream_takes_colour);
        Self { json }
    }

    /// Where text for people goes. With `--json`, stdout is kept for the result.
    pub fn terminal(self) -> Term {
        if self.json { Term::stderr() } else { Term::stdout() }
    }

    /// Whether a person is there to be asked. Whoever redirects a stream or wants JSON is a script.
    pub fn is_attended(self) -> bool {
        let terminals =
            [io::stdin().is_terminal(), io::stdout().is_terminal(), io::stderr().is_terminal()];
        !self.json && !terminals.contains(&false)
    }

    /// Prints lines for people.
    pub fn say(self, lines: impl Display) {
        write(&self.terminal(), &format!("{}\n", safe(lines.to_string().trim_end())));
    }

    /// Prints a subcommand's result: `value` with `--json`, and otherwise the text for it.
    pub fn result<T: Display>(self, value: &impl Serialize, text: impl FnOnce() -> T) {
        if self.json { print_json(value) } else { self.say(text()) }
    }

    /// Prints a result that people have already seen, as it happened.
    pub fn result_for_scripts(self, value: &impl Serialize) {
        if self.json {
            print_json(value);
        }
    }

    /// The result of a change for which the API has no answer.
    pub fn done(self, message: impl Display) {
        let message = message.to_string();
        self.result(&serde_json::json!({ "message": message }), || &message);
    }

    pub fn error(self, error: &Error) {
        aside(format!("nixfleet: {error}"));
        if let Some(hint) = error.hint() {
            aside(format!("hint: {hint}"));
        }
        self.error_for_scripts(error);
    }

    pub fn error_for_scripts(self, error: &Error) {
        let message = error.to_string();
        self.result_for_scripts(&serde_json::json!({ "code": error.code(), "message": message }));
    }
}

/// Says something beside the result, on stderr.
pub fn aside(message: impl Display) {
    write(&Term::stderr(), &format!("{}\n", text::plain(&message.to_string())));
}

/// Prints a job's output as it is, but for what [`safe`] removes.
pub fn print_output(output: &str) {
    write(&Term::stdout(), &safe(output));
}

/// Keeps colour, where that is wanted, and ends it with the text.
pub fn safe(text: &str) -> String {
    const RESET: &str = "\x1b[0m";
    let filter = if console::colors_enabled() { text::clean } else { text::plain };
    let mut text = filter(text).into_owned();
    if text.rfind('\x1b').is_some_and(|last| !text[last..].starts_with(RESET)) {
        text.insert_str(text.trim_end_matches('\n').len(), RESET);
    }
    text
}

pub fn paint(tone: Tone, text: impl Display) -> String {
    let style = match tone {
        Tone::Good => Style::new().green(),
        Tone::Busy => Style::new().cyan(),
        Tone::Warning => Style::new().yellow(),
        Tone::Bad => Style::new().red(),
        Tone::Neutral | Tone::Unknown => Style::new(),
    };
    style.apply_to(text).to_string()
}

pub fn bold(text: impl Display) -> String {
    console::style(text).bold().to_string()
}

pub fn dim(text: impl Display) -> String {
    console::style(text).dim().to_string()
}

fn print_json(value: &impl Serialize) {
    write(&Term::stdout(), &json_line(value));
}

/// JSON leaves the 8-bit control codes unescaped, and some terminals obey them.
fn json_line(value: &impl Serialize) -> String {
    let mut line = String::new();
    for character in nixfleet_protocol::encode(value).chars() {
        if character.is_control() {
            line.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            line.push(character);
        }
    }
    line + "\n"
}

/// Ends the program once nobody reads its output, as SIGPIPE would if Rust did not ignore it.
fn write(mut stream: &Term, text: &str) {
    match stream.write_all(text.as_bytes()) {
        Ok(()) => {}
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => std::process::exit(141),
        Err(error) => {
            let _ = writeln!(io::stderr(), "nixfleet: cannot write its output: {error}");
            std::process::exit(1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_keeps_the_value_and_escapes_every_control_code() {
        let hostile = "a\u{1b}]0;title\u{7}\u{9b}2Jü";
        let line = json_line(&hostile);
        assert!(!line.trim_end().contains(char::is_control), "{line:?}");
        assert_eq!(serde_json::from_str::<String>(&line).unwrap(), hostile);
    }
}
