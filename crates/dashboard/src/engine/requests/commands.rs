//! Asking for commands, and acting on them.

use std::time::Duration;

use nixfleet_core::{
    command::{
        lifecycle::{Command, Decision},
        request,
        state::State,
    },
    model::{
        names::{CommandId, HostName},
        selection::Selection,
    },
};
use nixfleet_protocol::api::{ActionRequest, CommandView, Liveness};
use tokio::sync::oneshot;

use crate::{
    access::Actor,
    engine::{batch::Batch, fleet::Fleet, request::Request},
    problem::{Problem, Result},
    views,
};

const DEFAULT_WAIT_MINUTES: u32 = 5;
const MAX_WAIT_MINUTES: u32 = 7 * 24 * 60;

/// A refusal is stored too, so it comes back as a command in the state `blocked`.
pub struct RunCommand {
    pub host: HostName,
    pub request: request::Request,
    pub actor: Actor,
}

impl Request for RunCommand {
    type Answer = CommandView;

    fn carry_out(self, fleet: &mut Fleet, batch: &mut Batch) -> Result<CommandView> {
        let Self { host, request, actor } = self;
        fleet.hosts.require(host.as_str())?;
        let kind = request.command;
        let forced = if request.force { " (forced)" } else { "" };
        let id = fleet.order(&host, request, actor.name.clone(), None, batch)?;
        let command = stored(&id, batch)?;
        if command.pre_check.valid {
            batch.audit(&actor, "command.run", format!("{kind}{forced} on {host}: {id}"))?;
        }
        Ok(views::command(&command, fleet.hosts.get(&host)))
    }
}

pub struct RunCommands {
    pub selection: Selection,
    pub request: request::Request,
    pub actor: Actor,
}

impl Request for RunCommands {
    type Answer = Vec<CommandView>;

    fn carry_out(self, fleet: &mut Fleet, batch: &mut Batch) -> Result<Vec<CommandView>> {
        let on =
            |host| RunCommand { host, request: self.request.clone(), actor: self.actor.clone() };
        let hosts = fleet.hosts.select(&self.selection)?;
        hosts.into_iter().map(|host| on(host).carry_out(fleet, batch)).collect()
    }
}

pub struct ActOnCommand {
    pub id: CommandId,
    pub request: ActionRequest,
    pub actor: Actor,
}

impl Request for ActOnCommand {
    type Answer = CommandView;

    fn carry_out(self, fleet: &mut Fleet, batch: &mut Batch) -> Result<CommandView> {
        let Self { id, request, actor } = self;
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
        let host = stored(&id, batch)?.host;
        let consequences = fleet.hosts.act(&host, &id, decision, batch)?;
        fleet.pass_on(&host, consequences, batch)?;
        batch.audit(&actor, &format!("command.{}", request.action), format!("{id} on {host}"))?;
        let view = views::command(&stored(&id, batch)?, fleet.hosts.get(&host));
        Ok(CommandView { diff: batch.store().diff(&id)?, ..view })
    }
}

pub struct AskIfRunning(pub CommandId);

pub struct Running {
    pub as_last_heard: Liveness,
    /// The host's own answer, if it was worth asking for.
    pub answer: Option<oneshot::Receiver<bool>>,
}

impl Request for AskIfRunning {
    type Answer = Running;

    fn carry_out(self, fleet: &mut Fleet, batch: &mut Batch) -> Result<Running> {
        let Command { id, host, state, job, .. } = stored(&self.0, batch)?;
        let has_ended = state.is_final() && state != State::Ignored;
        let running = !state.is_final() && !job.orphaned;
        Ok(Running {
            as_last_heard: Liveness { running, confirmed: has_ended },
            answer: if has_ended { None } else { fleet.links.ask_if_running(&host, &id, batch) },
        })
    }
}

fn stored(id: &CommandId, batch: &Batch) -> Result<Command> {
    batch.store().command(id)?.ok_or_else(|| Problem::no_such_command(id))
}
