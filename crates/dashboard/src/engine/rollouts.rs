//! Driving rollouts: telling them what happens, storing what they decide, and carrying it out.

use nixfleet_core::{
    command::lifecycle::Command,
    host::status::Target,
    model::names::{CommitId, HostName, RolloutId, Tag},
    rollout::{
        Effect, Fleet, Header, HostState, Member, Outcome, Plan, Refusal, RolloutAction, Rollouts,
        Start,
    },
};
use nixfleet_protocol::api::{MemberView, RolloutRequest, RolloutSummary, RolloutView};
use nixfleet_support::secret;

use super::{Engine, hosts::Hosts};
use crate::{
    access::Actor,
    problem::{self, Problem},
    store::{Result, Store},
};

impl Fleet for Hosts {
    fn host(&self, name: &HostName) -> Option<HostState<'_>> {
        let host = &self.get(name)?.host;
        Some(HostState {
            online: host.online(),
            busy: host.active().is_some(),
            report: &host.facts.report,
            identity: &host.facts.identity,
            blamed: host.blamed_commit.as_ref(),
        })
    }
}

impl Engine {
    pub fn start_rollout(
        &mut self,
        request: RolloutRequest,
        actor: &Actor,
    ) -> problem::Result<RolloutId> {
        let hosts = self.hosts.select(&request.selection)?;
        let commit = match (request.commit, &self.branch.target) {
            (Some(commit), _) => commit,
            (None, Target::At(commit)) => commit.clone(),
            (None, Target::Unreachable(why)) => {
                let message =
                    format!("the dashboard cannot read the repository ({why}); name a `commit`");
                return Err(Problem::conflict("no_target", message));
            }
            (None, Target::Unknown) => {
                let message = "the dashboard has no [repo], and so no target; name a `commit`";
                return Err(Problem::conflict("no_target", message));
            }
        };
        let id = RolloutId::from(secret::random());
        let subject = format!("{id}: {} to {} hosts", commit.short(), hosts.len());
        let (plan, requested_by) = (request.plan, actor.name.clone());
        let start = Start { id: id.clone(), commit, plan, requested_by, followed: None, hosts };
        self.rollouts.start(start, &self.hosts, self.now)?;
        self.drive_rollouts()?;
        self.audit(actor, "rollout.start", subject)?;
        Ok(id)
    }

    pub fn act_on_rollout(
        &mut self,
        id: &RolloutId,
        action: RolloutAction,
        actor: &Actor,
    ) -> problem::Result<()> {
        if self.rollouts.get(id).is_none() {
            let header = self.store.rollout(id)?.ok_or_else(|| Problem::no_such_rollout(id))?;
            self.rollouts.insert(header, self.store.members(id)?, &self.hosts, self.now);
        }
        self.rollouts.act(id, action, &actor.name, &self.hosts, self.now)?;
        self.drive_rollouts()?;
        Ok(self.audit(actor, &format!("rollout.{action}"), id)?)
    }

    pub(super) fn load_rollouts(&mut self) -> Result<()> {
        let follows =
            self.config.follow.iter().map(|it| Ok(it.follow(self.store.followed(&it.tag)?)));
        self.rollouts =
            Rollouts::new(self.config.own_host.clone(), follows.collect::<Result<_>>()?, self.now);
        for header in self.store.live_rollouts()? {
            let members = self.store.members(&header.id)?;
            self.rollouts.insert(header, members, &self.hosts, self.now);
        }
        if let Some(commit) = self.branch.target.commit() {
            self.rollouts.target_moved(commit, self.now);
        }
        Ok(())
    }

    pub(super) fn tell_rollout(&mut self, command: &Command) {
        if let Some(rollout) = &command.rollout {
            let Command { id, state, code, message, .. } = command;
            let outcome = Outcome { id, state: *state, code: *code, message };
            self.rollouts.command_changed(rollout, &command.host, outcome, &self.hosts, self.now);
        }
    }

    pub(super) fn drive_rollouts(&mut self) -> Result<()> {
        while let Some(changes) = self.rollouts.take() {
            for header in changes.headers {
                self.store.save_rollout(&header, self.now)?;
                self.batch.changes.rollouts.insert(header.id.clone(), rollout_summary(&header));
            }
            changes
                .members
                .iter()
                .try_for_each(|(id, member)| self.store.save_member(id, member))?;
            changes.effects.into_iter().try_for_each(|effect| self.carry_out(effect))?;
        }
        Ok(())
    }

    fn carry_out(&mut self, effect: Effect) -> Result<()> {
        match effect {
            Effect::Run { rollout, host, request, requested_by } => {
                self.order(&host, request, requested_by, Some(rollout)).map(drop)
            }
            Effect::Log(entry) => self.record(entry),
            Effect::Halted { rollout, commit, message } => {
                self.alert_about_halt(rollout, &commit, message);
                Ok(())
            }
            Effect::Follow { tag, commit, plan } => self.follow(tag, commit, plan),
        }
    }

    fn follow(&mut self, tag: Tag, commit: CommitId, plan: Plan) -> Result<()> {
        self.store.set_followed(&tag, &commit)?;
        let start = Start {
            id: RolloutId::from(secret::random()),
            commit,
            plan,
            requested_by: format!("follow:{tag}"),
            hosts: self.hosts.names(|entry| entry.host.facts.tags.contains(&tag)),
            followed: Some(tag.clone()),
        };
        if let Err(refusal) = self.rollouts.start(start, &self.hosts, self.now) {
            tracing::warn!("the new commit is not rolled out to the tag {tag}: {refusal}");
        }
        Ok(())
    }
}

pub fn rollout_summary(header: &Header) -> RolloutSummary {
    RolloutSummary {
        id: header.id.clone(),
        revision: header.revision,
        commit: header.commit.clone(),
        state: header.state,
        label: header.label().to_owned(),
        tone: header.tone(),
        message: header.message.clone(),
        requested_by: header.requested_by.clone(),
        created_at: header.created_at,
        wave: header.wave,
        waves: header.waves,
        soak_until: header.soak_until,
        counts: header.counts.clone(),
        actions: header.actions(),
    }
}

pub fn rollout_view(store: &Store, id: &RolloutId) -> Result<Option<RolloutView>> {
    let Some(header) = store.rollout(id)? else { return Ok(None) };
    let view = |Member { host, wave, state, message, command, .. }| MemberView {
        host,
        wave,
        state,
        message,
        command,
    };
    let members = store.members(id)?.into_iter().map(view).collect();
    Ok(Some(RolloutView { summary: rollout_summary(&header), plan: header.plan, members }))
}

impl Problem {
    pub fn no_such_rollout(id: &RolloutId) -> Self {
        Self::not_found(format!("there is no rollout {id}; it may have expired from the history"))
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::BadPlan(flaw) => Self::bad_request(flaw),
            _ => Self::conflict(refusal.code(), &refusal),
        }
    }
}
