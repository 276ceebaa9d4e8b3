//! Drawing `top`. Only the rows that fit are built, so a frame costs little at any fleet size.

use nixfleet_core::{command::state::Tone, model::time::Moment};
use nixfleet_protocol::api::{CommandSummary, HostView};
use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::{Color, Style, Stylize},
    text::{Line, Span, Text},
    widgets::{Block, Borders, Paragraph, Row, Table},
};

use super::model::Model;
use crate::{
    render::{self, host::Counts},
    ui::words::{count, host_commit, inline, list, time_of_day},
};

/// The header shows this many rollouts, as many freezes, and as many followed tags.
const MOST_OF_A_KIND: usize = 3;
const DETAIL_LINES: u16 = 11;
const BAR_CELLS: u64 = 8;
/// From this width on there is room for what each host should run, and waits for.
const MEDIUM: u16 = 110;
/// From this width on there is room for the compartments too.
const WIDE: u16 = 170;
/// From this height on there is room for the host under the cursor and for the log.
const TALL: u16 = 22;

pub fn draw(frame: &mut Frame, model: &mut Model) {
    let header = header(model);
    let height = frame.area().height;
    let (detail_lines, log_lines) =
        if height >= TALL { (DETAIL_LINES.min(height * 2 / 5), height / 5) } else { (0, 0) };
    let [top, table, detail, log, keys] = Layout::vertical([
        Constraint::Length(header.height() as u16 + 1),
        Constraint::Fill(1),
        Constraint::Length(detail_lines),
        Constraint::Length(log_lines),
        Constraint::Length(1),
    ])
    .areas(frame.area());
    model.page = usize::from(table.height.saturating_sub(1)).max(1);

    let (hosts, cursor) = model.rows();
    frame.render_widget(header, top);
    frame.render_widget(host_table(model, &hosts, cursor, table), table);
    if let Some(host) = hosts.get(cursor) {
        frame.render_widget(host_detail(host), detail);
    }
    frame.render_widget(log_tail(model, log), log);
    frame.render_widget(key_help(model, cursor, hosts.len()), keys);
}

fn header(model: &Model) -> Text<'static> {
    let counts = Counts::of(model.hosts());
    let mut totals = Line::from(count(counts.hosts, "host").bold());
    totals.extend(counts.parts().map(|(tone, words)| toned(tone, format!("   {words}"))));

    let (tone, target) = render::host::target(&model.fleet, model.now());
    let mut lines = vec![Line::from(vec!["target ".dim(), toned(tone, target)]), totals];
    for rollout in model.rollouts.iter().take(MOST_OF_A_KIND) {
        lines.push(Line::from(vec![
            format!("rollout {} ", rollout.id).dim(),
            toned(rollout.tone, &rollout.label),
            format!(", {}", render::rollout::progress(rollout, model.now())).into(),
        ]));
    }
    for freeze in model.fleet.freezes.iter().take(MOST_OF_A_KIND) {
        let text = render::freeze::line(freeze);
        lines.push(Line::from(vec!["frozen ".dim(), toned(Tone::Warning, text)]));
    }
    let notices = model.fleet.follows.iter().filter_map(render::follows::notice);
    for (tone, text) in notices.take(MOST_OF_A_KIND) {
        lines.push(Line::from(vec!["follow ".dim(), toned(tone, text)]));
    }
    if let Some(why) = &model.lost {
        lines.push(toned(Tone::Bad, format!("Reconnecting: {why}")).bold().into());
    }
    lines.into()
}

fn host_table(model: &Model, hosts: &[&HostView], cursor: usize, area: Rect) -> Table<'static> {
    let mut heading = vec!["HOST", "STANDING", "COMMIT"];
    if area.width >= MEDIUM {
        heading.extend(render::wanted::HEADING);
    }
    if area.width >= WIDE {
        heading.extend(render::host::COMPARTMENTS);
    }
    heading.extend(["COMMAND", "STATE", "PROGRESS"]);

    let first = cursor - cursor % model.page;
    let visible = hosts.iter().skip(first).take(model.page);
    let cells: Vec<_> = visible.map(|host| host_cells(host, area.width, model.now())).collect();
    let width = |column: usize| {
        let widest = cells.iter().filter_map(|row| row.get(column)).map(Span::width).max();
        let fitting = widest.unwrap_or(0).max(heading[column].len()).min(area.width as usize / 3);
        Constraint::Length(fitting as u16)
    };
    let widths: Vec<_> = (0..heading.len() - 1).map(width).chain([Constraint::Fill(1)]).collect();
    let rows = cells.into_iter().zip(first..).map(|(cells, index)| match index == cursor {
        true => Row::new(cells).reversed(),
        false => Row::new(cells),
    });
    Table::new(rows, widths).header(Row::new(heading).dim()).column_spacing(2)
}

