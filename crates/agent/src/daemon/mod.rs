//! The long-running process: one thread that joins the link to the jobs on disk.

mod forward;
mod jobs;
mod launch;
mod link;
mod service;
mod status;
mod tracked;

use std::{
    convert::Infallible,
    error::Error,
    path::Path,
    process::{self, ExitCode},
    thread,
    time::Duration,
};

use nixfleet_core::{
    command::request::CommandKind,
    host::{identity::AgentIdentity, report::ServiceManager},
    model::names::StateId,
};
use nixfleet_protocol::{
    agent::{FromAgent, REBOOT_ALLOWED, Register, ToAgent, VERSION},
    limits::HEARTBEAT_EVERY,
};
use nixfleet_support::files::{DirLock, create_private_dir};
use tokio::{
    sync::mpsc,
    time::{self, Instant, MissedTickBehavior},
};

use crate::{clock::Uptime, config::Config, host::Host, identity};
use jobs::Jobs;
use launch::Launcher;
use link::{LinkEvent, Sender};
use status::Status;

/// Asks the service manager for a new agent, from the system that is running now.
const RESTART_ME: i32 = 101;
/// How often job files are looked at, while there is a job.
const POLL: Duration = Duration::from_millis(15);
/// How long an agent that must restart goes on forwarding. Its successor sends the rest.
const FLUSH: Duration = Duration::from_millis(250);
/// The service manager restarts the agent at once, so one that cannot start slows itself down.
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(2);

struct Daemon {
    config: Config,
    host: Host,
    identity: AgentIdentity,
    state_id: StateId,
    manager: ServiceManager,
    status: Status,
    jobs: Jobs,
    /// The open link, on which this agent has at least asked to be registered.
    link: Option<Sender>,
    registered: bool,
    restart_by: Option<Instant>,
}

pub fn run(config: &Path, source_commit: &str) -> ExitCode {
    let started = Uptime::process_start();
    let manager = service::manager();
    let Err(error) = start(config, source_commit, started, manager);
    log!("error: {error}");
    if manager != ServiceManager::None {
        thread::sleep(PAUSE_AFTER_ERROR);
    }
    ExitCode::FAILURE
}

fn start(
    config: &Path,
    source_commit: &str,
    started: Uptime,
    manager: ServiceManager,
) -> Result<Infallible, Box<dyn Error>> {
    let identity = identity::of_this_process(source_commit);
    let config = Config::load(config)?;
    for warning in &config.warnings {
        log!("warning: {warning}");
    }
    let host = Host::new(&config);
    create_private_dir(host.state.jobs()).map_err(|error| {
        let directory = config.state_dir.display();
        format!(
            "`state_dir`: cannot create {directory}: {error}; name one that this user can write"
        )
    })?;
    let _lock =
        DirLock::acquire(&config.state_dir).map_err(|error| format!("`state_dir`: {error}"))?;
    let enrolment = host.state.enrol().map_err(|error| {
        format!(
            "cannot keep this host's credential in {}: {error}; if that file is damaged, remove it \
             and let the host enrol again",
            host.state.enrolment_file().display()
        )
    })?;
    log!("nixfleet-agent {} ({source_commit}) is starting as {}", identity.version, config.name);

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (events, inbox) = mpsc::channel(16);
    runtime.spawn(link::maintain(config.clone(), enrolment.credential(), events));
    let daemon = Daemon {
        jobs: Jobs::load(&config, Launcher::new(&config, manager), started),
        status: Status::new(&host),
        state_id: enrolment.state_id,
        link: None,
        registered: false,
        restart_by: None,
        config,
        host,
        identity,
        manager,
    };
    service::ready();
    runtime.block_on(daemon.serve(inbox));
    // Dropping the runtime would wait for a name lookup that may hang.
    process::exit(RESTART_ME)
}

