//! Carrying out what rollouts, following and trials decide.

use nixfleet_core::{
    command::lifecycle::Event, host::deferral::Update, model::names::HostName, rollout::Effect,
};
use nixfleet_protocol::agent::ToAgent;

use super::{batch::Batch, fleet::Fleet, parts::rollouts::Decided};
use crate::{access::Actor, store::Result};

impl Fleet {
    /// Goes on with what they decide on hearing of that, until they have nothing left to do.
    pub fn drive_rollouts(&mut self, batch: &mut Batch) -> Result<()> {
        while let Some(Decided { effects, hosts }) = self.rollouts.advance(&self.hosts, batch)? {
            effects.into_iter().try_for_each(|effect| self.carry_out(effect, batch))?;
            for name in &hosts {
                batch.host_changed(name);
                self.hosts.set_claim(name, self.rollouts.claim(name), batch);
                self.say_what_waits(name, batch);
            }
        }
        Ok(())
    }

    /// To a host that may put updates off, unless it knows.
    pub fn say_what_waits(&self, name: &HostName, batch: &mut Batch) {
        let Some(deferral) = self.hosts.get(name).and_then(|it| it.facts.report.deferral.as_ref())
        else {
            return;
        };
        let told = deferral.commit.as_ref();
        let waits = self.hosts.claim(name).and_then(|it| it.waiting_commit(told));
        if waits != told {
            let update = waits.map(|commit| {
                let subject = self.target.branches().commit(commit).map(|it| it.subject.clone());
                Update { commit: commit.clone(), subject: subject.unwrap_or_default() }
            });
            self.links.send(name, ToAgent::UpdateWaiting { update }, batch);
        }
    }

    fn carry_out(&mut self, effect: Effect, batch: &mut Batch) -> Result<()> {
        match effect {
            Effect::Run { host, request, requested_by, origin } => {
                self.order(&host, request, requested_by, origin, batch).map(drop)
            }
            Effect::Settle { host, wanted } => self.tell(&host, Event::Settled(wanted), batch),
            Effect::Log(entry) => batch.log(entry),
            Effect::Halted { rollout, commit, message } => {
                self.alerts.about_halt(rollout, &commit, message, batch)
            }
            Effect::Completed(header) => self.alerts.about_completion(&header, batch),
            Effect::Followed { tag, commit } => batch.store().set_followed(&tag, &commit),
            Effect::Remember { tag, record } => batch.store().set_follow_record(&tag, &record),
            Effect::ApprovalWanted { tag, commit, hosts } => {
                self.alerts.about_approval(&tag, &commit, hosts, batch)
            }
            Effect::Thawed(freeze) => self.thawed(&freeze, &Actor::dashboard(), batch),
        }
    }
}
