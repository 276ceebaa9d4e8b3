//! Finding and ending the processes of a job.
//!
//! A runner leads a session of its own, whether systemd or `setsid` started it, and so does a
//! keeper. A job's processes are the members of those sessions and all that descend from them.

use std::{
    collections::BTreeSet,
    fs,
    os::unix::process::ExitStatusExt,
    process::{Command, ExitStatus},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, getsid, kill_process, kill_process_group};
use serde::{Deserialize, Serialize};

use super::{clock, files};
use crate::parse::process::{self as parse, Process};

/// From SIGTERM to SIGKILL.
pub const KILL_GRACE: Duration = Duration::from_secs(5);
const LOOK_EVERY: Duration = Duration::from_millis(25);

/// A session, known by its leader. The start time and the boot tell a reused id from the leader's.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Session {
    pid: i32,
    started: String,
    boot_id: Option<String>,
}

impl Session {
    /// Makes this process a session's leader, out of reach of whoever kills its parent's group.
    pub fn start() {
        // That fails only for one that leads already, as a unit's main process does.
        let _ = rustix::process::setsid();
        // Orphans then stay in this process's tree, where a kill finds them.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
    }

    pub fn led_by(pid: u32) -> Self {
        let pid = pid.cast_signed();
        let started = find(pid).map(|leader| leader.started).unwrap_or_default();
        Self { pid, started, boot_id: clock::boot_id().map(str::to_owned) }
    }

    pub fn own() -> Self {
        Self::led_by(std::process::id())
    }

    pub fn leader_lives(&self) -> bool {
        self.is_of_this_boot()
            && find(self.pid).is_some_and(|it| it.started == self.started && !it.zombie)
    }

    /// Ends the leader alone, as a crash would.
    pub fn kill_leader(&self) {
        if self.leader_lives() {
            signal(self.pid, Signal::KILL);
        }
    }

    pub fn is_led_by(&self, process: &Process) -> bool {
        process.pid == self.pid
    }

    fn is_of_this_boot(&self) -> bool {
        self.boot_id.as_deref() == clock::boot_id()
    }

    /// A session's id is not given out again while it has members, so a stranger with the leader's
    /// id proves that the session is gone.
    fn exists_in(&self, table: &[Process]) -> bool {
        self.is_of_this_boot()
            && !table.iter().any(|it| it.pid == self.pid && it.started != self.started)
    }
}

/// Ends a process group when dropped, since a program's helpers would outlive it.
pub struct Group(Option<Pid>);

