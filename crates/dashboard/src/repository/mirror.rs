//! A bare copy of the watched branches, and of what was forced off them.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs,
    path::Path,
};

use nixfleet_core::model::{
    branches::{Branches, Commit},
    names::{Branch, CommitId},
};
use nixfleet_support::clock;

use super::{
    former::{self, Former},
    git::{ASK_TIME, FETCH_TIME, Git, Trouble},
    order, parse,
};
use crate::{config::RepoConfig, digest::Digest};

/// For each tip. A host further behind than this is not told by how much.
const HISTORY_DEPTH: &str = "--max-count=2000";
const HEADS: &str = "refs/heads/";

type Tips = BTreeMap<Branch, CommitId>;

pub struct Mirror {
    git: Git,
    main: Branch,
    /// The tips of the last fetch, and what was made of them.
    last: Option<(Tips, Branches)>,
}

impl Mirror {
    pub fn new(config: &RepoConfig, data_dir: &Path) -> Self {
        let git = Git { access: config.access(), dir: data_dir.join("repo.git") };
        Self { git, main: config.branch.clone(), last: None }
    }

    /// Looks at the main branch and `others`. While none has moved, that is one `git ls-remote`.
    pub async fn look(&mut self, mut others: BTreeSet<Branch>) -> Result<Branches, Trouble> {
        others.insert(self.main.clone());
        match self.try_look(&others).await {
            Err(Trouble::Vanished(_)) => self.try_look(&others).await,
            outcome => outcome,
        }
    }

    async fn try_look(&mut self, wanted: &BTreeSet<Branch>) -> Result<Branches, Trouble> {
        let tips = self.remote_tips(wanted).await?;
        let gone = wanted.iter().filter(|it| !tips.contains_key(*it)).cloned().collect();
        let (tips, branches) = match &self.last {
            Some((seen, branches)) if *seen == tips => (tips, branches.clone()),
            _ if tips.is_empty() => {
                (tips, Branches::new(self.main.clone(), Tips::new(), Vec::new()))
            }
            _ => match self.update(&tips).await {
                Err(trouble) if self.renew_if_to_blame(&trouble, &tips).await => {
                    self.update(&tips).await?
                }
                outcome => outcome?,
            },
        };
        self.last = Some((tips, branches.clone()));
        Ok(branches.without(gone))
    }

    async fn remote_tips(&self, wanted: &BTreeSet<Branch>) -> Result<Tips, Trouble> {
        let names: Vec<_> = wanted.iter().map(|branch| format!("{HEADS}{branch}")).collect();
        // This must work while the mirror is damaged, so it runs without it.
        let mut ask = vec!["--git-dir=/dev/null", "ls-remote", "--", self.git.access.url.for_git()];
        ask.extend(names.iter().map(String::as_str));
        let mut listed = parse::refs(&self.git.run(&ask, ASK_TIME).await?);
        let tip = |(branch, name): (&Branch, &String)| Some((branch.clone(), listed.remove(name)?));
        Ok(wanted.iter().zip(&names).filter_map(tip).collect())
    }

    async fn update(&self, remote: &Tips) -> Result<(Tips, Branches), Trouble> {
        self.init(remote).await?;
        self.retire_all_but(remote).await?;
        let refspec = |branch| format!("+{HEADS}{branch}:{}", self.local_ref(branch));
        let refspecs: Vec<_> = remote.keys().map(refspec).collect();
        self.fetch(self.git.access.url.for_git(), &refspecs).await?;

        // A branch may have moved again since it was listed.
        let mut refs = self.local_refs().await?;
        let fetched =
            |branch: &Branch| Some((branch.clone(), refs.remove(&self.local_ref(branch))?));
        let tips: Tips = remote.keys().filter_map(fetched).collect();
        let formers = refs.iter().filter_map(|(name, tip)| Former::read(name, tip)).collect();
        let (kept, dropped) = former::choose(formers, &self.independent(&tips, &refs).await?);
        for former in dropped {
            self.git.run(&["update-ref", "-d", &former.name()], ASK_TIME).await?;
        }

        let starts = kept.iter().map(|it| &it.tip).chain(tips.values()).chain(tips.get(&self.main));
        let commits = self.commits_from(starts).await?;
        Ok((tips.clone(), Branches::new(self.main.clone(), tips, commits)))
    }

