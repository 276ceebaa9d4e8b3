//! A stand-in for a forge: the real `git http-backend` behind a token, with archives as GitHub's
//! and Git LFS downloads.

use std::{
    fs,
    io::{self, Read, Write},
    net::SocketAddr,
    path::Path,
    process::Stdio,
    sync::{Arc, Mutex, Weak},
};

use nixfleet_e2e::*;
use rustls::{ServerConnection, StreamOwned};

use super::{
    Certificate,
    http::{Head, basic, serve},
};

/// Serves every repository in a sandbox.
pub struct Forge {
    pub address: SocketAddr,
    shared: Arc<Shared>,
}

struct Shared {
    sandbox: Sandbox,
    seen: Mutex<String>,
}

impl Forge {
    pub const TOKEN: &str = "forge-token-0123456789";

    pub fn start(sandbox: &Sandbox, certificate: Option<&Certificate>) -> Self {
        let shared = Arc::new(Shared { sandbox: sandbox.clone(), seen: Mutex::default() });
        // The listener outlives the test, and must not keep its sandbox alive.
        let forge = Arc::downgrade(&shared);
        let tls = certificate.map(Certificate::server_config);
        let address = serve(move |mut tcp| {
            let Some(config) = &tls else { return respond(&forge, &mut tcp) };
            let mut stream = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), tcp);
            respond(&forge, &mut stream)?;
            stream.conn.send_close_notify();
            stream.flush()
        });
        Self { address, shared }
    }

    /// Each request's method and path, and the sandbox's process list at that moment.
    pub fn seen(&self) -> String {
        self.shared.seen.lock().unwrap().clone()
    }
}

fn respond(forge: &Weak<Shared>, stream: &mut (impl Read + Write)) -> io::Result<()> {
    let head = Head::read(stream)?;
    let mut body = vec![0; head.header("content-length").parse().unwrap_or(0)];
    stream.read_exact(&mut body)?;
    let Some(forge) = forge.upgrade() else { return Ok(()) };
    let processes: Vec<_> =
        forge.sandbox.processes().iter().map(|it| it.arguments().join(" ")).collect();
    *forge.seen.lock().unwrap() +=
        &format!("{} {}\n{}\n", head.method(), head.target(), processes.join("\n"));

    let logins = [
        basic(&format!("x-access-token:{}", Forge::TOKEN)),
        basic(&format!("me:{}", Forge::TOKEN)),
        format!("token {}", Forge::TOKEN),
    ];
    let is_public = head.target() == "/public.tar.gz";
    let (status, rest) =
        if !is_public && !logins.iter().any(|it| it == head.header("authorization")) {
            ("401 Unauthorized", b"WWW-Authenticate: Basic realm=\"forge\"\r\n\r\n".to_vec())
        } else if is_public || head.target().contains("/tarball/") {
            let mut git = forge.sandbox.command("git");
            git.args(["-C", "private", "archive", "--format=tar.gz", "--prefix=private/", "HEAD"]);
            ("200 OK", [b"\r\n".to_vec(), git.output()?.stdout].concat())
        } else if let Some((repository, request)) = head.target().split_once("/info/lfs/") {
            ("200 OK", lfs(&forge.sandbox.path(&repository[1..]), request, &head, &body)?)
        } else {
            ("200 OK", backend(&forge.sandbox, &head, &body)?)
        };
    drop(forge);
    write!(stream, "HTTP/1.1 {status}\r\nConnection: close\r\n")?;
    stream.write_all(&rest)
}

/// The headers and body that answer a batch of Git LFS, or the download of an object in one.
fn lfs(repository: &Path, request: &str, head: &Head, body: &[u8]) -> io::Result<Vec<u8>> {
    if request != "objects/batch" {
        // The client adds `.git` to the name of a repository that has a work tree.
        let git_dir = if repository.exists() {
            repository.into()
        } else {
            repository.with_extension("").join(".git")
        };
        let object =
            git_dir.join("lfs/objects").join(&request[..2]).join(&request[2..4]).join(request);
        return Ok([b"\r\n".to_vec(), fs::read(object)?].concat());
    }
    let mut batch: Value = serde_json::from_slice(body)?;
    let base = format!("http://{}{}", head.header("host"), head.target().trim_end_matches(request));
    for object in batch["objects"].as_array_mut().unwrap() {
        let href = format!("{base}{}", object["oid"].as_str().unwrap());
        object["actions"] = serde_json::json!({ "download": { "href": href } });
    }
    let answer = serde_json::json!({ "objects": batch["objects"] });
    Ok(format!("Content-Type: application/vnd.git-lfs+json\r\n\r\n{answer}").into_bytes())
}

/// The headers and body that git's CGI program answers with.
fn backend(sandbox: &Sandbox, head: &Head, body: &[u8]) -> io::Result<Vec<u8>> {
    let (path, query) = head.target().split_once('?').unwrap_or((head.target(), ""));
    let mut git = sandbox.command("git");
    git.arg("http-backend").env("GIT_PROJECT_ROOT", sandbox.root()).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REQUEST_METHOD", head.method()),
        ("PATH_INFO", path),
        ("QUERY_STRING", query),
        ("CONTENT_TYPE", head.header("content-type")),
        ("HTTP_CONTENT_ENCODING", head.header("content-encoding")),
        ("GIT_PROTOCOL", head.header("git-protocol")),
    ]);
    let mut child = git.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    child.stdin.take().unwrap().write_all(body)?;
    Ok(child.wait_with_output()?.stdout)
}
