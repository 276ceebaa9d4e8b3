//! Takes secrets out of text before it is logged, stored or sent.

use std::{borrow::Cow, fmt, ops::Range};

const MASK: &str = "***";
/// Masking anything shorter would shred ordinary words, and reveal the secret by its gaps.
const SHORTEST_SECRET: usize = 4;

/// Masks the secrets that it was given, and the credentials in any URL.
#[derive(Clone, Default)]
pub struct Redactor {
    secrets: Vec<String>,
}

impl Redactor {
    /// Each line counts by itself, since output is redacted line by line.
    pub fn add(&mut self, secret: &str) {
        let lines = secret.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_SECRET);
        self.secrets.extend(lines.map(str::to_owned));
    }

    pub fn apply<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let known = self.secrets.iter().flat_map(|secret| text.match_indices(secret.as_str()));
        let mut hidden: Vec<_> =
            known.map(|(at, secret)| at..at + secret.len()).chain(url_credentials(text)).collect();
        if hidden.is_empty() {
            return Cow::Borrowed(text);
        }
        hidden.sort_unstable_by_key(|range| range.start);

        let mut masked = String::with_capacity(text.len());
        let mut copied = 0;
        for range in hidden {
            if range.start >= copied {
                masked.push_str(&text[copied..range.start]);
                masked.push_str(MASK);
            }
            copied = copied.max(range.end);
        }
        Cow::Owned(masked + &text[copied..])
    }
}

impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Redactor").finish_non_exhaustive()
    }
}

fn url_credentials(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("://").filter_map(|(at, separator)| {
        let start = at + separator.len();
        let authority = text[start..].split(|c: char| c == '/' || c.is_whitespace()).next()?;
        let (credentials, _host) = authority.rsplit_once('@')?;
        // Over HTTP a bare user name is often a token. Over SSH it is `git`, and helps the reader.
        let ssh_user = text[..at].ends_with("ssh") && !credentials.contains(':');
        (!ssh_user).then_some(start..start + credentials.len())
    })
}
