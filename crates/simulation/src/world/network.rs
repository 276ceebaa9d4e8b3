//! The link between one host and the dashboard.
//!
//! A WebSocket keeps its messages in order. So a message is late with all that follows it, and is
//! lost only with its link, which each end finds out in its own time.

use std::{collections::VecDeque, time::Duration};

use nixfleet_core::model::time::Moment;
use nixfleet_protocol::{
    agent::{FromAgent, ToAgent},
    limits::SILENCE,
};

use super::checks::Audit;

const LATENCY: Duration = Duration::from_millis(8);

pub enum Arrival {
    /// With how the host really was when it sent a result.
    AtDashboard(FromAgent, Option<Box<Audit>>),
    AtHost(ToAgent),
    DashboardNoticesLoss,
    HostNoticesLoss,
}

#[derive(Default)]
pub struct Wire {
    is_open: bool,
    up: VecDeque<(Moment, Arrival)>,
    down: VecDeque<(Moment, Arrival)>,
    stalled_until: Moment,
    /// No link can be made until then.
    pub down_until: Moment,
}

impl Wire {
    pub fn is_open(&self) -> bool {
        self.is_open
    }

    /// The new link replaces the old one, of which nothing more arrives.
    pub fn open(&mut self) {
        self.is_open = true;
        self.up.clear();
        self.down.clear();
    }

    pub fn send(&mut self, arrival: Arrival, now: Moment) {
        let queue =
            if matches!(arrival, Arrival::AtHost(_)) { &mut self.down } else { &mut self.up };
        if self.is_open {
            queue.push_back((now + LATENCY, arrival));
        }
    }

    /// The agent has exited. What it had sent still arrives.
    pub fn close(&mut self, now: Moment) {
        self.send(Arrival::DashboardNoticesLoss, now);
        self.down.clear();
        self.is_open = false;
    }

    /// Nothing more arrives, and nobody is told.
    pub fn sever(&mut self, now: Moment) {
        if std::mem::take(&mut self.is_open) {
            self.up = [(now + SILENCE, Arrival::DashboardNoticesLoss)].into();
            self.down = [(now + SILENCE, Arrival::HostNoticesLoss)].into();
        }
    }

    /// The dashboard's end is gone, and the kernel says so.
    pub fn reset(&mut self, now: Moment) {
        self.up.clear();
        if std::mem::take(&mut self.is_open) {
            self.down = [(now + LATENCY, Arrival::HostNoticesLoss)].into();
        }
    }

    pub fn stall(&mut self, until: Moment) {
        self.stalled_until = until;
    }

    pub fn deadline(&self) -> Option<Moment> {
        let next = [&self.up, &self.down].into_iter().filter_map(VecDeque::front);
        next.map(|&(at, _)| at.max(self.stalled_until)).min()
    }

    pub fn take_due(&mut self, now: Moment) -> Option<Arrival> {
        let is_due = |queue: &&mut VecDeque<(Moment, Arrival)>| {
            queue.front().is_some_and(|&(at, _)| at <= now)
        };
        let queue = [&mut self.up, &mut self.down].into_iter().find(is_due);
        queue.filter(|_| self.stalled_until <= now)?.pop_front().map(|(_, arrival)| arrival)
    }
}
