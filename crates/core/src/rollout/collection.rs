//! Every rollout that can still act, and the decisions that span more than one.

use std::{collections::HashSet, time::Duration};

use super::{
    Effect, Fleet, Follow, Header, Member, MemberState, Outcome, Rollout, RolloutAction,
    RolloutState, Start,
    context::{Context, Grace},
    record::Task,
    waves::Traffic,
};
use crate::model::{
    names::{CommitId, HostName, RolloutId},
    selection::Selection,
    time::Moment,
};

/// How long after the dashboard starts a host may take to redial before it counts as offline.
pub const RECONNECT_GRACE: Duration = Duration::from_secs(30);

const RESTORED: &str = "the database was restored from a backup";

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    BadPlan(String),
    #[error("no host matches; give names, globs or tags of hosts that the dashboard knows")]
    NoHosts,
    /// It may be an old one, which the caller can [`Rollouts::insert`].
    #[error("there is no such rollout")]
    NotLoaded,
    #[error("{0}")]
    NotAllowed(String),
}

impl Refusal {
    pub fn code(&self) -> &'static str {
        match self {
            Self::BadPlan(_) => "bad_request",
            Self::NoHosts => "no_hosts",
            Self::NotLoaded => "not_found",
            Self::NotAllowed(_) => "not_allowed",
        }
    }
}

/// Rows to store, and what to do once they are stored.
#[derive(Debug, Default)]
pub struct Changes {
    pub headers: Vec<Header>,
    pub members: Vec<(RolloutId, Member)>,
    pub effects: Vec<Effect>,
}

#[derive(Debug, Clone)]
pub struct Rollouts {
    /// Oldest first.
    live: Vec<Rollout>,
    around: Surroundings,
    own_host: Option<HostName>,
    target: Option<CommitId>,
    /// When a window opens for a commit that is waiting to be followed.
    follow_at: Option<Moment>,
    /// An [`Effect::Follow`] has yet to be taken.
    follow_asked: bool,
    /// The database was restored, and the branch has not been seen to move since.
    restored: bool,
}

/// The parts of a [`Context`] that last from one event to the next.
#[derive(Debug, Clone)]
struct Surroundings {
    grace: Option<Grace>,
    follows: Vec<Follow>,
    effects: Vec<Effect>,
}

impl Surroundings {
    fn context<'a>(&'a mut self, fleet: &'a dyn Fleet, now: Moment) -> Context<'a> {
        let Self { grace, follows, effects } = self;
        Context { now, fleet, grace: grace.as_ref(), follows, effects }
    }
}

impl Rollouts {
    /// `own_host` is the one that the dashboard runs on, and `now` the time that it started.
    pub fn new(own_host: Option<HostName>, follows: Vec<Follow>, now: Moment) -> Self {
        let grace = Some(Grace { until: now + RECONNECT_GRACE, known: HashSet::new() });
        let around = Surroundings { grace, follows, effects: Vec::new() };
        Self {
            live: Vec::new(),
            around,
            own_host,
            target: None,
            follow_at: None,
            follow_asked: false,
            restored: false,
        }
    }

    /// Adds a stored rollout. It starts no host before the next event, so that
    /// [`Self::shift`] and [`Self::pause_all`] can come first. One in a state from a later version
    /// is left as that version stored it.
    pub fn insert(&mut self, header: Header, members: Vec<Member>, fleet: &dyn Fleet, now: Moment) {
        if self.get(&header.id).is_none() && header.state != RolloutState::Unknown {
            if let Some(grace) = &mut self.around.grace {
                let waiting = members.iter().filter(|it| it.state == MemberState::Waiting);
                grace.known.extend(waiting.map(|it| it.host.clone()));
            }
            let at = self.live.partition_point(|it| it.header.created_at <= header.created_at);
            let mut rollout = Rollout::load(header, members, &mut self.around.context(fleet, now));
            rollout.wake = Some(now);
            self.live.insert(at, rollout);
        }
    }

