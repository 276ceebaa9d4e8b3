//! The rollouts that can still act: telling them what happens, and storing what they decide.

use std::{sync::Arc, time::Duration};

use nixfleet_core::{
    command::lifecycle::{Backing, Command},
    model::{
        names::{CommitId, HostName, RolloutId, Tag},
        time::Moment,
    },
    rollout::{
        self, Effect, HostState, Outcome, Plan, Refusal, RolloutAction, RolloutState, Start,
    },
};
use nixfleet_support::secret;

use super::hosts::Hosts;
use crate::{
    config::Config,
    engine::batch::Batch,
    problem::{self, Problem},
    store::Result,
};

const GONE: Backing = Backing { is_stopped: true, is_undone: false };

pub struct Rollouts {
    config: Arc<Config>,
    live: rollout::Rollouts,
}

impl Rollouts {
    pub fn new(config: Arc<Config>, now: Moment) -> Self {
        Self { config, live: rollout::Rollouts::new(None, Vec::new(), now) }
    }

    /// Replaces what memory has with what is stored.
    pub fn load(
        &mut self,
        hosts: &Hosts,
        target: Option<&CommitId>,
        batch: &mut Batch,
    ) -> Result<()> {
        let (store, now) = (batch.store(), batch.now());
        let follows = self.config.follow.iter().map(|it| Ok(it.follow(store.followed(&it.tag)?)));
        self.live = rollout::Rollouts::new(
            self.config.own_host.clone(),
            follows.collect::<Result<_>>()?,
            now,
        );
        for header in store.live_rollouts()? {
            let members = store.members(&header.id)?;
            batch.rollout_changed(header.clone());
            self.live.insert(header, members, hosts, now);
        }
        if let Some(commit) = target {
            self.live.target_moved(commit, now);
        }
        Ok(())
    }

    pub fn start(
        &mut self,
        start: Start,
        hosts: &Hosts,
        now: Moment,
    ) -> std::result::Result<(), Refusal> {
        self.live.start(start, hosts, now)
    }

    /// Starts the rollout that an [`Effect::Follow`] asks for.
    pub fn follow(
        &mut self,
        tag: Tag,
        commit: CommitId,
        plan: Plan,
        hosts: &Hosts,
        batch: &Batch,
    ) -> Result<()> {
        batch.store().set_followed(&tag, &commit)?;
        let start = Start {
            id: RolloutId::from(secret::random()),
            commit,
            plan,
            requested_by: format!("follow:{tag}"),
            hosts: hosts.names(|host| host.facts.tags.contains(&tag)),
            followed: Some(tag.clone()),
        };
        if let Err(refusal) = self.start(start, hosts, batch.now()) {
            tracing::warn!("the new commit is not rolled out to the tag {tag}: {refusal}");
        }
        Ok(())
    }

    /// One that has ended is read in again, since it can still be rolled back.
    pub fn act(
        &mut self,
        id: &RolloutId,
        action: RolloutAction,
        by: &str,
        hosts: &Hosts,
        batch: &Batch,
    ) -> problem::Result<()> {
        let (store, now) = (batch.store(), batch.now());
        if self.live.get(id).is_none() {
            let header = store.rollout(id)?.ok_or_else(|| Problem::no_such_rollout(id))?;
            if header.state == RolloutState::Unknown {
                let message = "a newer dashboard left this rollout in a state that this one does \
                               not know, so it does nothing; start another";
                return Err(Refusal::NotAllowed(message.to_owned()).into());
            }
            self.live.insert(header, store.members(id)?, hosts, now);
        }
        Ok(self.live.act(id, action, by, hosts, now)?)
    }

    /// One that the database no longer has cannot want anything.
    pub fn backing(&self, id: &RolloutId, batch: &Batch) -> Result<Backing> {
        Ok(match self.live.get(id) {
            Some((header, _)) => header.backing(),
            None => batch.store().rollout(id)?.map_or(GONE, |it| it.backing()),
        })
    }

    pub fn has_claimed(&self, host: &HostName, since: Moment) -> bool {
        self.live.has_claimed(host, since)
    }

    pub fn host_changed(&mut self, name: &HostName, hosts: &Hosts, now: Moment) {
        self.live.host_changed(name, hosts, now);
    }

    pub fn command_changed(&mut self, command: &Command, hosts: &Hosts, now: Moment) {
        if let Some(rollout) = &command.rollout {
            let Command { id, state, code, message, .. } = command;
            let outcome = Outcome { id, state: *state, code: *code, message };
            self.live.command_changed(rollout, &command.host, outcome, hosts, now);
        }
    }

    pub fn target_moved(&mut self, commit: &CommitId, now: Moment) {
        self.live.target_moved(commit, now);
    }

    pub fn pause_all(&mut self, hosts: &Hosts, now: Moment) {
        self.live.pause_all(hosts, now);
    }

    pub fn shift(&mut self, downtime: Duration) {
        self.live.shift(downtime);
    }

    pub fn deadline(&self) -> Option<Moment> {
        self.live.deadline()
    }

    pub fn tick_if_due(&mut self, hosts: &Hosts, now: Moment) {
        if self.deadline().is_some_and(|at| at <= now) {
            self.live.tick(hosts, now);
        }
    }

    /// Stores what has changed, and returns what to do about it. `None` once nothing has.
    pub fn store_changes(&mut self, batch: &mut Batch) -> Result<Option<Vec<Effect>>> {
        let Some(changes) = self.live.take() else { return Ok(None) };
        for header in changes.headers {
            batch.store().save_rollout(&header, batch.now())?;
            batch.rollout_changed(header);
        }
        changes
            .members
            .iter()
            .try_for_each(|(id, member)| batch.store().save_member(id, member))?;
        Ok(Some(changes.effects))
    }
}

impl rollout::Fleet for Hosts {
    fn host(&self, name: &HostName) -> Option<HostState<'_>> {
        let host = self.get(name)?;
        Some(HostState {
            online: host.online(),
            busy: host.has_job(),
            report: &host.facts.report,
            identity: &host.facts.identity,
            blamed: host.blamed_commit.as_ref(),
        })
    }
}
