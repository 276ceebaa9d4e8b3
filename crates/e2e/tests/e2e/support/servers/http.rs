//! Just enough HTTP for one request on each connection.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::Arc,
    thread,
};

/// A request's line and headers.
pub struct Head(pub String);

impl Head {
    /// Reads no byte beyond it.
    pub fn read(stream: &mut impl Read) -> io::Result<Self> {
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            let mut byte = [0];
            stream.read_exact(&mut byte)?;
            head.extend(byte);
        }
        Ok(Self(String::from_utf8_lossy(&head).into_owned()))
    }

    pub fn method(&self) -> &str {
        self.0.split(' ').next().unwrap()
    }

    pub fn target(&self) -> &str {
        self.0.split(' ').nth(1).unwrap()
    }

    /// Empty if there is none.
    pub fn header(&self, name: &str) -> &str {
        let mut headers = self.0.lines().filter_map(|line| line.split_once(": "));
        headers.find(|it| it.0.eq_ignore_ascii_case(name)).map_or("", |it| it.1)
    }
}

/// The value of an `Authorization` header.
pub fn basic(login: &str) -> String {
    format!("Basic {}", data_encoding::BASE64.encode(login.as_bytes()))
}

/// Gives each connection a thread, for as long as the tests run.
pub fn serve(handle: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let handle = Arc::new(handle);
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let handle = handle.clone();
            thread::spawn(move || handle(stream));
        }
    });
    address
}

/// Copies both ways until the server hangs up.
pub fn join(mut client: TcpStream, mut server: TcpStream) -> io::Result<()> {
    let (mut from_client, mut to_server) = (client.try_clone()?, server.try_clone()?);
    thread::spawn(move || {
        let _ = io::copy(&mut from_client, &mut to_server);
        to_server.shutdown(Shutdown::Write)
    });
    let _ = io::copy(&mut server, &mut client);
    client.shutdown(Shutdown::Both)
}

/// A server that gives every request the same answer, and leaves hanging up to the client.
pub fn answering(response: &'static str) -> SocketAddr {
    serve(move |mut client| {
        Head::read(&mut client)?;
        client.write_all(response.as_bytes())?;
        io::copy(&mut client, &mut io::sink()).map(drop)
    })
}

/// A reverse proxy that edits the head of each request and of each response.
pub fn in_front_of(server: SocketAddr, edit: fn(&str) -> String) -> SocketAddr {
    serve(move |mut client| {
        let mut server = TcpStream::connect(server)?;
        server.write_all(edit(&Head::read(&mut client)?.0).as_bytes())?;
        client.write_all(edit(&Head::read(&mut server)?.0).as_bytes())?;
        join(client, server)
    })
}