    /// A soak is time spent watching, so time that the dashboard was down is added to it.
    pub fn shift(&mut self, downtime: Duration) {
        for until in self.live.iter_mut().filter_map(|it| it.header.soak_until.as_mut()) {
            *until = *until + downtime;
        }
    }

    /// For a database that was restored: the fleet may have moved on since the backup. Following
    /// the branch's present tip starts out paused too, as that may have been halted or undone.
    pub fn pause_all(&mut self, fleet: &dyn Fleet, now: Moment) {
        self.restored = true;
        let mut cx = self.around.context(fleet, now);
        for rollout in self.live.iter_mut().filter(|it| it.header.is_moving()) {
            rollout.pause(RESTORED, &mut cx);
        }
    }

    /// Starts a rollout, which takes its hosts over from every older one.
    pub fn start(
        &mut self,
        mut start: Start,
        fleet: &dyn Fleet,
        now: Moment,
    ) -> Result<(), Refusal> {
        start.hosts.sort();
        start.hosts.dedup();
        if let Some(flaw) = start.plan.flaw() {
            return Err(Refusal::BadPlan(flaw));
        } else if start.hosts.is_empty() {
            return Err(Refusal::NoHosts);
        }
        let canaries = Selection { hosts: start.plan.canary_hosts.clone(), tags: Vec::new() };
        let is_canary = canaries.matcher();
        // Nobody is there to correct a followed rollout, so it makes do with another canary.
        let checked = start.followed.is_none() && !canaries.is_empty();
        if checked && !start.hosts.iter().any(|it| is_canary(it, &[])) {
            let flaw = "`canary_hosts` matches none of the hosts in this rollout";
            return Err(Refusal::BadPlan(flaw.to_owned()));
        }

        let hosts = start.hosts.clone();
        let mut cx = self.around.context(fleet, now);
        let mut rollout = Rollout::new(start, self.own_host.as_ref(), &mut cx);
        if self.restored && rollout.header.followed.is_some() {
            rollout.pause(RESTORED, &mut cx);
        }
        for older in &mut self.live {
            older.yield_to(&rollout.name(), &hosts, &mut cx);
        }
        self.live.push(rollout);
        self.advance(fleet, now);
        Ok(())
    }

    pub fn act(
        &mut self,
        id: &RolloutId,
        action: RolloutAction,
        by: &str,
        fleet: &dyn Fleet,
        now: Moment,
    ) -> Result<(), Refusal> {
        let rollout =
            self.live.iter_mut().find(|it| it.header.id == *id).ok_or(Refusal::NotLoaded)?;
        let allowed = rollout.header.actions();
        if !allowed.contains(&action) {
            let words: Vec<_> = allowed.iter().map(|it| it.as_str()).collect();
            let offer = if words.is_empty() { "nothing".to_owned() } else { words.join(", ") };
            return Err(Refusal::NotAllowed(format!(
                "{action} does not apply to this rollout, which is {}; it allows {offer}",
                rollout.header.state.as_str().replace('_', " "),
            )));
        }
        rollout.act(action, by, &mut self.around.context(fleet, now));
        self.advance(fleet, now);
        Ok(())
    }

    /// The host came online, went offline, became idle, reported something new or was removed.
    pub fn host_changed(&mut self, name: &HostName, fleet: &dyn Fleet, now: Moment) {
        if let Some(grace) = &mut self.around.grace
            && fleet.host(name).is_some_and(|it| it.online)
        {
            grace.known.insert(name.clone());
        }
        let mut cx = self.around.context(fleet, now);
        for rollout in &mut self.live {
            if let Some(at) = rollout.roster.find(name) {
                rollout.place(at, &mut cx);
            }
        }
        self.advance(fleet, now);
    }

