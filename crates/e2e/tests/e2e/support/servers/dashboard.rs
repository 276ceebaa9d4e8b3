//! A stand-in dashboard, which sends one real agent whatever a test tells it to.

use std::{net::TcpListener, time::Instant};

use nixfleet_core::{
    command::job::JobEvent, model::names::CommandId, publication::manifest::SignedManifest,
};
use nixfleet_e2e::*;
use nixfleet_protocol::agent::{
    ADOPTION, CommandComplete, FromAgent, GO_AHEAD, Resume, ToAgent, VERSION,
};

/// It makes no pre-check, and gives every job the go-ahead.
pub struct StandInDashboard {
    listener: TcpListener,
    link: Option<Socket>,
    commands: u8,
}

impl StandInDashboard {
    /// Starts the agent of a stopped host, with this as its dashboard.
    pub fn of(host: &Host) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        host.configure(&format!("url = 'ws://{}'", listener.local_addr().unwrap()));
        host.agent.start();
        Self { listener, link: None, commands: 0 }
    }

    /// Sees a command through to its end.
    pub fn run(&mut self, request: Request, manifest: Option<&SignedManifest>) -> CommandComplete {
        self.see_through(manifest, |id| ToAgent::RunCommand { id, request })
    }

    pub fn try_out(&mut self, branch: &str, manifest: &SignedManifest) -> CommandComplete {
        let (request, branch) = (Request::new(CommandKind::Try), branch.parse().unwrap());
        self.see_through(Some(manifest), |id| ToAgent::RunTrial { id, request, branch })
    }

    fn see_through(
        &mut self,
        manifest: Option<&SignedManifest>,
        command: impl FnOnce(CommandId) -> ToAgent,
    ) -> CommandComplete {
        self.commands += 1;
        let id = CommandId::from([self.commands; 10]);
        let relayed = manifest.map(|it| ToAgent::Manifest { id: id.clone(), manifest: it.clone() });
        let orders: Vec<_> = relayed.into_iter().chain([command(id.clone())]).collect();
        let deadline = Instant::now() + PATIENCE;
        // The agent restarts after an activation, and runs a command once however often it comes.
        loop {
            assert!(Instant::now() < deadline, "gave up waiting for the agent");
            let Some(mut link) = self.link.take().or_else(|| self.welcome(&id)) else { continue };
            if let Some(complete) = converse(&mut link, &id, &orders, deadline) {
                link.send(&ToAgent::CommandClosed { id });
                self.link = Some(link);
                return complete;
            }
        }
    }

    /// `None` if the agent has given that connection up.
    fn welcome(&self, id: &CommandId) -> Option<Socket> {
        let (stream, _) = wait_for("the agent to connect", || self.listener.accept().ok());
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut link = Socket { raw: tungstenite::accept(stream).ok()? };
        let FromAgent::Register(register) = link.receive::<FromAgent>()? else {
            panic!("the agent did not register first");
        };
        let open = register.jobs.into_iter().filter(|job| job == id);
        link.send(&ToAgent::Registered {
            protocol: VERSION,
            capabilities: vec![GO_AHEAD.to_owned(), ADOPTION.to_owned()],
            resume: open.map(|id| Resume { id, next_seq: 0 }).collect(),
        });
        Some(link)
    }
}

/// `None` if the link closes first.
fn converse(
    link: &mut Socket,
    id: &CommandId,
    orders: &[ToAgent],
    deadline: Instant,
) -> Option<CommandComplete> {
    for order in orders {
        link.send(order);
    }
    loop {
        assert!(Instant::now() < deadline, "gave up waiting for the job");
        match link.receive::<FromAgent>()? {
            FromAgent::JobEvents { id, events } => {
                let next_seq = events.last().unwrap().seq + 1;
                link.send(&ToAgent::EventsStored { id: id.clone(), next_seq });
                if events.iter().any(|it| matches!(it.event, JobEvent::Ready { .. })) {
                    link.send(&ToAgent::GoAhead { id });
                }
            }
            FromAgent::CommandComplete(it) if it.id == *id && it.restarted => return Some(*it),
            FromAgent::CommandRefused { failure, .. } => panic!("the agent refused: {failure:?}"),
            _ => {}
        }
    }
}
