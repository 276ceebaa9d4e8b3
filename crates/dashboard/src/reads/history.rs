//! What has happened: commands, transitions and rollouts, and all of them for one commit.

use std::collections::{BTreeMap, BTreeSet};

use nixfleet_core::{
    command::{
        log::LogEntry,
        state::{self, State},
    },
    model::names::{CommandId, CommitPrefix, HostName, Tag},
    model::time::Moment,
    rollout::RolloutState,
};
use nixfleet_protocol::api::{
    CommandView, CommitDetail, CommitFailure, HistoryFilter, Page, RolloutSummary,
};

use super::{Published, Reads, queries::command_view};
use crate::{
    problem::{Problem, Result},
    store::{PageRequest, Search, Store},
    views,
};

/// The states and the codes that a word stands for.
type Outcomes = fn(&str) -> [Vec<&'static str>; 2];

impl Reads {
    pub async fn commands(
        &self,
        filter: HistoryFilter,
        page: PageRequest,
    ) -> Result<Page<CommandView>> {
        self.searching(filter, move |filter, store, published| {
            let Page { items, next } =
                store.commands(&search(filter, of_commands, published)?, page)?;
            Ok(Page { items: items.iter().map(|it| command_view(it, published)).collect(), next })
        })
        .await
    }

    pub async fn log(
        &self,
        filter: HistoryFilter,
        command: Option<CommandId>,
        page: PageRequest,
    ) -> Result<Page<LogEntry>> {
        self.searching(filter, move |filter, store, published| {
            Ok(store.log(&search(filter, of_commands, published)?, command.as_ref(), page)?)
        })
        .await
    }

    pub async fn rollouts(
        &self,
        filter: HistoryFilter,
        page: PageRequest,
    ) -> Result<Page<RolloutSummary>> {
        self.searching(filter, move |filter, store, published| {
            let (words, search, mut page) =
                (words(&filter), search(filter, of_rollouts, published)?, page);
            loop {
                let Page { mut items, next } = store.rollouts(&search, page)?;
                // A label says more than the state that is stored.
                items.retain(|it| words.is_empty() || words.iter().any(|word| it.is_called(word)));
                if !items.is_empty() || next.is_none() {
                    return Ok(Page {
                        items: items.iter().map(views::rollout_summary).collect(),
                        next,
                    });
                }
                page.before = next;
            }
        })
        .await
    }

    /// Finding a tag's hosts goes through the whole fleet.
    async fn searching<T: Send + 'static>(
        &self,
        filter: HistoryFilter,
        read: impl FnOnce(HistoryFilter, &Store, &Published) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let has_tag = filter.tag.is_some();
        let read = move |store: &Store, published: &Published| read(filter, store, published);
        if has_tag { self.stored_in(&self.scans, read).await } else { self.stored(read).await }
    }

    pub async fn commit(&self, prefix: CommitPrefix) -> Result<CommitDetail> {
        self.stored_in(&self.scans, move |store, published| {
            let (mut ids, mut failures) = (BTreeSet::new(), BTreeMap::new());
            store.each_command_at(prefix.as_str(), |it| {
                ids.extend(it.commit().cloned());
                let kind = it.request.command;
                if it.needs_attention() {
                    let failure = CommitFailure {
                        host: it.host.clone(),
                        command: views::command_summary(&it),
                        mended: false,
                    };
                    failures.insert(it.host, failure);
                } else if let Some(failure) =
                    failures.get_mut(&it.host).filter(|_| it.state == State::Success)
                {
                    failure.mended |= kind.activates() || kind == failure.command.command;
                }
            })?;
            let filter = HistoryFilter { commit: Some(prefix.clone()), ..HistoryFilter::default() };
            let rollouts = store
                .rollouts(&Search { filter, ..Search::default() }, PageRequest::default())?
                .items;
            ids.extend(rollouts.iter().map(|it| it.commit.clone()));

            let committed = published.read();
            let branches = &committed.state.branches;
            ids.extend(branches.starting_with(prefix.as_str()).cloned());
            let mut running_on = Vec::new();
            for (name, record) in &committed.hosts {
                if let Some(id) = record
                    .host
                    .facts
                    .report
                    .running_commit()
                    .filter(|it| it.as_str().starts_with(prefix.as_str()))
                {
                    ids.insert(id.clone());
                    running_on.push(name.clone());
                }
            }
            let id = match Vec::from_iter(&ids)[..] {
                [id] => id.clone(),
                [] => prefix.as_str().parse().map_err(|_| Problem::no_such_commit(&prefix))?,
                ref several => return Err(Problem::several_commits(&prefix, several)),
            };
            Ok(CommitDetail {
                commit: branches.commit(&id).map(views::commit),
                running_on,
                failed_on: failures.into_values().collect(),
                rollouts: rollouts.iter().map(views::rollout_summary).collect(),
                id,
            })
        })
        .await
    }
}

/// A tag or an outcome that does not exist is refused, or a slip would read as "nothing happened".
fn search(filter: HistoryFilter, outcomes: Outcomes, published: &Published) -> Result<Search> {
    require_period(filter.since, filter.until)?;
    let mut outcome: Option<[Vec<_>; 2]> = None;
    for word in &words(&filter) {
        let [states, codes] = outcomes(word);
        if states.is_empty() && codes.is_empty() {
            let message =
                format!("{word:?} is no outcome; give a state or a code as the lists show them");
            return Err(Problem::bad_request(message).about("outcome"));
        }
        let [all_states, all_codes] = outcome.get_or_insert_default();
        all_states.extend(states);
        all_codes.extend(codes);
    }
    let tagged = filter.tag.as_ref().map(|tag| tagged(tag, published)).transpose()?;
    Ok(Search { filter, tagged, outcome })
}

pub(super) fn require_period(since: Option<Moment>, until: Option<Moment>) -> Result<()> {
    if since.zip(until).is_some_and(|(since, until)| until <= since) {
        let message = "`until` must come after `since`; for one day, it is the start of the next";
        return Err(Problem::bad_request(message).about("until"));
    }
    Ok(())
}

pub(super) fn tagged(tag: &Tag, published: &Published) -> Result<Vec<HostName>> {
    let committed = published.read();
    let hosts = || committed.hosts.values().map(|it| &it.host);
    let found =
        Vec::from_iter(hosts().filter(|it| it.facts.tags.contains(tag)).map(|it| it.name.clone()));
    let unknown = || Problem::no_such_tag(tag, hosts().flat_map(|it| &it.facts.tags)).about("tag");
    if found.is_empty() { Err(unknown()) } else { Ok(found) }
}

fn of_commands(word: &str) -> [Vec<&'static str>; 2] {
    let (states, codes) = state::outcomes_called(word);
    [states.iter().map(|it| it.as_str()).collect(), codes.iter().map(|it| it.as_str()).collect()]
}

fn of_rollouts(word: &str) -> [Vec<&'static str>; 2] {
    [RolloutState::called(word).iter().map(|it| it.as_str()).collect(), Vec::new()]
}

fn words(filter: &HistoryFilter) -> Vec<String> {
    let all = filter.outcome.iter().flat_map(|it| it.split(','));
    all.map(|it| it.trim().to_lowercase()).filter(|it| !it.is_empty()).collect()
}
