//! A binary cache: a directory that Nix fills, behind a web server that can fail.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
};

use nixfleet_core::model::store_path::StorePath;
use nixfleet_e2e::*;

use super::http::{Head, serve};

/// What the server does with requests whose path holds the given text.
#[derive(Clone, Copy)]
pub enum Fault {
    None,
    BadGateway(&'static str),
    Silence(&'static str),
}

pub struct Cache(PathBuf);

impl Cache {
    /// One that someone else fills.
    pub fn at(directory: PathBuf) -> Self {
        Self(directory)
    }

    /// Moves a system from the sandbox's store into a new cache, unsigned.
    pub fn holding(sandbox: &Sandbox, system: &StorePath) -> Self {
        let directory = sandbox.path("cache");
        let url = format!("file://{}?compression=none", directory.display());
        sandbox.command("nix").args(["copy", "--to", &url, system.as_str()]).succeeds();
        sandbox.command("nix-store").args(["--delete", system.as_str()]).succeeds();
        Self(directory)
    }

    /// Starts another server for it, and gives its URL.
    pub fn serve(&self, fault: Fault) -> String {
        let directory = self.0.clone();
        let address = serve(move |mut client| {
            let head = Head::read(&mut client)?;
            let path = head.target();
            let (status, body) = match (fault, fs::read(directory.join(&path[1..]))) {
                (Fault::Silence(part), _) if path.contains(part) => {
                    return io::copy(&mut client, &mut io::sink()).map(drop);
                }
                (Fault::BadGateway(part), _) if path.contains(part) => {
                    ("502 Bad Gateway", Vec::new())
                }
                (_, Ok(file)) => ("200 OK", file),
                (_, Err(_)) => ("404 Not Found", Vec::new()),
            };
            let length = body.len();
            write!(
                client,
                "HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n"
            )?;
            client.write_all(&body)
        });
        format!("http://{address}")
    }
}
