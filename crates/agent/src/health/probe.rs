//! One run of a check.

use std::{io, process::Stdio, time::Duration};

use futures_util::{StreamExt, stream::FuturesUnordered};
use nixfleet_core::{
    host::{health::MESSAGE_CHARS, report::ServiceManager},
    model::{names::Handle, time::spoken},
    text::{Redactor, one_line},
};
use tokio::{
    io::AsyncReadExt,
    net::{TcpStream, unix::pipe},
    process::Command,
    time::timeout,
};

use crate::{
    config::{Address, Check, Config, Page, Subject},
    link::dial::{Transport, describe, handshake, status_of},
    os::{
        process::{Group, exit_code},
        service,
    },
    platform,
};

/// How much of the end of a command's output is kept.
const TAIL_BYTES: usize = 4 << 10;
/// Something that a command has left behind may hold its output open.
const DRAIN: Duration = Duration::from_millis(100);

/// What a run said, whether it passed or failed.
pub type Outcome = Result<String, String>;

/// A check with all that it needs to run by itself.
#[derive(Clone)]
pub struct Probe {
    check: Check,
    /// Which of systemd's managers has the units.
    scope: &'static str,
    redactor: Redactor,
}

/// Runs each of the host's checks once, all at the same time.
pub async fn run_all(config: &Config) -> Vec<(Handle, Outcome)> {
    let run =
        async |(name, check): (&Handle, _)| (name.clone(), Probe::new(check, config).run().await);
    let mut outcomes: Vec<_> =
        FuturesUnordered::from_iter(config.checks.iter().map(run)).collect().await;
    outcomes.sort();
    outcomes
}

impl Probe {
    pub fn new(check: &Check, config: &Config) -> Self {
        let managers = platform::of(config).service_managers();
        let scope =
            if managers.contains(&ServiceManager::SystemdUser) { "--user" } else { "--system" };
        Self { check: check.clone(), scope, redactor: config.redactor() }
    }

    pub async fn run(&self) -> Outcome {
        let run = async {
            match &self.check.subject {
                Subject::Http(page) => get(page).await,
                Subject::Tcp(address) => connect(address).await.map(|_| "connected".to_owned()),
                Subject::Unit(name) => is_active(name, self.scope).await,
                Subject::Command { program, arguments } => succeeds(program, arguments).await,
            }
        };
        let limit = self.check.time_limit;
        let late = |_| match limit.as_secs() {
            0 => format!("no result within {} ms", limit.as_millis()),
            _ => format!("no result within {}", spoken(limit)),
        };
        let outcome = timeout(limit, run).await.map_err(late)?;
        outcome.map_err(|why| one_line(&self.redactor.apply(&why), MESSAGE_CHARS))
    }
}

/// It goes through no proxy: a check is about this host.
async fn connect(Address { host, port }: &Address) -> Result<TcpStream, String> {
    TcpStream::connect((host.as_str(), *port)).await.map_err(|error| describe(&error))
}

async fn get(Page { address, is_tls, authority, path }: &Page) -> Outcome {
    let tcp = connect(address).await?;
    let mut stream: Box<dyn Transport> = match is_tls {
        true => handshake(tcp, &address.host, None).await.map_err(|error| error.cause)?,
        false => Box::new(tcp),
    };
    let request = format!(
        "GET {path} HTTP/1.1\r\nHost: {authority}\r\nUser-Agent: nixfleet-agent/{}\r\n\
         Accept: */*\r\nConnection: close\r\n\r\n",
        env!("CARGO_PKG_VERSION")
    );
    let status = status_of(&mut stream, &request).await.map_err(|error| describe(&error))?;
    let said = format!("HTTP {status}");
    if (200..400).contains(&status) { Ok(said) } else { Err(said) }
}

async fn is_active(unit: &str, scope: &str) -> Outcome {
    match execute("systemctl", &[scope, "is-active", "--", unit].map(str::to_owned)).await? {
        (0, _) => Ok(format!("{unit} is active")),
        (_, state) if !state.is_empty() && !state.contains(' ') => {
            Err(format!("{unit} is {state}"))
        }
        (code, said) => Err(format!("systemctl gave exit code {code}: {said}")),
    }
}

async fn succeeds(program: &str, arguments: &[String]) -> Outcome {
    match execute(program, arguments).await? {
        (0, _) => Ok("exit code 0".to_owned()),
        (code, said) if said.is_empty() => Err(format!("exit code {code}")),
        (code, said) => Err(format!("exit code {code}: {said}")),
    }
}

/// Gives the exit code and the last line of output. Nothing that it started outlives this future.
async fn execute(program: &str, arguments: &[String]) -> Result<(i32, String), String> {
    let run = async {
        let (reader, writer) = io::pipe()?;
        let mut output = pipe::Receiver::from_owned_fd(reader.into())?;
        let mut command = Command::new(program);
        command.args(arguments).current_dir("/").process_group(0);
        command.env_clear().envs(service::environment());
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        let mut child = command.spawn()?;
        drop(command);
        let (group, mut tail) = (Group::led_by(child.id()), Vec::new());
        let status = tokio::select! {
            status = child.wait() => status,
            () = read_tail(&mut output, &mut tail) => child.wait().await,
        }?;
        drop(group);
        let _ = timeout(DRAIN, read_tail(&mut output, &mut tail)).await;
        let said = String::from_utf8_lossy(&tail);
        Ok((exit_code(status), said.trim().lines().last().unwrap_or_default().to_owned()))
    };
    run.await.map_err(|error: io::Error| format!("cannot run {program}: {}", describe(&error)))
}

async fn read_tail(output: &mut pipe::Receiver, tail: &mut Vec<u8>) {
    tail.reserve(2 * TAIL_BYTES);
    while output.read_buf(tail).await.is_ok_and(|read| read > 0) {
        tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
    }
}
