//! A rollout: its line, its waves, and the list of them.

use nixfleet_core::{
    command::state::Tone,
    model::time::{Moment, spoken},
    rollout::{MemberState, RolloutAction},
};
use nixfleet_protocol::api::{RolloutSummary, RolloutView};

use super::{indented, section};
use crate::ui::{
    Table, bold, paint,
    words::{date_and_time, host_commit, inline, list, or_none},
};

pub fn headline(rollout: &RolloutSummary) -> String {
    let label = paint(rollout.tone, inline(&rollout.label));
    format!("{}: {label}: {}", bold(format!("rollout {}", rollout.id)), inline(&rollout.message))
}

/// The wave under way and the hosts in each state.
pub fn progress(rollout: &RolloutSummary, now: Moment) -> String {
    let wave = match rollout.wave {
        0 => "canaries".to_owned(),
        wave => format!("wave {wave} of {}", rollout.waves.saturating_sub(1)),
    };
    let soak = rollout.soak_until.map(|end| format!(", {} of soak left", spoken(end.since(now))));
    format!("{wave}: {}{}", counts(rollout), soak.unwrap_or_default())
}

/// Where a rollout has come to rest, the hosts that did not pass, and the way on.
pub fn verdict(view: &RolloutView) -> String {
    let mut held_up = Table::default();
    for member in &view.members {
        if matches!(member.state, MemberState::Failed | MemberState::Held | MemberState::Waiting) {
            let on = format!("on {}", host_commit(member.running_commit.as_ref()));
            held_up.row([member.host.to_string(), state(member.state), on, member.message.clone()]);
        }
    }
    let body = format!("{}\n{held_up}{}", counts(&view.summary), ways_on(&view.summary));
    format!("{}\n{}", headline(&view.summary), indented(&body))
}

pub fn details(view: &RolloutView, now: Moment) -> String {
    let (rollout, plan) = (&view.summary, &view.plan);
    let mut fields = Table::default();
    fields.field("commit", Some(&rollout.commit));
    fields.field("asked by", Some(&rollout.requested_by));
    fields.field("asked at", Some(date_and_time(rollout.created_at)));
    fields.field("progress", Some(progress(rollout, now)));
    fields.field("at once", Some(plan.max_parallel));
    fields.field("soak", Some(spoken(std::time::Duration::from_secs(plan.soak_seconds))));
    fields.field("tests", Some(if plan.test { "yes" } else { "no" }));
    fields.field("halts after", Some(format!("{} failed", plan.max_failures)));

    let mut members = Table::with_heading(&["WAVE", "HOST", "STATE", "ON", "COMMAND", "MESSAGE"]);
    for member in &view.members {
        let has_begun = member.state != MemberState::Pending;
        members.row([
            if member.wave == 0 { "canary".to_owned() } else { member.wave.to_string() },
            member.host.to_string(),
            state(member.state),
            or_none(has_begun.then(|| host_commit(member.running_commit.as_ref()))),
            or_none(member.command.as_ref()),
            member.message.clone(),
        ]);
    }
    [
        format!("{}\n\n{fields}", headline(rollout)),
        section("Hosts", members),
        section("What you can do", ways_on(rollout)),
    ]
    .concat()
}

pub fn table(rollouts: &[RolloutSummary]) -> Table {
    let mut table = Table::with_heading(&["ID", "ASKED AT", "COMMIT", "STATE", "HOSTS", "BY"]);
    for rollout in rollouts {
        table.row([
            rollout.id.to_string(),
            date_and_time(rollout.created_at),
            rollout.commit.short().to_owned(),
            paint(rollout.tone, &rollout.label),
            counts(rollout),
            rollout.requested_by.clone(),
        ]);
    }
    table
}

fn counts(rollout: &RolloutSummary) -> String {
    list(rollout.counts.iter().map(|(state, number)| format!("{number} {}", word(*state))))
}

fn word(state: MemberState) -> String {
    state.as_str().replace('_', " ")
}

fn state(state: MemberState) -> String {
    let tone = match state {
        MemberState::Passed => Tone::Good,
        MemberState::Switching | MemberState::Testing | MemberState::RollingBack => Tone::Busy,
        MemberState::Waiting | MemberState::Held => Tone::Warning,
        MemberState::Failed => Tone::Bad,
        _ => Tone::Neutral,
    };
    paint(tone, word(state))
}

fn ways_on(rollout: &RolloutSummary) -> Table {
    let mut table = Table::default();
    for action in &rollout.actions {
        let name = match action {
            RolloutAction::Pause => "hold it",
            RolloutAction::Resume => "go on",
            RolloutAction::Cancel => "end it",
            RolloutAction::Rollback => "undo it",
            RolloutAction::Unknown => continue,
        };
        table.field(name, Some(format!("nixfleet rollout {action} {}", rollout.id)));
    }
    table
}
