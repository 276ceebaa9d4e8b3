//! The environment's proxy variables, read alike for the link, git and Nix.

pub(crate) const VARIABLES: [&str; 4] = ["https_proxy", "http_proxy", "all_proxy", "no_proxy"];

/// The value of a variable that is set in either case. Lower case wins, as it does for curl.
pub fn variable(name: &str) -> Option<String> {
    let set = |name: &str| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
    set(name).or_else(|| set(&name.to_ascii_uppercase()))
}
