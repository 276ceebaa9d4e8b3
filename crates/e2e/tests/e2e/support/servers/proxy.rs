//! A stand-in for a company's proxy.

use std::{
    collections::HashMap,
    io::{ErrorKind, Write},
    net::{SocketAddr, TcpStream},
    sync::{Arc, Mutex},
};

use super::http::{Head, basic, join, serve};

/// Wants a login, and tunnels only to the servers on loopback that a test has named.
pub struct Proxy {
    pub address: SocketAddr,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// By the port that is asked for, whatever the name.
    servers: HashMap<u16, SocketAddr>,
    tunnels: Vec<String>,
}

impl Proxy {
    pub const PASSWORD: &str = "proxy-password";

    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let address = serve(move |mut client| {
            let head = Head::read(&mut client)?;
            if head.header("proxy-authorization") != basic(&format!("me:{}", Self::PASSWORD)) {
                return client.write_all(
                    b"HTTP/1.1 407 Log in\r\nProxy-Authenticate: Basic realm=\"proxy\"\r\n\
                      Content-Length: 0\r\nConnection: close\r\n\r\n",
                );
            }
            assert_eq!(head.method(), "CONNECT");
            let port = head.target().rsplit(':').next().unwrap().parse().unwrap();
            let server = {
                let mut state = shared.lock().unwrap();
                state.tunnels.push(head.target().to_owned());
                state.servers.get(&port).copied()
            };
            let server = TcpStream::connect(server.ok_or(ErrorKind::NotFound)?)?;
            client.write_all(b"HTTP/1.1 200 Connected\r\n\r\n")?;
            join(client, server)
        });
        Self { address, state }
    }

    pub fn forward(&self, port: u16, server: SocketAddr) {
        self.state.lock().unwrap().servers.insert(port, server);
    }

    pub fn url(&self) -> String {
        format!("http://me:{}@{}", Self::PASSWORD, self.address)
    }

    /// The `host:port` of each tunnel since the last call.
    pub fn take_tunnels(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().tunnels)
    }
}