    async fn init(&self, remote: &Tips) -> Result<(), Trouble> {
        let is_sha256 = remote.values().any(|it| it.as_str().len() == 64);
        let format = if is_sha256 { "--object-format=sha256" } else { "--object-format=sha1" };
        self.git.run(&["init", "--quiet", "--bare", format], ASK_TIME).await.map(drop)
    }

    /// Keeps each tip that is about to be replaced or deleted. Doing so first survives a crash.
    async fn retire_all_but(&self, remote: &Tips) -> Result<(), Trouble> {
        let wanted: HashMap<_, _> =
            remote.iter().map(|(it, tip)| (self.local_ref(it), tip)).collect();
        for (name, tip) in self.local_refs().await? {
            let next = wanted.get(&name).copied();
            let Some(head) = name.strip_prefix(HEADS).filter(|_| next != Some(&tip)) else {
                continue;
            };
            let former = Former { head: head.to_owned(), since: clock::now().millis(), tip };
            self.git.run(&["update-ref", &former.name(), former.tip.as_str()], ASK_TIME).await?;
            if next.is_none() {
                self.git.run(&["update-ref", "-d", &name], ASK_TIME).await?;
            }
        }
        Ok(())
    }

    async fn fetch(&self, url: &str, refspecs: &[String]) -> Result<(), Trouble> {
        let mut fetch = vec!["fetch", "--quiet", "--no-tags", "--update-shallow", "--", url];
        fetch.extend(refspecs.iter().map(String::as_str));
        self.git.run(&fetch, FETCH_TIME).await.map(drop)
    }

    async fn local_refs(&self) -> Result<BTreeMap<String, CommitId>, Trouble> {
        Ok(parse::refs(&self.git.run(&["for-each-ref", parse::REF_FORMAT], ASK_TIME).await?))
    }

    /// Those of `formers` that no branch, and no other of them, leads to.
    async fn independent(
        &self,
        tips: &Tips,
        formers: &BTreeMap<String, CommitId>,
    ) -> Result<BTreeSet<CommitId>, Trouble> {
        let mut ask = vec!["merge-base", "--independent"];
        ask.extend(tips.values().chain(formers.values()).map(CommitId::as_str));
        let listed = self.git.run(&ask, FETCH_TIME).await?;
        let ids = listed.lines().filter_map(|id| id.parse().ok());
        Ok(ids.filter(|id| tips.values().all(|tip| tip != id)).collect())
    }

    /// Each start is read apart, so that a long branch cannot crowd out another.
    async fn commits_from(
        &self,
        starts: impl Iterator<Item = &CommitId>,
    ) -> Result<Vec<Commit>, Trouble> {
        let mut starts: Vec<_> = starts.collect();
        starts.dedup();
        let mut commits = order::Union::default();
        for start in starts {
            let (format, start) = (parse::COMMIT_FORMAT, start.as_str());
            let log = ["log", "--topo-order", "--no-show-signature", HISTORY_DEPTH, format, start];
            commits.add(self.git.run(&log, FETCH_TIME).await?.lines().filter_map(parse::commit));
        }
        Ok(commits.children_first())
    }

    /// Any damage is cured by starting afresh, with as much of the old copy as can be read.
    async fn renew_if_to_blame(&self, trouble: &Trouble, remote: &Tips) -> bool {
        // A corrupt object also makes the other end hang up.
        let check = ["fsck", "--connectivity-only", "--no-dangling"];
        if !matches!(trouble, Trouble::Other(_)) && self.git.run(&check, FETCH_TIME).await.is_ok() {
            return false;
        }
        let old = self.git.dir.with_extension("old.git");
        let _ = fs::remove_dir_all(&old);
        let is_renewed = fs::rename(&self.git.dir, &old).is_ok();
        if is_renewed && self.init(remote).await.is_ok() {
            let _ = self.fetch(&old.to_string_lossy(), &["+refs/*:refs/*".to_owned()]).await;
        }
        let _ = fs::remove_dir_all(&old);
        is_renewed
    }

    /// Branches' own names could clash as files: `try` with a later `try/x`, or `a` with `A`.
    fn local_ref(&self, branch: &Branch) -> String {
        if *branch == self.main {
            format!("{HEADS}target")
        } else {
            format!("{HEADS}{}", Digest::of(branch.as_str()))
        }
    }
}
