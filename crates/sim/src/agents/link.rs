//! One simulated agent's connection, for ever.

use std::{
    error::Error,
    net::{Ipv4Addr, SocketAddr},
    rc::Rc,
    time::Duration,
};

use futures_util::StreamExt;
use nixfleet_agent::link::{outgoing::Outgoing, pace};
use nixfleet_protocol::{
    agent::{self, CommandComplete, FromAgent, Heartbeat, ToAgent},
    decode, encode,
    limits::HEARTBEAT_EVERY,
};
use tokio::{
    net::{TcpSocket, TcpStream},
    time::{Instant, interval_at, sleep, sleep_until, timeout},
};
use tokio_tungstenite::{
    WebSocketStream, client_async_with_config,
    tungstenite::{ClientRequestBuilder, Message, protocol::WebSocketConfig},
};

use super::{
    Fleet,
    job::{Job, Pause},
    machine::Machine,
};

/// The `RestartSec` of the agent's unit.
const RESTART_TIME: Duration = Duration::from_millis(100);
const DIAL_TIME: Duration = Duration::from_secs(20);
const READ_BUFFER_BYTES: usize = 2048;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Socket {
    stream: WebSocketStream<TcpStream>,
    outgoing: Outgoing,
}

struct Agent {
    machine: Machine,
    fleet: Rc<Fleet>,
    job: Option<Job>,
}

pub async fn run(machine: Machine, fleet: Rc<Fleet>) {
    let mut agent = Agent { machine, fleet: fleet.clone(), job: None };
    let mut delays = pace::back_off();
    loop {
        let ended = match timeout(DIAL_TIME, agent.register()).await {
            Ok(Ok(mut socket)) => {
                fleet.host_arrived();
                if agent.machine.leaves {
                    return;
                }
                let registered = Instant::now();
                let ended = agent.serve(&mut socket).await;
                fleet.host_left();
                if ended.is_ok() || registered.elapsed() >= pace::STEADY_LINK {
                    delays = pace::back_off();
                }
                ended
            }
            Ok(Err(error)) => Err(error),
            Err(elapsed) => Err(elapsed.into()),
        };
        let pause = match ended {
            Ok(()) => RESTART_TIME,
            Err(error) => {
                fleet.complain(error.to_string());
                delays.next().expect("an agent never gives up")
            }
        };
        sleep(pause).await;
    }
}

impl Agent {
    async fn register(&mut self) -> Result<Socket> {
        let request = ClientRequestBuilder::new(self.fleet.options.url.ws(agent::PATH).parse()?)
            .with_header("authorization", format!("Bearer {}", self.fleet.token.expose()))
            .with_header(agent::HOST_HEADER, self.machine.name.as_str())
            .with_header(agent::CREDENTIAL_HEADER, &self.machine.credential);
        let config = WebSocketConfig::default().read_buffer_size(READ_BUFFER_BYTES);
        let stream = connect(self.fleet.address, self.machine.index).await?;
        let (stream, _) = client_async_with_config(request, stream, Some(config)).await?;
        let mut socket = Socket { stream, outgoing: Outgoing::starting_now() };

        let jobs = self.job.iter().map(|job| job.id.clone()).collect();
        send(&mut socket, &FromAgent::Register(Box::new(self.machine.registration(jobs)))).await?;
        let ToAgent::Registered { resume, .. } = receive(&mut socket).await? else {
            return Err("the registration was not answered".into());
        };
        self.job = self.job.take().and_then(|job| {
            let stored = resume.iter().find(|it| it.id == job.id)?.next_seq as usize;
            Some(job.resumed_at(stored))
        });
        Ok(socket)
    }