impl Daemon {
    /// Returns when this process has to make way for a new one.
    async fn serve(mut self, mut inbox: mpsc::Receiver<LinkEvent>) {
        let mut heartbeat = time::interval(HEARTBEAT_EVERY);
        heartbeat.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let link = self.link.as_ref().filter(|_| self.registered);
            let is_behind = self.jobs.advance(link, || self.status.fresh_report(&self.host)).await;
            if self.restart_by.is_none() && self.jobs.outdated_this_process() {
                log!("an activation has ended; restarting");
                self.restart_by = Some(Instant::now() + FLUSH);
            }
            if self.restart_by.is_some_and(|by| by <= Instant::now() || self.has_flushed()) {
                return self.leave().await;
            }
            let pause = if is_behind { Duration::ZERO } else { POLL };
            tokio::select! {
                Some(event) = inbox.recv() => self.on_link(event).await,
                _ = heartbeat.tick() => self.beat(),
                () = time::sleep(pause), if self.jobs.is_busy() || self.restart_by.is_some() => {}
            }
        }
    }

    fn has_flushed(&self) -> bool {
        !self.registered || self.jobs.are_forwarded()
    }

    async fn leave(self) {
        if let Some(link) = self.link {
            link.close();
        }
        // That is time for the close to go out, and for the successor's start, which the kernel
        // rounds down to 10 ms, to fall after the activation.
        time::sleep(POLL).await;
    }

    async fn on_link(&mut self, event: LinkEvent) {
        match event {
            LinkEvent::Up(link) => {
                link.send(&FromAgent::Register(Box::new(self.registration())));
                self.link = Some(link);
            }
            LinkEvent::Down => (self.link, self.registered) = (None, false),
            LinkEvent::Pong => self.jobs.note_contact(),
            LinkEvent::Message(message) => self.on_message(message).await,
        }
    }

    async fn on_message(&mut self, message: ToAgent) {
        let Some(link) = &self.link else { return };
        match message {
            ToAgent::Registered { resume, .. } => {
                self.registered = true;
                self.jobs.resume(&resume);
            }
            // The dashboard sends it again, to the agent that comes next.
            ToAgent::RunCommand { .. } if self.restart_by.is_some() => {}
            ToAgent::RunCommand { id, request } => {
                link.send(&match self.jobs.accept(&id, request, &self.config).await {
                    Ok(()) => FromAgent::CommandAck { id },
                    Err(failure) => {
                        log!("refused job {id}: {}", failure.message);
                        FromAgent::CommandRefused { id, failure }
                    }
                });
            }
            ToAgent::EventsStored { id, next_seq } => self.jobs.stored(&id, next_seq),
            ToAgent::KillCommand { id, force } => self.jobs.kill(&id, force),
            ToAgent::QueryJob { id } => {
                link.send(&FromAgent::JobStatus { running: self.jobs.is_running(&id), id });
            }
            ToAgent::CommandClosed { id } => self.jobs.close(&id),
            ToAgent::Goodbye { .. } | ToAgent::Unknown => {}
        }
    }

    fn registration(&mut self) -> Register {
        let commands = CommandKind::ALL.iter().map(|kind| kind.as_str());
        let reboot = self.config.allow_reboot.then_some(REBOOT_ALLOWED);
        let (report, vitals) = self.status.in_full(&self.host);
        Register {
            protocol: VERSION,
            capabilities: commands.chain(reboot).map(str::to_owned).collect(),
            platform: self.config.platform,
            service_manager: self.manager,
            tags: self.config.tags.clone(),
            state_id: self.state_id.clone(),
            identity: self.identity.clone(),
            report,
            vitals,
            jobs: self.jobs.open(),
        }
    }

    fn beat(&mut self) {
        service::still_alive();
        let heartbeat = self.status.changes(&self.host);
        if let Some(link) = &self.link {
            link.send(&FromAgent::Heartbeat(heartbeat));
        }
        if !self.jobs.is_busy() && self.status.was_switched_by_hand() {
            log!("the running system was changed by hand; restarting");
            self.restart_by.get_or_insert(Instant::now() + FLUSH);
        }
    }
}
