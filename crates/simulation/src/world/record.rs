//! What the team has decided, kept apart from the dashboard, and what automation may therefore do.

use std::collections::{BTreeMap, BTreeSet};

use nixfleet_core::{
    command::{
        lifecycle::{Command, Host, Origin},
        request::CommandKind,
        state::{Code, State},
    },
    host::{
        freeze::Freeze,
        health::{Fitness, fitness},
        status::Standing,
        waiting::Wait,
        wanted::Reason,
    },
    model::{
        names::{CommitId, HostName, RolloutId},
        time::Moment,
    },
    rollout::{Header, Member, MemberState, RolloutState},
};

use super::{
    Site, World,
    checks::{Checked, require},
    dashboard::Made,
    team::{DB_BUDGET, db},
};

#[derive(Default)]
pub struct Record {
    pub freezes: Vec<Freeze>,
    hosts: BTreeMap<HostName, Decided>,
    approvals: BTreeMap<CommitId, Moment>,
    /// Rollouts in which a canary has come to run another system.
    proven: BTreeSet<RolloutId>,
}

/// What people have last decided for one host.
#[derive(Default, Clone)]
struct Decided {
    /// By a command, with its commit.
    alone: Option<(Moment, Option<CommitId>)>,
    /// When the newest rollout that a person started for it began.
    in_rollout: Option<Moment>,
    /// When the decision was made that it last carried out, trials aside.
    carried_out: Option<Moment>,
    is_rolled_back: bool,
}

impl Record {
    pub fn approved(&mut self, commit: &CommitId, now: Moment) {
        self.approvals.insert(commit.clone(), now);
    }

    pub fn rolled_out(&mut self, hosts: &[HostName], now: Moment) {
        for host in hosts {
            let decided = self.of(host);
            (decided.in_rollout, decided.is_rolled_back) = (Some(now), false);
        }
    }

    pub fn thawed(&mut self, host: &HostName) {
        self.of(host).is_rolled_back = false;
    }

    pub fn learn_from(&mut self, ended: &Command, host: Option<&Host>, member: Option<&Member>) {
        if ended.state == State::Killed {
            // Its author has changed their mind.
            let decided = self.of(&ended.host);
            (decided.carried_out, decided.is_rolled_back) = (None, false);
        }
        let has_changed =
            host.is_some_and(|it| it.facts.report.running_system != ended.before.running_system);
        let is_installed =
            ended.state == State::Success && has_changed || ended.code == Code::RebootRequired;
        if is_installed && member.is_some_and(|it| it.wave == 0) {
            self.proven.extend(ended.rollout.clone());
        }
    }

    fn frozen_since(&self, host: &Host, now: Moment) -> Option<Moment> {
        let covers = |it: &&Freeze| {
            it.until.is_none_or(|until| until > now)
                && it.choice.matcher().matches(&host.name, &host.facts.tags)
        };
        self.freezes.iter().filter(covers).map(|it| it.created_at).max()
    }

    fn of(&mut self, host: &HostName) -> &mut Decided {
        self.hosts.entry(host.clone()).or_default()
    }
}

impl World {
    /// A command has been accepted.
    pub(super) fn check_command(&mut self, made: &Made) -> Checked {
        let Made { command, origin, hosts, rollout } = made;
        let (request, host) = (&command.request, &hosts[&command.host]);
        let is_rollback = request.command == CommandKind::Rollback;
        let is_frozen = self.record.frozen_since(host, command.created_at).is_some();
        require(!is_frozen || is_rollback || request.force, "it was switched while it was frozen")?;
        let decided = self.record.of(&command.host);
        // A switch by hand may take effect after a rollback that was asked for later.
        decided.is_rolled_back &=
            host.decisions.wanted().is_none_or(|it| it.reason != Reason::ByHand);
        // A trial that is merged is the update that a person has asked for.
        decided.is_rolled_back &= *origin != Origin::EndOfTrial || is_rollback;
        match (origin, rollout) {
            (Origin::Person, _) => {
                decided.alone = Some((command.created_at, request.commit.clone()));
                (decided.carried_out, decided.is_rolled_back) =
                    (Some(command.created_at), is_rollback);
                Ok(())
            }
            (Origin::Trial { .. }, _) => {
                decided.alone = Some((command.created_at, None));
                Ok(())
            }
            (Origin::EndOfTrial, _)
                if host.decisions.trial().is_some_and(|it| it.ended_by.is_some()) =>
            {
                Ok(())
            }
            (_, Some((header, members))) if !is_rollback => {
                self.tally.count("a rollout's switch");
                if header.followed.is_some() {
                    self.following(host, header)
                } else {
                    self.newest_wins(host, header)
                }?;
                self.canaries(made, header, members)?;
                budget(made)
            }
            _ => budget(made),
        }
    }

    /// A freeze also stops a job that was asked for before it, and so does its rollout's rollback.
    pub(super) fn check_go_ahead(&self, host: &Host) -> Checked {
        let switch = host.active().filter(|it| it.request.command == CommandKind::PullSwitch);
        let state = switch.and_then(|it| Some(self.dashboard.rollout(it.rollout.as_ref()?)?.state));
        let is_undone = matches!(state, Some(RolloutState::RollingBack | RolloutState::RolledBack));
        require(!is_undone, "it got the go-ahead after its rollout was rolled back")?;
        let Some((command, since)) = host.active().zip(self.record.frozen_since(host, self.now))
        else {
            return Ok(());
        };
        let is_forced = command.request.force && command.created_at >= since;
        require(
            is_forced || command.request.command == CommandKind::Rollback,
            "it got the go-ahead while it was frozen",
        )
    }

