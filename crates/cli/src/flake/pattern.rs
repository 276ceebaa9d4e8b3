//! An attribute in which one name may be `*`.

use std::{fmt, str::FromStr};

use nixfleet_core::model::names::Attribute;

/// Where an agent looks for its system, unless it is told otherwise.
const USUAL: [&str; 3] = [
    "nixosConfigurations.*.config.system.build.toplevel",
    "darwinConfigurations.*.system",
    "homeConfigurations.*.activationPackage",
];

#[derive(Debug, Clone)]
pub struct Pattern {
    text: Attribute,
    /// The first name, which is that of one of the flake's outputs.
    pub output: String,
    /// The further names, up to the `*` or else to the end.
    pub before: Vec<String>,
    /// Those after the `*`, if there is one.
    pub after: Option<Vec<String>>,
}

impl Pattern {
    pub fn usual() -> Vec<Self> {
        USUAL.iter().map(|it| it.parse().expect("they are our own literals")).collect()
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let attribute = text.trim().parse::<Attribute>().map_err(|error| error.to_string())?;
        let mut is_quoted = false;
        let parts: Vec<&str> = attribute
            .as_str()
            .split(|it: char| {
                is_quoted ^= it == '"';
                it == '.' && !is_quoted
            })
            .collect();
        if is_quoted || parts.contains(&"") {
            return Err("a quote is not closed, or a name between two dots is missing".to_owned());
        }

        let names = |parts: &[&str]| parts.iter().map(|it| it.replace('"', "")).collect::<Vec<_>>();
        let mut sides = parts.split(|it| *it == "*").map(names);
        let (mut before, after) = (sides.next().unwrap_or_default(), sides.next());
        let is_partly_a_star = |it: &&str| *it != "*" && it.contains('*') && !it.contains('"');
        if sides.next().is_some() || parts.iter().any(is_partly_a_star) {
            return Err("`*` may stand for one whole name, as in `hosts.*.system`".to_owned());
        }
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_".contains(it);
        if !before.first().is_some_and(|it| !it.is_empty() && it.chars().all(is_plain)) {
            return Err("it must start with an output of the flake, with no `.#`".to_owned());
        }
        Ok(Self { text: attribute.clone(), output: before.remove(0), before, after })
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> String {
        let pattern: Pattern = text.parse().unwrap();
        format!("{} {:?} {:?}", pattern.output, pattern.before, pattern.after)
    }

    #[test]
    fn quotes_keep_dots_and_stars_in_a_name() {
        assert_eq!(read("hive.nodes.*.system"), r#"hive ["nodes"] Some(["system"])"#);
        assert_eq!(read("hosts.*"), "hosts [] Some([])");
        assert_eq!(read(r#"hosts."a.b"."*""#), r#"hosts ["a.b", "*"] None"#);
        assert_eq!(Pattern::usual().len(), 3);
    }

    #[test]
    fn what_cannot_be_meant_is_refused() {
        for bad in ["", "*.a", "a.*.*", "a.web*", "a..b", "a.\"b", ".#a", "#a.b", "-a"] {
            assert!(bad.parse::<Pattern>().is_err(), "{bad:?}");
        }
    }
}
