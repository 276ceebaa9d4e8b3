//! Running Nix, and keeping what it says.

use std::{
    collections::{HashMap, VecDeque},
    process::Stdio,
};

use nixfleet_core::{
    diagnosis::classify::{Step, classify},
    text::{Redactor, one_line, plain},
};
use nixfleet_support::nix::{Log, Said};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader, Split},
    process::{Child, ChildStderr, Command},
};

use super::Outcome;
use crate::{error::Result, tool, ui::Steps};

const KEPT_MESSAGES: usize = 200;
const ERROR_CHARS: usize = 600;

pub fn nix(arguments: &[&str]) -> Command {
    let mut command = Command::new("nix");
    command.args(["--extra-experimental-features", "nix-command flakes"]).args(arguments);
    command
}

pub fn nix_store(arguments: &[&str]) -> Command {
    let mut command = Command::new("nix-store");
    command.args(arguments);
    command
}

/// A string in the Nix language.
pub fn string(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$"))
}

/// A list of such strings.
pub fn strings(texts: &[String]) -> String {
    format!("[ {} ]", texts.iter().map(|it| string(it)).collect::<Vec<_>>().join(" "))
}

/// Runs Nix to its end. With `steps`, people see its messages and its progress.
pub async fn run(command: &mut Command, steps: Option<&Steps>) -> Result<Ran> {
    let mut running = Running::start(command)?;
    let stdout = running.child.stdout.take();
    let read = async move {
        let mut bytes = Vec::new();
        if let Some(mut stdout) = stdout {
            // An answer that was cut short fails where it is read.
            let _ = stdout.read_to_end(&mut bytes).await;
        }
        String::from_utf8_lossy(&bytes).into_owned()
    };
    let follow = async {
        while let Some(said) = running.next().await {
            match (said, steps) {
                (Said::Text(text), _) => running.note(&text, steps),
                (Said::Progress(it), Some(steps)) => {
                    steps.progress(it.current, it.total, &it.description);
                }
                _ => {}
            }
        }
        running.end().await
    };
    let (stdout, ran) = tokio::join!(read, follow);
    Ok(Ran { stdout, ..ran })
}

/// Every wait on it can be dropped and begun again.
pub struct Running {
    child: Child,
    lines: Split<BufReader<ChildStderr>>,
    log: Log,
    ran: Ran,
}

#[derive(Default)]
pub struct Ran {
    /// `None` if a signal ended it.
    pub exit: Option<i32>,
    pub stdout: String,
    /// Nix's own, oldest first.
    pub errors: Vec<String>,
    /// The last line of each build, by the name of its derivation.
    pub last_words: HashMap<String, String>,
    tail: VecDeque<String>,
}

impl Running {
    pub fn start(command: &mut Command) -> Result<Self> {
        command.args(["--log-format", "internal-json"]).stdin(Stdio::null());
        let mut child = tool::start(command)?;
        let stderr = child.stderr.take().expect("it was started with a pipe");
        let lines = BufReader::new(stderr).split(b'\n');
        Ok(Self { child, lines, log: Log::default(), ran: Ran::default() })
    }

    /// `None` once it has ended.
    pub fn id(&self) -> Option<u32> {
        self.child.id()
    }

    pub async fn next(&mut self) -> Option<Said> {
        let line = self.lines.next_segment().await.ok()??;
        Some(self.log.read(&String::from_utf8_lossy(&line)))
    }

    /// Keeps a message, to explain a failure with.
    pub fn note(&mut self, text: &str, steps: Option<&Steps>) {
        let text = plain(text).into_owned();
        if text.is_empty() {
            return;
        }
        if let Some(steps) = steps {
            steps.say(&text);
        }
        if text.starts_with("error:") {
            self.ran.errors.push(text.clone());
        } else if let Some((name, line)) = text.split_once("> ")
            && !name.contains(' ')
        {
            self.ran.last_words.insert(name.to_owned(), line.to_owned());
        }
        if self.ran.tail.len() == KEPT_MESSAGES {
            self.ran.tail.pop_front();
        }
        self.ran.tail.push_back(text);
    }

    /// What it has said so far explains nothing that follows.
    pub fn forget(&mut self) {
        self.ran = Ran::default();
    }

    pub async fn end(&mut self) -> Ran {
        let exit = self.child.wait().await.ok().and_then(|status| status.code());
        Ran { exit, ..std::mem::take(&mut self.ran) }
    }
}

impl Ran {
    /// What it printed, or else why this step of a host failed.
    pub fn outcome(&self, step: Step) -> Outcome<&str> {
        if self.exit == Some(0) { Ok(&self.stdout) } else { Err(self.failure(step)) }
    }

    pub fn failure(&self, step: Step) -> String {
        classify(step, self.exit, &Vec::from(self.tail.clone()).join("\n")).message
    }

    /// What it printed, or else its last error, for work that is no evaluation and no build.
    pub fn answer(&self) -> Outcome<&str> {
        if self.exit == Some(0) {
            return Ok(&self.stdout);
        }
        let said = self.errors.last().or(self.tail.back()).map_or("Nix ended", String::as_str);
        Err(sentence(said.trim_start_matches("error:")))
    }
}

/// Nix's words, fit for one line of a page that others read.
pub fn sentence(text: &str) -> String {
    one_line(&Redactor::default().apply(text), ERROR_CHARS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_text_in_the_nix_language() {
        let names = [r#"a"${b}\"#.to_owned(), "c.d".to_owned()];
        assert_eq!(strings(&names), r#"[ "a\"\${b}\\" "c.d" ]"#);
    }
}
