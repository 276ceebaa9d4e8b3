//! A plan for the fleet, as a pull request's comment.
//!
//! Whatever comes from the repository is set as code, where a forge sees no markup, no link, no
//! mention and no command.

use nixfleet_core::{
    host::diff::{PackageChange, SystemDiff},
    publication::plan::{ChangeGroup, FleetPlan},
    text::one_line,
};

use super::{
    diff::sizes,
    plan::{lists, summary, title},
};
use crate::ui::words::{count, list};

/// By this a workflow finds its earlier comment.
const MARK: &str = "<!-- nixfleet-plan -->";
/// GitHub takes 65,536 characters. The rest is for the last line, and for a workflow's own words.
const MOST_BYTES: usize = 60_000;
const MOST_NAMES: usize = 50;
const MOST_ERRORS: usize = 20;
const MOST_PACKAGES: usize = 150;
const NAME_CHARS: usize = 100;
const ERROR_CHARS: usize = 400;

pub fn plan(plan: &FleetPlan) -> String {
    let mut blocks = Vec::new();
    if !plan.broken.is_empty() {
        let entries = plan
            .broken
            .iter()
            .map(|it| format!("{}: {}", code(&it.host, NAME_CHARS), code(&it.error, ERROR_CHARS)));
        blocks.push("\n#### Broken\n\n".to_owned());
        blocks.extend(bullets(entries, plan.broken.len(), MOST_ERRORS));
    }
    for (heading, hosts) in lists(plan).into_iter().filter(|(_, hosts)| !hosts.is_empty()) {
        blocks.push(format!("\n#### {heading}\n\n{}\n", names(hosts)));
    }
    blocks.extend(plan.groups.iter().map(group));

    let mut text = format!("{MARK}\n### {}\n\nHosts: {}.\n", title(plan), summary(plan));
    for block in blocks {
        if text.len() + block.len() > MOST_BYTES {
            return text + "\nThe rest is too long for a comment. `nixfleet plan` shows it all.\n";
        }
        text += &block;
    }
    text
}

fn group(ChangeGroup { hosts, diff }: &ChangeGroup) -> String {
    let reboot = if diff.reboot_needed { ", with a reboot" } else { "" };
    format!(
        "\n#### {}{reboot}\n\n{}\n\nSize: {}. Rebuilt with the same version: {}.\n{}",
        count(hosts.len(), "host"),
        names(hosts),
        sizes(diff),
        count(diff.rebuilt as usize, "package"),
        packages(diff)
    )
}

fn packages(diff: &SystemDiff) -> String {
    let listed = diff.changed.iter().chain(&diff.added).chain(&diff.removed);
    let all = listed.clone().count() + diff.omitted as usize;
    if all == 0 {
        return String::new();
    }
    let lines = bullets(listed.map(package), all, MOST_PACKAGES).concat();
    let summary = count(all, "package change");
    format!("\n<details><summary>{summary}</summary>\n\n{lines}\n</details>\n")
}

fn package(PackageChange { name, before, after }: &PackageChange) -> String {
    let versions = |all: &[String]| code(&list(all.iter().filter(|it| !it.is_empty())), NAME_CHARS);
    let name = code(name, NAME_CHARS);
    let line = match (before.is_empty(), after.is_empty()) {
        (true, _) => format!("added {name} {}", versions(after)),
        (_, true) => format!("removed {name} {}", versions(before)),
        _ => format!("{name} {} → {}", versions(before), versions(after)),
    };
    line.trim_end().to_owned()
}

fn bullets(entries: impl Iterator<Item = String>, all: usize, most: usize) -> Vec<String> {
    let mut lines: Vec<_> = entries.take(most).map(|it| format!("- {it}\n")).collect();
    if all > lines.len() {
        lines.push(format!("- and {} more\n", all - lines.len()));
    }
    lines
}

fn names(hosts: &[String]) -> String {
    let named = list(hosts.iter().take(MOST_NAMES).map(|it| code(it, NAME_CHARS)));
    match hosts.len().saturating_sub(MOST_NAMES) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

/// A code span of one line. It holds no backtick, so nothing in it can end it.
fn code(text: &str, most_chars: usize) -> String {
    match one_line(text, most_chars).replace('`', "'").as_str() {
        "" => String::new(),
        text => format!("`{text}`"),
    }
}

#[cfg(test)]
mod tests {
    use nixfleet_core::publication::plan::BrokenHost;

    use super::*;

    fn empty() -> FleetPlan {
        FleetPlan::new("a".repeat(40).parse().unwrap(), Some("b".repeat(40).parse().unwrap()))
    }

    fn change(name: &str, before: &[&str], after: &[&str]) -> PackageChange {
        let owned = |all: &[&str]| all.iter().map(ToString::to_string).collect();
        PackageChange { name: name.to_owned(), before: owned(before), after: owned(after) }
    }

    #[test]
    fn a_comment_has_the_counts_and_then_each_group() {
        let diff = SystemDiff {
            changed: vec![change("linux", &["6.12"], &["6.18"])],
            added: vec![change("motd", &[], &[""])],
            removed: vec![change("nano", &["8.0"], &[])],
            rebuilt: 2,
            size_before: 2 << 20,
            size_after: 3 << 20,
            reboot_needed: true,
            ..SystemDiff::default()
        };
        let groups = vec![ChangeGroup { hosts: vec!["web1".into(), "web2".into()], diff }];
        let expected = "\
<!-- nixfleet-plan -->
### Plan for aaaaaaa against bbbbbbb

Hosts: 2 changed (2 with a reboot), 7 unchanged, 1 added.

#### Added

`db`

#### 2 hosts, with a reboot

`web1`, `web2`

Size: 2.00 MiB → 3.00 MiB (+1.00 MiB). Rebuilt with the same version: 2 packages.

<details><summary>3 package changes</summary>

- `linux` `6.12` → `6.18`
- added `motd`
- removed `nano` `8.0`

</details>
";
        let given = FleetPlan { groups, unchanged: 7, added: vec!["db".into()], ..empty() };
        assert_eq!(plan(&given), expected);
    }

    #[test]
    fn text_from_the_repository_stays_text() {
        let error = "`@all`\n\n/merge <img src=x>\u{1b}[2J".to_owned();
        let broken = vec![BrokenHost { host: "[a](b)`".to_owned(), error }];
        let text = plan(&FleetPlan { broken, ..empty() });
        assert!(text.ends_with("\n- `[a](b)'`: `'@all' /merge <img src=x>`\n"), "{text}");
    }

    #[test]
    fn a_huge_plan_fits_a_comment_and_says_what_it_leaves_out() {
        let changed = (0..1000).map(|it| change(&format!("p{it}"), &["1"], &["2"])).collect();
        let group = ChangeGroup {
            hosts: (0..80).map(|it| format!("host{it}")).collect(),
            diff: SystemDiff { changed, omitted: 5, ..SystemDiff::default() },
        };
        let text = plan(&FleetPlan { groups: vec![group; 100], ..empty() });
        assert!((MOST_BYTES / 2..MOST_BYTES + 100).contains(&text.len()), "{}", text.len());
        for part in ["8000 changed", "`host49` and 30 more", "- and 855 more", "too long"] {
            assert!(text.contains(part), "{part}");
        }
        assert_eq!(text.matches("<details>").count(), text.matches("</details>").count());
    }
}
