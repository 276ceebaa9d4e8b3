//! The binary caches that a flake names in its `nixConfig`.
//!
//! Nix applies them only in a command that names the flake, and a build names derivations.

use std::{collections::BTreeMap, env, fs, path::PathBuf};

use serde::Deserialize;

use crate::nix::setting;

/// Arguments for `nix` that print them, in the directory of flake.nix.
pub const QUERY: [&str; 5] = [
    "eval",
    "--json",
    "--impure",
    "--expr",
    "builtins.intersectAttrs { substituters = 0; extra-substituters = 0; trusted-public-keys = 0; \
     extra-trusted-public-keys = 0; } ((import ./flake.nix).nixConfig or { })",
];

/// In the order of their names, which is the order in which Nix applies them.
type Wishes = BTreeMap<String, Wish>;
/// What a person has answered Nix for good, by a setting's name and then by its value.
type Answers = BTreeMap<String, BTreeMap<String, bool>>;

#[derive(Deserialize)]
#[serde(untagged)]
enum Wish {
    Text(String),
    List(Vec<String>),
}

/// The names and values that this machine accepts, given what [`QUERY`] and `nix show-config` print.
pub fn accepted(wishes: &str, settings: &str) -> Vec<(String, String)> {
    let accepts_all = setting(settings, "accept-flake-config") == "true";
    let wishes = serde_json::from_str(wishes).unwrap_or_default();
    granted(wishes, accepts_all, &saved_answers().unwrap_or_default())
}

fn saved_answers() -> Option<Answers> {
    let variable = |name: &str| env::var_os(name).map(PathBuf::from);
    let data = variable("XDG_DATA_HOME").or_else(|| Some(env::home_dir()?.join(".local/share")));
    let directory = variable("NIX_DATA_HOME").or(data.map(|it| it.join("nix")))?;
    serde_json::from_slice(&fs::read(directory.join("trusted-settings.json")).ok()?).ok()
}

fn granted(wishes: Wishes, accepts_all: bool, answers: &Answers) -> Vec<(String, String)> {
    let grant = |(name, wish)| {
        let value = match wish {
            Wish::Text(text) => text,
            Wish::List(items) => items.join(" "),
        };
        let answer = answers.get(&name).and_then(|it| it.get(&value));
        // In a nix.conf, a line break would begin another setting.
        (accepts_all || answer == Some(&true)).then(|| (name, value.replace('\n', " ")))
    };
    wishes.into_iter().filter_map(grant).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn only_what_the_machine_accepts_reaches_the_build() {
        let values = |accepts_all, answers| -> Vec<_> {
            let wishes = json!({
                "extra-substituters": ["https://a", "https://b"],
                "extra-trusted-public-keys": "a:1\nsandbox = false",
            });
            let (wishes, answers) = (from_value(wishes).unwrap(), from_value(answers).unwrap());
            granted(wishes, accepts_all, &answers).into_iter().map(|(_, value)| value).collect()
        };
        let caches = "https://a https://b";
        let answers = |value: &str, yes: bool| json!({ "extra-substituters": { value: yes } });

        assert_eq!(values(true, json!({})), [caches, "a:1 sandbox = false"]);
        assert_eq!(values(false, answers(caches, true)), [caches]);
        assert!(values(false, answers(caches, false)).is_empty());
        assert!(values(false, answers("https://a", true)).is_empty());
    }
}
