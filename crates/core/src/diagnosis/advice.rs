//! Nix's advice is for someone at its command line, and nobody can follow it through an agent.

const AT_LINE_END: [&str; 6] =
    [" (use '--", " (use --", "; use '--", ". Use '--", "; add '--", "; try '--"];
const WHOLE_LINES: [&str; 6] = [
    "(use '--show-trace'",
    "a) To temporarily allow",
    "a single invocation of the nix tools",
    "export NIXPKGS_ALLOW_",
    "Note: When using `nix shell`",
    "pass `--impure`",
];

/// The lines of `text`, without what they say about Nix's flags and variables.
pub fn lines_without_advice(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().filter(|line| !WHOLE_LINES.iter().any(|it| line.contains(it)));
    lines.map(|line| {
        let end = AT_LINE_END.iter().filter_map(|it| line.find(it)).min();
        line[..end.unwrap_or(line.len())].trim_end()
    })
}
