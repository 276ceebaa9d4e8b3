//! The dashboard's state as the API shows it.

use nixfleet_core::{
    command::{
        job::JobResult,
        lifecycle::{Command, Host, host_commands, likely_causes},
        state::State,
    },
    host::{report::Vitals, status::Target},
    model::{
        branches::{Branches, Commit},
        names::Branch,
    },
    rollout::{Header, Member},
};
use nixfleet_protocol::api::{
    BranchView, CommandSummary, CommandView, CommitView, FleetView, HostDetail, HostView,
    MemberView, NameConflict, PhaseView, RefusedAgent, RolloutSummary, RolloutView,
};

use crate::{config::RepoConfig, state::HostRecord};

pub fn fleet(
    repo: Option<&RepoConfig>,
    branches: Vec<BranchView>,
    conflicts: Vec<NameConflict>,
    refused_agents: Vec<RefusedAgent>,
) -> FleetView {
    let main = branches.first();
    FleetView {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        repo_url: repo.map(|repo| repo.url.to_string()),
        branch: repo.map(|repo| repo.branch.clone()),
        target: main.and_then(|it| it.target.clone()),
        target_error: main.and_then(|it| it.target_error.clone()),
        conflicts,
        refused_agents,
        branches,
    }
}

pub fn branch(branches: &Branches, name: &Branch) -> BranchView {
    BranchView {
        name: name.clone(),
        target: branches.tip(Some(name)).map(commit),
        target_error: match branches.target(Some(name)) {
            Target::Unreachable(why) => Some(why),
            Target::Unknown | Target::At(_) => None,
        },
    }
}

pub fn commit(commit: &Commit) -> CommitView {
    let Commit { id, subject, author, committed_at, .. } = commit.clone();
    CommitView { id, subject, author, committed_at }
}

pub fn host(record: &HostRecord, branches: &Branches, vitals: Vitals) -> HostView {
    let host = &record.host;
    let report = &host.facts.report;
    let branch = report.branch.as_ref().or(branches.main());
    let target = branches.target(branch);
    let status = host.facts.status(&target);
    let (command, needs_attention) = match (host.active(), &record.last) {
        (Some(active), _) => (Some(command_summary(active)), active.needs_attention()),
        (None, Some(last)) => (Some(last.summary.clone()), last.needs_attention),
        (None, None) => (None, false),
    };
    HostView {
        name: host.name.clone(),
        online: host.online(),
        standing: host.facts.standing(&target, host.online(), needs_attention),
        platform: host.facts.platform,
        tags: host.facts.tags.clone(),
        branch: branch.cloned(),
        commit: report.commit.clone(),
        running_commit: report.running_commit().cloned(),
        commits_behind: report.running_commit().and_then(|at| branches.behind(branch, at)),
        running_system: report.running_system.clone(),
        status,
        reboot_needed: report.reboot_needed,
        nixpkgs_date: report.current_evaluation().and_then(|it| it.nixpkgs_date),
        vitals,
        last_seen: record.offline_since,
        command,
    }
}

pub fn host_detail(
    record: &HostRecord,
    branches: &Branches,
    vitals: Vitals,
    revoked: bool,
) -> HostDetail {
    let (facts, report) = (&record.host.facts, &record.host.facts.report);
    HostDetail {
        host: host(record, branches, vitals),
        identity: facts.identity.clone(),
        expected_agent: report.expected_agent.clone(),
        expected_system: report.current_evaluation().and_then(|it| it.system.clone()),
        boot_system: report.boot_system.clone(),
        previous_system: report.previous_system.clone(),
        specialisation: report.specialisation.clone(),
        systems: record.host.outcomes.describe(report),
        test_run: report.tests.clone(),
        health_report: report.health.clone(),
        commands: facts.commands.iter().copied().filter(|&it| facts.allows(it)).collect(),
        blamed_commit: record.host.blamed_commit.clone(),
        revoked,
    }
}

/// `host` is absent once it has been removed. The diff is stored apart, and is left out.
pub fn command(command: &Command, host: Option<&Host>) -> CommandView {
    let lost = host.filter(|_| command.state == State::Timeout);
    let owned = |lines: Vec<&str>| lines.into_iter().map(str::to_owned).collect();
    let (actions, kill_needs_force) = host.map(|it| it.actions_on(command)).unwrap_or_default();
    let JobResult { system, failure, tests, failed_units, .. } =
        command.result.clone().unwrap_or_default();
    CommandView {
        summary: command_summary(command),
        revision: command.revision,
        host: command.host.clone(),
        requested_by: command.requested_by.clone(),
        rollout: command.rollout.clone(),
        force: command.request.force,
        boot: command.request.boot,
        commit: command.commit().cloned(),
        commit_before: command.before.running_commit.clone(),
        running_commit: command.running_commit.clone(),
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

pub fn command_summary(command: &Command) -> CommandSummary {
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

pub fn rollout(header: Header, members: Vec<Member>) -> RolloutView {
    let view = |Member { host, wave, state, message, command, running_commit, .. }| MemberView {
        host,
        wave,
        state,
        message,
        command,
        running_commit,
    };
    let members = members.into_iter().map(view).collect();
    RolloutView { summary: rollout_summary(&header), plan: header.plan, members }
}
