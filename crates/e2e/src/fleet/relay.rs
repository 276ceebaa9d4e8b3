//! Loopback ports, and a relay that stands for the network between two programs.

use std::{
    io::{Read, Write},
    net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Condvar, Mutex, PoisonError},
    thread,
    time::Duration,
};

use crate::os::process::lock;

/// A port that nothing listens on, and that the kernel gives to nobody else. A server can bind it,
/// die and bind it again.
pub struct Port {
    pub address: SocketAddr,
    /// An established connection keeps the port in use without barring a listener.
    _connection: [TcpStream; 2],
}

impl Port {
    pub fn reserve() -> Self {
        let (listener, address) = listen();
        let client = TcpStream::connect(address).expect("loopback works");
        let (server, _) = listener.accept().expect("loopback works");
        Self { address, _connection: [client, server] }
    }
}

/// Forwards TCP connections to one address.
pub struct Relay {
    address: SocketAddr,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<RelayState>,
    changed: Condvar,
}

#[derive(Default)]
struct RelayState {
    mode: Mode,
    sockets: Vec<TcpStream>,
    accepted: usize,
    /// Connections numbered below this stay silent.
    forgotten: usize,
    bytes_per_second: Option<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Mode {
    #[default]
    Open,
    Cut,
    Silent,
    Gone,
}

impl Relay {
    pub fn to(target: SocketAddr) -> Self {
        let (listener, address) = listen();
        let shared = Arc::<Shared>::default();
        let relay = Self { address, shared: shared.clone() };
        thread::spawn(move || shared.serve(&listener, target));
        relay
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Closes every connection, and each new one at once.
    pub fn cut(&self) {
        self.enter(Mode::Cut);
    }

    /// Accepts connections and closes none, but lets nothing through.
    pub fn silence(&self) {
        self.enter(Mode::Silent);
    }

    /// Lets everything through again, including what was held back.
    pub fn restore(&self) {
        self.enter(Mode::Open);
    }

    /// Leaves today's connections silent for good and lets new ones through, as a NAT does after
    /// a laptop has slept.
    pub fn forget(&self) {
        let mut state = lock(&self.shared.state);
        state.forgotten = state.accepted;
        drop(state);
        self.restore();
    }

    /// Slows each direction down, from its next read on.
    pub fn throttle(&self, bytes_per_second: usize) {
        lock(&self.shared.state).bytes_per_second = Some(bytes_per_second);
    }

    /// How many connections have been tried.
    pub fn connections(&self) -> usize {
        lock(&self.shared.state).accepted
    }

    fn enter(&self, mode: Mode) {
        let mut state = lock(&self.shared.state);
        state.mode = mode;
        if matches!(mode, Mode::Cut | Mode::Gone) {
            for socket in state.sockets.drain(..) {
                let _ = socket.shutdown(Shutdown::Both);
            }
        }
        self.shared.changed.notify_all();
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.enter(Mode::Gone);
        // Wakes the thread that accepts.
        let _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn serve(self: Arc<Self>, listener: &TcpListener, target: SocketAddr) {
        for client in listener.incoming().flatten() {
            let mut state = lock(&self.state);
            let number = state.accepted;
            state.accepted += 1;
            let server = match state.mode {
                Mode::Gone => return,
                Mode::Cut => continue,
                Mode::Open | Mode::Silent => TcpStream::connect(target),
            };
            let Ok(server) = server else { continue };
            // Keeps descriptors from piling up over a long run.
            state.sockets.retain(|it| it.peer_addr().is_ok());
            for (from, to) in [(&client, &server), (&server, &client)] {
                let [kept, from, to] =
                    [from, from, to].map(|it| it.try_clone().expect("a descriptor"));
                state.sockets.push(kept);
                let shared = self.clone();
                thread::spawn(move || shared.pump(number, from, to));
            }
        }
    }

    fn pump(&self, number: usize, mut from: TcpStream, mut to: TcpStream) {
        let _ = to.set_nodelay(true);
        let mut buffer = vec![0; 64 << 10];
        loop {
            let rate = lock(&self.state).bytes_per_second;
            let room = rate.map_or(buffer.len(), |rate| buffer.len().min(rate / 10));
            let count = from.read(&mut buffer[..room]).unwrap_or(0);
            if let Some(rate) = rate {
                thread::sleep(Duration::from_secs_f64(count as f64 / rate as f64));
            }
            let held = |state: &mut RelayState| match state.mode {
                Mode::Silent => true,
                Mode::Open => number < state.forgotten,
                Mode::Cut | Mode::Gone => false,
            };
            drop(
                self.changed
                    .wait_while(lock(&self.state), held)
                    .unwrap_or_else(PoisonError::into_inner),
            );
            if count == 0 || to.write_all(&buffer[..count]).is_err() {
                let _ = to.shutdown(Shutdown::Both);
                return;
            }
        }
    }
}

fn listen() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a free port");
    let address = listener.local_addr().expect("it is bound");
    (listener, address)
}
