//! Questions. Secrets are read from stdin and never taken as arguments, which any user can list.

use std::io::{IsTerminal, stdin};

use console::Term;

use crate::error::{Error, Result};

pub fn ask(what: &str) -> Result<String> {
    read(what, read_line)
}

pub fn ask_secret(what: &str) -> Result<String> {
    read(
        what,
        || {
            if stdin().is_terminal() { Term::stderr().read_secure_line() } else { read_line() }
        },
    )
}

/// Anything but a yes is a no, the end of the input included.
pub fn confirm(question: &str) -> bool {
    eprint!("{question} [y/N] ");
    read_line().is_ok_and(|answer| ["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

/// Asks twice on a terminal, where a typing mistake cannot be seen.
pub fn ask_new_password() -> Result<String> {
    let password = ask_secret("New password")?;
    if stdin().is_terminal() && ask_secret("Once more")? != password {
        return Err(Error::usage("the passwords differ; nothing was changed"));
    }
    Ok(password)
}

fn read(what: &str, reader: impl FnOnce() -> std::io::Result<String>) -> Result<String> {
    if stdin().is_terminal() {
        eprint!("{what}: ");
    }
    match reader() {
        Ok(answer) if !answer.is_empty() => Ok(answer),
        Ok(_) => Err(Error::usage(format!("{what}: nothing was given; type it, or pipe it in"))),
        Err(error) => Err(Error::usage(format!("{what}: cannot read it from stdin: {error}"))),
    }
}

fn read_line() -> std::io::Result<String> {
    let mut line = String::new();
    stdin().read_line(&mut line)?;
    Ok(line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned())
}
