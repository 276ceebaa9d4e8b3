//! What a host should run, who decided that, and what it is waiting for.

use nixfleet_core::{command::state::Tone, host::wanted::Reason};
use nixfleet_protocol::api::{HostView, WantedView};

use crate::ui::words::{date_and_time, host_commit, inline, lasting, or_none};

pub const HEADING: [&str; 3] = ["WANTED", "BY", "WAITS FOR"];

/// A word for each column of [`HEADING`].
pub fn cells(host: &HostView) -> [String; 3] {
    let wanted = host.wanted.as_ref();
    [
        or_none(wanted.map(|it| host_commit(it.commit.as_ref()))),
        or_none(wanted.and_then(decider)),
        or_none(host.waiting.as_ref().map(|it| it.wait)),
    ]
}

fn decider(wanted: &WantedView) -> Option<String> {
    let by = inline(wanted.by.as_ref()?);
    Some(match wanted.reason {
        Reason::ByHand => "hand".to_owned(),
        Reason::Rollback | Reason::Trial | Reason::Rollout => format!("{by} ({})", wanted.reason),
        _ => by,
    })
}

/// The same in sentences, each with its name, together with what is wrong and what is in the way.
pub fn answers(host: &HostView) -> impl Iterator<Item = (&'static str, Tone, String)> {
    let wanted = host.wanted.as_ref().map(|it| match it.since {
        Some(since) => format!("{} ({})", inline(&it.message), date_and_time(since)),
        None => inline(&it.message),
    });
    let waiting =
        host.waiting.as_ref().map(|it| format!("{}: {}", it.wait, lasting(&it.message, it.until)));
    [
        ("failing", Tone::Bad, host.trouble.as_deref().map(inline)),
        ("wanted", Tone::Neutral, wanted),
        ("waits for", Tone::Neutral, waiting),
        ("frozen", Tone::Warning, host.frozen.as_ref().map(super::freeze::line)),
    ]
    .into_iter()
    .filter_map(|(name, tone, text)| Some((name, tone, text?)))
}
