//! Prints each finding as it is made, since the next one may take a while.

use std::{
    fmt::Display,
    io::{self, Write},
    process::ExitCode,
};

use nixfleet_core::{diagnosis::failure::Failure, text};

const LINE_CHARS: usize = 800;
/// Enough of a tool's output to hold the error before git's four closing lines.
const QUOTED_LINES: usize = 6;

pub struct Fault {
    cause: String,
    lines: Vec<String>,
    fix: Option<String>,
}

impl Fault {
    pub fn new(cause: impl Display, fix: impl Display) -> Self {
        Self { fix: Some(fix.to_string()), ..Self::explained(cause) }
    }

    /// For an error whose own message gives the fix.
    pub fn explained(error: impl Display) -> Self {
        Self { cause: error.to_string(), lines: Vec::new(), fix: None }
    }
}

impl From<Failure> for Fault {
    fn from(mut failure: Failure) -> Self {
        let lines = failure.lines.split_off(failure.lines.len().saturating_sub(QUOTED_LINES));
        Self { cause: failure.message, lines, fix: failure.hint }
    }
}

#[derive(Default)]
pub struct Report {
    first_failure: Option<&'static str>,
}

impl Report {
    pub fn pass(&self, layer: &str, detail: impl Display) {
        row("ok", layer, detail);
    }

    /// For a layer that this configuration does not use, or that cannot be judged.
    pub fn skip(&self, layer: &str, reason: impl Display) {
        row("-", layer, reason);
    }

    pub fn note(&self, note: impl Display) {
        row("", "", note);
    }

    pub fn fail(&mut self, layer: &'static str, fault: Fault) {
        self.first_failure.get_or_insert(layer);
        row("FAIL", layer, fault.cause);
        fault.lines.iter().for_each(|line| self.note(format!("| {line}")));
        fault.fix.iter().for_each(|fix| self.note(format!("Fix: {fix}")));
    }

    pub fn record(&mut self, layer: &'static str, finding: Result<String, Fault>) {
        match finding {
            Ok(detail) => self.pass(layer, detail),
            Err(fault) => self.fail(layer, fault),
        }
    }

    pub fn conclude(self) -> ExitCode {
        let (verdict, code) = match self.first_failure {
            Some(layer) => (format!("The first layer that fails: {layer}"), ExitCode::FAILURE),
            None => ("Every layer works.".to_owned(), ExitCode::SUCCESS),
        };
        print(&format!("\n{verdict}"));
        code
    }
}

fn row(mark: &str, layer: &str, detail: impl Display) {
    print(&format!("{mark:<5} {layer:<11} {}", text::one_line(&detail.to_string(), LINE_CHARS)));
}

/// A reader that has gone, as `head` does, is no reason to stop.
fn print(line: &str) {
    let _ = writeln!(io::stdout(), "{line}");
}
