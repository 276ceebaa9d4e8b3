//! When a host may go: the order of the waves, the limit on hosts at once, the soak and the window.

use std::time::Duration;

use super::{
    Header, Member, MemberState, Rollout, RolloutState, Start,
    context::Context,
    roster::{Queue, Roster},
};
use crate::{
    command::log::Level,
    model::{
        names::HostName,
        selection::Selection,
        time::{Moment, spoken},
    },
};

/// The commands that rollouts have under way. The dashboard's own host is alone among all of them,
/// because its switch can cut off any host that is waiting for a confirmation.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Traffic {
    any: bool,
    own: bool,
}

impl Traffic {
    pub fn with(self, rollout: &Rollout) -> Self {
        let last = rollout.roster.members().last();
        Self {
            any: self.any || rollout.roster.len(Queue::Running) > 0,
            own: self.own || last.is_some_and(|it| it.own && it.has_command()),
        }
    }
}

impl Rollout {
    /// `start.hosts` must be sorted, distinct and not empty.
    pub(super) fn new(start: Start, own_host: Option<&HostName>, cx: &mut Context) -> Self {
        let Start { id, commit, plan, requested_by, followed, mut hosts } = start;
        let own = own_host.and_then(|own| hosts.binary_search(own).ok()).map(|at| hosts.remove(at));
        let preferred = Selection { hosts: plan.canary_hosts.clone(), tags: Vec::new() };
        let is_preferred = preferred.matcher();
        hosts.sort_by_cached_key(|name| {
            let free = cx.fleet.host(name).is_some_and(|it| it.online && !it.busy);
            (!is_preferred(name, &[]), !free)
        });
        let mut members: Vec<_> = (hosts.into_iter().zip(plan.waves()).enumerate())
            .map(|(position, (host, wave))| Member::new(host, position, wave, false))
            .collect();
        if let Some(own) = own {
            let wave = members.last().map_or(u32::from(plan.canaries == 0), |it| it.wave + 1);
            members.push(Member::new(own, members.len(), wave, true));
        }

        let started = format!("{} started by {requested_by}", hosts_in_words(members.len()));
        let header = Header {
            id,
            revision: 0,
            commit,
            wave: u32::from(plan.canaries == 0),
            waves: members.last().map_or(0, |it| it.wave + 1),
            plan,
            requested_by,
            followed,
            created_at: cx.now,
            state: RolloutState::Running,
            message: String::new(),
            soak_until: None,
            counts: Default::default(),
            failures: 0,
            touched: 0,
            undone_by: None,
        };
        let mut rollout = Self { header, roster: Roster::new(members), taken: None, wake: None };
        cx.log(Level::Info, None, format!("{} to {started}", rollout.name()));
        rollout.roster.mark_all_changed();
        rollout.place_all(cx);
        rollout
    }

    pub(super) fn load(header: Header, members: Vec<Member>, cx: &mut Context) -> Self {
        let taken = Some(header.clone());
        let mut rollout = Self { header, roster: Roster::new(members), taken, wake: None };
        rollout.roster.all().for_each(|at| rollout.take_up(at, cx));
        rollout.place_all(cx);
        rollout
    }

    pub(super) fn place_all(&mut self, cx: &mut Context) {
        self.roster.all().for_each(|at| self.place(at, cx));
        self.recount();
    }

    pub(super) fn name(&self) -> String {
        format!("rollout {:.8} of {}", self.header.id, self.header.commit.short())
    }

    pub(super) fn recount(&mut self) {
        self.header.counts.clone_from(self.roster.counts());
        self.header.touched = self.roster.touched();
    }

    /// Does everything that can be done now. `others` is the traffic of all rollouts so far.
    pub(super) fn advance(&mut self, others: Traffic, cx: &mut Context) {
        self.wake = None;
        while self.may_move() {
            let obstacle = self.launch_ready(others, cx);
            if self.may_move() && (self.roster.holding() > 0 || !self.next_wave(cx)) {
                if self.may_move() {
                    self.describe(obstacle, cx);
                }
                break;
            }
        }
        self.recount();
    }

    fn may_move(&self) -> bool {
        use RolloutState::{Cancelled, Halted, Paused, Unknown};
        !matches!(self.header.state, Paused | Halted | Cancelled | Unknown)
    }

    /// Starts as many hosts as it may, and says what stopped it if that is not plain to see.
    fn launch_ready(&mut self, others: Traffic, cx: &mut Context) -> Option<String> {
        while let Some(at) = self.roster.first(Queue::Ready).filter(|_| self.may_move()) {
            let traffic = others.with(self);
            if self.roster.len(Queue::Running) >= self.header.plan.max_parallel as usize {
                return None;
            } else if traffic.own {
                return Some("waiting for the dashboard's own host, which goes alone".to_owned());
            } else if self.roster[at].own && (traffic.any || self.roster.holding() > 1) {
                return Some("the dashboard's own host waits until it is alone".to_owned());
            } else if let Some(opens) = self.window_opens(cx) {
                self.wake = Some(opens);
                return Some(format!("outside the maintenance window, which opens at {opens}"));
            }
            self.launch(at, cx);
        }
        None
    }

    /// When the window next opens, if it is closed. A rollback is a person's wish, and never waits.
    fn window_opens(&self, cx: &Context) -> Option<Moment> {
        let tag = self.header.followed.as_ref().filter(|_| self.header.undone_by.is_none())?;
        cx.follows.iter().find(|it| it.tag == *tag)?.closed_until(cx.now)
    }