fn host_cells(host: &HostView, width: u16, now: Moment) -> Vec<Span<'static>> {
    let (tone, standing) = render::host::standing(host, now);
    let commit = host_commit(host.running_commit.as_ref()).to_owned();
    let mut cells = vec![host.name.to_string().into(), toned(tone, standing), commit.into()];
    if width >= MEDIUM {
        cells.extend(render::wanted::cells(host).map(Span::from));
    }
    if width >= WIDE {
        let statuses = render::host::compartments(&host.status);
        let words = statuses.map(|(_, it)| render::host::health(it.status));
        cells.extend(words.map(|(tone, word)| toned(tone, word)));
    }
    if let Some(command) = &host.command {
        cells.extend([
            command.command.as_str().into(),
            toned(command.tone, &command.label),
            (bar(command) + &render::command::activity(command, now)).into(),
        ]);
    }
    cells
}

fn bar(command: &CommandSummary) -> String {
    let Some(progress) = command.progress.as_ref().filter(|it| it.total > 0 && !command.is_final)
    else {
        return String::new();
    };
    let filled = progress.current.saturating_mul(BAR_CELLS) / progress.total;
    (0..BAR_CELLS).map(|cell| if cell < filled { '█' } else { '░' }).chain([' ']).collect()
}

fn host_detail(host: &HostView) -> Paragraph<'static> {
    let answer =
        |(name, tone, text)| Line::from(vec![format!("{name:10}").dim(), toned(tone, text)]);
    let mut lines: Vec<_> = render::wanted::answers(host).map(answer).collect();
    for (name, compartment) in render::host::compartments(&host.status) {
        let (tone, word) = render::host::health(compartment.status);
        lines.push(Line::from(vec![
            format!("{name:10}").dim(),
            toned(tone, format!("{word:12}")),
            inline(&compartment.message).into(),
        ]));
    }
    if let Some(command) = &host.command {
        let text = format!("{} {}", command.id, inline(&command.message));
        lines.push(Line::from(vec!["command   ".dim(), text.into()]));
    }
    let facts = [host.name.to_string(), host.platform.to_string()]
        .into_iter()
        .chain(host.tags.iter().map(|tag| format!("#{tag}")))
        .chain(host.online.then(|| render::host::vitals(host.vitals)));
    Paragraph::new(lines).block(rule(&list(facts)))
}

fn log_tail(model: &Model, area: Rect) -> Paragraph<'static> {
    let hidden = model.log.len().saturating_sub(usize::from(area.height.saturating_sub(1)));
    let lines = model.log.iter().skip(hidden).map(|entry| {
        let text = toned(render::level_tone(entry.level), entry.to_string());
        Line::from(vec![format!("{}  ", time_of_day(entry.timestamp)).dim(), text])
    });
    Paragraph::new(lines.collect::<Vec<_>>()).block(rule("log"))
}

fn key_help(model: &Model, cursor: usize, rows: usize) -> Line<'static> {
    let position = format!("{}/{rows}   ", rows.min(cursor + 1));
    let (search, keys) = match (model.typing, model.search.as_str()) {
        (true, search) => (format!("/{search}▏  "), "Enter keep   Esc clear"),
        (false, "") => (String::new(), "↑↓ move   / search   q quit"),
        (false, search) => (format!("/{search}   "), "↑↓ move   Esc clear   q quit"),
    };
    Line::from(vec![position.dim(), search.bold(), keys.dim()])
}

fn rule(title: &str) -> Block<'static> {
    Block::new().borders(Borders::TOP).border_style(Style::new().dim()).title(format!("{title} "))
}

fn toned(tone: Tone, text: impl AsRef<str>) -> Span<'static> {
    let colour = match tone {
        _ if !console::colors_enabled() => Color::Reset,
        Tone::Good => Color::Green,
        Tone::Busy => Color::Cyan,
        Tone::Warning => Color::Yellow,
        Tone::Bad => Color::Red,
        Tone::Neutral | Tone::Unknown => Color::Reset,
    };
    inline(text.as_ref()).fg(colour)
}
