//! Following a rollout until it comes to rest.

use std::collections::HashSet;

use nixfleet_core::{
    host::waiting::Wait,
    model::names::CommandId,
    rollout::{MemberState, RolloutAction, RolloutState},
};
use nixfleet_protocol::api::{CommandView, MemberView, RolloutSummary, RolloutView};
use nixfleet_support::clock;

use super::{Outage, board::Board, interrupt};
use crate::{
    client::Client,
    context::Context,
    error::{Exit, Result},
    feed::Feed,
    render, ui,
};

/// Follows a rollout. `goal` is the state that counts as success.
pub async fn rollout(cx: &Context, view: RolloutView, goal: RolloutState) -> Result<Exit> {
    let interrupted = interrupt();
    let name_width = view.members.iter().map(|it| it.host.as_str().len()).max().unwrap_or(0);
    let mut progress =
        Progress { board: Board::new(cx.ui, name_width), view, judged: HashSet::new() };
    progress.board.say(render::rollout::headline(&progress.view.summary));
    let followed = tokio::select! {
        result = progress.follow(cx) => result.map(|()| true),
        () = interrupted => Ok(false),
    };

    let Progress { board, view, .. } = progress;
    drop(board);
    if !matches!(followed, Ok(true)) {
        let id = &view.summary.id;
        ui::aside(format!(
            "Stopped following the rollout, which the dashboard carries on with.\n  \
             resume: nixfleet rollout follow {id}\n  cancel: nixfleet rollout cancel {id}"
        ));
    }
    if followed? {
        cx.ui.result(&view, || render::rollout::verdict(&view));
        Ok(exit(&view.summary, goal))
    } else {
        cx.ui.result_for_scripts(&view);
        Ok(Exit::Interrupted)
    }
}

struct Progress {
    board: Board,
    view: RolloutView,
    /// Commands whose verdict has been printed.
    judged: HashSet<CommandId>,
}

impl Progress {
    async fn follow(&mut self, cx: &Context) -> Result<()> {
        let mut outage = Outage::new(cx.patience);
        while let Err(error) = self.watch(&cx.client, &mut outage).await {
            self.board.forget_all();
            outage.endure(error, |line| self.board.say(line)).await?;
        }
        Ok(())
    }

    async fn watch(&mut self, client: &Client, outage: &mut Outage) -> Result<()> {
        let id = self.view.summary.id.clone();
        let (mut feed, _) = Feed::open(client).await?;
        outage.end(|line| self.board.say(line));
        loop {
            // The feed has no members, and the verdict lists them.
            let fresh = client.rollout(&id).await?;
            self.show(fresh.summary);
            self.view.members = fresh.members;
            if at_rest(&self.view.summary) {
                return self.show_failures(client).await;
            }
            while !at_rest(&self.view.summary) {
                let delta = feed.next().await?;
                for view in delta.commands.iter().filter(|it| it.rollout.as_ref() == Some(&id)) {
                    self.show_command(view);
                }
                let known = self.view.summary.revision;
                let newer = |it: &RolloutSummary| it.id == id && it.revision > known;
                if let Some(summary) = delta.rollouts.into_iter().rfind(newer) {
                    self.show(summary);
                }
            }
        }
    }

    /// Prints the evidence of failures that happened while the feed was closed.
    async fn show_failures(&mut self, client: &Client) -> Result<()> {
        for id in self.view.members.iter().filter_map(failed_command).collect::<Vec<_>>() {
            if !self.judged.contains(&id) {
                self.board.show_verdict(&client.command(&id).await?);
                self.judged.insert(id);
            }
        }
        Ok(())
    }

    fn show_command(&mut self, view: &CommandView) {
        if !view.summary.is_final && !view.summary.state.needs_person() {
            self.board.show_active(view);
        } else if self.judged.insert(view.summary.id.clone()) {
            self.board.show_verdict(view);
        }
    }

    fn show(&mut self, now: RolloutSummary) {
        let stage = |it: &RolloutSummary| (it.state, it.wave, long_wait(it));
        let is_news = stage(&self.view.summary) != stage(&now);
        if is_news && !at_rest(&now) {
            self.board.say(render::rollout::headline(&now));
        }
        let all: usize = now.counts.values().map(|&number| number as usize).sum();
        let open = hosts_in(&now, &[MemberState::Pending]) + hosts_in(&now, AT_WORK);
        self.board.show_total(all - open, all, &render::rollout::progress(&now, clock::now()));
        self.view.summary = now;
    }
}

/// A host that failed after it had passed has none.
fn failed_command(member: &MemberView) -> Option<CommandId> {
    match &member.failure {
        Some(failure) => failure.command.clone(),
        // Version 0.1 records no failure apart from the state.
        None => member.command.clone().filter(|_| member.state == MemberState::Failed),
    }
}

/// What may hold a rollout up for hours, and would look like a hang if it were not said.
fn long_wait(rollout: &RolloutSummary) -> Option<Wait> {
    let wait = rollout.waiting.as_ref().map(|it| it.wait);
    wait.filter(|it| matches!(it, Wait::Group | Wait::Window | Wait::Manifest))
}

const AT_WORK: &[MemberState] =
    &[MemberState::Switching, MemberState::Testing, MemberState::RollingBack];

fn hosts_in(rollout: &RolloutSummary, states: &[MemberState]) -> usize {
    states.iter().filter_map(|state| rollout.counts.get(state)).map(|&it| it as usize).sum()
}

/// Whether nothing more happens unless a person acts or an offline host returns.
fn at_rest(rollout: &RolloutSummary) -> bool {
    let idle = hosts_in(rollout, AT_WORK) == 0;
    match rollout.state {
        RolloutState::Running => {
            let any = |state| hosts_in(rollout, &[state]) > 0;
            let all_offline = any(MemberState::Waiting) && !any(MemberState::Pending);
            let is_frozen = rollout.waiting.as_ref().is_some_and(|it| it.wait == Wait::Freeze);
            idle && (any(MemberState::Held) || all_offline || is_frozen)
        }
        RolloutState::Soaking | RolloutState::RollingBack => false,
        _ => idle,
    }
}

/// Success means that the rollout did all of its work, but for hosts that are offline.
fn exit(rollout: &RolloutSummary, goal: RolloutState) -> Exit {
    let any = |state| hosts_in(rollout, &[state]) > 0;
    // Following leaves hosts out as a matter of course, such as those on a trial.
    let gave_up =
        rollout.superseded > 0 || (any(MemberState::Withdrawn) && rollout.followed.is_none());
    let still_switched = rollout.actions.contains(&RolloutAction::Rollback);
    match rollout.state {
        RolloutState::Running | RolloutState::Paused => Exit::Undecided,
        state if state != goal => Exit::Failed,
        RolloutState::Completed if any(MemberState::Failed) || gave_up => Exit::Failed,
        RolloutState::Completed if rollout.frozen > 0 => Exit::Undecided,
        RolloutState::RolledBack if any(MemberState::Waiting) => Exit::Undecided,
        RolloutState::RolledBack if still_switched => Exit::Failed,
        _ => Exit::Success,
    }
}
