//! A plan for the fleet, as text.

use nixfleet_core::{command::state::Tone, publication::plan::FleetPlan};

use super::{diff, section};
use crate::ui::{
    Table, paint,
    words::{count, inline, list},
};

pub fn plan(plan: &FleetPlan) -> String {
    let mut text = format!("{}: {}\n", title(plan), summary(plan));
    for group in &plan.groups {
        let heading = format!("{}: {}", count(group.hosts.len(), "host"), names(&group.hosts));
        text += &section(&heading, diff::changes(&group.diff));
    }
    for (heading, hosts) in lists(plan) {
        text += &section(heading, names(hosts));
    }
    let mut broken = Table::default();
    for it in &plan.broken {
        broken.row([paint(Tone::Bad, inline(&it.host)), it.error.clone()]);
    }
    text + &section("Broken", broken)
}

pub fn title(plan: &FleetPlan) -> String {
    let base = plan.base.as_ref().map(|it| format!(" against {}", it.short()));
    format!("Plan for {}{}", plan.commit.short(), base.unwrap_or_default())
}

/// Counts every host once.
pub fn summary(plan: &FleetPlan) -> String {
    let grouped: usize = plan.groups.iter().map(|it| it.hosts.len()).sum();
    let rebooting = plan.groups.iter().filter(|it| it.diff.reboot_needed);
    let changed = match rebooting.map(|it| it.hosts.len()).sum::<usize>() {
        0 => "changed".to_owned(),
        hosts => format!("changed ({hosts} with a reboot)"),
    };
    let others = [
        (plan.added.len(), "added"),
        (plan.removed.len(), "removed"),
        (plan.broken.len(), "broken"),
    ];
    let usual =
        [(grouped + plan.unknown.len(), changed.as_str()), (plan.unchanged as usize, "unchanged")];
    let parts = usual.into_iter().chain(others.into_iter().filter(|(hosts, _)| *hosts > 0));
    list(parts.map(|(hosts, word)| format!("{hosts} {word}")))
}

/// The hosts of which there is no more to say than a heading.
pub fn lists(plan: &FleetPlan) -> [(&'static str, &[String]); 3] {
    [
        ("Added", plan.added.as_slice()),
        ("Removed", plan.removed.as_slice()),
        ("Changed, with no list of packages", plan.unknown.as_slice()),
    ]
}

fn names(hosts: &[String]) -> String {
    list(hosts.iter().map(|it| inline(it)))
}
