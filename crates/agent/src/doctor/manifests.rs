//! What a host needs to take its systems from manifests: publishers' keys, and a binary cache.

use std::path::Path;

use nixfleet_core::text::Redactor;
use nixfleet_support::encoding::read_text;
use tokio::process::Command;

use super::{
    local::{LONGEST_WAIT, nix_output, run},
    report::Fault,
};
use crate::parse;

const FORM: &str = "Give each publisher a line such as `ci ssh-ed25519 AAAA...` in that file.";

pub async fn publishers(file: &Path) -> Result<String, Fault> {
    let fault = |problem: String| {
        Fault::new(format!("`manifest.allowed_signers_file`: {}: {problem}", file.display()), FORM)
    };
    let text = read_text(file).map_err(|error| fault(error.to_string()))?;
    let names = names_in(&text).map_err(fault)?;
    // With nothing to check it only complains, which shows that it can be run.
    run(Command::new("ssh-keygen").args(["-Y", "verify"]), LONGEST_WAIT).await?;
    Ok(format!("manifests may be signed by {}", names.join(", ")))
}

pub async fn caches() -> Result<String, Fault> {
    let arguments = ["--extra-experimental-features", "nix-command", "show-config"];
    let settings = nix_output(&arguments, "Correct the host's Nix settings.").await?;
    let setting = |name: &str| parse::nix::setting(&settings, name);
    if setting("substituters").is_empty() || setting("substitute") == "false" {
        let fix = "Add the cache that the publisher fills to `nix.settings.substituters`, \
                   and leave `substitute` on.";
        Err(Fault::new("Nix uses no binary cache, and this host builds nothing", fix))
    } else if setting("require-sigs") == "false" {
        let fix = "Turn it on, and add the cache's key to `nix.settings.trusted-public-keys`.";
        Err(Fault::new("`require-sigs` is off, and the agent cannot turn it on in a daemon", fix))
    } else {
        Ok(Redactor::default().apply(setting("substituters")).into_owned())
    }
}

/// The usual slip is a public key as it is, with no name before it.
fn names_in(text: &str) -> Result<Vec<&str>, String> {
    let mut names = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        let words: Vec<_> = line.split_whitespace().collect();
        match (words.first(), words.iter().position(|word| word.starts_with("AAAA"))) {
            (None, _) => {}
            (Some(first), _) if first.starts_with('#') => {}
            (Some(name), Some(2..)) => names.push(*name),
            (Some(_), Some(_)) => return Err(format!("line {number} has no name before its key")),
            (Some(_), None) => return Err(format!("line {number} has no SSH public key")),
        }
    }
    if names.is_empty() { Err("it lists no key".to_owned()) } else { Ok(names) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_needs_a_name_and_a_key() {
        let good = "# Ours\r\n\r\nci ssh-ed25519 AAAA\r\nada namespaces=\"a\" ssh-rsa AAAA me@home";
        assert_eq!(names_in(good), Ok(vec!["ci", "ada"]));
        for (text, problem) in [
            ("\nssh-ed25519 AAAA me@home", "line 2 has no name before its key"),
            ("cache-1:c2VjcmV0", "line 1 has no SSH public key"),
            ("# Nobody yet\n", "it lists no key"),
        ] {
            assert_eq!(names_in(text), Err(problem.to_owned()));
        }
    }
}
