//! Putting a rollout's update off, and letting the person at the machine have a say.

mod circumstances;
mod desktop;
pub mod socket;

use std::{future, path::PathBuf, time::Duration};

use nixfleet_core::{
    host::deferral::{Circumstances, Deferral, DeferralReason, Delays, Pending, Update},
    model::time::spoken,
    text::one_line,
};
use nixfleet_support::clock;
use tokio::{
    sync::{mpsc, oneshot},
    time,
};

use crate::{config::Config, os::files, state::StateDir};
use socket::{Reply, Wish};

const LOOK_EVERY: Duration = Duration::from_secs(10);
const SUBJECT_CHARS: usize = 200;

pub enum Event {
    Looked(Circumstances),
    Announced,
    Asked(Wish, oneshot::Sender<Reply>),
}

pub struct Deferrer {
    delays: Delays,
    circumstances: Circumstances,
    pending: Option<Pending>,
    file: PathBuf,
    events: mpsc::Sender<Event>,
    inbox: mpsc::Receiver<Event>,
}

impl Deferrer {
    /// `None` for a host that puts nothing off. It needs a runtime.
    pub fn start(config: &Config) -> Option<Self> {
        let delays = config.defer.as_ref()?.delays();
        let (events, inbox) = mpsc::channel(4);
        tokio::spawn(socket::serve(socket::path(config), events.clone()));
        tokio::spawn(keep_looking(delays, events.clone()));
        let file = StateDir::new(&config.state_dir).pending_file();
        let pending = files::read_json(&file).ok().flatten();
        Some(Self { delays, circumstances: Circumstances::default(), pending, file, events, inbox })
    }

    pub async fn next(this: &mut Option<Self>) -> Option<Event> {
        match this {
            Some(this) => this.inbox.recv().await,
            None => future::pending().await,
        }
    }

    pub fn deferral(&self) -> Deferral {
        self.delays.deferral(self.circumstances, self.pending.as_ref(), clock::now())
    }

    /// Before a new link, as the machine may have just woken somewhere else.
    pub async fn look_now(&mut self) {
        self.circumstances = circumstances::of(self.delays).await;
    }

    /// What the dashboard says is waiting.
    pub fn hear_of(&mut self, update: Option<Update>) {
        self.pending = update.map(|Update { commit, subject }| {
            let update = Update { commit, subject: one_line(&subject, SUBJECT_CHARS) };
            match self.pending.take() {
                Some(earlier) => Pending { update, ..earlier },
                None => Pending::new(update, clock::now()),
            }
        });
        self.save();
    }

    /// `host` is what `status` says of the host besides.
    pub fn handle(&mut self, event: Event, host: &str) {
        match event {
            Event::Looked(circumstances) => {
                self.circumstances = circumstances;
                self.announce();
            }
            Event::Announced => drop(self.change(|it| it.is_announced = true)),
            Event::Asked(wish, asker) => {
                let reply = self.grant(wish).map(|()| format!("{host}\n{}", self.in_words()));
                // Whoever asked may have gone.
                let _ = asker.send(reply);
            }
        }
    }

    fn grant(&mut self, wish: Wish) -> Result<(), String> {
        match wish {
            Wish::Status => Ok(()),
            Wish::Accept => self.change(|it| it.is_accepted = true),
            Wish::Defer(time) => {
                let until = clock::now() + time.min(self.delays.longest());
                self.change(|it| {
                    (it.is_accepted, it.is_announced, it.put_off_until) =
                        (false, false, Some(until));
                })?;
                let too_late = || "the update has waited for as long as it may".to_owned();
                self.deferral().holds().then_some(()).ok_or_else(too_late)
            }
        }
    }

    fn change(&mut self, change: impl FnOnce(&mut Pending)) -> Result<(), String> {
        change(self.pending.as_mut().ok_or("no update is waiting")?);
        self.save();
        Ok(())
    }

    fn save(&self) {
        if let Err(error) = files::write_json(&self.file, &self.pending) {
            tracing::warn!("cannot write {}: {error}", self.file.display());
        }
    }

    /// It is tried at each look until somebody is logged in, and again after the time they asked for.
    fn announce(&self) {
        let deferral = self.deferral();
        let is_due = self.pending.as_ref().is_some_and(|it| !it.is_announced)
            && !deferral.reasons.contains(&DeferralReason::User);
        let Some(left) = time_left(&deferral).filter(|_| is_due) else { return };
        let text = format!(
            "It starts by itself within {left}. Run `nixfleet-agent accept` to start it now, or \
             `nixfleet-agent defer`."
        );
        let events = self.events.clone();
        tokio::spawn(async move {
            if desktop::notify("An update is waiting", &text).await {
                let _ = events.send(Event::Announced).await;
            }
        });
    }

    fn in_words(&self) -> String {
        let Some(Pending { update, .. }) = &self.pending else {
            return "No update is waiting.".to_owned();
        };
        let deferral = self.deferral();
        let outlook = match time_left(&deferral) {
            Some(left) => format!("For at most {left} more, {}.", deferral.in_words()),
            None => "Nothing here holds it up.".to_owned(),
        };
        format!("An update is waiting: {} {}\n{outlook}", update.commit.short(), update.subject)
    }
}

/// In whole minutes, rounded up.
fn time_left(deferral: &Deferral) -> Option<String> {
    let seconds = deferral.until?.since(clock::now()).as_secs();
    Some(spoken(Duration::from_mins(seconds.div_ceil(60).max(1))))
}

async fn keep_looking(delays: Delays, events: mpsc::Sender<Event>) {
    while events.send(Event::Looked(circumstances::of(delays).await)).await.is_ok() {
        time::sleep(LOOK_EVERY).await;
    }
}
