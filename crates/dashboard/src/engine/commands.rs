//! Asking for commands, and acting on them.

use std::time::Duration;

use nixfleet_core::{
    command::{
        lifecycle::{ActionRefused, Command, Decision, Order},
        request::Request,
        state::State,
    },
    model::{
        names::{CommandId, HostName, RolloutId},
        selection::Selection,
    },
};
use nixfleet_protocol::api::{ActionRequest, CommandView, Liveness, Page};
use nixfleet_support::secret;
use tokio::sync::oneshot;

use super::Engine;
use crate::{
    access::Actor,
    problem::{Problem, Result},
    store::{self, PageRequest, StoreError},
};

const DEFAULT_WAIT_MINUTES: u32 = 5;
const MAX_WAIT_MINUTES: u32 = 7 * 24 * 60;

impl Engine {
    /// A refusal is stored too, so it comes back as a command in the state `blocked`.
    pub fn request(
        &mut self,
        host: &HostName,
        request: Request,
        actor: &Actor,
    ) -> Result<CommandView> {
        self.hosts.find(host.as_str())?;
        let kind = request.command;
        let forced = if request.force { " (forced)" } else { "" };
        let id = self.order(host, request, actor.name.clone(), None)?;
        let command = self.stored_command(&id)?;
        if command.pre_check.valid {
            self.audit(actor, "command.run", format!("{kind}{forced} on {host}: {id}"))?;
        }
        Ok(self.command_view(&command))
    }

    pub fn request_many(
        &mut self,
        selection: &Selection,
        request: &Request,
        actor: &Actor,
    ) -> Result<Vec<CommandView>> {
        let hosts = self.hosts.select(selection)?;
        hosts.iter().map(|host| self.request(host, request.clone(), actor)).collect()
    }

    pub fn act(
        &mut self,
        id: &CommandId,
        request: &ActionRequest,
        actor: &Actor,
    ) -> Result<CommandView> {
        let minutes = request.minutes.unwrap_or(DEFAULT_WAIT_MINUTES);
        if !(1..=MAX_WAIT_MINUTES).contains(&minutes) {
            return Err(Problem::bad_request(format!(
                "`minutes` must be from 1 to {MAX_WAIT_MINUTES}"
            )));
        }
        let decision = Decision {
            action: request.action,
            extension: Duration::from_mins(minutes.into()),
            force: request.force,
            by: actor.name.clone(),
        };
        let host = self.stored_command(id)?.host;
        if self.hosts.get(&host).is_none() {
            return Err(ActionRefused::Ended.into());
        }
        self.change(&host, |host, now| host.act(id, decision, now).map_err(Problem::from))?;
        self.audit(actor, &format!("command.{}", request.action), format!("{id} on {host}"))?;
        self.command(id)
    }

    pub fn command(&self, id: &CommandId) -> Result<CommandView> {
        let view = self.command_view(&self.stored_command(id)?);
        Ok(CommandView { diff: self.store.diff(id)?, ..view })
    }

    pub fn commands(
        &self,
        host: Option<&HostName>,
        page: PageRequest,
    ) -> Result<Page<CommandView>> {
        let Page { items, next } = self.store.commands(host, page)?;
        Ok(Page { items: items.iter().map(|it| self.command_view(it)).collect(), next })
    }

    /// What is known of a job's liveness, and the host's own answer if it is worth asking for.
    pub fn liveness(
        &mut self,
        id: &CommandId,
    ) -> Result<(Liveness, Option<oneshot::Receiver<bool>>)> {
        let command = self.stored_command(id)?;
        if command.state.is_final() && command.state != State::Ignored {
            return Ok((Liveness { running: false, confirmed: true }, None));
        }
        let running = !command.state.is_final() && !command.job.orphaned;
        Ok((Liveness { running, confirmed: false }, self.ask_liveness(&command.host, id)))
    }

    pub(super) fn order(
        &mut self,
        host: &HostName,
        request: Request,
        requested_by: String,
        rollout: Option<RolloutId>,
    ) -> store::Result<CommandId> {
        let id = CommandId::from(secret::random());
        let tags = self.hosts.get(host).map_or(&[][..], |entry| &entry.host.facts.tags);
        let timeouts = self.config.timeouts.resolve(request.command, host, tags);
        let order = Order { id: id.clone(), request, requested_by, rollout, timeouts };
        let target = self.branch.target.clone();
        self.change(host, |host, now| Ok::<_, StoreError>(host.request(order, &target, now)))?;
        Ok(id)
    }

    fn stored_command(&self, id: &CommandId) -> Result<Command> {
        self.store.command(id)?.ok_or_else(|| Problem::no_such_command(id))
    }
}

impl Problem {
    pub fn no_such_command(id: &CommandId) -> Self {
        Self::not_found(format!("there is no command {id}; it may have expired from the history"))
    }
}

impl From<ActionRefused> for Problem {
    fn from(refusal: ActionRefused) -> Self {
        match refusal {
            ActionRefused::Ended => Self::conflict("command_ended", refusal),
            ActionRefused::NotNow { .. } => Self::conflict("action_not_allowed", refusal),
            ActionRefused::NeedsForce => Self::conflict("needs_force", refusal),
        }
    }
}
