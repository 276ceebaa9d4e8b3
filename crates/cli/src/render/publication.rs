//! What `nixfleet publish` did, and the published commits that a dashboard has.

use nixfleet_core::{command::state::Tone, model::time::Moment};
use nixfleet_protocol::api::PublicationView;

use super::section;
use crate::{
    publication::report::Report,
    ui::{
        Table, paint,
        words::{ago, count, inline, list, or_none},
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

pub fn table(all: &[PublicationView], now: Moment) -> Table {
    let heading = ["COMMIT", "BRANCH", "PUBLISHED", "SYSTEMS", "FAILED", "MISSING", "SUBJECT"];
    let mut table = Table::with_heading(&heading);
    let if_any = |tone, number: usize| or_none((number > 0).then(|| paint(tone, number)));
    for it in all {
        table.row([
            it.commit.short().to_owned(),
            it.branch.to_string(),
            ago(it.published_at, now),
            it.systems.to_string(),
            if_any(Tone::Bad, it.errors.len()),
            if_any(Tone::Warning, it.missing.len()),
            inline(&it.subject),
        ]);
    }
    table
}

pub fn details(it: &PublicationView, now: Moment) -> Table {
    let mut fields = Table::default();
    fields.field("commit", Some(format!("{} {}", it.commit, inline(&it.subject))));
    fields.field("branch", Some(&it.branch));
    let (when, by) = (ago(it.published_at, now), inline(&it.published_by));
    fields.field("published", Some(format!("{when}, by {by}")));
    fields.field("systems", Some(it.systems));
    // The plan has the error of each attribute that some host uses.
    for error in it.errors.iter().filter(|it| it.hosts.is_empty()) {
        let text = format!("{}: {}", error.attribute, error.message);
        fields.field("failed", Some(paint(Tone::Bad, inline(&text))));
    }
    let missing = (!it.missing.is_empty()).then(|| paint(Tone::Warning, list(&it.missing)));
    fields.field("no manifest yet", missing);
    fields
}
