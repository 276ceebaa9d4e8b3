//! The binary caches that a flake names in its `nixConfig`.
//!
//! Nix applies them only in a command that names the flake, and the build names a derivation.

use std::{collections::BTreeMap, env, fs, path::PathBuf};

use nixfleet_core::{
    diagnosis::{classify::Step, halt::Halt},
    model::names::CommitId,
};
use serde::Deserialize;

use super::GitFlake;
use crate::{
    job::program::Program,
    os::{files::read_json, store::nix},
    parse,
    source::caches::nix_settings,
};

const ABOUT_CACHES: &str = "builtins.intersectAttrs { substituters = 0; extra-substituters = 0; \
    trusted-public-keys = 0; extra-trusted-public-keys = 0; } \
    ((import ./flake.nix).nixConfig or { })";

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

impl GitFlake<'_> {
    /// Those that the host accepts, as lines of a nix.conf. A build can go on without them.
    pub(super) fn flakes_caches(&mut self, commit: &CommitId) -> Result<String, Halt> {
        match self.read_flakes_caches(commit) {
            Err(halt @ Halt::Failed { .. }) => {
                self.work.out.notice(&format!("the flake's nixConfig is not used: {}", halt.why()));
                Ok(String::new())
            }
            outcome => outcome,
        }
    }

    fn read_flakes_caches(&mut self, commit: &CommitId) -> Result<String, Halt> {
        // From the commit, so that no edit in the clone can name a cache.
        let file = PathBuf::from(self.flake_directory()).join("flake.nix");
        let object = format!("{commit}:{}", file.display());
        let flake = self.ask_git(&self.repo(), &["cat-file", "blob", &object])?.stdout;
        if !flake.contains("nixConfig") {
            return Ok(String::new());
        }
        let copy = self.work.job.file("flake.nix");
        fs::write(&copy, flake).map_err(|error| Halt::io("write", &copy, &error))?;
        let mut command = nix(&["eval", "--json", "--impure", "--expr", ABOUT_CACHES]);
        command.current_dir(self.work.job.path());
        let answer = self.work.run(Program::query(command))?.answer(Step::Evaluate)?;
        let wishes = serde_json::from_str(&answer).unwrap_or_default();

        let settings = nix_settings(self.work, "")?;
        let accepts_all = parse::nix::setting(&settings, "accept-flake-config") == "true";
        Ok(accepted(wishes, accepts_all, &saved_answers().unwrap_or_default()))
    }
}

fn saved_answers() -> Option<Answers> {
    let variable = |name: &str| env::var_os(name).map(PathBuf::from);
    let data = variable("XDG_DATA_HOME").or_else(|| Some(env::home_dir()?.join(".local/share")));
    let directory = variable("NIX_DATA_HOME").or(data.map(|it| it.join("nix")))?;
    read_json(&directory.join("trusted-settings.json")).ok()
}

fn accepted(wishes: Wishes, accepts_all: bool, answers: &Answers) -> String {
    let lines = wishes.into_iter().filter_map(|(name, wish)| {
        let value = match wish {
            Wish::Text(text) => text,
            Wish::List(items) => items.join(" "),
        };
        let answer = answers.get(&name).and_then(|it| it.get(&value));
        // A line break in a value would begin another setting.
        (accepts_all || answer == Some(&true))
            .then(|| format!("{name} = {}", value.replace('\n', " ")))
    });
    lines.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn only_what_the_host_accepts_reaches_the_build() {
        let lines = |accepts_all, answers| {
            let wishes = json!({
                "extra-substituters": ["https://a", "https://b"],
                "extra-trusted-public-keys": "a:1\nsandbox = false",
            });
            accepted(from_value(wishes).unwrap(), accepts_all, &from_value(answers).unwrap())
        };
        let caches = "extra-substituters = https://a https://b";
        let answers = |value: &str, yes: bool| json!({ "extra-substituters": { value: yes } });

        assert_eq!(
            lines(true, json!({})),
            format!("{caches}\nextra-trusted-public-keys = a:1 sandbox = false")
        );
        assert_eq!(lines(false, answers("https://a https://b", true)), caches);
        assert_eq!(lines(false, answers("https://a https://b", false)), "");
        assert_eq!(lines(false, answers("https://a", true)), "");
    }
}
