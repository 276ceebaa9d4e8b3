//! The jobs that are still running, or that the dashboard still has to hear about.

use std::{collections::BTreeMap, fs, io};

use nixfleet_core::{
    command::request::{CommandKind, Request},
    diagnosis::failure::{Cause, Failure},
    host::report::{HostReport, Platform},
    model::names::CommandId,
};
use nixfleet_protocol::agent::Resume;

use super::{launch::Launcher, link::Sender, tracked::Tracked};
use crate::{
    clock::Uptime,
    config::Config,
    job::{JobDir, Mark},
    state::{self, StateDir, is_disk_full},
};

const RETIRED_JOBS: usize = 20;

pub struct Jobs {
    state: StateDir,
    launcher: Launcher,
    started: Uptime,
    tracked: BTreeMap<CommandId, Tracked>,
    /// Stays set even when the job that caused it is gone.
    outdated: bool,
}

impl Jobs {
    pub fn load(config: &Config, launcher: Launcher, started: Uptime) -> Self {
        let state = StateDir::new(&config.state_dir);
        let found = state::entries(&state.jobs()).into_iter().filter_map(|path| {
            let job = JobDir::at(&path);
            let id = state::file_name(&path).parse().ok()?;
            (!job.has(Mark::Retired)).then(|| (id, Tracked::new(job)))
        });
        Self { tracked: found.collect(), state, launcher, started, outdated: false }
    }

    /// Those that the dashboard has not closed.
    pub fn open(&self) -> Vec<CommandId> {
        self.tracked.iter().filter(|(_, job)| !job.is_closed()).map(|(id, _)| id.clone()).collect()
    }

    pub fn is_busy(&self) -> bool {
        self.tracked.values().any(|job| !job.is_finished())
    }

    pub fn is_running(&self, id: &CommandId) -> bool {
        self.tracked.get(id).is_some_and(Tracked::is_running)
    }

    pub fn are_forwarded(&self) -> bool {
        self.tracked.values().all(Tracked::is_forwarded)
    }

    /// Whether an activation has ended since this process started.
    pub fn outdated_this_process(&self) -> bool {
        self.outdated
    }

    /// Returns once the job is on disk and its runner has been started.
    pub async fn accept(
        &mut self,
        id: &CommandId,
        request: Request,
        config: &Config,
    ) -> Result<(), Failure> {
        if let Some(job) = self.tracked.get_mut(id) {
            job.forward_unless_forwarding();
            return Ok(());
        } else if JobDir::of(&self.state, id).path().exists() {
            return Ok(());
        }
        self.permit(&request, config)?;
        let command = request.command;
        let job = JobDir::create(&self.state, id, request).map_err(|error| cannot_start(&error))?;
        let mut tracked = Tracked::new(job.clone());
        if let Err(error) = tracked.launch(&self.launcher).await {
            // A runner that systemd starts after all then finds nothing to do.
            let _ = state::remove(job.path());
            return Err(cannot_start(&error));
        }
        log!("started job {id}: {command}");
        tracked.forward_from(0);
        self.tracked.insert(id.clone(), tracked);
        Ok(())
    }

    pub fn resume(&mut self, resume: &[Resume]) {
        for (id, job) in &mut self.tracked {
            match resume.iter().find(|it| it.id == *id) {
                Some(it) => job.forward_from(it.next_seq),
                None => job.close(),
            }
        }
    }

    pub fn stored(&mut self, id: &CommandId, next_seq: u64) {
        if let Some(job) = self.tracked.get_mut(id) {
            job.stored(next_seq);
        }
    }

    pub fn kill(&mut self, id: &CommandId, force: bool) {
        if let Some(job) = self.tracked.get_mut(id) {
            job.kill(force);
        }
    }

    pub fn close(&mut self, id: &CommandId) {
        if let Some(job) = self.tracked.get_mut(id) {
            job.close();
        }
    }

    pub fn note_contact(&self) {
        self.tracked.values().for_each(Tracked::note_contact);
    }

    /// Does whatever is due for each job, and says whether there is more to read at once.
    pub async fn advance(
        &mut self,
        link: Option<&Sender>,
        mut report: impl FnMut() -> HostReport,
    ) -> bool {
        let mut is_behind = false;
        for (id, job) in &mut self.tracked {
            let caught_up = job.watch(&self.launcher).await;
            is_behind |= !caught_up;
            self.outdated |= job.has_activated_since(&self.started);
            let Some(link) = link else { continue };
            job.forward(id, link);
            // What is still unread may be an activation that outdates this process.
            if caught_up && !self.outdated {
                job.answer(id, link, &mut report);
            }
        }
        let before = self.tracked.len();
        self.tracked.retain(|_, job| !job.retire());
        if self.tracked.len() < before {
            self.prune();
        }
        is_behind
    }

    fn permit(&self, request: &Request, config: &Config) -> Result<(), Failure> {
        let forbidden = |message: &str, hint| Err(refusal(Cause::NotAllowed, message, hint));
        if let Some((id, _)) = self.tracked.iter().find(|(_, job)| !job.is_finished()) {
            let message = format!("job {id} is still running on this host");
            Err(refusal(Cause::Busy, &message, "Wait for it to end, or kill it."))
        } else if let Some(flaw) = request.flaw() {
            forbidden(&flaw, "The host's agent may be too old for this; update it.")
        } else if request.command == CommandKind::Reboot && !config.allow_reboot {
            let hint = "Set `allow_reboot = true` in the host's own config.";
            forbidden("this host does not allow reboots", hint)
        } else if request.boot && config.platform != Platform::Nixos {
            forbidden("only NixOS can install a system for the next boot", "Switch without `boot`.")
        } else {
            Ok(())
        }
    }

    fn prune(&self) {
        let mut retired = state::entries(&self.state.jobs());
        retired.retain(|path| JobDir::at(path).has(Mark::Retired));
        retired.sort_by_cached_key(|path| path.metadata().and_then(|it| it.modified()).ok());
        for path in retired.iter().rev().skip(RETIRED_JOBS) {
            // Moved first, so that a crash cannot leave half a job that looks unfinished.
            let doomed = self.state.jobs().join(".pruned");
            let moved = state::remove(&doomed).and_then(|()| fs::rename(path, &doomed));
            if let Err(error) = moved.and_then(|()| state::remove(&doomed)) {
                log!("cannot prune {}: {error}", path.display());
            }
        }
    }
}

pub fn cannot_start(error: &io::Error) -> Failure {
    if is_disk_full(error) {
        let message = "the disk that holds the agent's `state_dir` is full";
        refusal(Cause::DiskFull, message, "Free some space on the host, then ask again.")
    } else {
        let hint = "A job must outlive the agent. Under systemd that needs systemd-run on the \
                    agent's PATH, and for an agent that is not root, a running user manager.";
        refusal(Cause::LaunchFailed, &format!("cannot start the job: {error}"), hint)
    }
}

fn refusal(cause: Cause, message: &str, hint: &str) -> Failure {
    Failure { cause, message: message.to_owned(), hint: Some(hint.to_owned()), lines: Vec::new() }
}