    /// A command that an [`Effect::Run`] asked for was made, was refused or changed its state.
    /// The host's facts must already show what the command left.
    pub fn command_changed(
        &mut self,
        rollout: &RolloutId,
        host: &HostName,
        outcome: Outcome,
        fleet: &dyn Fleet,
        now: Moment,
    ) {
        if let Some(rollout) = self.live.iter_mut().find(|it| it.header.id == *rollout)
            && let Some(at) = rollout.roster.find(host)
        {
            rollout.command_changed(at, outcome, &mut self.around.context(fleet, now));
            self.advance(fleet, now);
        }
    }

    /// The tip of the branch is this commit. It may be the same as before.
    pub fn target_moved(&mut self, commit: &CommitId, now: Moment) {
        let before = self.target.replace(commit.clone());
        if before.as_ref() != Some(commit) {
            self.restored &= before.is_none();
            let Surroundings { follows, effects, .. } = &mut self.around;
            effects.extend(
                follows.iter().filter_map(|it| it.explain_wait(commit, now)).map(Effect::Log),
            );
        }
        self.follow(now);
    }

    pub fn tick(&mut self, fleet: &dyn Fleet, now: Moment) {
        if self.around.grace.take_if(|it| it.until <= now).is_some() {
            let mut cx = self.around.context(fleet, now);
            self.live.iter_mut().for_each(|it| it.place_all(&mut cx));
        }
        self.advance(fleet, now);
    }

    /// When [`Self::tick`] is next due.
    pub fn deadline(&self) -> Option<Moment> {
        let grace = self.around.grace.as_ref().map(|it| it.until);
        self.live.iter().filter_map(|it| it.wake).chain(grace).chain(self.follow_at).min()
    }

    pub fn get(&self, id: &RolloutId) -> Option<(&Header, &[Member])> {
        let rollout = self.live.iter().find(|it| it.header.id == *id)?;
        Some((&rollout.header, rollout.roster.members()))
    }

    /// Whether a rollout that was started after that moment has yet to switch the host.
    pub fn has_claimed(&self, host: &HostName, since: Moment) -> bool {
        let owes = |it: &Rollout| {
            it.roster.find(host).is_some_and(|at| it.roster[at].owed == Some(Task::Switch))
        };
        self.live.iter().any(|it| it.header.created_at > since && owes(it))
    }

    /// What has changed since the last call. Rollouts that can no longer act are forgotten.
    pub fn take(&mut self) -> Option<Changes> {
        self.follow_asked = false;
        let effects = std::mem::take(&mut self.around.effects);
        let mut changes = Changes { effects, ..Changes::default() };
        for Rollout { header, roster, taken, .. } in &mut self.live {
            let members = roster.take_changed();
            if !members.is_empty() || taken.as_ref() != Some(header) {
                header.revision += 1;
                *taken = Some(header.clone());
                changes.headers.push(header.clone());
                changes.members.extend(members.into_iter().map(|it| (header.id.clone(), it)));
            }
        }
        self.live.retain(|it| it.header.is_live());
        (!changes.headers.is_empty() || !changes.effects.is_empty()).then_some(changes)
    }

    fn follow(&mut self, now: Moment) {
        let Some(target) = &self.target else { return };
        let Surroundings { follows, effects, .. } = &mut self.around;
        let before = effects.len();
        self.follow_at = follows.iter_mut().filter_map(|it| it.offer(target, now, effects)).min();
        self.follow_asked |= effects.len() > before;
    }

    fn advance(&mut self, fleet: &dyn Fleet, now: Moment) {
        if self.follow_at.is_some_and(|opens| opens <= now) {
            self.follow(now);
        }
        // A commit that is about to take hosts over goes first, or they would switch twice.
        if self.follow_asked {
            for rollout in &mut self.live {
                rollout.recount();
                rollout.wake = Some(now);
            }
            return;
        }
        let mut cx = self.around.context(fleet, now);
        let mut traffic = self.live.iter().fold(Traffic::default(), Traffic::with);
        for rollout in &mut self.live {
            rollout.advance(traffic, &mut cx);
            traffic = traffic.with(rollout);
        }
    }
}
