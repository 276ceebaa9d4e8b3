//! `nixfleet top`: the live feed in a terminal.

mod model;
mod view;

use std::{
    io::{IsTerminal, stdin, stdout},
    pin::pin,
    time::Duration,
};

use nixfleet_protocol::live::{LiveMessage, Snapshot};
use ratatui::{
    DefaultTerminal,
    crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers},
};
use tokio::{signal::unix::SignalKind, sync::mpsc, time::MissedTickBehavior};

use crate::{
    context::Context,
    error::{Error, Result},
    feed::Feed,
    follow::{Outage, on_signal},
    select::{self, Hosts},
    ui,
};
use model::Model;

/// News is drawn this often at most, however fast it comes. A key is answered at once.
const FRAME: Duration = Duration::from_millis(250);

enum News {
    Message(LiveMessage),
    Lost(String),
}

pub async fn run(cx: &Context, hosts: Hosts) -> Result<()> {
    let choice = hosts.given();
    if cx.ui.json && choice.is_some() {
        return Err(Error::usage("`top --json` prints the whole feed; leave the hosts out"));
    }
    let on_terminal = stdout().is_terminal() && stdin().is_terminal();
    if !cx.ui.json && !on_terminal {
        return Err(Error::usage("`top` needs a terminal; use `hosts`, or `top --json`"));
    }
    let (feed, snapshot) = Feed::open(&cx.client).await?;
    if let Some(choice) = &choice {
        select::matching(choice, snapshot.hosts.clone())?;
    }
    if cx.ui.json {
        let print = async |news| match news {
            News::Message(message) => cx.ui.result_for_scripts(&message),
            News::Lost(why) => ui::aside(why),
        };
        return relay(cx, cx.patience, (feed, snapshot), print).await;
    }

    let (sender, news) = mpsc::channel(16);
    let forward = async |news| drop(sender.send(news).await);
    let mut terminal = ratatui::try_init().map_err(terminal_error)?;
    let result = tokio::select! {
        // A screen that is left open waits for its dashboard for ever.
        result = relay(cx, Duration::MAX, (feed, snapshot), forward) => result,
        result = interact(&mut terminal, Model::new(choice.as_ref()), news) => result,
    };
    ratatui::restore();
    result
}

/// Hands on everything from the feed, and opens a new one whenever it breaks.
async fn relay(
    cx: &Context,
    patience: Duration,
    first: (Feed, Snapshot),
    deliver: impl AsyncFn(News),
) -> Result<()> {
    let mut outage = Outage::new(patience);
    let mut opened = Ok(first);
    loop {
        let error = match opened {
            Ok((mut feed, snapshot)) => {
                outage.end(drop);
                deliver(News::Message(LiveMessage::Snapshot(Box::new(snapshot)))).await;
                loop {
                    match feed.next().await {
                        Ok(it) => deliver(News::Message(LiveMessage::Delta(Box::new(it)))).await,
                        Err(error) => break error,
                    }
                }
            }
            Err(error) => error,
        };
        let (why, mut began) = (error.to_string(), false);
        outage.endure(error, |_| began = true).await?;
        if began {
            deliver(News::Lost(why)).await;
        }
        opened = Feed::open(&cx.client).await;
    }
}

async fn interact(
    terminal: &mut DefaultTerminal,
    mut model: Model,
    mut news: mpsc::Receiver<News>,
) -> Result<()> {
    let mut input = read_input();
    let mut terminated = pin!(on_signal(SignalKind::terminate()));
    let mut frames = tokio::time::interval(FRAME);
    frames.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            Some(news) = news.recv() => {
                match news {
                    News::Message(message) => model.apply(message),
                    News::Lost(why) => model.lost = Some(why),
                }
                continue;
            }
            event = input.recv() => match event {
                Some(Event::Key(key)) if quits(&model, key) => return Ok(()),
                Some(Event::Key(key)) => press(&mut model, key.code),
                Some(_) => {}
                None => return Ok(()),
            },
            () = &mut terminated => return Ok(()),
            _ = frames.tick() => {}
        }
        terminal.draw(|frame| view::draw(frame, &mut model)).map_err(terminal_error)?;
    }
}

/// Reads on a thread of its own, which ends with the program.
fn read_input() -> mpsc::Receiver<Event> {
    let (sender, receiver) = mpsc::channel(16);
    std::thread::spawn(
        move || while event::read().is_ok_and(|it| sender.blocking_send(it).is_ok()) {},
    );
    receiver
}

fn quits(model: &Model, key: KeyEvent) -> bool {
    match key.code {
        KeyCode::Char('c') => key.modifiers.contains(KeyModifiers::CONTROL),
        KeyCode::Char('q') => !model.typing,
        _ => false,
    }
}

fn press(model: &mut Model, key: KeyCode) {
    match key {
        KeyCode::Esc => (model.typing, model.search) = (false, String::new()),
        KeyCode::Enter => model.typing = false,
        KeyCode::Backspace if model.typing => drop(model.search.pop()),
        KeyCode::Char(character) if model.typing => model.search.push(character),
        KeyCode::Char('/') => model.typing = true,
        KeyCode::Down | KeyCode::Char('j') => model.move_cursor(1),
        KeyCode::Up | KeyCode::Char('k') => model.move_cursor(-1),
        KeyCode::PageDown => model.move_cursor(model.page.cast_signed()),
        KeyCode::PageUp => model.move_cursor(-model.page.cast_signed()),
        KeyCode::End | KeyCode::Char('G') => model.move_cursor(isize::MAX),
        KeyCode::Home | KeyCode::Char('g') => model.cursor = None,
        _ => {}
    }
}

fn terminal_error(error: std::io::Error) -> Error {
    Error::usage(format!("cannot draw on this terminal: {error}"))
}