impl Group {
    pub fn led_by(pid: Option<u32>) -> Self {
        Self(pid.and_then(|pid| Pid::from_raw(pid.try_into().ok()?)))
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

/// The live processes of `sessions` and those that `also` picks, with their descendants, but never
/// the caller.
pub fn tree(sessions: &[Session], also: impl Fn(&Process) -> bool) -> Vec<Process> {
    let mut table = table();
    let ids: Vec<_> = sessions.iter().filter(|it| it.exists_in(&table)).map(|it| it.pid).collect();
    let in_session =
        |it: &Process| ids.contains(&it.pid) || ids.iter().any(|&id| it.session == Some(id));
    let mut found: BTreeSet<_> =
        table.iter().filter(|it| in_session(it) || also(it)).map(|it| it.pid).collect();
    let mut known = 0;
    while known < found.len() {
        known = found.len();
        for process in &table {
            if found.contains(&process.parent) {
                found.insert(process.pid);
            }
        }
    }
    found.remove(&std::process::id().cast_signed());
    table.retain(|it| found.contains(&it.pid) && !it.zombie);
    table
}

/// Sends SIGTERM to the whole tree, and SIGKILL to what is left of it after `grace`.
pub fn terminate(sessions: &[Session], grace: Duration) {
    /// A process that waits on a dead disk ignores even SIGKILL.
    const GIVE_UP_AFTER: Duration = Duration::from_secs(2);

    let began = Instant::now();
    // The death of a parent takes its children out of the tree, so they are remembered.
    let mut seen = BTreeSet::new();
    while began.elapsed() < grace + GIVE_UP_AFTER {
        let left = tree(sessions, |it| seen.contains(&(it.pid, it.started.clone())));
        if left.is_empty() {
            return;
        }
        for process in left {
            let is_new = seen.insert((process.pid, process.started));
            if began.elapsed() >= grace {
                signal(process.pid, Signal::KILL);
            } else if is_new {
                signal(process.pid, Signal::TERM);
                signal(process.pid, Signal::CONT);
            }
        }
        thread::sleep(LOOK_EVERY);
    }
}

/// What a program prints, if it succeeds within a moment.
pub async fn answer_of(command: &mut tokio::process::Command) -> Option<String> {
    const PATIENCE: Duration = Duration::from_secs(3);
    let output = command.stdin(std::process::Stdio::null()).kill_on_drop(true).output();
    let output = tokio::time::timeout(PATIENCE, output).await.ok()?.ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The code that a shell would report.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
}

fn signal(pid: i32, signal: Signal) {
    if let Some(pid) = Pid::from_raw(pid) {
        // It may have ended by itself.
        let _ = kill_process(pid, signal);
    }
}

fn find(pid: i32) -> Option<Process> {
    if cfg!(target_os = "linux") {
        read_stat(&pid.to_string())
    } else {
        ps(&["-p", &pid.to_string()]).pop()
    }
}

fn table() -> Vec<Process> {
    if cfg!(target_os = "linux") {
        let entries = files::entries("/proc".as_ref());
        let names = entries.iter().map(|entry| files::name(entry));
        names.filter(|name| name.parse::<u32>().is_ok()).filter_map(read_stat).collect()
    } else {
        ps(&["-A"])
    }
}

fn read_stat(pid: &str) -> Option<Process> {
    parse::stat(&String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/stat")).ok()?))
}

fn ps(selection: &[&str]) -> Vec<Process> {
    let mut command = Command::new("/bin/ps");
    // The start time is printed as a local date, and must read the same every time.
    command.args(selection).args(["-o", parse::PS_COLUMNS]).env("LC_ALL", "C").env("TZ", "UTC");
    let output = command.output().map(|it| it.stdout).unwrap_or_default();
    // This also drops `ps` itself, which has ended by now.
    let with_session = |process: Process| {
        let session = getsid(Some(Pid::from_raw(process.pid)?)).ok()?;
        Some(Process { session: Some(session.as_raw_nonzero().get()), ..process })
    };
    let text = String::from_utf8_lossy(&output);
    text.lines().filter_map(parse::ps_line).filter_map(with_session).collect()
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use std::{
        io::{BufRead, BufReader},
        process::{Child, Stdio},
    };

    use super::*;

    /// A shell that has run `script` up to its first line of output.
    fn shell(script: &str) -> (Child, String) {
        let mut command = Command::new("sh");
        let mut child = command
            .args(["-c", script])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        (child, line.trim().to_owned())
    }

    #[test]
    fn a_grandchild_that_ignores_sigterm_is_killed_after_its_parent() {
        let (mut child, pid) = shell(r#"sh -c 'trap "" TERM; echo $$; exec sleep 600' & wait"#);
        let grandchild = Session::led_by(pid.parse().unwrap());
        assert!(grandchild.leader_lives());

        terminate(&[Session::led_by(child.id())], Duration::from_millis(100));
        assert!(!child.wait().unwrap().success());
        assert!(!grandchild.leader_lives());
    }

    #[test]
    fn a_reused_pid_is_neither_alive_nor_killed() {
        let (mut stranger, _) = shell("echo up; read line");
        let real = Session::led_by(stranger.id());
        let earlier = Session { started: "1".to_owned(), ..real.clone() };
        let last_boot = Session { boot_id: Some("another".to_owned()), ..real.clone() };
        assert!(!earlier.leader_lives() && !last_boot.leader_lives());

        terminate(&[earlier, last_boot], Duration::ZERO);
        assert!(real.leader_lives());
        stranger.wait().unwrap();
    }
}
