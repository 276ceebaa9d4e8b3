//! Following commands to their verdicts.

use std::{
    collections::{BTreeMap, HashMap},
    pin::pin,
    time::Duration,
};

use nixfleet_core::{
    command::state::{Action, State},
    model::names::CommandId,
};
use nixfleet_protocol::api::{CommandSummary, CommandView};

use super::{
    Outage,
    board::Board,
    interrupt,
    watch::{Settled, Watch},
};
use crate::{
    client::Client,
    context::Context,
    error::{Exit, Result},
    ui::{
        self,
        words::{count, inline, list},
    },
};

/// Countdowns on a bar move this often, with or without news.
const REDRAW: Duration = Duration::from_secs(1);
/// More ids than this are too many to copy, so the advice on Ctrl-C names none.
const MOST_IDS: usize = 5;

/// How far to follow.
#[derive(Debug, Clone, Copy)]
pub enum Following {
    /// Until it ends or waits for a person.
    ToVerdict,
    /// Until it ends, however it ends, or its host cannot confirm that: the person has decided.
    ToEnd,
}

impl Following {
    fn settled(self) -> Settled {
        match self {
            Self::ToVerdict => |it| it.summary.is_final || it.summary.state.needs_person(),
            Self::ToEnd => |it| {
                let offers = |action| it.actions.contains(&action);
                let expected_back = it.summary.state == State::AwaitingReconnect;
                it.summary.is_final
                    || !offers(Action::Kill)
                    || (offers(Action::MarkOffline) && !expected_back)
            },
        }
    }

    fn exit(self, command: &CommandSummary) -> Exit {
        match self {
            Self::ToEnd if command.is_final => Exit::Success,
            _ => Exit::of(command),
        }
    }
}

/// Follows `views`, prints each verdict as it comes, and returns the weightiest exit.
pub async fn commands(cx: &Context, views: Vec<CommandView>, how: Following) -> Result<Exit> {
    let interrupted = interrupt();
    let name_width = views.iter().map(|view| view.host.as_str().len()).max().unwrap_or(0);
    let mut progress = Progress {
        board: Board::new(cx.ui, name_width),
        settled: how.settled(),
        active: views.iter().map(|view| (view.summary.id.clone(), view.clone())).collect(),
        done: Vec::new(),
    };
    progress.absorb(views);
    let followed = tokio::select! {
        result = progress.follow(cx) => result.map(|()| Exit::Success),
        () = interrupted => Ok(Exit::Interrupted),
    };

    let Progress { board, active, done: mut views, .. } = progress;
    drop(board);
    if !active.is_empty() {
        ui::aside(how_to_resume(&active));
    }
    let interruption = followed?;
    views.extend(active.into_values());
    views.sort_by(|a, b| a.host.cmp(&b.host));
    if views.len() > 1 {
        cx.ui.say(tally(&views));
    }
    cx.ui.result_for_scripts(&views);
    Ok(views.iter().map(|view| how.exit(&view.summary)).fold(interruption, Exit::max))
}

struct Progress {
    board: Board,
    settled: Settled,
    active: HashMap<CommandId, CommandView>,
    done: Vec<CommandView>,
}

impl Progress {
    async fn follow(&mut self, cx: &Context) -> Result<()> {
        let mut outage = Outage::new(cx.patience);
        while !self.active.is_empty() {
            if let Err(error) = self.watch(&cx.client, &mut outage).await {
                outage.endure(error, |line| self.board.say(line)).await?;
            }
        }
        Ok(())
    }

    async fn watch(&mut self, client: &Client, outage: &mut Outage) -> Result<()> {
        let (mut watch, missed) = Watch::open(client, &self.active, self.settled).await?;
        outage.end(|line| self.board.say(line));
        self.absorb(missed);
        while !self.active.is_empty() {
            let news = {
                let mut next = pin!(watch.next(client, &self.active, self.settled));
                loop {
                    match tokio::time::timeout(REDRAW, &mut next).await {
                        Ok(news) => break news?,
                        Err(_) if self.board.has_bars() => {
                            self.active.values().for_each(|view| self.board.show_active(view));
                        }
                        Err(_) => {}
                    }
                }
            };
            self.absorb(news);
        }
        Ok(())
    }

    fn absorb(&mut self, news: Vec<CommandView>) {
        for view in news {
            let Some(known) = self.active.get_mut(&view.summary.id) else { continue };
            if (self.settled)(&view) {
                self.active.remove(&view.summary.id);
                self.board.show_verdict(&view);
                self.done.push(view);
            } else {
                self.board.show_active(&view);
                *known = view;
            }
        }
        let total = self.done.len() + self.active.len();
        if total > 1 {
            self.board.show_total(self.done.len(), total, "");
        }
    }
}

fn tally(views: &[CommandView]) -> String {
    let mut labels = BTreeMap::<_, usize>::new();
    for view in views {
        *labels.entry(inline(&view.summary.label).to_lowercase()).or_default() += 1;
    }
    let parts = labels.iter().map(|(label, number)| format!("{number} {label}"));
    format!("{}: {}", count(views.len(), "host"), list(parts))
}

fn how_to_resume(active: &HashMap<CommandId, CommandView>) -> String {
    let mut ids: Vec<_> = active.keys().map(CommandId::as_str).collect();
    ids.sort_unstable();
    let (follow, kill) = match ids.len() {
        1..=MOST_IDS => (format!("follow {}", ids.join(" ")), ids.join(" ")),
        _ => ("follow".to_owned(), "HOSTS".to_owned()),
    };
    format!(
        "Stopped following {}, which the dashboard carries on with.\n  \
         resume: nixfleet {follow}\n  kill:   nixfleet kill {kill}",
        count(ids.len(), "command")
    )
}