    fn newest_wins(&mut self, host: &Host, header: &Header) -> Checked {
        let decided = self.record.of(&host.name);
        let is_against = |(at, commit): &(Moment, _)| {
            *at > header.created_at && *commit != Some(header.commit.clone())
        };
        require(
            !decided.alone.as_ref().is_some_and(is_against),
            "a rollout overrode a newer command",
        )?;
        require(decided.in_rollout <= Some(header.created_at), "a rollout overrode a newer one")?;
        decided.carried_out = Some(header.created_at);
        Ok(())
    }

    fn following(&mut self, host: &Host, header: &Header) -> Checked {
        self.tally.count("a followed switch");
        let (repository, commit) = (self.repository.borrow(), &header.commit);
        let running = host.facts.report.running_commit();
        let approved = self.record.approvals.get(commit).copied();
        let offered = approved.unwrap_or(repository.pushed_at(commit));
        let decided = self.record.of(&host.name).clone();
        let is_overruled =
            decided.carried_out.is_some_and(|at| at > offered) && running != Some(commit);
        require(!is_overruled, "following overrode a newer decision")?;
        require(!decided.is_rolled_back, "following undid a rollback")?;
        require(
            !running.is_some_and(|it| repository.descends(it, commit)),
            "following went back to an ancestor",
        )?;
        require(host.decisions.trial().is_none(), "following ended a trial")?;
        let site = self.sites.iter().find(|it| it.host.settings.name == host.name);
        let is_undone = |site: &Site| {
            let system = site.host.settings.release_of(commit).0.path;
            site.given_up.contains(&system) && !host.facts.report.runs(&system)
        };
        require(!site.is_some_and(is_undone), "following went to a system that had been undone")
    }

    /// A host whose system changes goes only behind a canary whose system did, and that is well.
    fn canaries(
        &mut self,
        made: &Made,
        header: &Header,
        members: &BTreeMap<HostName, Member>,
    ) -> Checked {
        let name = &made.command.host;
        let site = self.sites.iter().find(|it| it.host.settings.name == *name);
        let system = site.map(|it| it.host.settings.release_of(&header.commit).0.path);
        let changes = system != made.command.before.running_system;
        if !changes || members[name].wave == 0 || header.plan.canaries == 0 {
            return Ok(());
        }
        self.tally.count("a switch behind a canary");
        require(self.record.proven.contains(&header.id), "it went before any canary had changed")?;
        let is_sick = |member: &Member| {
            let host = &made.hosts[&member.host];
            host.facts.report.running_commit() == Some(&header.commit)
                && is_sick(host)
                && !host.is_switching()
        };
        let passed = members
            .values()
            .filter(|it| it.wave == 0 && it.state == MemberState::Passed && !it.is_unchanged());
        require(!passed.into_iter().any(is_sick), "it went behind a canary that is sick")
    }

    /// All is quiet: a host that nothing holds, and whose last update did not fail, has what is wanted.
    pub(super) fn check_wanted(&self, site: &Site) -> Checked {
        let Some((host, outlook)) = self.dashboard.outlook(&site.host.settings.name) else {
            return Ok(());
        };
        let Some(wanted) = outlook.wanted else { return Ok(()) };
        let of_commit = || Some(site.host.settings.release_of(wanted.commit.as_ref()?).0.path);
        let runs = site.host.truth().applied.path;
        let has_it = wanted.system.clone().or_else(of_commit).as_ref() == Some(&runs);
        let is_explained = outlook.waiting.as_ref().is_some_and(|it| it.wait == Wait::Reboot)
            || host.facts.standing(&self.dashboard.target(), true, host.needs_attention())
                == Standing::Failing
            || site.was_abandoned;
        require(
            has_it || is_explained,
            &format!("it runs {}, though {}", runs.short(), wanted.in_words()),
        )
    }

    /// With no fault and nobody in the way, following has taken a sound commit to every host.
    pub(super) fn check_followed(&self, site: &Site) -> Checked {
        let target = self.dashboard.target();
        let Some((host, outlook)) = self.dashboard.outlook(&site.host.settings.name) else {
            return Ok(());
        };
        let standing = host.facts.standing(&target, host.online(), host.needs_attention());
        require(
            standing == Standing::Current,
            &format!("it is {standing}, and waits for {:?}", outlook.waiting),
        )
    }
}

pub fn is_sick(host: &Host) -> bool {
    matches!(fitness(&host.facts.report), Fitness::Sick(_))
}

/// A host that was away already takes nothing more from its group.
fn budget(Made { command, hosts, .. }: &Made) -> Checked {
    let is_switching = |host: &Host| host.active().is_some_and(|it| it.request.command.activates());
    let is_away = |host: &Host| is_switching(host) || !host.online() || is_sick(host);
    let host = &hosts[&command.host];
    let others =
        || hosts.values().filter(|it| it.facts.tags.contains(&db()) && it.name != host.name);
    let was_away = is_sick(host) || host.needs_attention() || host.facts.report.tests.is_some();
    let is_spared = others().filter(|it| is_away(it)).count() < DB_BUDGET
        || (was_away && others().filter(|it| is_switching(it)).count() < DB_BUDGET);
    require(is_spared || !host.facts.tags.contains(&db()), "its group's budget was exceeded")
}
