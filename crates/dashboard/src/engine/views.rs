//! The engine's state as the API shows it.

use nixfleet_core::{
    command::{
        job::JobResult,
        lifecycle::{Command, host_commands, likely_causes},
        state::State,
    },
    host::status::Target,
    model::names::HostName,
};
use nixfleet_protocol::api::{
    CommandSummary, CommandView, FleetView, HostDetail, HostView, PhaseView,
};

use super::{Engine, hosts::Entry};
use crate::{metrics::Census, problem::Result, store::HostCredential};

impl Engine {
    pub fn fleet_view(&self) -> FleetView {
        let repo = self.config.repo.as_ref();
        FleetView {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            repo_url: repo.map(|repo| repo.url.to_string()),
            branch: repo.map(|repo| repo.branch.clone()),
            target: self.branch.tip.as_ref().map(|tip| tip.commit.clone()),
            target_error: match &self.branch.target {
                Target::Unreachable(why) => Some(why.clone()),
                Target::Unknown | Target::At(_) => None,
            },
            conflicts: self.conflicts.values().cloned().collect(),
        }
    }

    pub fn host_views(&self) -> Vec<HostView> {
        self.hosts.iter().map(|entry| self.host_view(entry)).collect()
    }

    pub fn host_detail(&self, name: &HostName) -> Result<HostDetail> {
        let entry = self.hosts.find(name.as_str())?;
        let (facts, report) = (&entry.host.facts, &entry.host.facts.report);
        Ok(HostDetail {
            host: self.host_view(entry),
            identity: facts.identity.clone(),
            expected_agent: report.expected_agent.clone(),
            expected_system: report.current_evaluation().and_then(|it| it.system.clone()),
            boot_system: report.boot_system.clone(),
            previous_system: report.previous_system.clone(),
            specialisation: report.specialisation.clone(),
            systems: report.systems.clone(),
            test_run: report.tests.clone(),
            commands: facts.commands.iter().copied().filter(|&it| facts.allows(it)).collect(),
            blamed_commit: entry.host.blamed_commit.clone(),
            revoked: self.store.host_credential(name)? == Some(HostCredential::Revoked),
        })
    }

    pub fn census(&self) -> Census {
        let mut census = Census {
            repository_ok: !matches!(self.branch.target, Target::Unreachable(_)),
            storage_ok: !self.upkeep.storage_failing,
            ..Census::default()
        };
        self.hosts.iter().for_each(|entry| census.count(&self.host_view(entry)));
        census
    }

    pub(super) fn host_view(&self, entry: &Entry) -> HostView {
        let host = &entry.host;
        let report = &host.facts.report;
        let status = host.facts.status(&self.branch.target);
        let (command, needs_attention) = match (host.active(), &entry.last) {
            (Some(active), _) => (Some(summary(active)), active.needs_attention()),
            (None, Some(last)) => (Some(last.summary.clone()), last.needs_attention),
            (None, None) => (None, false),
        };
        let tip_and_commit = self.branch.tip.as_ref().zip(report.commit.as_ref());
        HostView {
            name: host.name.clone(),
            online: host.online(),
            standing: status.standing(host.online(), needs_attention),
            platform: host.facts.platform,
            tags: host.facts.tags.clone(),
            commit: report.commit.clone(),
            commits_behind: tip_and_commit.and_then(|(tip, at)| tip.distances.get(at).copied()),
            running_system: report.running_system.clone(),
            status,
            reboot_needed: report.reboot_needed,
            nixpkgs_date: report.current_evaluation().and_then(|it| it.nixpkgs_date),
            vitals: entry.vitals,
            last_seen: entry.offline_since,
            command,
        }
    }

    pub(super) fn command_view(&self, command: &Command) -> CommandView {
        let host = self.hosts.get(&command.host).map(|entry| &entry.host);
        let lost = host.filter(|_| command.state == State::Timeout);
        let owned = |lines: Vec<&str>| lines.into_iter().map(str::to_owned).collect();
        let (actions, kill_needs_force) = host.map(|it| it.actions_on(command)).unwrap_or_default();
        let JobResult { system, failure, tests, failed_units, .. } =
            command.result.clone().unwrap_or_default();
        CommandView {
            summary: summary(command),
            revision: command.revision,
            host: command.host.clone(),
            requested_by: command.requested_by.clone(),
            rollout: command.rollout.clone(),
            force: command.request.force,
            boot: command.request.boot,
            commit: command.commit().cloned(),
            system,
            hint: command.hint.clone(),
            cause: failure.as_ref().map(|failure| failure.cause),
            error_lines: failure.map(|failure| failure.lines).unwrap_or_default(),
            exit_code: command.result.as_ref().map(|result| result.exit_code),
            detail: command.phase().map(|_| command.job.detail.clone()).filter(|it| !it.is_empty()),
            phases: phases(command),
            pre_check: command.pre_check.clone(),
            post_check: command.post_check.clone(),
            tests,
            failed_units,
            diff: None,
            started_at: command.started_at,
            deadline: command.question_at(),
            guard_deadline: command.guard_deadline(),
            actions,
            kill_needs_force,
            alternatives: command.alternatives.clone(),
            likely_causes: lost.map(|_| owned(likely_causes(command))).unwrap_or_default(),
            host_commands: lost
                .map(|it| owned(host_commands(it.facts.service_manager)))
                .unwrap_or_default(),
        }
    }
}

pub(super) fn summary(command: &Command) -> CommandSummary {
    let (label, tone) = command.wording();
    CommandSummary {
        id: command.id.clone(),
        command: command.request.command,
        state: command.state,
        is_final: command.state.is_final(),
        label: label.to_owned(),
        tone,
        code: command.code,
        message: command.message.clone(),
        phase: command.phase(),
        progress: command.job.progress.clone(),
        stalled_since: command.job.stalled_since,
        created_at: command.created_at,
        finished_at: command.finished_at,
    }
}

fn phases(command: &Command) -> Vec<PhaseView> {
    let spans = command.job.phases.iter().map(|span| PhaseView {
        phase: span.phase,
        started_at: span.started_at,
        duration_ms: span
            .ended_at
            .or(command.finished_at)
            .map(|end| u64::try_from(end.since(span.started_at).as_millis()).unwrap_or(u64::MAX)),
    });
    spans.collect()
}
