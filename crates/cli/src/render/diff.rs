//! What a new system changes.

use nixfleet_core::{command::state::Tone, host::diff::SystemDiff};

use crate::ui::{
    Table, paint,
    words::{count, list, size},
};

pub fn changes(diff: &SystemDiff) -> String {
    let mut packages = Table::default();
    for it in &diff.changed {
        let versions = format!("{} → {}", list(&it.before), list(&it.after));
        packages.row([paint(Tone::Warning, '~'), it.name.clone(), versions]);
    }
    for it in &diff.added {
        packages.row([paint(Tone::Good, '+'), it.name.clone(), list(&it.after)]);
    }
    for it in &diff.removed {
        packages.row([paint(Tone::Bad, '-'), it.name.clone(), list(&it.before)]);
    }

    let mut totals = Table::default();
    totals.field("not listed", (diff.omitted > 0).then(|| count(diff.omitted as usize, "change")));
    totals.field("rebuilt", (diff.rebuilt > 0).then(|| count(diff.rebuilt as usize, "package")));
    totals.field("size", Some(sizes(diff)));
    if let Some(units) = &diff.units {
        for (verb, units) in [
            ("stops", &units.stop),
            ("starts", &units.start),
            ("restarts", &units.restart),
            ("reloads", &units.reload),
        ] {
            totals.field(verb, (!units.is_empty()).then(|| list(units)));
        }
    }
    totals.field("reboot", Some(if diff.reboot_needed { "needed" } else { "not needed" }));
    format!("{packages}{totals}")
}

pub fn sizes(diff: &SystemDiff) -> String {
    let (before, after) = (diff.size_before, diff.size_after);
    let sign = if after < before { '-' } else { '+' };
    format!("{} → {} ({sign}{})", size(before), size(after), size(after.abs_diff(before)))
}

#[cfg(test)]
mod tests {
    use nixfleet_core::host::diff::{PackageChange, UnitChanges};

    use super::*;

    #[test]
    fn a_diff_names_versions_size_units_and_the_reboot() {
        let package = |name: &str, before: &[&str], after: &[&str]| PackageChange {
            name: name.to_owned(),
            before: before.iter().map(ToString::to_string).collect(),
            after: after.iter().map(ToString::to_string).collect(),
        };
        let diff = SystemDiff {
            changed: vec![package("linux", &["6.12"], &["6.18"])],
            added: vec![package("jq", &[], &["1.8"])],
            removed: vec![package("nano", &["8.0"], &[])],
            omitted: 0,
            rebuilt: 1,
            size_before: 3 << 20,
            size_after: 2 << 20,
            units: Some(UnitChanges { restart: vec!["sshd.service".into()], ..Default::default() }),
            reboot_needed: true,
        };
        let expected = "\
~  linux  6.12 → 6.18
+  jq     1.8
-  nano   8.0
rebuilt   1 package
size      3.00 MiB → 2.00 MiB (-1.00 MiB)
restarts  sshd.service
reboot    needed
";
        assert_eq!(console::strip_ansi_codes(&changes(&diff)), expected);
    }
}
