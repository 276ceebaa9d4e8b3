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
    agent::{self, FromAgent, Heartbeat, ToAgent},
    decode, encode,
    limits::HEARTBEAT_EVERY,
};
use nixfleet_simulation::host::{Host, Out};
use nixfleet_support::clock;
use tokio::{
    net::{TcpSocket, TcpStream},
    time::{Instant, interval_at, sleep, timeout},
};
use tokio_tungstenite::{
    WebSocketStream, client_async_with_config,
    tungstenite::{ClientRequestBuilder, Message, protocol::WebSocketConfig},
};

use super::{Fleet, machine::Machine};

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
}

pub async fn run(machine: Machine, fleet: Rc<Fleet>) {
    let mut agent = Agent { machine, fleet: fleet.clone() };
    let mut delays = pace::back_off();
    loop {
        agent.live_until(|host| host.wants_link()).await;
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
            Ok(()) => Duration::ZERO,
            Err(error) => {
                fleet.complain(error.to_string());
                delays.next().expect("an agent never gives up")
            }
        };
        agent.machine.host.disconnect();
        sleep(pause).await;
    }
}

impl Agent {
    async fn register(&mut self) -> Result<Socket> {
        let request = ClientRequestBuilder::new(self.fleet.options.url.ws(agent::PATH).parse()?)
            .with_header("authorization", format!("Bearer {}", self.fleet.token.expose()))
            .with_header(agent::HOST_HEADER, self.machine.host.settings.name.as_str())
            .with_header(agent::CREDENTIAL_HEADER, &self.machine.credential);
        let config = WebSocketConfig::default().read_buffer_size(READ_BUFFER_BYTES);
        let stream = connect(self.fleet.address, self.machine.index).await?;
        let (stream, _) = client_async_with_config(request, stream, Some(config)).await?;
        let mut socket = Socket { stream, outgoing: Outgoing::starting_now() };

        self.catch_up();
        self.machine.host.outbox.clear();
        self.machine.host.connect(self.machine.vitals);
        self.flush(&mut socket).await?;
        let welcome @ ToAgent::Registered { .. } = receive(&mut socket).await? else {
            return Err("the registration was not answered".into());
        };
        self.machine.host.receive(welcome);
        Ok(socket)
    }

    /// Returns `Ok` when the agent exits to be restarted.
    async fn serve(&mut self, socket: &mut Socket) -> Result<()> {
        // Real agents started at different times, so their timers are spread out.
        let first = Instant::now() + HEARTBEAT_EVERY.mul_f64(self.machine.rng.f64());
        let mut heartbeats = interval_at(first, HEARTBEAT_EVERY);
        let mut vitals_due = Instant::now() + pace::VITALS_EVERY.mul_f64(self.machine.rng.f64());
        loop {
            let pause = self.catch_up();
            if !self.flush(socket).await? {
                return Ok(());
            }
            tokio::select! {
                message = receive(socket) => self.handle(message?)?,
                () = sleep(pause.unwrap_or_default()), if pause.is_some() => {}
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

    fn handle(&mut self, message: ToAgent) -> Result<()> {
        match &message {
            ToAgent::Goodbye { message } => return Err(message.as_str().into()),
            ToAgent::RunCommand { id, .. } => self.fleet.command_arrived(id),
            _ => {}
        }
        self.catch_up();
        self.machine.host.receive(message);
        Ok(())
    }

    /// Does all that is due on the host, each thing at its own time, and says how long until the next.
    fn catch_up(&mut self) -> Option<Duration> {
        let (host, now) = (&mut self.machine.host, clock::now());
        while let Some(due) = host.deadline().filter(|&due| due <= now) {
            host.advance(due);
        }
        host.advance(now);
        host.deadline().map(|due| due.since(now))
    }

    async fn live_until(&mut self, is_over: impl Fn(&Host) -> bool) {
        while let Some(pause) = self.catch_up().filter(|_| !is_over(&self.machine.host)) {
            sleep(pause).await;
        }
    }

    /// Says whether the agent is still there.
    async fn flush(&mut self, socket: &mut Socket) -> Result<bool> {
        for out in std::mem::take(&mut self.machine.host.outbox) {
            let Out::Message(message) = out else { return Ok(false) };
            send(socket, &message).await?;
        }
        Ok(true)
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
