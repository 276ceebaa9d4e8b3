//! Tokens and other secrets, which show themselves only when asked to.

use std::{fmt, io, path::Path};

use crate::encoding;

#[derive(Clone)]
pub struct Secret(String);

#[derive(Debug, thiserror::Error)]
#[error("`{key}`: {file} {problem}")]
pub struct SecretError {
    key: String,
    file: String,
    problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Problem {
    #[error("does not exist; set this key to the path of a file that holds the secret")]
    Missing,
    #[error("is empty; put the secret in it")]
    Empty,
    #[error("cannot be read by this user; check its owner and mode")]
    Forbidden,
    #[error("cannot be read: {0}")]
    Unreadable(io::Error),
    #[error("must hold {0}")]
    Malformed(&'static str),
}

impl SecretError {
    pub(crate) fn new(key: &str, path: &Path, problem: Problem) -> Self {
        // What is neither a file nor an absolute path may be the secret itself, pasted in.
        let is_path = path.is_absolute() || path.exists();
        let file = if is_path { path.display().to_string() } else { "that file".to_owned() };
        Self { key: key.to_owned(), file, problem }
    }
}

impl Secret {
    pub fn new(secret: String) -> Self {
        Self(secret)
    }

    /// 256 random bits in hex after `prefix`, by which people and scanners can tell what it is.
    pub fn generate(prefix: &str) -> Self {
        Self(format!("{prefix}{}", hex::encode(random::<32>())))
    }

    /// Reads a file that holds one line, fit for an HTTP header. Errors name the config `key`.
    pub fn read(key: &str, path: &Path) -> Result<Self, SecretError> {
        let secret = read_trimmed(key, path)?;
        if secret.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            Ok(Self(secret))
        } else {
            let expected = "the secret alone, as one line of ASCII";
            Err(SecretError::new(key, path, Problem::Malformed(expected)))
        }
    }

    /// Reads a file of several lines, such as an SSH key, and ends each as Unix does.
    pub fn read_lines(key: &str, path: &Path) -> Result<Self, SecretError> {
        let text = read_trimmed(key, path)?;
        Ok(Self(text.lines().flat_map(|line| [line.trim(), "\n"]).collect()))
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(***)")
    }
}

pub(crate) fn read_trimmed(key: &str, path: &Path) -> Result<String, SecretError> {
    let problem = match encoding::read_text(path) {
        Ok(text) if text.trim().is_empty() => Problem::Empty,
        Ok(text) => return Ok(text.trim().to_owned()),
        Err(error) => match error.kind() {
            io::ErrorKind::NotFound => Problem::Missing,
            io::ErrorKind::PermissionDenied => Problem::Forbidden,
            _ => Problem::Unreadable(error),
        },
    };
    Err(SecretError::new(key, path, problem))
}

/// Bytes from the operating system's generator.
pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("Linux and macOS always have a source of randomness");
    bytes
}