    /// Moves on from a wave that waits for nobody. Returns whether there is more to do now.
    fn next_wave(&mut self, cx: &mut Context) -> bool {
        if self.header.undone_by.is_some() {
            return false;
        } else if self.lacks_canary() {
            let Some(at) = self.roster.first(Queue::Later) else { return false };
            self.roster.edit(at, |it| it.wave = 0);
            let message = format!("{}: no canary has passed, so this host is one", self.name());
            cx.log(Level::Info, Some(&self.roster[at].host), message);
            self.place(at, cx);
            return true;
        } else if self.is_in_last_wave() || !self.has_soaked(cx) {
            return false;
        }

        // Waves whose hosts are all offline are passed over.
        let next = self.roster.first(Queue::Later).map(|at| self.roster[at].wave);
        self.header.wave = next.unwrap_or(self.header.waves - 1);
        if next.is_some() {
            cx.log(Level::Info, None, format!("{}: {} begins", self.name(), self.wave_name()));
        }
        while let Some(at) = self.roster.first(Queue::Later) {
            if self.roster[at].wave > self.header.wave {
                break;
            }
            self.place(at, cx);
        }
        true
    }

    fn lacks_canary(&self) -> bool {
        self.header.wave == 0 && self.roster.passed_in(0).next().is_none() && self.has_hosts_left()
    }

    fn has_hosts_left(&self) -> bool {
        self.roster.len(Queue::Later) + self.roster.len(Queue::Away) > 0
    }

    fn is_in_last_wave(&self) -> bool {
        self.header.wave + 1 >= self.header.waves
    }

    /// Starts, continues or ends the soak of a finished wave.
    fn has_soaked(&mut self, cx: &mut Context) -> bool {
        let soak = Duration::from_secs(self.header.plan.soak_seconds);
        let wave = self.header.wave;
        if soak.is_zero() || !self.has_hosts_left() || self.roster.passed_in(wave).next().is_none()
        {
            self.header.soak_until = None;
            return true;
        }
        let until = *self.header.soak_until.get_or_insert(cx.now + soak);
        if cx.now < until {
            self.wake = Some(until);
            return false;
        }

        let is_lost = |&at: &usize| {
            cx.fleet.host(&self.roster[at].host).is_some_and(|it| !it.online && !it.busy)
        };
        let lost: Vec<_> = self.roster.passed_in(wave).filter(is_lost).collect();
        self.wake = lost.iter().find_map(|&at| cx.excused_until(&self.roster[at].host));
        self.header.soak_until = self.wake;
        if self.wake.is_some() {
            return false;
        }
        for at in lost {
            self.fail(at, "it went offline during the soak", cx);
        }
        self.may_move()
    }

    fn wave_name(&self) -> String {
        match self.header.wave {
            0 => "the canary wave".to_owned(),
            wave => format!("wave {wave} of {}", self.header.waves - 1),
        }
    }

    /// Words a rollout that is free to move, and has done what it can for now.
    fn describe(&mut self, obstacle: Option<String>, cx: &mut Context) {
        self.recount();
        let named = |queue| self.roster.first(queue).map(|at| &self.roster[at].host);
        let idle = self.roster.holding() == 0;
        let ended = matches!(self.header.state, RolloutState::Completed | RolloutState::RolledBack);
        let obstacle = obstacle
            .or_else(|| Some(format!("held until {} has rebooted", named(Queue::Held)?)))
            .or_else(|| {
                let host = named(Queue::Parked).filter(|_| named(Queue::Running).is_none())?;
                Some(format!("waiting for {host}"))
            });

        let (state, lead) = if self.header.undone_by.is_some() {
            (if idle || ended { RolloutState::RolledBack } else { RolloutState::RollingBack }, None)
        } else if self.header.soak_until.is_some() {
            let soak = spoken(Duration::from_secs(self.header.plan.soak_seconds));
            (RolloutState::Soaking, Some(format!("watching {} for {soak}", self.wave_name())))
        } else if idle && self.lacks_canary() {
            let lead = "every host is offline; the first to return is the canary";
            (RolloutState::Running, Some(lead.to_owned()))
        } else if idle || ended {
            (RolloutState::Completed, None)
        } else {
            (RolloutState::Running, Some(self.wave_name()))
        };
        let parts: Vec<_> = [lead, Some(self.tally()), obstacle].into_iter().flatten().collect();
        self.enter(state, parts.join("; "), cx);
    }

    fn tally(&self) -> String {
        let (goal, reached) = match self.header.undone_by {
            Some(_) => (MemberState::RolledBack, "rolled back"),
            None => (MemberState::Passed, "passed"),
        };
        let all = hosts_in_words(self.roster.members().len());
        let mut parts = vec![format!("{} of {all} {reached}", self.header.count(goal))];
        for (state, word) in [
            (MemberState::Failed, "failed"),
            (MemberState::Waiting, "offline and waiting"),
            (MemberState::Withdrawn, "withdrawn"),
        ] {
            if let count @ 1.. = self.header.count(state) {
                parts.push(format!("{count} {word}"));
            }
        }
        parts.join(", ")
    }

    pub(super) fn enter(&mut self, state: RolloutState, message: String, cx: &mut Context) {
        let changed = self.header.state != state;
        (self.header.state, self.header.message) = (state, message);
        if changed {
            let level = match state {
                RolloutState::Halted => Level::Error,
                RolloutState::Completed if self.header.count(MemberState::Failed) == 0 => {
                    Level::Success
                }
                RolloutState::Running | RolloutState::Soaking => Level::Info,
                _ => Level::Warning,
            };
            cx.log(level, None, format!("{}, {state}: {}", self.name(), self.header.message));
        }
    }
}

fn hosts_in_words(count: usize) -> String {
    format!("{count} host{}", if count == 1 { "" } else { "s" })
}
