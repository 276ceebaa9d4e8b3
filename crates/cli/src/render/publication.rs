//! What `nixfleet publish` did.

use nixfleet_core::command::state::Tone;

use super::section;
use crate::{
    publication::report::Report,
    ui::{
        Table, paint,
        words::{count, inline, list, or_none},
    },
};

pub fn report(report: &Report) -> String {
    let (mut systems, mut broken) = (Table::default(), Table::default());
    for host in report.hosts.iter().filter(|it| it.error.is_none()) {
        let note = if host.cached { "already in the cache" } else { "" };
        systems.row([host.name.clone(), or_none(host.system.as_ref()), note.to_owned()]);
    }
    for (host, error) in report.broken() {
        broken.row([paint(Tone::Bad, inline(host)), error.to_owned()]);
    }

    let (commit, all) = (report.commit.short(), report.hosts.len());
    let hosts = format!("{} of {}", all - report.broken().count(), count(all, "host"));
    let headline = match &report.publication {
        Some(it) => format!("Published {commit} on {} for {hosts}", it.branch),
        None => format!("Evaluated {commit} for {hosts}"),
    };
    let missing = list(report.publication.iter().flat_map(|it| &it.missing));
    let sections = [
        section("Systems", systems),
        section("Broken", broken),
        section("Still without a manifest for this commit", missing),
    ];
    format!("{headline}\n{}", sections.concat())
}
