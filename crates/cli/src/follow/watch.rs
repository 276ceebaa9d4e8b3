//! Where news of commands comes from.

use std::collections::HashMap;

use futures_util::{
    FutureExt, StreamExt, TryStreamExt,
    future::LocalBoxFuture,
    stream::{self, FuturesUnordered},
};
use nixfleet_core::model::names::CommandId;
use nixfleet_protocol::api::CommandView;

use crate::{client::Client, error::Result, feed::Feed};

/// Up to this many commands get a long poll each, which spares a small job the snapshot of a large
/// fleet. More share the live feed.
const MOST_POLLS: usize = 16;

pub enum Watch<'a> {
    Polls(FuturesUnordered<LocalBoxFuture<'a, Result<CommandView>>>),
    Feed(Box<Feed>),
}

/// Whether there is nothing more to wait for.
pub type Settled = fn(&CommandView) -> bool;

impl<'a> Watch<'a> {
    /// Starts watching, and returns what may have changed while nobody was.
    pub async fn open(
        client: &'a Client,
        known: &HashMap<CommandId, CommandView>,
        settled: Settled,
    ) -> Result<(Self, Vec<CommandView>)> {
        if known.len() <= MOST_POLLS {
            let fresh = fetch(client, known.keys().cloned().collect()).await?;
            let active = fresh.iter().filter(|view| !settled(view));
            return Ok((Self::Polls(active.map(|view| poll(client, view)).collect()), fresh));
        }
        let (feed, snapshot) = Feed::open(client).await?;
        let mut changed: HashMap<_, _> = known.iter().collect();
        for now in snapshot.hosts.iter().filter_map(|host| host.command.as_ref()) {
            if changed.get(&now.id).is_some_and(|before| before.summary == *now) {
                changed.remove(&now.id);
            }
        }
        let fresh = fetch(client, changed.into_keys().cloned().collect()).await?;
        Ok((Self::Feed(Box::new(feed)), fresh))
    }

    /// The next news of the commands in `known`.
    pub async fn next(
        &mut self,
        client: &'a Client,
        known: &HashMap<CommandId, CommandView>,
        settled: Settled,
    ) -> Result<Vec<CommandView>> {
        match self {
            Self::Polls(polls) => {
                let news = polls.try_next().await?;
                let active = news.iter().filter(|view| !settled(view));
                polls.extend(active.map(|view| poll(client, view)));
                Ok(news.into_iter().collect())
            }
            Self::Feed(feed) => {
                let commands = feed.next().await?.commands.into_iter();
                let ours = commands.filter(|view| known.contains_key(&view.summary.id));
                let (ended, mut news): (Vec<_>, _) = ours.partition(|view| view.summary.is_final);
                // The feed leaves out the diff, which belongs to a verdict.
                let ended = ended.into_iter().map(|view| view.summary.id).collect();
                news.extend(fetch(client, ended).await?);
                Ok(news)
            }
        }
    }
}

fn poll<'a>(client: &'a Client, view: &CommandView) -> LocalBoxFuture<'a, Result<CommandView>> {
    let path = format!("/commands/{}?after={}", view.summary.id, view.revision);
    async move { client.get(&path).await }.boxed_local()
}

async fn fetch(client: &Client, ids: Vec<CommandId>) -> Result<Vec<CommandView>> {
    let requests = stream::iter(ids).map(|id| async move { client.command(&id).await });
    requests.buffer_unordered(MOST_POLLS).try_collect().await
}
