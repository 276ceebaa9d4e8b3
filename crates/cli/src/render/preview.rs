//! The dry run of a rollout.

use nixfleet_core::{command::state::Tone, model::selection::some_of};
use nixfleet_protocol::api::Preview;

use super::indented;
use crate::ui::{
    Table, bold, paint,
    words::{count, inline, list},
};

/// How many of each list of hosts to name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    /// The first few, so that the warnings stay on the screen.
    Few,
    All,
}

pub fn dry_run(preview: &Preview, naming: Naming) -> String {
    let mut waves = Table::default();
    for wave in &preview.waves {
        waves.row([
            if wave.wave == 0 { "canaries".to_owned() } else { format!("wave {}", wave.wave) },
            count(wave.hosts.len(), "host"),
            if naming == Naming::All { list(&wave.hosts) } else { some_of(&wave.hosts) },
        ]);
    }
    let mut body = waves.to_string();
    for warning in &preview.warnings {
        let (tone, mark) =
            if warning.is_grave { (Tone::Bad, "warning") } else { (Tone::Warning, "note") };
        body += &format!("{}: {}\n", paint(tone, mark), inline(&warning.message));
        let all = list(&warning.hosts);
        if naming == Naming::All && !warning.message.ends_with(&all) {
            body += &indented(&all);
        }
    }
    let hosts = count(preview.waves.iter().map(|it| it.hosts.len()).sum(), "host");
    let subject = preview.subject.as_deref().map(|it| format!(": {}", inline(it)));
    let title = bold(format!("Dry run of {} to {hosts}", preview.commit.short()));
    format!("{title}{}\n{}", subject.unwrap_or_default(), indented(&body))
}