    /// Returns `Ok` when a real agent would exit to be restarted.
    async fn serve(&mut self, socket: &mut Socket) -> Result<()> {
        // Real agents started at different times, so their timers are spread out.
        let first = Instant::now() + HEARTBEAT_EVERY.mul_f64(self.machine.rng.f64());
        let mut heartbeats = interval_at(first, HEARTBEAT_EVERY);
        let mut vitals_due = Instant::now() + pace::VITALS_EVERY.mul_f64(self.machine.rng.f64());
        loop {
            let busy_until = match self.work(socket).await? {
                Some(Pause::ForRestart) => return Ok(()),
                Some(Pause::Until(time)) => Some(time),
                _ => None,
            };
            tokio::select! {
                message = receive(socket) => self.handle(socket, message?).await?,
                () = sleep_until(busy_until.unwrap_or_else(Instant::now)), if busy_until.is_some() => {}
                now = heartbeats.tick() => {
                    // The worst case: every host's vitals have moved whenever they may be sent.
                    let vitals = (now >= vitals_due).then(|| {
                        vitals_due = now + pace::VITALS_EVERY;
                        self.machine.new_vitals()
                    });
                    send(socket, &FromAgent::Heartbeat(Heartbeat { report: None, vitals })).await?;
                }
            }
        }
    }

    /// Lets the job run as far as it can, and forwards what is new.
    async fn work(&mut self, socket: &mut Socket) -> Result<Option<Pause>> {
        let Some(job) = &mut self.job else { return Ok(None) };
        let pause = job.advance(&mut self.machine);
        let events = job.take_unsent();
        if !events.is_empty() {
            send(socket, &FromAgent::JobEvents { id: job.id.clone(), events }).await?;
        }
        if pause == Pause::Finished && !std::mem::replace(&mut job.completion_sent, true) {
            let complete = CommandComplete {
                id: job.id.clone(),
                result: job.result.clone(),
                report: self.machine.report.clone(),
                restarted: job.restarted,
            };
            send(socket, &FromAgent::CommandComplete(Box::new(complete))).await?;
        }
        Ok(Some(pause))
    }

    async fn handle(&mut self, socket: &mut Socket, message: ToAgent) -> Result<()> {
        let job = self.job.as_mut();
        match message {
            ToAgent::RunCommand { id, request } => {
                if job.is_none_or(|job| job.id != id) {
                    self.fleet.command_arrived(&id);
                    let time = self.fleet.options.job_time.0.mul_f64(0.5 + self.machine.rng.f64());
                    self.job = Some(Job::new(id.clone(), &request, &self.machine, time));
                }
                send(socket, &FromAgent::CommandAck { id }).await?;
            }
            ToAgent::EventsStored { id, next_seq } => {
                if let Some(job) = job.filter(|job| job.id == id) {
                    job.stored = next_seq as usize;
                }
            }
            ToAgent::KillCommand { id, .. } => {
                job.into_iter().filter(|job| job.id == id).for_each(Job::kill);
            }
            ToAgent::QueryJob { id } => {
                let running = job.is_some_and(|job| job.id == id && job.is_running());
                send(socket, &FromAgent::JobStatus { id, running }).await?;
            }
            ToAgent::CommandClosed { id } => drop(self.job.take_if(|job| job.id == id)),
            ToAgent::Goodbye { message } => return Err(message.into()),
            ToAgent::Registered { .. } | ToAgent::GoAhead { .. } | ToAgent::Unknown => {}
        }
        Ok(())
    }
}

/// On Linux all of 127.0.0.0/8 is loopback, so each host can have an address of its own.
async fn connect(dashboard: SocketAddr, index: usize) -> Result<TcpStream> {
    let stream = if cfg!(target_os = "linux") && dashboard.is_ipv4() {
        let own = Ipv4Addr::from_bits(Ipv4Addr::new(127, 1, 0, 1).to_bits() + index as u32);
        let socket = TcpSocket::new_v4()?;
        socket.bind((own, 0).into())?;
        socket.connect(dashboard).await?
    } else {
        TcpStream::connect(dashboard).await?
    };
    stream.set_nodelay(true)?;
    Ok(stream)
}

async fn send(socket: &mut Socket, message: &FromAgent) -> Result<()> {
    Ok(socket.outgoing.send(&mut socket.stream, Message::text(encode(message))).await?)
}

async fn receive(socket: &mut Socket) -> Result<ToAgent> {
    loop {
        if let Message::Text(text) = socket.stream.next().await.ok_or("the connection closed")?? {
            return Ok(decode(&text)?);
        }
    }
}
